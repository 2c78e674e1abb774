"""Forecasts for each unit: its value, carried along its region's path."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import ndtr

from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.reconstruction.history import check_size
from dwellcast.reconstruction.model.state_space import BANDS
from dwellcast.valuation.known import known_homes
from dwellcast.valuation.market import NORMAL_WIDTHS
from dwellcast.valuation.model import Valuer

_MOST_AT_ONCE = 2_000_000
"""Unit-periods."""


@dataclass(frozen=True, kw_only=True, eq=False)
class UnitForecaster:
    """It needs no regional forecast until it is used, so the two can be fitted at once."""

    valuer: Valuer
    homes: pl.DataFrame
    horizon: int

    @classmethod
    def of(cls, sales: Sales, horizon: int) -> UnitForecaster:
        if horizon < 1:
            raise DwellcastError(f"the horizon must be 1 or more, not {horizon}.")
        homes = known_homes(sales)
        check_size(len(homes), horizon)
        return cls(valuer=Valuer.of(sales, ahead=horizon), homes=homes, horizon=horizon)

    def following(self, regional: pl.DataFrame, index: Panel) -> UnitForecaster:
        """With a forecast of this regional index. A region or period without one follows its own growth, fading."""
        return replace(self, valuer=self.valuer.following(regional, index))

    def forecast(self) -> pl.DataFrame:
        """The price of a sale of every unit in each of the next periods, with bands, `growth` and `chance_of_fall`.

        Growth is that of the unit's value, without a single sale's noise, and is null where the sales do not reach a
        year back.
        """
        parts = self.homes.iter_slices(_MOST_AT_ONCE // (self.horizon + self.valuer.market.panel.frequency.per_year))
        return pl.concat(_table(self.valuer, part, self.horizon) for part in parts)


def _table(valuer: Valuer, homes: pl.DataFrame, horizon: int) -> pl.DataFrame:
    market, ahead = valuer.market, np.arange(horizon)
    length, year = market.panel.length, market.panel.frequency.per_year
    periods, column = np.unique(np.maximum(length + np.array([ahead - year, ahead]), 0), return_inverse=True)
    found, (then, now) = valuer.appraise(homes, market.middles[periods]), column
    price, edges = found.value[:, now], found.edges[..., now]

    growth = np.where(length + ahead >= year, price - found.value[:, then], np.nan)
    low, high = market.edges[:2, market.rows(homes)][..., length + np.minimum(ahead, year - 1)]
    drift = valuer.model.covariance.yearly_drift(valuer.model.settings)
    spread = np.sqrt(((high - low) / (2 * NORMAL_WIDTHS[1])) ** 2 + drift)
    numbers = {"price": np.exp(price), **dict(zip(BANDS, np.exp(edges), strict=True))}
    numbers |= {"growth": np.expm1(growth), "chance_of_fall": ndtr(-growth / spread)}
    rows, steps = np.indices(price.shape).reshape(2, -1)
    return homes.select(unit="_name", region="region")[rows].with_columns(
        period=market.panel.dates(length + ahead)[steps],
        horizon=steps + 1,
        **{name: pl.Series(grid.ravel(), nan_to_null=True) for name, grid in numbers.items()},
    )
