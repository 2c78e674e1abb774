"""What the KAN would have forecast for this panel at past origins, each by the vintage of its own year."""

from __future__ import annotations

import numpy as np
from jaxtyping import Float, Int

from dwellcast.forecasting.models.ex_kan.adjustment import Adjusted
from dwellcast.forecasting.models.ex_kan.predictor import kan_prices
from dwellcast.forecasting.models.ex_kan.prior.inputs import YEARS, Cycle, market_cycle, region_cycle
from dwellcast.forecasting.models.ex_kan.prior.network import MEDIAN, along, vintage
from dwellcast.forecasting.windows.channels import Rows
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.forecasting.windows.season import Season
from dwellcast.forecasting.windows.window import LogSeries


class Hindcast:
    """`market` is the adjusted market at every origin. Whatever comes before the first vintage is NaN."""

    def __init__(self, history: LogPanel, market: Adjusted, horizon: int, weights: bool | str) -> None:
        self.history, self._frequency = history, history.panel.frequency
        self._prices, seen = kan_prices(market.series, self._frequency)
        self.cycle, origins = market_cycle(self._prices, seen), np.arange(history.length)
        self.priors = [
            vintage(year, weights) for year in (1970 + (history.first + origins) // history.per_year).tolist()
        ]
        self.usual_growth = np.array([prior.usual_growth if prior else np.nan for prior in self.priors])
        self.market = self._medians(self.cycle, origins, horizon)

    def departures(self, rows: Rows, season: Float[np.ndarray, "row target year"]) -> Float[np.ndarray, "row year"]:
        """The first year of each region's remainder, without its `season`."""
        year = self.history.per_year
        local = LogSeries(*(part[:, :1] for part in self.history.local_window(rows, YEARS * year)))
        adjusted, market = Season(season[:, :1]).remove(local)[:, 0], self.cycle.select(rows.origin)
        cycle = region_cycle(market, self._prices[rows.origin], adjusted, local.seen[:, 0])
        return self._medians(cycle, rows.origin, year) - self.market[rows.origin, :year]

    def _medians(self, cycle: Cycle, origin: Int[np.ndarray, " row"], horizon: int) -> Float[np.ndarray, "row horizon"]:
        months, medians = self._frequency.value, np.full((len(origin), horizon), np.nan)
        years = np.array([prior.year if prior else 0 for prior in self.priors])[origin]
        for prior in {prior.year: prior for prior in self.priors if prior}.values():
            if (own := years == prior.year).any():
                quantiles = prior(cycle.select(own), self.cycle.select(origin[own]), months)
                medians[own] = along(quantiles, months * np.arange(1, horizon + 1))[:, MEDIAN]
        return medians
