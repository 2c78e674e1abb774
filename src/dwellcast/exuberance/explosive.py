"""Two ways to date explosive episodes: the default for housing, and the test as it was published."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from dwellcast.data.calendar import Frequency
from dwellcast.detection.robust import earlier
from dwellcast.exuberance.series import quarterly_means
from dwellcast.exuberance.settings import BubbleSettings
from dwellcast.exuberance.statistic import Series, backward_sup_adf, forward_adf

RISE, FALL = 1, -1
_LEVEL = 0.95
_WALKS = 2000
"""Random walks behind the published test's critical values, as in exuber. GSADF's takes half of them."""


class Dating(NamedTuple):
    statistic: Series
    critical: Series
    """What the statistic had to exceed in each period."""
    state: Int[np.ndarray, "series period"]
    """`RISE` or `FALL` in an explosive episode, and otherwise zero."""
    gsadf_critical: float


def housing_test(values: Series, frequency: Frequency, settings: BubbleSettings) -> Dating:
    """The robust statistic of quarterly log prices without their season. No period's result uses a later value.

    Months are tested as three interleaved series of quarters, so monthly and quarterly data meet the same test.
    """
    step, (count, periods) = frequency.periods_in(3), values.shape
    means = np.pad(quarterly_means(np.log(values), frequency), ((0, 0), (0, -periods % step)), constant_values=np.nan)
    levels = _without_season(means.reshape(count, -1, step).swapaxes(1, 2).reshape(count * step, -1), settings)
    statistic, rising = backward_sup_adf(
        levels, lags=0, shortest=settings.shortest_quarters, longest=settings.longest_quarters, robust=settings
    )
    # The statistic remembers a boom after prices have turned, so the last half year must point the same way.
    direction = np.where(rising, RISE, FALL).astype(np.int8)
    direction *= direction * (levels - earlier(levels, 2)) > 0
    statistic, direction = (
        grid.reshape(count, step, -1).swapaxes(1, 2).reshape(count, -1)[:, :periods] for grid in (statistic, direction)
    )

    critical, state, last = np.empty_like(statistic), np.zeros_like(direction), np.zeros(count, np.int8)
    for period, (now, way) in enumerate(zip(statistic.T, direction.T, strict=True)):
        critical[:, period] = np.where((last != 0) & (last != -way), settings.sustaining, settings.critical)
        state[:, period] = way * (now > critical[:, period])
        last = np.where(np.isnan(now), last, state[:, period])
    return Dating(statistic, critical, state, settings.critical)


def published_test(values: Series, lags: int, window: int) -> Dating:
    """As R's exuber: on levels, against the 95% points of random walks. Each series' gaps are closed up."""
    order = np.argsort(np.isnan(values), axis=1, kind="stable")
    packed = np.take_along_axis(values, order, 1)[:, : np.isfinite(values).sum(1).max()]
    # The statistic does not depend on the origin or the unit, and running sums keep more digits near zero.
    statistic, rising = backward_sup_adf(packed / packed[:, :1] - 1, lags=lags, shortest=window)
    critical, gsadf_critical = critical_values(packed.shape[1], window)

    def unpacked(grid: np.ndarray) -> Series:
        result = np.full(values.shape, np.nan)
        np.put_along_axis(result, order[:, : packed.shape[1]], grid, 1)
        return result

    statistic, bound = unpacked(statistic), unpacked(critical)
    state = np.where(unpacked(rising) > 0, RISE, FALL) * (statistic > bound)
    return Dating(statistic, bound, state.astype(np.int8), gsadf_critical)


def published_window(periods: int) -> int:
    """Phillips, Shi and Yu's rule for the smallest window."""
    return int(0.01 * periods + 1.8 * periods**0.5)


def critical_values(periods: int, window: int) -> tuple[Float[np.ndarray, " period"], float]:
    """For each period, the 95% point of the sup ADF statistic of a sample that ends there; and that of GSADF."""
    walks = np.random.default_rng(0).normal(size=(periods, _WALKS)).cumsum(0).T
    sup_adf = np.fmax.accumulate(forward_adf(walks, shortest=window), axis=1)
    gsadf = np.fmax.reduce(backward_sup_adf(walks[: _WALKS // 2], lags=0, shortest=window).statistic, axis=1)
    return np.quantile(sup_adf, _LEVEL, axis=0), float(np.quantile(gsadf, _LEVEL))


def _without_season(levels: Float[np.ndarray, "series quarter"], settings: BubbleSettings) -> np.ndarray:
    """From each change, take the mean by which that quarter's stood above the year round it, in earlier years."""
    change = levels - earlier(levels, 1)
    centred_year = np.average([earlier(change, lag) for lag in range(5)], axis=0, weights=(1, 2, 2, 2, 1))
    last_year = earlier(change, 4) - earlier(centred_year, 2)
    season = np.zeros_like(levels)
    for quarter in range(4):
        past = last_year[:, quarter::4]
        season[:, quarter::4] = np.nancumsum(past, 1) / (np.isfinite(past).cumsum(1) + settings.season_prior_years)
    return levels - season.cumsum(1)
