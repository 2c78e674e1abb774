"""A grid of cells whose header has not been found yet."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from dwellcast.reading import limits
from dwellcast.reading.cells.text import as_text

ROW = "_row"
"""The column of row numbers, as a spreadsheet would show them."""
OVERFLOW = "_overflow"
"""The column that holds the first field too many of a row of text."""


@dataclass(frozen=True, kw_only=True)
class Page:
    """One page of an API's answer."""

    number: int
    rows: int
    total: int
    """The rows of all the pages."""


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
    fields: Sequence[int] = ()
    """For text, how many fields each of the first rows has."""
    page: Page | None = None
    cautions: tuple[str, ...] = ()


def from_frame(frame: pl.LazyFrame, name: str, title: str = "", *, named: bool = True) -> Sheet:
    """The frame's cells, after its column names if it is `named`. They keep their types."""
    schema = frame.collect_schema()
    limits.check(name, len(schema), limits.COLUMNS, "columns")
    limits.check(name, frame.select(pl.len()).collect().item(), limits.ROWS, "rows")
    frame = frame.select(pl.nth(number).alias(str(number)) for number in range(len(schema)))
    first = frame.head(limits.HEADER_ROWS).collect()
    rows = first.with_columns(as_text(*column).fill_null("") for column in first.schema.items()).rows()
    top = [[cell.strip() for cell in row] for row in [schema.names()] * named + rows]

    def batches(skip: int) -> Iterator[pl.LazyFrame]:
        yield frame.with_row_index(ROW, 1).slice(max(0, skip - named))

    return Sheet(name=name, title=title, top=top, batches=batches, typed=named)
