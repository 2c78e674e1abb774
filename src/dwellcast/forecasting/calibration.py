"""Conformal bands from a model's own out-of-sample errors, for each target and horizon.

    error = (shared + own * the region's noise) * volatility^fade(horizon) * standardised error

Volatility is the size of the errors that had lately come in, against the usual. Standardised errors are alike enough
across regions and years for their quantiles to carry over to the next forecast.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from jaxtyping import Float, Int
from scipy.special import ndtri, stdtrit

from dwellcast.errors import DwellcastError
from dwellcast.forecasting.bands import LEVELS, Band, Level
from dwellcast.forecasting.windows.channels import Rows
from dwellcast.forecasting.windows.log_panel import TOO_SPARSE, LogPanel

_LEAST_SCALE = 1e-4
_TAILS = (1 + LEVELS[1:]) / 2


@dataclass(frozen=True, kw_only=True)
class BandSettings:
    """Chosen by backtests on UK districts, US metros and Texas towns before 2016, unless one says otherwise."""

    noise_years: int = 3
    least_origins: int = 3
    """A horizon with errors from fewer origins takes its band from the nearer ones."""
    half_life: float = 0.12
    prior_years: float = 0.03
    """Volatility is a mean of errors with this half-life in years, shrunk toward one by this many years' worth."""
    rough_years: float = 1
    calm_years: float = 6
    """How far ahead the log of the volatility is halved, when it is above one and when it is below."""
    most_stretch: float = 1.2
    """Of the plain errors' quantiles by the standardised ones. It was set with the years after 2016 in view."""
    skew_share: float = 0.5
    """How much of the past errors' skew is expected again."""

    def fade(self, volatility: np.ndarray | float, ahead: np.ndarray, per_year: int) -> np.ndarray:
        """volatility ^ 2^-(years ahead / its reach)^2"""
        distance = (ahead - 1) / per_year / np.where(volatility > 1, self.rough_years, self.calm_years)
        return volatility ** np.exp2(-(distance**2))


@dataclass(frozen=True)
class Spread:
    """One target's errors, in logs."""

    shared: Float[np.ndarray, " horizon"]
    own: Float[np.ndarray, " horizon"]
    quantiles: Float[np.ndarray, "horizon side level"]
    """How far the central band at each of `LEVELS` reaches below the forecast, and above it."""
    typical_noise: float
    exponent: float
    """Past the last horizon with enough errors to go by, widths grow as the horizon to this power."""
    volatility: float
    per_year: int
    settings: BandSettings

    def band(self, noise: Float[np.ndarray, " region"], ahead: Int[np.ndarray, "region horizon"]) -> Band:
        """For forecasts that lie `ahead` periods after each region's last observation."""
        at = np.minimum(ahead, len(self.shared)) - 1
        usual = (self.shared[at] + self.own[at] * noise[:, None]) * (ahead / (at + 1)) ** self.exponent
        scale = usual * self.settings.fade(self.volatility, ahead, self.per_year)

        def reach(side: int | np.ndarray, level: Level) -> np.ndarray:
            place = np.interp(level, LEVELS, np.arange(len(LEVELS)))
            low = np.minimum(place, len(LEVELS) - 2).astype(int)
            below, above = self.quantiles[at, side, low], self.quantiles[at, side, low + 1]
            return scale * (below + (above - below) * (place - low))

        return Band(scale, reach)


def calibrate(
    history: LogPanel, rows: Rows, forecasts: Float[np.ndarray, "row target horizon"], settings: BandSettings
) -> tuple[Spread, ...]:
    """A spread for each target, from forecasts at past origins."""
    errors = history.outcomes(rows, forecasts.shape[-1]) - forecasts
    noise, typical = noise_levels(history, rows, settings)
    return tuple(
        _spread(errors[:, t].T.copy(), noise[:, t], typical[t], rows.origin, history, settings)
        for t in range(len(typical))
    )


def noise_levels(
    history: LogPanel, rows: Rows, settings: BandSettings
) -> tuple[Float[np.ndarray, "row target"], Float[np.ndarray, " target"]]:
    """Each row's mean absolute local change over recent years, and the typical one, which fills in for few changes."""
    sizes, counts = history.movement
    start = np.maximum(rows.origin - settings.noise_years * history.per_year, 0)
    size, count = (total[rows.region, :, rows.origin] - total[rows.region, :, start] for total in (sizes, counts))
    typical = (sizes[..., -1] * history.established).sum(0) / np.maximum(
        (counts[..., -1] * history.established).sum(0), 1
    )
    prior = np.maximum(history.per_year / 2 - count, 0.5)
    return (size + prior * typical) / (count + prior), typical


