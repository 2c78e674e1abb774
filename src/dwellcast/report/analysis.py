"""Everything that one run found."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from dwellcast.detection.result import Anomalies
from dwellcast.evaluation.backtest import Backtest
from dwellcast.explanation.result import Explanation
from dwellcast.forecasting.result import Forecast
from dwellcast.forecasting.trends import Trends
from dwellcast.reading.account import Reading
from dwellcast.reconstruction.result import Reconstruction
from dwellcast.report import findings
from dwellcast.result import Result

PAGE = "report.html"
TABLES = (
    "panel.csv",
    "forecast.csv",
    "market.csv",
    "anomalies.csv",
    "episodes.csv",
    "elasticities.csv",
    "backtest.csv",
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Analysis(Result):
    reading: Reading
    about_prices: tuple[str, ...]
    """For sales, how a region's price is measured."""
    forecast: Forecast
    """With its `totals`."""
    trends: Mapping[str, Trends]
    """Of the `regions`, and of the forecast's `totals`."""
    anomalies: Anomalies | None
    """None for a history too short to judge."""
    explanation: Explanation | None
    """None for a model without elasticities."""
    backtest: Backtest | None
    """None for a history too short to hold any back."""
    units: Reconstruction | None
    """The units that sold most often. None without sales that name their unit or building."""

    @property
    def totals(self) -> Forecast:
        """The whole market's forecast, then each group's."""
        assert self.forecast.totals is not None
        return self.forecast.totals

    @property
    def compared(self) -> Anomalies | None:
        """The anomalies, if there were regions to compare with each other."""
        return self.anomalies if self.anomalies and self.anomalies.scores.judged.any() else None

    @property
    def ranked(self) -> np.ndarray:
        """Rows, from the fastest forecast growth to the slowest.

        Short series would fill both ends with noise, so they are left out unless they are most of the regions.
        """
        rows, panel = self.forecast.by_growth()[::-1], self.forecast.panel
        settled = np.isfinite(panel.price[rows]).sum(1) >= findings.RANKED_YEARS * panel.frequency.per_year
        return rows[settled] if 2 * settled.sum() > len(rows) else rows

    def to_polars(self) -> pl.DataFrame:
        """The regions' forecasts."""
        return replace(self.forecast, totals=None).to_polars()

    def to_html(self) -> str:
        """report.html."""
        from dwellcast.report.market_page import market_page

        return market_page(self)

    def summary(self) -> pl.DataFrame:
        """The `ranked` regions: the mean price of the forecast's last year, its growth, and the past year's."""
        forecast, rows = self.forecast, self.ranked
        numbers = {
            "price": forecast.columns["price"][rows, -forecast.panel.frequency.per_year :].mean(1),
            "past_growth": self.trends["regions"].past_price[rows],
            "growth": forecast.yearly_growth[rows],
        }
        return pl.DataFrame(forecast.panel.region_columns(rows) | numbers, nan_to_null=True)

    def tables(self) -> dict[str, pl.DataFrame]:
        """By file name. A missing part gives a one-line table, so that an earlier run's cannot pass for it."""
        episodes = None if self.anomalies is None else self.anomalies.episodes()
        parts = (self.forecast.panel, self, self.totals, self.anomalies, episodes, self.explanation, self.backtest)
        tables = (part.to_polars() if isinstance(part, Result) else part for part in parts)
        absent = pl.DataFrame({"note": [f"Not made in this run; {PAGE} says why."]})
        return {name: absent if table is None else table for name, table in zip(TABLES, tables, strict=True)}

    def lines(self) -> list[str]:
        """The findings, in plain sentences."""
        return [finding.text for finding in findings.findings(self)]

    def __repr__(self) -> str:
        return "\n".join(self.lines())
