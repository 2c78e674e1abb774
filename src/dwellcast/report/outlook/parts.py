"""What one run found, from which the sentences and the page are made."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dwellcast.detection.result import Anomalies
from dwellcast.downside.result import Risk
from dwellcast.evaluation.backtest import Backtest
from dwellcast.explanation.result import Explanation
from dwellcast.exuberance.result import Bubbles
from dwellcast.forecasting.result import Forecast
from dwellcast.forecasting.trends import Trends
from dwellcast.reading.result import Reading
from dwellcast.reconstruction.result import Reconstruction
from dwellcast.report.outlook.changes import Changes

RANKED_YEARS = 3
PAGE = "report.html"
TABLES = (
    "panel.csv",
    "forecast.csv",
    "market.csv",
    "anomalies.csv",
    "episodes.csv",
    "elasticities.csv",
    "backtest.csv",
    "changes.csv",
    "downside.csv",
    "bubbles.csv",
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Parts:
    reading: Reading
    about_prices: tuple[str, ...]
    """For sales, how a region's price is measured."""
    forecast: Forecast
    """With its `totals`."""
    trends: Mapping[str, Trends]
    """Of the `regions`, and of the forecast's `totals`."""
    changes: Changes | None
    """None for a history with no period to spare."""
    risk: Risk
    bubbles: Bubbles | None
    """None for a history too short to test."""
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
        """Rows, from the largest forecast change to the smallest.

        Short series would fill both ends with noise, so they are left out unless they are most of the regions.
        """
        rows, panel = self.forecast.by_change(), self.forecast.panel
        settled = np.isfinite(panel.price[rows]).sum(1) >= RANKED_YEARS * panel.frequency.per_year
        return rows[settled] if 2 * settled.sum() > len(rows) else rows
