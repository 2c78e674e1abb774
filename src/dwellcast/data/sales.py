"""One row a sale."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from dwellcast.data.panel import Panel


@dataclass(frozen=True, kw_only=True, eq=False)
class Sales:
    """Market sales.

    `table` has `date` (Date), `price` (Float64, above zero) and `region`, none of them null, and any of `building`,
    `unit`, `area`, `floor`, `lat` and `lon`, which may hold nulls. Text columns are String or Categorical.
    """

    table: pl.DataFrame
    currency: str | None = None

    def before(self, day: date) -> Sales:
        """The sales that were known on the eve of `day`."""
        return replace(self, table=self.table.filter(pl.col("date") < day))

    def to_panel(self) -> Panel:
        """Each region's monthly median price and number of sales."""
        months = self.table.group_by("region", period=pl.col("date").dt.month_start())
        return Panel.from_table(months.agg(pl.col("price").median(), volume=pl.len()), currency=self.currency)
