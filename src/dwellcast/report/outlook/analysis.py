"""Everything that one run found."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from dwellcast.report.outlook import findings
from dwellcast.report.outlook.page import market_page
from dwellcast.report.outlook.parts import PAGE, TABLES, Parts
from dwellcast.result import Result

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Analysis(Parts, Result):
    def to_polars(self) -> pl.DataFrame:
        """The regions' forecasts."""
        return replace(self.forecast, totals=None).to_polars()

    def plot(self, region: str | None = None, *, target: str = "price") -> Figure:
        return self.forecast.plot(region, target=target)

    def to_html(self) -> str:
        """report.html."""
        return market_page(self)

    def summary(self) -> pl.DataFrame:
        """The `ranked` regions' underlying prices, their past and coming year's change, and their chance of a fall."""
        forecast, rows = self.forecast, self.ranked
        numbers = {
            "underlying_price": forecast.year_ahead("underlying_price")[rows],
            "past_change": self.trends["regions"].past[rows],
        } | {name: forecast.year_ahead(name)[rows] for name in ("change", "chance_below_today")}
        return pl.DataFrame(forecast.panel.region_columns(rows) | numbers, nan_to_null=True)

    def tables(self) -> dict[str, pl.DataFrame]:
        """By file name. A missing part gives a one-line table, so that an earlier run's cannot pass for it."""
        episodes = None if self.anomalies is None else self.anomalies.episodes()
        parts = (self.forecast.panel, self, self.totals, self.anomalies, episodes, self.explanation, self.backtest)
        later = (self.changes.to_polars() if self.changes else None, self.risk, self.bubbles)
        tables = (part.to_polars() if isinstance(part, Result) else part for part in (*parts, *later))
        absent = pl.DataFrame({"note": [f"Not made in this run; {PAGE} says why."]})
        return {name: absent if table is None else table for name, table in zip(TABLES, tables, strict=True)}

    def lines(self) -> list[str]:
        """The findings, in plain sentences."""
        return [finding.text for finding in findings.findings(self)]

    def __repr__(self) -> str:
        return "\n".join(self.lines())
