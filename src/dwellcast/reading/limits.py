"""The largest inputs that are read. The biggest real one, Price Paid since 1995, has 30 million rows in 5 GB."""

from dwellcast.errors import DwellcastError

ROWS = 60_000_000
"""Rows in all the sources together; for a wide table, cells."""
EMPTY_ROWS = 2_000_000
"""In one table. A spreadsheet that is saved as text may end in a million."""
COLUMNS = 20_000
TEXT_BYTES = 12 * 10**9
"""Of one text file, unpacked. Text is read piece by piece."""
WHOLE_BYTES = 10**9
"""Of one workbook or XML file, unpacked. These are read whole."""
COVARIATES = 8
FILES = 20_000
YEARS = range(1800, 2200)
HEADER_ROWS = 100
"""The header must be among this many rows."""


def check(name: str, found: int, most: int, noun: str) -> None:
    """Refuse `name` if it holds more than `most` of something."""
    if found > most:
        raise DwellcastError(f"{name}: more than {most:,} {noun}, which is the limit. Read a part of it at a time.")
