"""The backward sup ADF statistic of Phillips, Shi and Yu (2015), from running sums.

In a window of periods, the augmented Dickey-Fuller regression is

    dy[t] = a + c[1] dy[t-1] + ... + c[k] dy[t-k] + b y[t-1] + e[t],

and a series is explosive where b > 0. A period's statistic is the largest t-ratio of b among the windows that end
there. Every sum of products in a window is the difference of two running sums, so no window is fitted row by row.
"""

from __future__ import annotations

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from dwellcast.detection.robust import earlier
from dwellcast.exuberance.settings import BubbleSettings

Series = Float[np.ndarray, "series period"]
Sums = Float[np.ndarray, "period series"]
"""Periods go first, so that the windows of one length are one stretch of memory."""
_CELLS = 16_384
"""Series are worked through in blocks of about this many values, whose sums stay in the cache."""
_ROUNDING = 1e-11
"""A sum of squares below this share of the running sum that it came from is rounding error."""


class Backward(NamedTuple):
    statistic: Series
    """NaN until a window is long enough, and where the period has no value."""
    rising: Bool[np.ndarray, "series period"]
    """Whether the series ends above its mean in the window that gave the statistic."""


class Regression:
    """Running sums of the weighted products of 1, the lagged changes, y[t-1] and dy[t], in that order.

    With `robust`, the t-ratio allows for changing volatility and for correlated errors; see `_weights` and `_variance`.
    """

    def __init__(self, levels: Series, lags: int, robust: BubbleSettings | None = None) -> None:
        self._robust, self.levels = robust, np.ascontiguousarray(levels.T)
        before = earlier(levels, 1)
        change = levels - before
        lagged = [earlier(change, lag) for lag in range(1, lags + 1)]
        columns = np.stack([np.ones_like(change), *lagged, before, change]).swapaxes(1, 2).copy()
        self.usable, self._size = np.isfinite(columns).all(0), len(columns)
        weight = self.usable * 1.0
        if robust:
            roughness = (change - earlier(change, 1)).T.copy() ** 2 / 2
            weight *= _weights(roughness, robust)
            self._roughness = _running(weight * np.nan_to_num(roughness))
        columns = np.where(self.usable, columns, 0)
        pairs = combinations_with_replacement(range(self._size), 2)
        self._products = {(i, j): _running(weight * columns[i] * columns[j]) for i, j in pairs}
        self._count = _running(self.usable * 1.0)

    def fit(self, starts: slice, ends: slice, shortest: int) -> tuple[Sums, Sums]:
        """The t-ratio and the mean level of each window, which holds the periods from a start to just before an end."""
        sums = {pair: running[ends] - running[starts] for pair, running in self._products.items()}
        count, level, change = self._count[ends] - self._count[starts], self._size - 2, self._size - 1
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = sums[0, level] / sums[0, 0]
            # Gaussian elimination takes the constant and the lags out of the level and the change.
            for pivot in range(level):
                for i in range(pivot + 1, self._size):
                    slope = sums[pivot, i] / sums[pivot, pivot]
                    for j in range(i, self._size):
                        sums[i, j] -= slope * sums[pivot, j]
            explained = sums[level, change] ** 2 / sums[level, level]
            squares = np.maximum(sums[change, change] - explained, _ROUNDING * self._products[change, change][ends])
            variance = self._variance(squares, count - change, starts, ends)
            ratio = sums[level, change] / np.sqrt(sums[level, level] * variance)
        ratio[(count < shortest) | ~(sums[level, level] > _ROUNDING * self._products[level, level][ends])] = np.nan
        return ratio, mean

    def _variance(self, squares: Sums, freedom: Sums, starts: slice, ends: slice) -> Sums:
        """The errors' variance s^2 or, if robust, their long-run variance: max(s^2 (1 + r) / (1 - r), 1).

        Their autocorrelation r is one less half of Durbin and Watson's ratio. The weights make the unit of variance
        the series' recent noise, so a window that happens to fit closely earns nothing by it.
        """
        if not self._robust:
            return squares / freedom
        correlation = 1 - (self._roughness[ends] - self._roughness[starts]) / squares
        correlation = np.clip(correlation, 0, self._robust.most_autocorrelation)
        return np.maximum(squares / freedom * (1 + correlation) / (1 - correlation), 1)


def backward_sup_adf(
    levels: Series, *, lags: int, shortest: int, longest: int | None = None, robust: BubbleSettings | None = None
) -> Backward:
    """Over the windows of `shortest` rows of the regression or more, that span `longest` periods or fewer."""
    periods = levels.shape[1]
    result, block = Backward(np.empty(levels.shape), np.empty(levels.shape, bool)), max(_CELLS // periods, 1)
    for first in range(0, len(levels), block):
        regression = Regression(levels[first : first + block], lags, robust)
        best, centre = np.full((2, *regression.levels.shape), -np.inf)
        for length in range(shortest, min(longest or periods, periods) + 1):
            ratio, mean = regression.fit(np.s_[:-length], np.s_[length:], shortest)
            higher = ratio > best[length - 1 :]
            np.copyto(best[length - 1 :], ratio, where=higher)
            np.copyto(centre[length - 1 :], mean, where=higher)
        result.statistic[first : first + block] = np.where(regression.usable & np.isfinite(best), best, np.nan).T
        result.rising[first : first + block] = (regression.levels > centre).T
    return result


def forward_adf(levels: Series, *, shortest: int) -> Series:
    """The t-ratio, without lags, of the window from the first period to each."""
    return Regression(levels, 0).fit(np.s_[:1], np.s_[1:], shortest)[0].T


def _weights(roughness: Sums, settings: BubbleSettings) -> Sums:
    """1 / (v[t] + least noise^2), where v is an exponential average, up to t, of (dy[t] - dy[t-1])^2 / 2.

    Second differences measure the noise and hardly see a smooth acceleration. A lone jump is in its own average,
    so it weighs little.
    """
    seen = ~np.isnan(roughness)
    totals = np.stack([np.nan_to_num(roughness), seen], axis=1)
    for period in range(1, len(totals)):
        totals[period] += settings.volatility_decay * totals[period - 1]
    return 1 / (totals[:, 0] / np.maximum(totals[:, 1], 1e-12) + settings.least_noise**2)


def _running(values: Sums) -> Sums:
    return np.pad(values.cumsum(0), ((1, 0), (0, 0)))
