"""The state-space model's variances, and the rule that estimates them."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float

from dwellcast.reconstruction.model.settings import STATE_SPACE

Vector = Float[np.ndarray, " term"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Variances:
    """How much each part of a log price varies. The defaults are where estimation starts."""

    local: Float[np.ndarray, "4 4"] = field(default_factory=lambda: np.array(STATE_SPACE.local_start))
    """Building, size class, unit, and what a unit of unknown area adds; for each, its level, its monthly step, its
    swing and its response to the cycle."""
    noise: float = STATE_SPACE.noise_start
    """One sale around its unit's value."""
    market: Vector = field(default_factory=lambda: np.array(STATE_SPACE.market_start))
    """The level and its step, the effect of area and its step, and the step of the price tier's effect."""
    region: Vector = field(default_factory=lambda: np.array(STATE_SPACE.region_start))
    """The same terms, for a region's departure from the market."""

    @property
    def yearly_drift(self) -> float:
        """The variance of a unit's change against its region over twelve months."""
        _, step, swing, _ = self.local.sum(axis=0)
        return float(12 * step + 2 * swing * (1 - np.exp(-12 / STATE_SPACE.swing_months)))


def kinship(same_class: np.ndarray, same_unit: np.ndarray, unsized: np.ndarray) -> np.ndarray:
    """For two units of one building, the last row of `Variances.local` that they share."""
    return np.add(same_class, same_unit, dtype=np.int32) + (same_unit & unsized)


def reestimate(variance: np.ndarray, seen: np.ndarray, expected: np.ndarray, start: np.ndarray) -> np.ndarray:
    """One fixed-point step toward the marginal likelihood's peak, held weakly to `start`.

    For a term with covariance `variance * C` in data y of precision P, `seen` is y'PCPy and `expected` is tr(PC).
    The likelihood's slope is half their difference.
    """
    prior = STATE_SPACE.start_observations
    return (variance**2 * seen + prior * start) / (variance * expected + prior)


def most_noise(residual: np.ndarray, home: np.ndarray) -> float:
    """The largest variance of one sale's noise that homes' successive sales allow. They are in order of home and date.

    Only resales tell noise from what lasts in a home. Without this limit, a market with few would call it all noise.
    A change holds two sales' noise, so the limit is loose where resales are many.
    """
    changes, prior = np.diff(residual)[np.diff(home) == 0], STATE_SPACE.prior_resales
    seen = len(changes) * robust_variance(changes) if len(changes) else 0
    return (seen + prior * STATE_SPACE.noise_start) / (len(changes) + prior)


def random_walk(times: np.ndarray, weights: np.ndarray) -> Float[np.ndarray, "time time"]:
    """The covariance of a random walk with steps of variance 1, measured from its own weighted mean."""
    apart = np.abs(times[:, None] - times)
    share = weights / weights.sum()
    mean = apart @ share
    return (mean[:, None] + mean - apart - share @ mean) / 2


def robust_variance(errors: np.ndarray) -> float:
    """The variance of a normal with these errors' median size; never quite zero."""
    return max(float(np.median(np.abs(errors)) / 0.6745) ** 2, 1e-6)
