"""A grid of cells whose header has not been found yet, and the formats that are read whole."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from xml.etree import ElementTree

import polars as pl

from dwellcast.errors import DwellcastError
from dwellcast.reading import limits
from dwellcast.reading.cells.text import as_text

ROW = "_row"
"""The column of row numbers, as a spreadsheet would show them."""
OVERFLOW = "_overflow"
"""The column that holds the first field too many of a row of text."""


class Unrecognised(DwellcastError):
    """Not a table of housing data. Among other files in a folder, or other sheets, it is set aside."""


@dataclass(frozen=True, kw_only=True)
class Sheet:
    name: str
    """For messages: the path, then the archive's member or the workbook's sheet."""
    title: str
    """The file's or the sheet's own name, which may say what it measures."""
    top: list[list[str]]
    """The first rows as trimmed text, all of one length."""
    batches: Callable[[int], Iterator[pl.LazyFrame]]
    """Given how many rows to skip, the rest, with columns "0", "1", ... and ROW."""
    tab: str | None = None
    """Its name in a workbook."""
    typed: bool = False
    """A frame, whose first row is its header and whose cells keep their types."""
    separator: str | None = None
    encoding: str | None = None


def padded(rows: list[list[str]]) -> list[list[str]]:
    width = max(map(len, rows), default=0)
    return [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in rows]


def from_frame(frame: pl.LazyFrame, name: str, title: str = "", *, named: bool = True) -> Sheet:
    """The frame's cells, after its column names if it is `named`. They keep their types."""
    schema = frame.collect_schema()
    limits.check(name, len(schema), limits.COLUMNS, "columns")
    limits.check(name, frame.select(pl.len()).collect().item(), limits.ROWS, "rows")
    frame = frame.select(pl.nth(number).alias(str(number)) for number in range(len(schema)))
    first = frame.head(limits.HEADER_ROWS).collect()
    rows = first.with_columns(as_text(*column).fill_null("") for column in first.schema.items()).rows()
    header = [schema.names()] if named else []

    def batches(skip: int) -> Iterator[pl.LazyFrame]:
        yield frame.with_row_index(ROW, 1).slice(max(0, skip - named))

    return Sheet(name=name, title=title, top=padded(header + [list(row) for row in rows]), batches=batches, typed=named)


def from_parquet(content: str | bytes, name: str, title: str) -> Sheet:
    return from_frame(pl.scan_parquet(content, glob=False, hive_partitioning=False), name, title)


def from_workbook(content: bytes, name: str, title: str, only: str | None) -> Iterator[Sheet]:
    """Every sheet that holds something, or the one named `only`."""
    import fastexcel

    try:
        book = fastexcel.read_excel(content)
        chosen = [tab for tab in book.sheet_names if only is None or tab.casefold() == only.casefold()]
        if not chosen:
            raise DwellcastError(f"{name} has no sheet {only}. Its sheets are: {', '.join(book.sheet_names)}.")
        for tab in chosen:
            loaded = book.load_sheet(tab, header_row=None, skip_rows=0, dtypes="string")
            if loaded.width and (loaded.visible == "visible" or only):
                label, own = (name, f"{title} {tab}") if len(book.sheet_names) == 1 else (f"{name} [{tab}]", tab)
                yield replace(from_frame(loaded.to_polars().lazy(), label, own, named=False), tab=tab)
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise Unrecognised(f"{name} is not a workbook, or is damaged or locked by a password ({reason}).") from error


def from_xml(content: bytes, name: str, title: str) -> Sheet:
    """The `item` elements of an API's answer, one to a row."""
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise Unrecognised(f"{name} is a web page or broken XML, not a table ({error}).") from error
    items = [{field.tag: field.text for field in item} for item in root.iter("item")]
    if not any(items):
        said = root.findtext(".//returnAuthMsg") or root.findtext(".//resultMsg")
        raise Unrecognised(f"{name} holds no <item> of data" + (f"; the service said: {said}" if said else "."))
    schema = {tag: pl.String for item in items for tag in item}
    return from_frame(pl.LazyFrame(items, schema=schema), name, title)
