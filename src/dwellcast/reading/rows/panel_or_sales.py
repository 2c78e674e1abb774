"""Telling a panel from a list of sales, where the columns leave it open."""

from __future__ import annotations

import polars as pl

from dwellcast.errors import DwellcastError
from dwellcast.reading.formats.sheet import ROW
from dwellcast.reading.rows import conflicts
from dwellcast.reading.rows.ledger import PART, Ledger
from dwellcast.reading.rows.parsing import Part

_MONTH = pl.col("date").dt.month_start()
_ENOUGH = 100_000
"""The rows that it takes to tell. Of a larger table, some regions are looked at."""


def are_sales(ledger: Ledger) -> bool:
    """Whether the rows are sales. All the tables must be of one kind."""
    live = ledger.live()
    open_ = [part for part in live if part.layout.sales is None or (part.layout.own and not part.layout.sales)]
    needed = ledger.rows[[name for name in (PART, ROW, "region", "date", "price", "volume") if name in ledger.rows]]
    found = needed.filter(ledger.among(open_)).partition_by(PART, as_dict=True) if open_ else {}
    kinds = {part: part.layout.sales for part in live}
    for (number,), rows in found.items():
        kinds[ledger.parts[number]] = _holds_sales(ledger.parts[number], rows)
    sales = [part for part in live if kinds[part]]
    # A file with too few sales to tell goes with others that have its columns.
    columns = {tuple(part.table.names) for part in sales}
    panels = [part for part in live if not kinds[part] and tuple(part.table.names) not in columns]
    if sales and panels:
        raise DwellcastError(
            f"{sales[0].name} has one row a sale, and {panels[0].name} has regional figures. Give one kind at a time."
        )
    return bool(sales)


def _holds_sales(part: Part, rows: pl.DataFrame) -> bool:
    if (step := len(rows) // _ENOUGH) > 1:
        rows = rows.filter(pl.col("region").is_in(rows["region"].unique().sort().gather_every(step).implode()))
    if rows.select(pl.struct("region", _MONTH).n_unique()).item() == len(rows):
        return False
    values = [name for name in ("price", "volume") if name in rows]
    rows = rows.unique(["region", "date", *values], keep="first", maintain_order=True)
    sizes = rows.group_by("region", _MONTH, maintain_order=True).agg(pl.col(ROW).head(100), size=pl.len())
    if (sizes["size"] == 1).all():
        return False
    if part.layout.unknown_region:
        raise DwellcastError(part.layout.unknown_region)
    days = rows["date"].unique()
    if len(days) > 8 and days.dt.weekday().n_unique() == 1 and not rows.select("region", "date").is_duplicated().any():
        raise DwellcastError(f"{part.name} is weekly. Give monthly or quarterly figures, or one row a sale.")
    if part.layout.sales is False:
        return False
    if days.dt.day().n_unique() > 8:
        return True
    commonest = sizes["size"].mode().max()
    if commonest != 1 and (sizes["size"] == commonest).sum() > 0.9 * len(sizes) > 5:
        # As many rows each month, told apart by the same few labels: a panel with a row for each kind of home.
        first, second = (
            conflicts.distinguishing(part, each) for each in sizes.filter(size=commonest)[ROW][:2].to_list()
        )
        if any(len(values) == commonest and set(values) == set(second.get(name, ())) for name, values in first.items()):
            return False
    return (sizes["size"] > 1).sum() * 2 > len(sizes)
