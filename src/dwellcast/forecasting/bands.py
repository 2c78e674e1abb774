"""Bands from a model's own out-of-sample errors, for each target and horizon, scaled by each region's noise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri, stdtrit

from dwellcast.errors import DwellcastError
from dwellcast.forecasting.history import TOO_SPARSE, History, Rows
from dwellcast.forecasting.window import changes

LEVELS = np.arange(200) / 200
_NOISE_YEARS = 3
_LEAST_ORIGINS = 3
_LEAST_SCALE = 1e-4


@dataclass(frozen=True)
class Spread:
    """One target's errors in logs: at a horizon, they are within `quantiles * (shared + own * noise)`."""

    shared: Float[np.ndarray, " horizon"]
    own: Float[np.ndarray, " horizon"]
    quantiles: Float[np.ndarray, "horizon level"]
    typical_noise: float
    exponent: float
    """Past the last horizon with enough errors to go by, widths grow as the horizon to this power."""

    def scale(self, noise: Float[np.ndarray, " region"], ahead: np.ndarray) -> np.ndarray:
        """The size of each region's errors, `ahead` [region, horizon] periods after its last observation."""
        at = self._row(ahead)
        return (self.shared[at] + self.own[at] * noise[:, None]) * (ahead / (at + 1)) ** self.exponent

    def multiple(self, ahead: np.ndarray, level: float) -> np.ndarray:
        """Half the width of the central band at `level`, in units of `scale`."""
        return np.array([np.interp(level, LEVELS, row) for row in self.quantiles])[self._row(ahead)]

    def chance_below(self, ahead: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """The probability of an error below `distance`, in units of `scale`."""
        at, inside = self._row(ahead), np.zeros(distance.shape)
        for row in np.unique(at):
            inside[at == row] = np.interp(np.abs(distance[at == row]), self.quantiles[row], LEVELS)
        return 0.5 + np.sign(distance) * inside / 2

    def _row(self, ahead: np.ndarray) -> np.ndarray:
        return np.minimum(ahead, len(self.shared)) - 1


Bands = tuple[Spread, ...]


def calibrate(history: History, rows: Rows, forecasts: Float[np.ndarray, "row target horizon"]) -> Bands:
    """A spread for each target, from forecasts at past origins."""
    errors = np.abs(history.outcomes(rows, forecasts.shape[-1]) - forecasts)
    noise, typical = noise_levels(history, rows)
    return tuple(_spread(errors[:, t], noise[:, t], typical[t], rows.origin) for t in range(errors.shape[1]))


def noise_levels(history: History, rows: Rows) -> tuple[Float[np.ndarray, "row target"], Float[np.ndarray, " target"]]:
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


def _spread(errors: np.ndarray, noise: np.ndarray, typical: float, origin: np.ndarray) -> Spread:
    fits: list[tuple[float, float, np.ndarray]] = []
    for step, error in enumerate(errors.T, start=1):
        known = np.isfinite(error)
        origins = np.count_nonzero(np.bincount(origin[known]))
        if origins < (_LEAST_ORIGINS if fits else 1):
            break
        shared, own = _scale_line(error[known], noise[known])
        scaled = np.sort(error[known] / (shared + own * noise[known]))
        rank = np.minimum(np.ceil((len(scaled) + 1) * LEVELS).astype(int), len(scaled))
        # Regions share shocks and paths overlap, so the evidence is the number of separate stretches of time.
        freedom = max(2 * origins / step, 3)
        tails = (1 + LEVELS[1:]) / 2
        widening = np.append(0, stdtrit(freedom, tails) / ndtri(tails))
        fits.append((shared, own, np.maximum(scaled[rank - 1], LEVELS / 10) * widening))
    if not fits:
        raise DwellcastError(TOO_SPARSE)
    shareds, owns, quantiles = map(np.array, zip(*fits, strict=True))
    size, half = shareds + owns * typical, len(fits) // 2
    exponent = np.log(size[-1] / size[half - 1]) / np.log(len(fits) / half) if len(fits) >= 4 else 0.75
    return Spread(shareds, owns, quantiles, float(typical), float(np.clip(exponent, 0.35, 1)))


def _scale_line(error: np.ndarray, noise: np.ndarray) -> tuple[float, float]:
    """The line from noise to mean absolute error, with a slope and an intercept that are never negative."""
    weight = 1 / (noise + noise.mean() + _LEAST_SCALE) ** 2
    mean_error, mean_noise = np.average(error, weights=weight), np.average(noise, weights=weight)
    slope = weight @ ((noise - mean_noise) * error) / (weight @ (noise - mean_noise) ** 2 + 1e-12)
    slope = np.clip(slope, 0, 0.95 * mean_error / (mean_noise + _LEAST_SCALE))
    return max(mean_error - slope * mean_noise, _LEAST_SCALE), slope
