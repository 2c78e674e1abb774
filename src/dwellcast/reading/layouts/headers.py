"""Finding the header of a sheet, and turning a wide table into a long one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import polars as pl

from dwellcast.errors import DwellcastError
from dwellcast.reading.cells import dates
from dwellcast.reading.cells.text import MISSING, as_text, bare, fold
from dwellcast.reading.formats.raw_sheets import OVERFLOW, ROW, Sheet, Unrecognised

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


def locate(sheet: Sheet, known: Collection[str]) -> Table:
    """The table under the row that looks most like a header: the one with the most `known` names, or periods."""
    if not any(map(any, sheet.top)):
        raise Unrecognised(f"{sheet.name} is empty.")

    def score(number: int) -> tuple[int, bool]:
        row = sheet.top[number]
        cells = [cell for cell in row if cell]
        names = len({bare(cell) for cell in cells if not _numeric(cell)} & set(known))
        return (names + len(_periods(row)) if len(cells) > 1 else 0), len(cells) >= fullest - 1 and len(cells) > 1

    fullest = max(sum(map(bool, row)) for row in sheet.top)
    # The header is no lower than the first full row of figures, so the rest need not be scored.
    figures = (n for n, row in enumerate(sheet.top) if sum(map(_numeric, row)) > max(5, fullest / 2))
    candidates = range(min(len(sheet.top), next(figures, len(sheet.top)) + 3))
    number = max(candidates, key=lambda n: (sum(scored := score(n)), *scored))
    header = sheet.top[number]
    periods = _periods(header)
    return _across(sheet, number, periods) if periods else long(sheet, header, number + 1)


def plain(sheet: Sheet, known: Collection[str]) -> Table:
    """The table, never a wide one, under the first row that has the most `known` names. A frame's are its own."""
    if not any(map(any, sheet.top)):
        raise Unrecognised(f"{sheet.name} is empty.")
    scores = [(len(set(map(bare, row)).intersection(known)), sum(map(bool, row))) for row in sheet.top]
    number = 0 if sheet.typed else scores.index(max(scores))
    return long(sheet, sheet.top[number], number + 1)


def long(sheet: Sheet, header: list[str], skip: int) -> Table:
    keys = _keys(header)

    def reshape(batch: pl.LazyFrame) -> pl.LazyFrame:
        _refuse_overflow(batch, sheet, header)
        return batch.select(ROW, *(pl.col(str(number)).alias(key) for number, key in enumerate(keys)))

    return Table(sheet=sheet, names=dict(zip(keys, header, strict=True)), skip=skip, reshape=reshape)


def down(sheet: Sheet) -> Table | None:
    """The sheet as a wide table whose time runs down its first column, with a series in each of the others."""
    sheet = _with_one_time_column(sheet)
    columns = [n for n, column in enumerate(zip(*sheet.top, strict=True)) if any(column)]
    for time in (*columns[:2], columns[-1]):
        dated = [n for n, row in enumerate(sheet.top) if dates.is_date(row[time])]
        if len(dated) >= 2 and _periods([row[time] for row in sheet.top[dated[0] :]]):
            break
    else:
        return None
    skip, others = dated[0], [n for n in columns if n != time and (n > time or time == columns[-1])]
    worded = [n for n in others if sum(_is_words(sheet.top[row][n]) for row in dated) * 4 > len(dated)]
    others = [n for n in others if n not in worded]
    if len(others) <= len(worded):
        return None
    headings = [row for row in sheet.top[:skip] if sum(bool(row[n]) for n in others) * 2 > len(others)]
    if not headings:
        return None
    # Of the rows of headings, the first that tells most series apart names them.
    distinct = [len({fold(row[n]) for n in others} - {"", "price", "volume", "sales"}) for row in headings]
    main = next(number for number, count in enumerate(distinct) if count >= 0.9 * max(distinct))
    rest = headings[:main] + headings[main + 1 :]
    # A heading that spans several columns is written in the first of them.
    spanning = [row for row in sheet.top[:skip] if row not in headings and sum(bool(row[n]) for n in others) > 1]
    rest += [list(accumulate(row, _or_left)) for row in spanning[-1:]]
    labels = {SERIES: headings[main]} | {
        SUBHEADING if len(rest) == 1 else fold(row[time]) or SUBHEADING: row for row in rest
    }
    series = pl.LazyFrame({key: [row[n] for n in others] for key, row in labels.items()})
    series = series.with_columns(_column=pl.Series(map(str, others)))

    def reshape(batch: pl.LazyFrame) -> pl.LazyFrame:
        _refuse_overflow(batch, sheet, ["x"] * len(sheet.top[0]))
        melted = _melted(batch.rename({str(time): PERIOD}), [ROW, PERIOD], others)
        return melted.join(series, on="_column", maintain_order="left").drop("_column")

    names = {key: row[time] for key, row in labels.items()} | {SERIES: "", PERIOD: "", VALUE: ""}
    return Table(sheet=sheet, names=names, skip=skip, reshape=reshape, wide="down")


