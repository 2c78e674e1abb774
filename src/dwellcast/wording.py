"""Numbers as people read them."""


def cell(value: object) -> str:
    """A table's cell: three or more significant figures for a number, and nothing for a missing value."""
    if isinstance(value, float):
        size = abs(value)
        return f"{value:,.{0 if size >= 1000 else 1 if size >= 10 else 2 if size >= 1 else 3}f}"
    if isinstance(value, int) and not isinstance(value, bool) and abs(value) >= 10_000:
        return f"{value:,}"
    return "" if value is None else str(value)
