"""The state-space model's variances, and the rule that estimates them."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float

Vector = Float[np.ndarray, " term"]

# Starting values, in squared log price; a walk's is for one month. They matter only where there are few sales.
LOCAL = np.array([[3e-2, 1e-5, 1e-3, 5e-2], [3e-3, 3e-6, 3e-4, 1e-2], [1e-3, 1e-6, 1e-4, 3e-3]])
NOISE = 3e-3
MARKET = np.array([1e-1, 1e-4, 1e-1, 1e-5, 1e-5])
REGION = np.array([1e-1, 2e-5, 1e-3, 3e-6, 3e-6])
SWING_MONTHS = 12
"""The time in which a swing fades to 1/e."""
_PRIOR_OBSERVATIONS = 0.5


@dataclass(frozen=True, kw_only=True, eq=False)
class Variances:
    """How much each part of a log price varies."""

    local: Float[np.ndarray, "3 4"] = field(default_factory=LOCAL.copy)
    """Building, size class and unit; for each, its level, its monthly step, its swing and its response to the cycle."""
    noise: float = NOISE
    """One sale around its unit's value."""
    market: Vector = field(default_factory=MARKET.copy)
    """The level and its step, the effect of area and its step, and the step of the price tier's effect."""
    region: Vector = field(default_factory=REGION.copy)
    """The same terms, for a region's departure from the market."""

    @property
    def yearly_drift(self) -> float:
        """The variance of a unit's change against its region over twelve months."""
        _, step, swing, _ = self.local.sum(axis=0)
        return float(12 * step + 2 * swing * (1 - np.exp(-12 / SWING_MONTHS)))


def reestimate(variance: np.ndarray, seen: np.ndarray, expected: np.ndarray, start: np.ndarray) -> np.ndarray:
    """One fixed-point step toward the marginal likelihood's peak, held weakly to `start`.

    For a term with covariance `variance * C` in data y of precision P, `seen` is y'PCPy and `expected` is tr(PC).
    The likelihood's slope is half their difference.
    """
    return (variance**2 * seen + _PRIOR_OBSERVATIONS * start) / (variance * expected + _PRIOR_OBSERVATIONS)


def random_walk(times: np.ndarray, weights: np.ndarray) -> Float[np.ndarray, "time time"]:
    """The covariance of a random walk with steps of variance 1, measured from its own weighted mean."""
    apart = np.abs(times[:, None] - times)
    share = weights / weights.sum()
    mean = apart @ share
    return (mean[:, None] + mean - apart - share @ mean) / 2


def robust_variance(errors: np.ndarray) -> float:
    """The variance of a normal with these errors' median size; never quite zero."""
    return max(float(np.median(np.abs(errors)) / 0.6745) ** 2, 1e-6)
