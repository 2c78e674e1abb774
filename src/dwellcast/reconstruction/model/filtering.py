"""The state-space model as of each month: a Kalman filter that steps through the sales.

Each month, the sales first move the paths of the market and the regions, and then the states of their own buildings.
The two sets of states are carried as independent, which is what lets a step cost no more than its month's sales.
Whenever the sales have grown enough, the variances are estimated again and the filter starts over with them.

No arithmetic here sums over units that have yet to sell, so later sales change no earlier figure, to the last bit.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from dwellcast.parallel import in_threads, one_blas_thread
from dwellcast.reconstruction.history import History, starts
from dwellcast.reconstruction.model import state_space
from dwellcast.reconstruction.model.building_states import BuildingStates, Seating
from dwellcast.reconstruction.model.hierarchy import Hierarchy
from dwellcast.reconstruction.model.quality import Quality, usual_premium
from dwellcast.reconstruction.model.settings import STATE_SPACE
from dwellcast.reconstruction.model.state_space import PerSale

_VARIANCE_SALES = 25_000
"""Variances are estimated on whole buildings with about this many sales."""
_BAND_SALES = 20_000
"""Bands take their shape from this many of the latest errors."""


class Step(NamedTuple):
    month: int
    mean: Float[np.ndarray, " unit"]
    """The log price of a sale. It means nothing for a unit that has yet to sell."""
    variance: Float[np.ndarray, " unit"]
    widths: Float[np.ndarray, " band"]


def each_month(history: History) -> Iterator[Step]:
    """From the first month with a sale."""
    seating, order = Seating.of(history), np.argsort(history.month, kind="stable")
    by_month = np.split(order, np.searchsorted(history.month[order], np.arange(1, history.months)))
    known, restarts = np.cumsum([len(sales) for sales in by_month]), [int(history.month.min())]
    while restarts[-1] < history.months:
        restarts.append(int(np.searchsorted(known, STATE_SPACE.reestimate_at * known[restarts[-1]])))

    def restarted(month: int) -> _Filter:
        running = _Filter(history, seating, month)
        for earlier in range(restarts[0], month):
            running.step(earlier, by_month[earlier])
        return running

    with one_blas_thread():
        for months, running in zip(pairwise(restarts), in_threads(restarted, restarts[:-1], ahead=2), strict=True):
            for month in range(*months):
                running.step(month, by_month[month])
                yield running.predict(month)


class _Filter:
    """With the variances, traits and floor premium that the sales up to month `until` give."""

    def __init__(self, history: History, seating: Seating, until: int) -> None:
        known, past = history.month <= until, history.head(until + 1)
        quality, fit = Quality.of(past), state_space.fit(_sample(past))
        self.history, self.seating, self.until, self.variances = history, seating, until, fit.variances
        self.degrees, self.floor_variance, self.cycles = fit.degrees, quality.floor_variance, quality.cycle
        traits, self.premium = quality.extended(history, known)
        self.loadings = np.vstack([np.ones(len(history.units)), traits])
        self.centre = float(np.median(np.log(past.price)))
        self.price = np.log(history.price) - self.premium - self.centre
        self.first_weight = np.ones(len(known))
        self.first_weight[known] = quality.first_weight

        self.buildings, self.cycle = BuildingStates(seating, self.variances), 0.0
        # Level, effect of area and effect of tier: the market's, and each region's departure from it.
        self.market, self.departures = np.zeros(3), np.zeros((len(history.regions), 3))
        self.market_covariance = np.diag([*self.variances.market[[0, 2]], 0])
        self.covariances = np.tile(np.diag([*self.variances.region[[0, 2]], 0]), (len(history.regions), 1, 1))
        self.level_variance = np.zeros(len(history.regions))
        self.squares, self.counts = np.zeros((2, len(history.units)))
        self.squared_total, self.count_total, self.errors = 1.0, 1, np.empty(0)

    def step(self, month: int, sales: Int[np.ndarray, " sale"]) -> None:
        self.market_covariance = self.market_covariance + np.diag(self.variances.market[[1, 3, 4]])
        self.covariances = self.covariances + np.diag(self.variances.region[[1, 3, 4]])
        self.level_variance = self.level_variance + self.variances.market[1] + self.variances.region[1]
        if month <= self.until:
            self.cycle = self.cycles[month]
        if not len(sales):
            return
        unit, noise = self.history.unit[sales], self._noise(self.history.unit[sales])
        local, local_variance = self.buildings.predict(unit, month, self.cycle)
        deviation = np.sqrt(local_variance + noise)
        innovation = self.price[sales] - local - self._paths(unit)
        # What the month's sales share is the market's move, and no reason to weigh any of them down.
        squared = ((innovation - np.median(np.append(innovation, [0, 0]))) / deviation) ** 2
        weight = np.minimum(self.first_weight[sales], 1) * (self.degrees + 1) / (self.degrees + squared)

        opens = starts(unit)
        cell, units = np.cumsum(opens) - 1, unit[opens]
        precision = np.bincount(cell, weight / noise)
        innovations = np.bincount(cell, weight / noise * innovation) / precision
        before, level = self._paths(units), self.market[0]
        self._update_paths(units, innovations, 1 / (1 / precision + local_variance[opens]))
        moved = self._paths(units) - before
        resold = self.seating.arrival[unit] < month
        self._remember(unit[resold], ((innovation - moved[cell]) / deviation)[resold], noise[resold])
        # A first sale keeps part of the effect that its weight took away, by a wider prior for that unit alone.
        lasting = state_space.lasting_share(local_variance, noise)
        widening = (~resold * lasting * local_variance * (1 / weight - 1).clip(0))[opens]
        self.buildings.update(units, month, self.cycle, local[opens] + innovations - moved, 1 / precision, widening)
        if month > self.until:
            self.cycle += self.market[0] - level

    def predict(self, month: int) -> Step:
        history, units = self.history, np.arange(len(self.history.units))
        mean, variance = self.buildings.predict(units, month, self.cycle)
        mean += self.centre + self._paths(units)
        if history.floor is not None:
            known = history.month <= month
            mean += usual_premium(self.premium[known], history.unit[known], self.seating.building)
        variance += self.level_variance[history.region] + self._noise(units) + self.floor_variance
        return Step(month, mean, variance, state_space.band_widths(self.errors))

    def _paths(self, units: np.ndarray) -> np.ndarray:
        paths = (self.market + self.departures).T.take(self.history.region[units], axis=1)
        return np.sum(paths * self.loadings.take(units, axis=1), axis=0)

    def _update_paths(self, units: np.ndarray, innovations: np.ndarray, precision: np.ndarray) -> None:
        region, loadings, count = self.history.region[units], self.loadings[:, units], len(self.departures)
        information = [[np.bincount(region, precision * a * b, count) for a in loadings] for b in loadings]
        posterior = Hierarchy(
            information=np.array(information).T.copy(),
            evidence=np.column_stack([np.bincount(region, precision * innovations * a, count) for a in loadings]),
            market_prior=self.market_covariance,
            region_prior=self.covariances,
        )
        self.market = self.market + posterior.market
        self.departures = self.departures + posterior.mean() - posterior.market
        self.market_covariance, self.covariances = posterior.market_covariance, posterior.departure_covariance
        self.level_variance = posterior.covariance()[:, 0, 0].clip(0)

    def _noise(self, units: np.ndarray) -> np.ndarray:
        size_class, mean = self.seating.size_class[units], self.squared_total / self.count_total
        return self.variances.noise * state_space.noisiness(self.squares[size_class] / mean, self.counts[size_class])

    def _remember(self, units: np.ndarray, errors: PerSale, noise: PerSale) -> None:
        squared = np.minimum(errors**2 * noise / self.variances.noise, state_space.MOST_SQUARED_ERROR)
        np.add.at(self.squares, self.seating.size_class[units], squared)
        np.add.at(self.counts, self.seating.size_class[units], 1)
        self.squared_total, self.count_total = self.squared_total + squared.sum(), self.count_total + len(squared)
        self.errors = np.append(self.errors[-_BAND_SALES:], errors)


def _sample(history: History) -> History:
    """Every so many buildings, of the regions with the most sales."""
    building, region = np.cumsum(starts(history.units["building"].to_numpy())) - 1, history.region
    busiest = np.isin(region, np.argsort(-np.bincount(region[history.unit]), kind="stable")[:12])[history.unit]
    chosen = np.cumsum(starts(building[history.unit]) & busiest) - 1
    return history.where(busiest & (chosen % -(-busiest.sum() // _VARIANCE_SALES) == 0))
