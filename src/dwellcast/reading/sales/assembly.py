"""The rows of tables of sales to one Sales."""

from __future__ import annotations

import polars as pl

from dwellcast.data.calendar import Frequency, spacing
from dwellcast.data.sales import COLUMNS, Sales
from dwellcast.reading.layouts.declaration import TRAIT
from dwellcast.reading.rows import conflicts
from dwellcast.reading.rows.ledger import PART, Ledger
from dwellcast.reading.rows.where import Condition
from dwellcast.reading.sales import coverage, deals, overlap, traits


def build(ledger: Ledger, currency: str | None, conditions: list[Condition]) -> Sales | None:
    """The sales; None if no row is left."""
    coverage.check_pages(ledger.parts)
    conflicts.check_signs(ledger)
    if "id" in ledger.rows:
        overlap.keep_latest(ledger)
    coverage.drop_late_entries(ledger)
    covered = coverage.of(ledger, conditions)
    ledger.forget("id", "amends")
    if len(ledger.live()) > 1:
        overlap.drop_repeats(ledger)
    ledger.drop(pl.col("void"), None)
    _drop_nominal(ledger)
    deals.drop_blocks(ledger)
    deals.drop_parts(ledger)
    if ledger.rows.is_empty():
        return None
    names, ledger.left_out = traits.chosen(ledger)
    rows = ledger.rows
    columns = [rows[name] for name in COLUMNS if name in rows and rows[name].null_count() < len(rows)]
    return Sales(
        table=pl.DataFrame(columns + [rows[TRAIT + name].alias(name) for name in names]),
        traits=tuple(names),
        frequency=_frequency(ledger),
        currency=currency,
        coverage=covered,
    )


def _frequency(ledger: Ledger) -> Frequency:
    """Quarterly if any table has just one date a quarter, which its sales share."""
    for part in ledger.live():
        days = pl.concat(part.days)
        distinct = days["date"].unique()
        shared = days["count"].sum() > 2 * len(distinct) == 2 * distinct.dt.month_start().n_unique()
        if part.quarterly or (shared and spacing(distinct) in (3, 12)):
            return Frequency.QUARTERLY
    return Frequency.MONTHLY


def _drop_nominal(ledger: Ledger) -> None:
    """Gifts and transfers within families are recorded at 0, 1 or 10. A table's own prices may be in any unit."""
    limits = {}
    for number, part in enumerate(ledger.parts):
        limits[number] = part.layout.nominal or 0
    own = [number for number, part in enumerate(ledger.parts) if part.layout.nominal is None]
    if own and (ledger.rows.select(pl.col("price").filter(pl.col(PART).is_in(own)).median()).item() or 0) >= 50_000:
        limits |= dict.fromkeys(own, 100)
    for limit in sorted(set(limits.values())):
        parts = [ledger.parts[number] for number, each in limits.items() if each == limit]
        ledger.drop(
            (pl.col("price") <= limit) & ledger.among(parts),
            f"nominal prices (up to {limit:,})" if limit else "a price of 0",
        )
