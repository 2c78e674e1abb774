"""Several files' prices must be of one kind and in one unit, and their counts must be of the same homes."""

from __future__ import annotations

import shlex

import polars as pl

from dwellcast.errors import DwellcastError
from dwellcast.reading.layouts.declaration import NEW_HOMES
from dwellcast.reading.result import SetAside
from dwellcast.reading.rows.ledger import PART, Ledger
from dwellcast.reading.rows.parsing import Part
from dwellcast.wording import listed


def keep_one(ledger: Ledger) -> None:
    """Of several kinds of price, such as an index and a median, read one; and only the counts that go with it."""
    measures = {part: part.layout.measure for part in ledger.live() if part.layout.measure}
    if not measures:
        return
    priced = min(measures, key=measures.__getitem__)
    kind, stock = measures[priced][1], priced.layout.stock
    for part in ledger.live():
        if part in measures and measures[part][1] != kind:
            _set_aside(ledger, part, f"the {kind} is read, not the {measures[part][1]}", "another kind of price")
        elif part not in measures and stock != part.layout.stock:
            mismatch = f"it counts {part.layout.stock or 'all homes'}, and the prices are of {stock or 'all homes'}"
            if NEW_HOMES in (stock, part.layout.stock):
                _set_aside(ledger, part, mismatch, "counts of other homes than the prices")
            elif stock and part.layout.stock:
                part.guesses.append(mismatch)


def currency(ledger: Ledger) -> str | None:
    """The unit of the prices, as the tables or their rows state it."""
    priced = [part for part in ledger.live() if "price" in part.layout.roles]
    units = {part.layout.currency: part.name for part in priced if part.layout.currency}
    if "currency" in ledger.rows:
        stated = ledger.rows.select(PART, pl.col("currency").cast(pl.String)).drop_nulls().unique().sort(pl.all())
        units |= {unit: ledger.parts[number].name for number, unit in stated.rows()}
        ledger.forget("currency")
    if len(units) > 1 and all(unit.startswith("index") for unit in units):
        return "index"
    if len(units) > 1 and not units.keys() <= {"$", "USD"}:
        stated_in = listed(f"{name} is in {unit}" for unit, name in units.items())
        raise DwellcastError(f"the prices are in different units: {stated_in}. Read them separately.")
    return next(iter(units), None)


def _set_aside(ledger: Ledger, part: Part, why: str, reason: str) -> None:
    tab = part.table.sheet.tab
    remedy = f"--sheet {shlex.quote(tab)} reads it" if tab else "give it alone to use it"
    ledger.warnings.append(SetAside(f"set aside {part.name}: {why}" + (f"; {remedy}" if part.layout.measure else "")))
    ledger.drop(ledger.among([part]), reason)
