"""How each region's prices have moved, and how its sales are forecast to."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dwellcast.data.panel import Grid
from dwellcast.forecasting.result import Forecast


class Trends(NamedTuple):
    """Changes on a year earlier, as fractions; NaN where too few periods are known."""

    past_price: Float[np.ndarray, " region"]
    """Over the last year observed."""
    volume: Float[np.ndarray, " region"]
    """Over the forecast's last year."""


def trends(forecast: Forecast) -> Trends:
    """Like is compared with like: only periods that are known in both years count, and there must be several."""
    panel, year = forecast.panel, forecast.panel.frequency.per_year

    def pairs(grid: Grid, count: int) -> np.ndarray:
        padded = np.pad(grid, ((0, 0), (2 * year, 0)), constant_values=np.nan)
        both = np.stack([padded[:, -count:], padded[:, -count - year : -year]])
        known = np.isfinite(both).all(0)
        return np.where(known & (known.mean(1, keepdims=True) >= 0.25), both, np.nan)

    past_volume = np.full_like(panel.price, np.nan) if panel.volume is None else panel.volume
    prices = pairs(panel.price, year)
    sales = np.nansum(pairs(np.hstack([past_volume, forecast.columns["volume"]]), min(year, forecast.horizon)), axis=2)
    return Trends(
        past_price=np.expm1(np.ma.masked_invalid(np.log(prices[0] / prices[1])).mean(1).filled(np.nan)),
        volume=np.divide(sales[0], sales[1], out=np.full(len(panel.regions), np.nan), where=sales[1] > 0) - 1,
    )
