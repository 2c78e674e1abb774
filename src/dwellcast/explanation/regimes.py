"""The state of the market at past origins: by the level of prices, as the paper has it, and by their direction."""

from __future__ import annotations

import numpy as np
import polars as pl

from dwellcast.explanation.summary import summarise
from dwellcast.forecasting.windows.log_panel import LogPanel, Rows

STEADY = 0.02
"""The market is steady while its prices are within this of a year earlier."""
REGIMES = pl.Enum(["low", "normal", "high", "falling", "steady", "rising"])


def regimes_at(history: LogPanel, rows: Rows) -> pl.DataFrame:
    """For each row, its `price level` and the `market phase`.

    A price is low or high beyond the 10th or 90th percentile of the panel's. As prices trend, that mostly means
    early or recent, which is why the phase is given too.
    """
    logs = history.filled[rows.region, 0, rows.origin]
    low, high = np.nanquantile(history.logs[:, 0], [0.1, 0.9])
    market = history.market(rows.origin, history.per_year + 1).values[:, 0]
    growth = np.expm1(market[:, -1] - market[:, 0])
    states = {
        "price level": np.select([logs <= low, logs >= high], ["low", "high"], "normal"),
        "market phase": np.select([growth < -STEADY, growth > STEADY], ["falling", "rising"], "steady"),
    }
    return pl.DataFrame(states).cast(REGIMES)


def by_regime(table: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Summaries of `value` in each regime, for a table with the columns of `regimes_at`."""
    long = table.unpivot(
        ["price level", "market phase"], index=[*keys, "value"], variable_name="by", value_name="regime"
    )
    return (
        summarise(long, *keys, "regime", "by").select(*keys, "by", pl.exclude(*keys, "by")).cast({"regime": pl.String})
    )
