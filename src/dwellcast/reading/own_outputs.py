"""What dwellcast itself wrote. That may be replaced; and it may lie in a folder of data, but is not data."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from dwellcast import output
from dwellcast.errors import DwellcastError
from dwellcast.reading.formats.sheet import Sheet
from dwellcast.wording import listed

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
    "region worst_fall_1_in_20",
    "case shortfall_p95",
    "region tail_share_end",
    "row problem",
    "chance_given share_came",
    "region period change",
    "method volatility",
    "group cod prd prb",
    "region period revision",
)
"""So is one that has these, and no `price`."""
_PANEL = {"region", "name", "period", "price", "volume", "provisional_volume", "lat", "lon"}
_PAGE_START = b'<meta name="color-scheme" content="only light">\n<link rel="icon" href="data:,">'


def check_replaceable(paths: Iterable[Path], inputs: Sequence[Path], is_own: Callable[[Path], bool]) -> None:
    """Refuse to write where an input lies, or any file that dwellcast did not write."""
    paths = [path.expanduser() for path in paths]
    for path in paths:
        output.check_target(path, inputs)
    if others := [path for path in paths if path.exists() and not is_own(path)]:
        raise DwellcastError(
            f"{listed(others, 3)} would be replaced, and {'is' if len(others) == 1 else 'are'} not as dwellcast wrote "
            f"{'it' if len(others) == 1 else 'them'}. Move what you want to keep, or name another folder with --out."
        )


def is_from_a_run(path: Path) -> bool:
    """Whether this is a page or a table as `run` leaves one, in any version."""
    if path.name == "panel.csv":
        header = {name for row in _own_top(path)[:1] for name in row}
        beside = any(is_from_a_run(path.with_name(name)) for name in ("report.html", "market.csv"))
        return beside and {"region", "period", "price"} <= header <= _PANEL
    return is_file(path) or _has_result_columns(_own_top(path))


def is_from_a_study(path: Path) -> bool:
    """Whether this is a page, a record or a table as `study` leaves one."""
    table = path.with_suffix(".csv")
    return is_file(path) or (is_of_a_study(path) and (path.name == "record.json" or bool(_own_top(table))))


def is_result(sheet: Sheet) -> bool:
    """Whether the table has the columns of a verb's result."""
    return _has_result_columns(sheet.top)


def _has_result_columns(top: Sequence[Sequence[str]]) -> bool:
    header = set(top[0] if top else ())
    unmade = any(name.startswith("Not made in this run") for row in top[:2] for name in row)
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


def _own_top(path: Path) -> list[list[str]]:
    """The first rows of a CSV file in dwellcast's own format, and none of any other. Excel saves with CR LF."""
    lines = _start(path).split(b"\n")[:2]
    if not lines[0].startswith(codecs.BOM_UTF8) or lines[0].endswith(b"\r"):
        return []
    return [line.decode("utf-8-sig", "replace").split(",") for line in lines]


def _start(path: Path, size: int = 2048) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(size)
    return b""
