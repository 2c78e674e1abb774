"""Units by months, with the gaps filled."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from jaxtyping import Bool

from dwellcast.errors import DwellcastError
from dwellcast.reconstruction.history import History, UnitGrid
from dwellcast.result import Result
from dwellcast.wording import listed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from dwellcast.charts.chart import Chart


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Reconstruction(Result):
    """Rows are those of `history.units`. A month with no price is NaN."""

    history: History
    """The sales of the units that were kept."""
    price: UnitGrid
    observed: Bool[np.ndarray, "unit month"]
    bands: dict[str, UnitGrid]
    """Where a sale would fall, by column name; empty for a method without bands."""
    method: str
    too_sparse: int
    """The units left out for having too few observed months."""

    def lines(self) -> list[str]:
        """What was filled and what was left out."""
        (units, months), priced = self.price.shape, ~np.isnan(self.price)
        observed = (self.observed & priced).sum()
        lines = [
            f"{units:,} units over {months} months, by the {self.method} method: {observed:,} unit-months observed, "
            f"{priced.sum() - observed:,} filled, {priced.size - priced.sum():,} without a price."
        ]
        if self.too_sparse:
            lines.append(f"Left out {self.too_sparse:,} units that sold in too few months.")
        if self.history.unkeyed:
            lines.append(f"Left out {self.history.unkeyed:,} sales with no unit or building.")
        return lines

    def to_polars(self) -> pl.DataFrame:
        """`unit, region, period, price, observed, sales` and the bands, for each unit and month that has a price."""
        units, months = self.price.shape
        labels = self.history.units.select("unit", "region")
        periods = pl.Series(self.history.dates(np.arange(months)))
        table = labels[np.repeat(np.arange(units, dtype=np.uint32), months)].with_columns(
            period=periods.gather(np.tile(np.arange(months, dtype=np.uint32), units)),
            price=self.price.ravel(),
            observed=self.observed.ravel(),
            sales=self.history.counts().astype(np.int32).ravel(),
            **{name: grid.ravel() for name, grid in self.bands.items()},
        )
        return table.filter(pl.col("price").is_not_nan()) if np.isnan(self.price).any() else table

    @property
    def typical_unit(self) -> int:
        """The row of the unit with the median number of months with a sale."""
        return int(np.argsort(self.history.observed_months)[len(self.price) // 2])

    def unit_lines(self, rows: int | slice = slice(None)) -> dict[str, np.ndarray]:
        """The price and its 80% band. A month with a sale has no band, so that a chart bridges it."""
        edges = {name: grid[rows] for name, grid in self.bands.items() if name.endswith("80")}
        return {"price": self.price[rows]} | {k: np.where(self.observed[rows], np.nan, v) for k, v in edges.items()}

    def unit_chart(self, row: int, currency: str | None = None) -> Chart:
        from dwellcast.charts.over_time import unit_chart

        history, own = self.history, self.history.unit == row
        months, sold = history.dates(np.arange(history.months)), history.dates(history.month[own])
        return unit_chart(self.unit_lines(row), months, sold, history.price[own], currency)

    def plot(self, unit: str | None = None) -> Figure:
        """This unit, or a typical one."""
        from dwellcast.charts.style import titled

        row = self.typical_unit if unit is None else unit_row(self.history.units, unit)
        return titled(self.unit_chart(row), self.history.units["unit"][row])

    def __repr__(self) -> str:
        units, months = self.price.shape
        return f"Reconstruction({units:,} units, {months} months, {self.observed.mean():.0%} observed)"


def unit_row(units: pl.DataFrame, unit: str) -> int:
    if (row := units["unit"].index_of(unit)) is None:
        names = units["unit"].unique(maintain_order=True)
        close = names.filter(names.str.contains(unit, literal=True))
        raise DwellcastError(
            f'there is no unit called "{unit}". Some are: {listed(close if len(close) else names, 5, "; ")}'
        )
    return row
