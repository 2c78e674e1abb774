"""What dwellcast itself wrote, which may lie in a folder of data but is not data."""

from __future__ import annotations

import codecs
from contextlib import suppress
from pathlib import Path

from dwellcast.reading.formats.sheet import Sheet

_COLUMNS = (
    "price_lo80",
    "value_lo80",
    "rank price_today adjusted",
    "region period horizon",
    "model target horizon",
    "model cutoff",
)
"""A table that has all the columns of one of these is a verb's."""
_WITHOUT_PRICES = (
    "direction horizon",
    "region score flagged",
    "scope region",
    "region gsadf",
    "region period change",
    "method volatility",
    "group cod prd prb",
    "region period revision",
)
"""So is one that has these, and no `price`."""
_PANEL = {"region", "name", "period", "price", "volume", "provisional_volume", "lat", "lon"}
_PAGE_START = b'<meta name="color-scheme" content="only light">\n<link rel="icon" href="data:,">'


def is_result(sheet: Sheet) -> bool:
    """Whether the table has the columns of a verb's result."""
    header = set(sheet.top[0] if sheet.top else ())
    unmade = any(name.startswith("Not made in this run") for row in sheet.top[:2] for name in row)
    marks = _COLUMNS if "price" in header else _COLUMNS + _WITHOUT_PRICES
    return unmade or any(header.issuperset(columns.split()) for columns in marks)


def is_copy_of_data(path: Path, sheet: Sheet) -> bool:
    """Whether this is an index of sales, or the panel.csv beside a report. Either is read if there is nothing else."""
    header = set(sheet.top[0] if sheet.top else ())
    if header - _PANEL == {"standard_error"}:
        return header >= {"region", "period", "price", "volume"}
    return path.name == "panel.csv" and header <= _PANEL and is_file(path.with_name("report.html"))


def is_in_own_format(path: Path) -> bool:
    """Whether the file is as `output.write_table` leaves one."""
    return path.suffix.lower() in (".parquet", ".xlsx") or _start(path, 3) == codecs.BOM_UTF8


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
