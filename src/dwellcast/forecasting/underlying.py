"""The underlying price: without the season, and without the noise of one period's sales."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from dwellcast.forecasting.bands import ABOVE, BELOW, Band
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.forecasting.windows.noise import denoise
from dwellcast.forecasting.windows.season import SeasonSettings, estimate_season
from dwellcast.forecasting.windows.window import LogSeries

_YEARS = 8
_LEAST_LASTING = 0.25
"""Of a band's variance. Noise never accounts for all of it, since today's level is itself an estimate."""


class Underlying(NamedTuple):
    """In logs, at the panel's last period."""

    level: Float[np.ndarray, " region"]
    noise: Float[np.ndarray, " region"]
    season: Float[np.ndarray, "region period_of_year"]
    """For the year that follows."""

    def lasting_share(self, band: Band) -> Float[np.ndarray, "region horizon"]:
        """The underlying price's band over the observed price's: sqrt(1 - noise^2 / the error's variance)."""
        deviation = (band.reach(BELOW, 0.8) + band.reach(ABOVE, 0.8)) / (2 * ndtri(0.9))
        return np.sqrt(np.maximum(1 - (self.noise[:, None] / (deviation + 1e-12)) ** 2, _LEAST_LASTING))


def underlying_price(history: LogPanel) -> Underlying:
    """The market and each region's remainder are adjusted and filtered apart, and then added."""
    year = history.per_year

    def of(series: LogSeries) -> Underlying:
        prices = LogSeries(*(part[:, :1] for part in series))
        season = estimate_season(prices, year, SeasonSettings())
        return Underlying(*denoise(season.remove(prices)[:, 0], prices.seen[:, 0], year), season.profile[:, 0])

    market = of(history.market(np.array([history.length - 1]), _YEARS * year))
    parts = history.each(lambda window: of(window.local), history.now(), _YEARS * year)
    local = Underlying(*map(np.concatenate, zip(*parts, strict=True)))
    return Underlying(market.level + local.level, np.hypot(market.noise, local.noise), market.season + local.season)