def _with_one_time_column(sheet: Sheet) -> Sheet:
    """A sheet that starts with a Year and a Month or Quarter, with the two joined. A year may be written only once."""
    starts = [tuple(map(fold, row[:2])) for row in sheet.top]
    header = next((n for n, start in enumerate(starts) if start in (("year", "month"), ("year", "quarter"))), None)
    if header is None:
        return sheet
    mark = " Q" if starts[header][1] == "quarter" else " "

    def joined(batch: pl.LazyFrame) -> pl.LazyFrame:
        year, within = (as_text(key, batch.collect_schema()[key]).replace("", None) for key in "01")
        return batch.with_columns(year.forward_fill() + mark + within.str.strip_chars("Qq "), pl.lit("").alias("1"))

    below = joined(
        pl.LazyFrame(
            sheet.top[header + 1 :], dict.fromkeys(map(str, range(len(sheet.top[0]))), pl.String), orient="row"
        )
    )
    top = [["", "", *row[2:]] for row in sheet.top[: header + 1]] + list(
        map(list, below.fill_null("").collect().rows())
    )
    return replace(sheet, top=top, batches=lambda skip: map(joined, sheet.batches(skip)))


def _across(sheet: Sheet, number: int, periods: list[int]) -> Table:
    header = sheet.top[number]
    table = long(sheet, ["" if n in set(periods) else name for n, name in enumerate(header)], number + 1)
    labels = {str(n): key for n, key in enumerate(table.names) if n not in set(periods)}

    def reshape(batch: pl.LazyFrame) -> pl.LazyFrame:
        _refuse_overflow(batch, sheet, header)
        melted = _melted(batch, [ROW, *labels], periods).rename(labels)
        spelled = pl.col("_column").replace_strict({str(n): header[n] for n in periods})
        return melted.with_columns(spelled).rename({"_column": PERIOD})

    names = {key: table.names[key] for key in labels.values()} | {PERIOD: "", VALUE: ""}
    return replace(table, names=names, reshape=reshape, wide="across")


def _melted(batch: pl.LazyFrame, index: list[str], columns: list[int]) -> pl.LazyFrame:
    """A row for each cell that is not empty."""
    on, schema = list(map(str, columns)), batch.collect_schema()
    if all(schema[name].is_numeric() or schema[name] == pl.Null for name in on):
        batch, filled = batch.with_columns(pl.col(on).cast(pl.Float64)), pl.col(VALUE).is_not_nan()
    else:
        batch, filled = batch.with_columns(as_text(name, schema[name]) for name in on), pl.col(VALUE) != ""
    return batch.unpivot(on, index=index, variable_name="_column", value_name=VALUE).filter(filled)


def _keys(header: list[str]) -> list[str]:
    """A distinct key for each column. A repeated name's key ends in `#` and the column's number."""
    short = Counter(map(bare, header))
    keys: dict[str, None] = {}
    for number, name in enumerate(header):
        key = bare(name) if short[bare(name)] == 1 else fold(name)
        keys[key if key and key not in keys else f"{key}#{number}"] = None
    return list(keys)


def _or_left(left: str, cell: str) -> str:
    return cell or left


def _is_words(cell: str) -> bool:
    return not _numeric(cell) and cell.lower() not in MISSING


def _numeric(cell: str) -> bool:
    return bool(re.fullmatch(r"\W{0,3}\d[\d\W]*([eE][-+]?\d+|[kKmM])?", cell))


def _periods(cells: list[str]) -> list[int]:
    """The positions of the dates among the cells, if they are a run of periods that makes up much of them."""
    found = [number for number, cell in enumerate(cells) if dates.is_date(cell)]
    if len(found) < 2 or len(found) * 4 < sum(map(bool, cells)) or len({cells[n] for n in found}) * 2 <= len(found):
        return []
    if sum(bool(re.fullmatch(r"\d+\.?\d*", cells[n])) for n in found) * 2 >= len(found):
        # Prices and postcodes pass for serial numbers of days, but not for ones a month or a quarter apart.
        days = sorted(day for n in found if (day := dates.parse(cells[n])))
        steps = [(later - earlier).days for earlier, later in pairwise(days)]
        return (
            found
            if len(found) > 2 and sum(28 <= step <= 31 or 89 <= step <= 92 for step in steps) > 0.7 * len(steps)
            else []
        )
    return found if len(found) > 2 or len(found) + 2 > sum(map(bool, cells)) else []


def _refuse_overflow(batch: pl.LazyFrame, sheet: Sheet, header: list[str]) -> None:
    """A separator inside an unquoted field shifts the rest of its row past the end of the header."""
    if OVERFLOW not in batch.collect_schema():
        return
    width = max((number + 1 for number, name in enumerate(header) if name), default=len(header))
    beyond = [*map(str, range(width, len(sheet.top[0]))), OVERFLOW]
    shifted = batch.filter(pl.any_horizontal(pl.col(beyond).str.strip_chars() != "")).select(ROW).head(1).collect()
    if len(shifted):
        raise DwellcastError(
            f"{sheet.name}, row {shifted.item()}: more fields than the header's {width}. "
            f"Put quotation marks around a value that holds {sheet.separator!r}, or give the last column a name."
        )
