"""What stands beside the forecast change of each region's underlying price: its range, its past, and its sales'."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dwellcast.data.panel import Panel
from dwellcast.forecasting.result import Forecast
from dwellcast.forecasting.totals import price_band
from dwellcast.forecasting.underlying import Underlying, underlying_price
from dwellcast.forecasting.windows.log_panel import LogPanel

PerRegion = Float[np.ndarray, " region"]
_RECENT_MONTHS = 6
"""A region has an underlying price at a date if it had a price within this long."""


class Trends(NamedTuple):
    """Changes, as fractions; NaN where too few periods are known."""

    past: PerRegion
    """Of the underlying price, from a year ago to now."""
    low: PerRegion
    high: PerRegion
    """The 80% range of its change from now to a year ahead."""
    volume: PerRegion
    """Of the sales in the coming year, on the year before."""


def trends(forecast: Forecast) -> Trends:
    prices = forecast.panel.prices_alone
    now, columns = underlying_price(LogPanel.of(prices)), forecast.columns
    edges = np.log([columns[edge] / columns["price"] for edge in ("price_lo80", "price_hi80")])
    lasting = (edges * now.lasting_share(price_band(forecast)))[..., forecast.ahead - 1]
    low, high = (1 + forecast.year_ahead("change")) * np.exp(lasting) - 1
    return Trends(_past_change(prices, now), low, high, _sales_change(forecast))


def _past_change(panel: Panel, now: Underlying) -> PerRegion:
    """Both ends keep their season, which is the same, so that two estimates of it need not agree."""
    then, recent = panel.length - panel.frequency.per_year, panel.frequency.periods_in(_RECENT_MONTHS)
    priced = np.isfinite(panel.price)
    known = priced[:, -recent:].any(1) & priced[:, : max(then, 0)][:, -recent:].any(1)
    if not known.any():
        return np.full(len(known), np.nan)
    before = underlying_price(LogPanel(panel.head(then)))
    return np.where(known, np.expm1(now.level + now.season[:, -1] - before.level - before.season[:, -1]), np.nan)


def _sales_change(forecast: Forecast) -> PerRegion:
    """Like is compared with like: only periods that are known in both years count, and there must be several."""
    panel, year, ahead = forecast.panel, forecast.panel.frequency.per_year, forecast.ahead
    counts = np.full_like(panel.price, np.nan) if panel.volume is None else panel.volume
    past = np.pad(counts[:, -year:], ((0, 0), (year, 0)), constant_values=np.nan)[:, -year:]
    both = np.stack([forecast.columns["volume"][:, :ahead], past[:, :ahead]])
    known = np.isfinite(both).all(0)
    coming, before = np.where(known & (known.mean(1, keepdims=True) >= 0.25), both, 0).sum(2)
    return np.divide(coming, before, out=np.full(len(before), np.nan), where=before > 0) - 1
