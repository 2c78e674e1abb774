"""Figures that cannot all be prices: the error that shows them, and the column that may tell them apart."""

from __future__ import annotations

import re
import shlex

import polars as pl

from dwellcast.data.calendar import Frequency
from dwellcast.errors import DwellcastError
from dwellcast.reading.cells.text import as_text
from dwellcast.reading.formats.sheet import ROW
from dwellcast.reading.layouts.declaration import NUMBERS
from dwellcast.reading.rows.ledger import PART, Ledger
from dwellcast.reading.rows.parsing import Part
from dwellcast.wording import listed


def check(ledger: Ledger, name: str, frequency: Frequency) -> None:
    """Refuse two values of `name` for one region and period that differ by more than rounding."""
    value, key = pl.col(name), ("region", "period")
    rows = ledger.rows.filter(value.is_not_null())
    clashes = rows.filter((value.max() - value.min() > 1e-6 * value.abs().max()).over(key))
    if clashes.is_empty():
        return
    clash = clashes.filter(**clashes.select(key).row(0, named=True)).unique(name, keep="first", maintain_order=True)
    one, other = (ledger.parts[number] for number in clash[PART][:2])
    places = [f"row {row} ({number:,.10g})" for row, number in clash.select(ROW, name).head(2).rows()]
    found = f"{clash['region'][0]} has two different {name}s for {frequency.label(clash['period'][0])}"
    if one is not other:
        raise DwellcastError(
            f"{found}: {one.name}, {places[0]}, and {other.name}, {places[1]}. Give only one of the two; publishers "
            "restate their history, so two releases cannot be spliced. If one is a wide table of numbers of sales, "
            "pass --columns volume=FILE."
        )
    if clash["date"].n_unique() > 2:
        advice = f"The rows have different days. Give one row a {frequency.noun}, or one row a sale with no count."
    elif apart := distinguishing(one, clash[ROW].to_list()):
        column, values = next(iter(apart.items()))
        # An index is larger than its rates of change.
        flags = _keeping(one, clash[ROW].to_list(), clash.filter(value >= 0.5 * value.max())[ROW][0])
        advice = f"They differ in {column} ({listed(values, 5)}). Keep one kind, as with {flags}"
        if one.layout.own and len(apart) == 1:
            advice += f" or, if that is the region, with --columns {shlex.quote(f'region={column}')}"
    else:
        advice = "No other column tells them apart. Correct or remove one."
    raise DwellcastError(f"{one.name}: {found}, in {places[0]} and {places[1]}. {advice}")


def check_signs(ledger: Ledger) -> None:
    """Refuse a negative price. Many of them are no slip, but a column of changes."""
    if "price" not in ledger.rows or not (negative := (ledger.rows["price"] < 0) & ~ledger.rows["void"]).any():
        return
    number, row, price = ledger.rows.filter(negative).select(PART, ROW, "price").row(0)
    part, found = ledger.parts[number], ledger.rows.filter(pl.col(PART) == number)["price"]
    advice = "Correct it or leave it empty"
    if (count := int((found < 0).sum())) > max(2, len(found) / 50):
        advice = f"So are {count - 1:,} more, which makes these rates of change. Give prices, or an index of them"
    raise DwellcastError(f"{part.name}, row {row}: the price {price:.10g} is negative. {advice}.")


def _keeping(part: Part, rows: list[int], wanted: int) -> str:
    """The options that leave only the `wanted` one of these rows."""
    flags, cells = [], _cells(part, rows)
    for column in distinguishing(part, rows):
        if cells[column].n_unique() > 1:
            value = cells.filter(pl.col(ROW) == wanted)[column][0]
            cells = cells.filter(cells[column] == value)
            flags.append("--where " + shlex.quote(f"{column}={re.sub(',(?! )', '*', value)}"))
    return " ".join(flags)


def distinguishing(part: Part, rows: list[int]) -> dict[str, list[str]]:
    """The columns without a role in which these rows differ, with their values; columns of words first."""
    differing = [column.unique(maintain_order=True) for column in _cells(part, rows).drop(ROW) if column.n_unique() > 1]
    differing.sort(key=lambda column: bool(column.cast(pl.Float64, strict=False).is_not_null().all()))
    return {column.name: column.to_list() for column in differing}


def _cells(part: Part, rows: list[int]) -> pl.DataFrame:
    """These rows' numbers, and as text under their own names the columns that hold neither dates nor figures."""
    table, pieces = part.table, []
    for batch in table.batches():
        pieces.append(batch.filter(pl.col(ROW).is_in(rows)).collect().unique(ROW, keep="first", maintain_order=True))
        if sum(map(len, pieces)) >= len(set(rows)):
            break
    found = pl.concat(pieces)
    used = [key for role, key in part.layout.roles.items() if isinstance(key, str) and role in ("date", *NUMBERS)]
    keys = {name: key for key, name in table.names.items() if name and key not in used}
    return found.select(
        ROW,
        *(as_text(key, found.schema[key]).str.strip_chars().fill_null("").alias(name) for name, key in keys.items()),
    )