def _spread(
    errors: Float[np.ndarray, "horizon row"],
    noise: Float[np.ndarray, " row"],
    typical: float,
    origin: Int[np.ndarray, " row"],
    history: LogPanel,
    settings: BandSettings,
) -> Spread:
    known = np.isfinite(errors)
    origins = np.array([np.count_nonzero(np.bincount(origin[scored])) for scored in known])
    if not origins[0]:
        raise DwellcastError(TOO_SPARSE)
    reach = max(1, int(np.cumprod(origins >= settings.least_origins).sum()))
    steps, known, errors = np.arange(1, reach + 1), known[:reach], errors[:reach]
    shared, own = np.array([_scale_line(np.abs(e[k]), noise[k]) for e, k in zip(errors, known, strict=True)]).T
    scaled = errors / (shared[:, None] + own[:, None] * noise)
    volatility = _volatility(scaled, origin, history, settings)
    expected = settings.fade(volatility, steps[:, None], history.per_year)
    plain, standardised = (
        _quantiles(each, origins[:reach] / steps, settings) for each in (scaled, scaled / expected[:, origin])
    )
    # A crash that ends a calm spell gives the standardised errors a long tail, which says nothing of rougher times.
    quantiles = np.minimum(standardised, settings.most_stretch * plain / np.minimum(expected[:, -1], 1)[:, None, None])
    size, half = shared + own * typical, reach // 2
    exponent = np.log(size[-1] / size[half - 1]) / np.log(reach / half) if reach >= 4 else 0.75
    exponent = float(np.clip(exponent, 0.35, 1))
    return Spread(shared, own, quantiles, float(typical), exponent, float(volatility[-1]), history.per_year, settings)


def _volatility(
    scaled: Float[np.ndarray, "horizon row"], origin: np.ndarray, history: LogPanel, settings: BandSettings
) -> Float[np.ndarray, " period"]:
    """At each period, a fading mean of the scaled errors that had come in, the nearer horizons counting for more."""
    sizes = np.abs(scaled[: history.per_year])
    known, steps = np.isfinite(sizes), np.arange(1, len(sizes) + 1)[:, None]
    falls = np.minimum(origin + steps, history.length - 1).ravel()
    parts = np.where(known, sizes, 0), known
    total, count = (np.bincount(falls, (part / steps).ravel(), history.length) for part in parts)
    # Periods without errors do not age the others, so a series that stops early keeps its last volatility.
    scored = np.cumsum(count > 0)
    decay = 0.5 ** (np.arange(history.length + 1) / (settings.half_life * history.per_year))
    memory = np.tril(decay[np.abs(scored[:, None] - scored)]) * (count > 0)
    prior = settings.prior_years * history.per_year
    return (memory @ (total / np.maximum(count, 1e-9)) + prior) / (memory.sum(1) + prior)


def _quantiles(
    errors: Float[np.ndarray, "horizon row"], stretches: Float[np.ndarray, " horizon"], settings: BandSettings
) -> Float[np.ndarray, "horizon side level"]:
    """Conformal half-widths, widened for how few separate `stretches` of time they rest on, then tilted."""
    count, normal = np.isfinite(errors).sum(1, keepdims=True), ndtri(_TAILS)
    rank = np.minimum(np.ceil((count + 1) * LEVELS[1:]).astype(int), count)
    width = np.maximum(np.take_along_axis(np.sort(np.abs(errors)), rank - 1, 1), LEVELS[1:] / 10)
    width *= [_widening(round(max(2 * each, 3), 1)) for each in stretches]
    # Errors that all had one sign leave no small ones. Inside the 80% band, the density is kept from dipping.
    inner = np.count_nonzero(LEVELS[1:] <= 0.8)
    width[:, :inner] = np.minimum(width, normal * (width / normal)[:, [inner - 1]])[:, :inner]
    ordered = np.sort(errors)
    low, middle, high = (
        np.take_along_axis(ordered, np.rint((count - 1) * p).astype(int), 1) for p in (1 - _TAILS, 0.5, _TAILS)
    )
    skew = settings.skew_share * (high + low - 2 * middle) / (high - low + 1e-12)
    sides = np.maximum.accumulate(np.stack([width * (1 - skew), width * (1 + skew)], axis=1), axis=-1)
    return np.pad(sides, ((0, 0), (0, 0), (1, 0)))


@lru_cache(4096)
def _widening(freedom: float) -> Float[np.ndarray, " level"]:
    """Regions share shocks and paths overlap, so many rows are little evidence: Student's t in place of the normal."""
    return stdtrit(freedom, _TAILS) / ndtri(_TAILS)


def _scale_line(error: Float[np.ndarray, " row"], noise: Float[np.ndarray, " row"]) -> tuple[float, float]:
    """The line from noise to mean absolute error, with a slope and an intercept that are never negative."""
    weight = 1 / (noise + noise.mean() + _LEAST_SCALE) ** 2
    mean_error, mean_noise = weight @ error / weight.sum(), weight @ noise / weight.sum()
    slope = weight @ ((noise - mean_noise) * error) / (weight @ (noise - mean_noise) ** 2 + 1e-12)
    slope = np.clip(slope, 0, 0.95 * mean_error / (mean_noise + _LEAST_SCALE))
    return max(mean_error - slope * mean_noise, _LEAST_SCALE), slope
