"""What dwellcast itself wrote, which may lie in a folder of data but is not data."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from dwellcast.reading.formats.sheet import Sheet

_COLUMNS = (
    "price_lo80",
    "value_lo80",
    "model target horizon",
    "model cutoff region",
    "region score flagged",
    "scope region score",
    "region direction horizon",
    "region target horizon",
    "path region period horizon",
    "region gsadf",
)
"""Every table that a verb writes has all the columns of one of these."""
_PANEL = {"region", "name", "period", "price", "volume", "provisional_volume", "lat", "lon"}
_PAGE_START = b'<meta name="color-scheme" content="only light">\n<link rel="icon" href="data:,">'


def is_table(sheet: Sheet) -> bool:
    """Whether a verb wrote this table."""
    header = set(sheet.top[0]) if sheet.top else set()
    unmade = any(name.startswith("Not made in this run") for row in sheet.top[:2] for name in row)
    return unmade or any(header.issuperset(columns.split()) for columns in _COLUMNS)


def is_copy_of_data(path: Path, sheet: Sheet) -> bool:
    """Whether this is the panel.csv beside a report. It can be read, if there is nothing else."""
    return path.name == "panel.csv" and is_file(path.with_name("report.html")) and set(*sheet.top[:1]) <= _PANEL


def is_of_a_study(path: Path) -> bool:
    """Whether this lies where a study writes, and is of a kind that it writes. It may still be a user's data."""
    folder = path.parents[2] if len(path.parents) > 2 and path.parents[1].name == "cells" else path.parent
    return path.suffix in (".csv", ".tex", ".json", ".parquet") and b'"input_sha256"' in _start(folder / "record.json")


def is_file(path: Path) -> bool:
    """Whether this is a page or a saved model."""
    if path.suffix.lower() in (".html", ".htm"):
        return _PAGE_START in _start(path).replace(b"\r", b"")
    return b'{"__metadata__"' in _start(path, 32) and b'"dwellcast model"' in _start(path, 2**22)


def _start(path: Path, size: int = 2048) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(size)
    return b""
