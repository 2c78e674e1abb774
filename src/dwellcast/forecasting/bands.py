"""Bands from a model's own out-of-sample errors, for each target and horizon.

Errors are scaled by the region's noise and by how badly the model had lately been missing. What is left is alike
enough across regions and years for its quantiles to carry over to the next forecast.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri, stdtrit

from dwellcast.errors import DwellcastError
from dwellcast.forecasting.windows.log_panel import TOO_SPARSE, LogPanel, Rows
from dwellcast.forecasting.windows.window import changes

LEVELS = np.append(np.arange(200) / 200, 0.999)
_NOISE_YEARS = 3
_LEAST_ORIGINS = 3
_LEAST_SCALE = 1e-4
_SURPRISE_HALF_LIFE_YEARS = 0.12
_SURPRISE_PRIOR_YEARS = 0.03
_UPSET_YEARS, _CALM_YEARS = 1, 6
"""How far ahead a surprise keeps half its power, when errors have been larger than usual, and when smaller."""
_MOST_STRETCH = 1.2
"""Of the plain errors' quantiles by the adapted ones. The margin is for chance: both are estimates."""
_SKEW_SHARE = 0.5
"""How much of the past errors' lopsidedness is expected again."""


@dataclass(frozen=True)
class Spread:
    """One target's errors in logs. At a horizon they lie within `quantiles * (shared + own * noise)`."""

    shared: Float[np.ndarray, " horizon"]
    own: Float[np.ndarray, " horizon"]
    quantiles: Float[np.ndarray, "horizon side level"]
    """How far the central band at each level reaches below the forecast, and above it."""
    typical_noise: float
    exponent: float
    """Past the last horizon with enough errors to go by, widths grow as the horizon to this power."""
    surprise: float
    """The size of the latest errors against the usual. It widens the near horizons, or narrows them."""
    per_year: int

    def scale(self, noise: Float[np.ndarray, " region"], ahead: np.ndarray) -> np.ndarray:
        """The size of each region's errors, `ahead` [region, horizon] periods after its last observation."""
        at = self._row(ahead)
        usual = (self.shared[at] + self.own[at] * noise[:, None]) * (ahead / (at + 1)) ** self.exponent
        return usual * _faded(self.surprise, ahead, self.per_year)

    def edges(self, ahead: np.ndarray, level: float) -> Float[np.ndarray, "side region horizon"]:
        """The ends of the central band at `level`, in units of `scale`."""
        reach = np.apply_along_axis(lambda row: np.interp(level, LEVELS, row), -1, self.quantiles)
        return np.moveaxis((reach * [-1, 1])[self._row(ahead)], -1, 0)

    def chance_below(self, ahead: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """The probability of an error below `distance`, in units of `scale`."""
        at, chance = self._row(ahead), np.zeros(distance.shape)
        chances = np.append(1 - LEVELS[::-1], 1 + LEVELS) / 2
        for row in np.unique(at):
            below, above = self.quantiles[row]
            chance[at == row] = np.interp(distance[at == row], np.append(-below[::-1], above), chances)
        return chance

    def _row(self, ahead: np.ndarray) -> np.ndarray:
        return np.minimum(ahead, len(self.shared)) - 1


Bands = tuple[Spread, ...]


def calibrate(history: LogPanel, rows: Rows, forecasts: Float[np.ndarray, "row target horizon"]) -> Bands:
    """A spread for each target, from forecasts at past origins."""
    errors = history.outcomes(rows, forecasts.shape[-1]) - forecasts
    noise, typical = noise_levels(history, rows)
    return tuple(_spread(errors[:, t], noise[:, t], typical[t], rows.origin, history) for t in range(len(typical)))


def noise_levels(history: LogPanel, rows: Rows) -> tuple[Float[np.ndarray, "row target"], Float[np.ndarray, " target"]]:
    """Each row's mean absolute local change over recent years, and the typical one, which fills in for few changes."""
    moved = history.seen & (history.seen.cumsum(-1) > 1)
    sizes = np.abs(changes(history.local))
    start = rows.origin - _NOISE_YEARS * history.per_year

    def recent(grid: np.ndarray) -> np.ndarray:
        total = grid.cumsum(-1)
        return total[rows.region, :, rows.origin] - total[rows.region, :, np.maximum(start, 0)]

    counted = moved & history.established[..., None]
    typical = (sizes * counted).sum((0, 2)) / np.maximum(counted.sum((0, 2)), 1)
    count = recent(moved)
    prior = np.maximum(history.per_year / 2 - count, 0.5)
    return (recent(sizes) + prior * typical) / (count + prior), typical


def _spread(errors: np.ndarray, noise: np.ndarray, typical: float, origin: np.ndarray, history: LogPanel) -> Spread:
    known = np.isfinite(errors)
    origins = np.array([np.count_nonzero(np.bincount(origin[column])) for column in known.T])
    if not origins[0]:
        raise DwellcastError(TOO_SPARSE)
    reach = max(1, int(np.cumprod(origins >= _LEAST_ORIGINS).sum()))
    steps, known, errors = np.arange(1, reach + 1), known[:, :reach], errors[:, :reach]
    shared, own = np.array([_scale_line(np.abs(e[k]), noise[k]) for e, k in zip(errors.T, known.T, strict=True)]).T
    scaled = errors / (shared + own * noise[:, None])
    surprise = _surprise(scaled, origin, history)
    expected = _faded(surprise[:, None], steps, history.per_year)
    usual, adapted = (
        np.stack([_quantiles(each[known[:, i], i], origins[i] / step) for i, step in enumerate(steps)])
        for each in (scaled, scaled / expected[origin])
    )
    # A crash that ends a calm spell gives the adapted errors a long tail, which says nothing of rougher times.
    quantiles = np.minimum(adapted, _MOST_STRETCH * usual / np.minimum(expected[-1], 1)[:, None, None])
    size, half = shared + own * typical, reach // 2
    exponent = np.log(size[-1] / size[half - 1]) / np.log(reach / half) if reach >= 4 else 0.75
    exponent = float(np.clip(exponent, 0.35, 1))
    return Spread(shared, own, quantiles, float(typical), exponent, float(surprise[-1]), history.per_year)


def _faded(surprise: np.ndarray | float, ahead: np.ndarray, per_year: int) -> np.ndarray:
    distance = (ahead - 1) / per_year / np.where(surprise > 1, _UPSET_YEARS, _CALM_YEARS)
    return surprise ** np.exp2(-(distance**2))


def _surprise(scaled: np.ndarray, origin: np.ndarray, history: LogPanel) -> Float[np.ndarray, " period"]:
    """At each period, the size of the scaled errors that had lately come in. It is 1 when they are as usual."""
    row, step = np.nonzero(np.isfinite(scaled[:, : history.per_year]))
    falls, weight = origin[row] + step + 1, 1 / (step + 1)
    total, count = (np.bincount(falls, weight * part, history.length) for part in (np.abs(scaled[row, step]), 1))
    age = np.arange(history.length)[:, None] - np.arange(history.length)
    # Periods without errors do not age the others, so a series that stops early keeps its last surprise.
    scored = np.cumsum(count > 0)
    memory = (
        (age >= 0)
        * (count > 0)
        * 0.5 ** (np.abs(scored[:, None] - scored) / (_SURPRISE_HALF_LIFE_YEARS * history.per_year))
    )
    prior = _SURPRISE_PRIOR_YEARS * history.per_year
    return (memory @ (total / np.maximum(count, 1e-9)) + prior) / (memory.sum(1) + prior)


def _quantiles(scaled: np.ndarray, stretches: float) -> Float[np.ndarray, "side level"]:
    """Conformal half-widths, widened for how few separate `stretches` of time they rest on, then tilted."""
    count, tails = len(scaled), (1 + LEVELS[1:]) / 2
    rank = np.minimum(np.ceil((count + 1) * LEVELS[1:]).astype(int), count)
    width = np.maximum(np.sort(np.abs(scaled))[rank - 1], LEVELS[1:] / 10)
    # Regions share shocks and paths overlap, so many rows are little evidence: Student's t in place of the normal.
    width *= stdtrit(max(2 * stretches, 3), tails) / ndtri(tails)
    ordered = np.sort(scaled)
    low, middle, high = (
        ordered[np.rint((count - 1) * share).astype(int)] for share in (1 - tails, np.array(0.5), tails)
    )
    skew = _SKEW_SHARE * (high + low - 2 * middle) / (high - low + 1e-12)
    return np.pad(np.maximum.accumulate(width * (1 + np.outer([-1, 1], skew)), axis=1), ((0, 0), (1, 0)))


def _scale_line(error: np.ndarray, noise: np.ndarray) -> tuple[float, float]:
    """The line from noise to mean absolute error, with a slope and an intercept that are never negative."""
    weight = 1 / (noise + noise.mean() + _LEAST_SCALE) ** 2
    mean_error, mean_noise = np.average(error, weights=weight), np.average(noise, weights=weight)
    slope = weight @ ((noise - mean_noise) * error) / (weight @ (noise - mean_noise) ** 2 + 1e-12)
    slope = np.clip(slope, 0, 0.95 * mean_error / (mean_noise + _LEAST_SCALE))
    return max(mean_error - slope * mean_noise, _LEAST_SCALE), slope
