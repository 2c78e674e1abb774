"""Turning a table with time across or down, and a series in each row or column, into a long one."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import accumulate, pairwise, product

import polars as pl

from dwellcast.reading.cells import spellings
from dwellcast.reading.cells.text import MISSING, as_text, fold
from dwellcast.reading.formats.sheet import ROW, Sheet
from dwellcast.reading.layouts import vocabulary
from dwellcast.reading.layouts.table import PERIOD, SERIES, SUBHEADING, VALUE, Table, long, refuse_overflow


def down(sheet: Sheet) -> Table | None:
    """The sheet as a wide table whose time runs down its first column, with a series in each of the others."""
    sheet = _with_one_time_column(sheet)
    columns = [n for n, column in enumerate(zip(*sheet.top, strict=True)) if any(column)]
    for time in (*columns[:2], columns[-1]):
        dated = [n for n, row in enumerate(sheet.top) if spellings.is_date(row[time])]
        if len(dated) >= 2 and periods_among([row[time] for row in sheet.top[dated[0] :]]):
            break
    else:
        return None
    skip = dated[0] - bool(dated[0] > 1 and spellings.period(sheet.top[dated[0] - 1][time]))  # A year may come first.
    others = [n for n in columns if n != time and (n > time or time == columns[-1])]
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
        refuse_overflow(
            batch,
            sheet,
            headings[main][: others[-1] + 1] if time < others[-1] else ["x"] * (time + 1),
            sheet.top.index(headings[main]),
        )
        melted = _melted(batch.rename({str(time): PERIOD}), [ROW, PERIOD], others)
        return melted.join(series, on="_column", maintain_order="left").drop("_column")

    names = {key: row[time] for key, row in labels.items()} | {SERIES: "", PERIOD: "", VALUE: ""}
    return Table(sheet=sheet, names=names, skip=skip, reshape=reshape, wide="down")


def _with_one_time_column(sheet: Sheet) -> Sheet:
    """A sheet that starts with a Year and a Month or Quarter, with the two joined. A year may be written only once."""
    starts = [tuple(map(fold, row[:2])) for row in sheet.top]
    pairs = set(product(vocabulary.YEAR, vocabulary.WITHIN_YEAR))
    header = next((n for n, start in enumerate(starts) if start in pairs), None)
    if header is None:
        return sheet
    numbered = {row[1] for row in sheet.top[header + 1 :]} - {""} <= set("1234")
    mark = " Q" if numbered and starts[header][1] in vocabulary.QUARTER else " "

    def joined(batch: pl.LazyFrame) -> pl.LazyFrame:
        year, within = (as_text(key, batch.collect_schema()[key]).replace("", None) for key in "01")
        return batch.with_columns(year.forward_fill() + mark + within, pl.lit("").alias("1"))

    below = joined(
        pl.LazyFrame(
            sheet.top[header + 1 :], dict.fromkeys(map(str, range(len(sheet.top[0]))), pl.String), orient="row"
        )
    )
    top = [["", "", *row[2:]] for row in sheet.top[: header + 1]] + list(
        map(list, below.fill_null("").collect().rows())
    )
    return replace(sheet, top=top, batches=lambda skip: map(joined, sheet.batches(skip)))


def across(sheet: Sheet, number: int, periods: list[int]) -> Table:
    """The table whose header, at row `number`, has dates at `periods`. Years among them are periods too."""
    header = sheet.top[number]
    periods = sorted({*periods, *(n for n, cell in enumerate(header) if n > periods[0] - 2 and spellings.period(cell))})
    table = long(sheet, ["" if n in set(periods) else name for n, name in enumerate(header)], number + 1)
    labels = {str(n): key for n, key in enumerate(table.names) if n not in set(periods)}

    def reshape(batch: pl.LazyFrame) -> pl.LazyFrame:
        refuse_overflow(batch, sheet, header, number)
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


def _or_left(left: str, cell: str) -> str:
    return cell or left


def _is_words(cell: str) -> bool:
    return not is_figure(cell) and cell.lower() not in MISSING


def is_figure(cell: str) -> bool:
    return bool(re.fullmatch(r"\W{0,3}\d[\d\W]*([eE][-+]?\d+|[kKmM])?", cell))


def periods_among(cells: list[str]) -> list[int]:
    """The positions of the dates among the cells, if they are a run of periods that makes up much of them."""
    found = [number for number, cell in enumerate(cells) if spellings.is_date(cell)]
    if len(found) < 2 or len(found) * 4 < sum(map(bool, cells)) or len({cells[n] for n in found}) * 2 <= len(found):
        return []
    if sum(bool(re.fullmatch(r"\d+\.?\d*", cells[n])) for n in found) * 2 >= len(found):
        # Prices and postcodes pass for serial numbers of days, but not for ones a month or a quarter apart.
        days = sorted(day for n in found if (day := spellings.parse(cells[n])))
        steps = [(later - earlier).days for earlier, later in pairwise(days)]
        return (
            found
            if len(found) > 2 and sum(28 <= step <= 31 or 89 <= step <= 92 for step in steps) > 0.7 * len(steps)
            else []
        )
    return found if len(found) > 2 or len(found) + 2 > sum(map(bool, cells)) else []
