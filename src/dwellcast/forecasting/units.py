"""A forecast of every unit's price."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from dwellcast.forecasting.result import Forecast
from dwellcast.reconstruction.result import unit_row
from dwellcast.result import Result

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, eq=False)
class UnitForecast(Result):
    table: pl.DataFrame
    regional: Forecast | None
    """The forecast that the units follow. None if the history is too short for one; they then follow a trend."""

    def to_polars(self) -> pl.DataFrame:
        """A row for each unit and future month."""
        return self.table

    def plot(self, unit: str | None = None) -> Figure:
        """This unit, or the first."""
        from dwellcast.charts.over_time import bands_chart
        from dwellcast.charts.style import titled

        key = self.table.select("unit", "region").row(0 if unit is None else unit_row(self.table, unit), named=True)
        rows = self.table.filter(**key)
        lines = {name: rows[name].to_numpy() for name in rows.columns if name.startswith("price")}
        chart = bands_chart(lines, rows["period"].to_numpy(), self.regional.panel.currency if self.regional else None)
        return titled(chart, f"Price: {key['unit']}")
