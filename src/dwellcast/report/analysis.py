"""Everything that one run found, and its account in plain sentences."""

from __future__ import annotations

from dataclasses import dataclass, replace

import polars as pl

from dwellcast.evaluation.backtest import Backtest
from dwellcast.explanation.result import Explanation
from dwellcast.forecasting.result import Forecast

PAGE = "report.html"
TABLES = ("panel.csv", "forecast.csv", "market.csv", "elasticities.csv", "backtest.csv")


@dataclass(frozen=True, kw_only=True, eq=False)
class Analysis:
    account: tuple[str, ...]
    """What was read and dropped."""
    forecast: Forecast
    explanation: Explanation | None
    """None for a model without elasticities."""
    backtest: Backtest | None
    """None for a history too short to hold any back."""

    def tables(self) -> dict[str, pl.DataFrame]:
        """By file name. A missing part gives a one-line table, so that an earlier run's cannot pass for it."""
        regions = replace(self.forecast, totals=None)
        parts = (self.forecast.panel, regions, self.forecast.totals, self.explanation, self.backtest)
        absent = pl.DataFrame({"note": [f"Not made in this run; {PAGE} says why."]})
        return {name: absent if part is None else part.to_polars() for name, part in zip(TABLES, parts, strict=True)}

    def lines(self) -> list[str]:
        lines = self.forecast.lines()
        if self.backtest is not None:
            own = self.backtest.summary().filter(model=self.forecast.model)
            lines += [_trust(score) for score in own.drop_nulls("mape").iter_rows(named=True)]
        return lines

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def _trust(score: dict) -> str:
    ratio, noun = score["vs_naive"], "price" if score["target"] == "price" else "sales"
    against = (
        ""
        if ratio is None
        else f", {abs(1 - ratio):.0%} {'less' if ratio <= 1 else 'more'} than repeating the last value"
    )
    return (
        f"In the backtest, {noun} forecasts missed by {score['mape']:.1f}% on average{against}. "
        f"The 80% bands held {score['cover80']:.0f}% of outcomes, and the 95% bands {score['cover95']:.0f}%."
    )
