"""The error that users are meant to read."""


class DwellcastError(ValueError):
    """Something the user can put right. The message says what is wrong, where, and what to do."""
