"""How forecast errors hang together: across regions, as past surprises did, and through time, as the bands widen."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from dwellcast.forecasting.windows.log_panel import LogPanel

_EXPONENTS = np.linspace(1.25, 0.5, 16)
"""A random walk's bands widen as the square root of time. A smoothed index's widen a little faster than time."""


@dataclass(frozen=True, kw_only=True)
class DependenceSettings:
    """Chosen by the quantile loss of the market's mean change one to three years on, in seven markets."""

    memory_years: int = 20
    """How much of the past shows which regions move together."""
    usual_share: float = 0.75
    prior_years: float = 8
    """The market's share of a surprise's variance is shrunk toward the usual one by this many years' worth."""


class Loadings(NamedTuple):
    """A region's standardised error is market * f + local . g + own * e, for independent shocks f, g and e."""

    market: Float[np.ndarray, " region"]
    local: Float[np.ndarray, "region factor"]
    """Regions whose past surprises went together, as neighbours' do, load on the same factors."""
    own: Float[np.ndarray, " region"]


def loadings(history: LogPanel) -> Loadings:
    """The correlations of past surprises, shrunk toward one market factor as far as the past is short."""
    settings = DependenceSettings()
    surprise, seen = _surprises(history, settings)
    years = seen.sum(1) / 2
    trust = years / (years + settings.prior_years)
    market = _unit(surprise.sum(0) / np.maximum(seen.sum(0), 1) * seen)
    surprise = _unit(surprise)
    correlation = (surprise * market).sum(1)
    mean = np.average(correlation, weights=years + 1e-9)
    typical = np.sqrt(trust.max() * mean**2 + (1 - trust.max()) * settings.usual_share)
    shared = np.clip(typical + trust * (correlation - mean), -0.999, 0.999)
    local = _unit(surprise - correlation[:, None] * market) * np.sqrt(trust * (1 - shared**2))[:, None]
    return Loadings(shared, local, np.sqrt(np.maximum(1 - shared**2 - (local**2).sum(1), 0)))


def persistence(deviations: Float[np.ndarray, "region horizon"]) -> Float[np.ndarray, "horizon shock"]:
    """Weights that turn independent shocks into standardised errors, whose size grows as the typical band does.

    The error h periods ahead is one in today's level, plus the sum over j < h of weight_j * shock_(h - j). With

        variance_h = level + rate * h^2p,   weight_j^2 = rate * ((j + 1)^2p - j^2p)

    the three constants are those that fit the variances best, and they settle how the errors are correlated.
    """
    steps, variance = np.arange(1.0, deviations.shape[1] + 1), np.nanmedian(deviations, 0) ** 2 + 1e-12
    # Further out, bands rest on few past errors, and may stop widening for that reason alone.
    early = variance[: max(len(steps) // 2, 3)]
    growth = steps ** (2 * _EXPONENTS[:, None])
    rates = np.clip((early[-1] - early[0]) / np.maximum(growth[:, len(early) - 1] - 1, 1), 1e-4 * early[0], early[0])
    misfit = np.abs(np.log((early[0] + rates[:, None] * (growth[:, : len(early)] - 1)) / early)).sum(1)
    best, rate = growth[misfit.argmin()], rates[misfit.argmin()]
    lag = np.abs(steps[:, None] - steps).astype(int)
    weights = np.tril(np.sqrt(rate * np.diff(best, prepend=0))[lag])
    root = np.linalg.cholesky(variance[0] - rate + weights @ weights.T)
    return root / np.linalg.norm(root, axis=1, keepdims=True)


def _surprises(
    history: LogPanel, settings: DependenceSettings
) -> tuple[Float[np.ndarray, "region half_year"], Bool[np.ndarray, "region half_year"]]:
    """Each year's growth less the region's usual, standardised, and zero where unknown.

    Growth is that of the year's mean price, which leaves out the season and most of the noise.
    """
    year = history.per_year
    ends = np.arange(history.length, 2 * year - 1, -(year // 2))[: 2 * settings.memory_years]

    def yearly(grid: np.ndarray) -> Float[np.ndarray, "2 region half_year"]:
        totals = np.pad(grid, ((0, 0), (1, 0))).cumsum(1)
        return np.stack([totals[:, end] - totals[:, end - year] for end in ends - year * np.arange(2)[:, None]]) / year

    now, before = yearly(np.nan_to_num(history.filled[:, 0]))
    seen = yearly(history.seen[:, 0]).min(0) >= 0.5
    count = np.maximum(seen.sum(1, keepdims=True), 1)
    surprise = (now - before) * seen
    surprise = (surprise - surprise.sum(1, keepdims=True) / count) * seen
    return _unit(surprise) * np.sqrt(count), seen


def _unit(rows: np.ndarray) -> np.ndarray:
    """Each row scaled to a length of one, unless it is only rounding error."""
    length = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(length > 1e-9, length, np.inf)
