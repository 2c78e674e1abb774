"""A sheet's rows under their header."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from dwellcast.errors import DwellcastError
from dwellcast.reading.cells.text import MISSING, bare, fold
from dwellcast.reading.formats.sheet import OVERFLOW, ROW, Sheet

PERIOD, VALUE = "_period", "_value"
"""The columns that a wide table's dates and cells go to."""
SERIES, SUBHEADING = "_series", "_subheading"
"""The columns that the first two rows of headings go to, when time runs down."""


@dataclass(frozen=True, kw_only=True)
class Table:
    """A sheet's rows under their header, in long form."""

    sheet: Sheet
    names: dict[str, str]
    """Each column's key, which is its folded name, and its name as written."""
    skip: int
    reshape: Callable[[pl.LazyFrame], pl.LazyFrame]
    wide: str | None = None
    """`across` or `down`, the way that time runs in a wide table."""
    headed: bool = True
    """False if the sheet has no header, and the columns are named by their numbers."""

    def batches(self) -> Iterator[pl.LazyFrame]:
        return map(self.reshape, self.sheet.batches(self.skip))

    @cached_property
    def sample(self) -> pl.DataFrame:
        """The first rows, as text."""
        columns = zip(*self.sheet.top, strict=True)
        cells = pl.DataFrame(
            {str(n): pl.Series(column[self.skip :], dtype=pl.String) for n, column in enumerate(columns)}
        )
        return self.reshape(cells.with_row_index(ROW).lazy()).drop(ROW).collect()

    def values(self, key: str) -> pl.Series:
        """A column's first values, less the missing ones."""
        column = self.sample[key]
        return column.filter(~column.str.to_lowercase().is_in(MISSING))

    @property
    def headings(self) -> list[str]:
        """The names of the columns that have one, each on one line."""
        return [" ".join(name.split()) for name in self.names.values() if name]

    @property
    def preamble(self) -> str:
        """The text above the header."""
        return " ".join(cell for row in self.sheet.top[: max(0, self.skip - 1)] for cell in row if cell)

    def with_aliases(self, aliases: Mapping[str, str]) -> Table:
        """The table under other keys, where it does not have those already."""
        changes: dict[str, str] = {}
        for old, new in aliases.items():
            if old in self.names and new not in self.names and new not in changes.values():
                changes[old] = new
        names = {changes.get(key, key): name for key, name in self.names.items()}
        return (
            replace(self, names=names, reshape=lambda batch: self.reshape(batch).rename(changes)) if changes else self
        )

    def find(self, name: str) -> str | None:
        """The key of the column that a user calls `name`."""
        for form in (str.strip, fold, bare):
            for key, written in self.names.items():
                if written and form(written) == form(name) != "":
                    return key
        return None


def long(sheet: Sheet, header: list[str], skip: int) -> Table:
    keys = _keys(header)

    def reshape(batch: pl.LazyFrame) -> pl.LazyFrame:
        refuse_overflow(batch, sheet, header, skip - 1)
        return batch.select(ROW, *(pl.col(str(number)).alias(key) for number, key in enumerate(keys)))

    return Table(sheet=sheet, names=dict(zip(keys, header, strict=True)), skip=skip, reshape=reshape)


def _keys(header: list[str]) -> list[str]:
    """A distinct key for each column. A repeated name's key ends in `#` and the column's number."""
    header = [re.sub(r"^([A-Z_]+): ?[A-Z].*", r"\1", name) for name in header]  # SDMX writes `FREQ:Frequency`.
    short = Counter(map(bare, header))
    keys: dict[str, None] = {}
    for number, name in enumerate(header):
        key = bare(name) if short[bare(name)] == 1 else fold(name)
        keys[key if key and key not in keys else f"{key}#{number}"] = None
    return list(keys)


def refuse_overflow(batch: pl.LazyFrame, sheet: Sheet, header: list[str], row: int) -> None:
    """A separator inside an unquoted field shifts the end of its row past the header, which is at `row`.

    Any other text out there is a stray character or a note, and is ignored.
    """
    if OVERFLOW not in batch.collect_schema():
        return
    width = max((number + 1 for number, name in enumerate(header) if name), default=len(header))
    written = sheet.fields[row] if 0 <= row < len(sheet.fields) else width
    last = {cells[width - 1] for cells in sheet.top[row + 1 :] if not any(cells[width:])} - {""}
    figures = 2 * sum(bool(re.search(r"^\W*\d", cell)) for cell in last) >= len(last)
    shifted = []
    for number, name in enumerate([*map(str, range(width, len(sheet.top[0]))), OVERFLOW], width):
        cell = pl.col(name).str.strip_chars()
        like_last = cell.is_in(list(last)) | cell.str.contains(r"\d" if figures else r"\w.")
        shifted.append(like_last if number >= written else cell.str.contains(r"^\d{3}(\.\d+)?$"))
    if len(found := batch.filter(pl.any_horizontal(shifted)).select(ROW).head(1).collect()):
        raise DwellcastError(
            f"{sheet.name}, row {found.item()}: more fields than the header's {width}. "
            f"Put quotation marks around a value that holds {sheet.separator!r}, or give the last column a name."
        )
