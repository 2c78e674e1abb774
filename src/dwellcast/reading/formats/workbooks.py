"""Excel and OpenDocument workbooks."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from io import BytesIO

import numpy as np

from dwellcast.errors import DwellcastError
from dwellcast.reading.formats.sheet import Sheet, from_frame
from dwellcast.reading.refusals import Unrecognised
from dwellcast.wording import counted, listed

_SMALL_GRID = 2_000_000
"""A sheet is loaded as a full grid, out to its furthest cell. Up to this many cells, that costs little."""
_GAP = {"column": 200, "row": 2_000}
"""Cells beyond this many empty columns or rows are strays."""
_MOST_STRAYS = 100
_CELL = re.compile(rb'<((?:\w+:)?c) [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>.*?</\1>', re.DOTALL)


def from_workbook(content: bytes, name: str, title: str, only: str | None) -> Iterator[Sheet]:
    """Every sheet that holds something, or the one named `only`."""
    import fastexcel

    content, strays = _without_strays(content, name) if content.startswith(b"PK") else (content, [])
    cautions = (f"left out {counted(len(strays), 'cell')} far from the table: {listed(strays, 5)}",) * bool(strays)
    try:
        book = fastexcel.read_excel(content)
        chosen = [tab for tab in book.sheet_names if only is None or tab.casefold() == only.casefold()]
        if not chosen:
            raise DwellcastError(f"{name} has no sheet {only}. Its sheets are: {', '.join(book.sheet_names)}.")
        for tab in chosen:
            loaded = book.load_sheet(tab, header_row=None, skip_rows=0, dtypes="string")
            if loaded.width and (loaded.visible == "visible" or only):
                label, own = (name, f"{title} {tab}") if len(book.sheet_names) == 1 else (f"{name} [{tab}]", tab)
                sheet = from_frame(loaded.to_polars().lazy(), label, own, named=False)
                yield replace(sheet, tab=tab, cautions=cautions)
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise Unrecognised(name, f"is not a workbook, or is damaged or locked by a password ({reason})") from error


def _without_strays(content: bytes, name: str) -> tuple[bytes, list[str]]:
    """The workbook less any few cells that lie far outside its tables, and their addresses."""
    strays: list[str] = []
    trimmed = {}
    with zipfile.ZipFile(BytesIO(content)) as archive:
        for member in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member) and _is_sparse(xml := archive.read(member)):
                trimmed[member] = _trimmed(xml, name, strays)
        if not strays:
            return content, []
        with zipfile.ZipFile(packed := BytesIO(), "w") as copy:
            for member in archive.namelist():
                copy.writestr(member, trimmed.get(member) or archive.read(member))
    return packed.getvalue(), strays


def _is_sparse(xml: bytes) -> bool:
    """Whether the grid may have more cells than the sheet has bytes. A cell that is written takes about thirty."""
    last = re.match(rb'r="[A-Z]*(\d+)"', xml[xml.rfind(b' r="') + 1 :][:20])
    columns = max(map(_column, set(re.findall(rb' r="([A-Z]{2,3})\d', xml))), default=26)
    return bool(last and int(last[1]) * columns > max(_SMALL_GRID, len(xml)))


def _trimmed(xml: bytes, name: str, strays: list[str]) -> bytes:
    cells = list(_CELL.finditer(xml))
    if not cells:
        return xml
    places = {"column": np.array([_column(c[2]) for c in cells]), "row": np.array([int(c[3]) for c in cells])}
    far = np.zeros(len(cells), bool)
    for axis, numbers in places.items():
        used = np.unique(numbers)
        far |= numbers > used[np.diff(used, append=used[-1] + _GAP[axis] + 1) > _GAP[axis]][0]
    addresses = [(cells[n][2] + cells[n][3]).decode() for n in np.flatnonzero(far)[: _MOST_STRAYS + 1]]
    grid = places["column"][~far].max(initial=0) * places["row"][~far].max(initial=0)
    if len(addresses) > _MOST_STRAYS or grid > max(10 * _SMALL_GRID, len(xml)):
        furthest = cells[int(np.argmax(places["column"] * places["row"]))]
        raise DwellcastError(
            f"{name} has cells scattered as far as {(furthest[2] + furthest[3]).decode()}. Delete those outside the "
            "table, or copy the table to a new workbook."
        )
    strays += addresses
    for number in np.flatnonzero(far)[::-1]:
        xml = xml[: cells[number].start()] + xml[cells[number].end() :]
    return re.sub(rb"<(\w+:)?dimension [^>]*/>", b"", xml, count=1)


def _column(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)
