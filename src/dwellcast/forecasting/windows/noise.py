"""The level of a series without the noise of single periods."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

_MONTHS_APART = 6
"""Changes over this long are mostly the level's, and those over one period mostly noise."""
_MOST_MEMORY = 0.85
_HALF_LIFE_YEARS = 4


class Denoised(NamedTuple):
    level: Float[np.ndarray, " *series"]
    """At the last period."""
    noise: Float[np.ndarray, " *series"]
    """The standard deviation of one period's."""


def denoise(
    values: Float[np.ndarray, "*series period"], seen: Bool[np.ndarray, "*series period"], per_year: int
) -> Denoised:
    """The steady-state Kalman filter of a drifting level that is observed with noise. The season must be out.

    With shocks of variance q to the level and noise of variance r, changes over k periods have variance k q + 2 r.
    Two values of k give q and r. A smoothed index has r = 0, and its level is its last value. Otherwise

        level = last value - sum over j of memory^(j + 1) * (change j periods back - drift)
    """
    age, lag = np.arange(values.shape[-1])[::-1], max(2, _MONTHS_APART * per_year // 12)
    recency = 0.5 ** (age / (_HALF_LIFE_YEARS * per_year))

    def spread(k: int) -> tuple[np.ndarray, np.ndarray]:
        paired, weight = seen[..., k:] & seen[..., :-k], recency[k:]
        change, total = (values[..., k:] - values[..., :-k]) * paired, paired @ weight + 1e-9
        mean = change @ weight / total
        return mean / k, np.maximum(np.square(change) @ weight / total - mean**2, 0)

    (_, near), (drift, far) = spread(1), spread(lag)
    shocks = np.clip((far - near) / (lag - 1), 0, near)
    noise = (near - shocks) / 2
    ratio = (shocks + 1e-12) / (noise + 1e-14)
    memory = np.minimum(2 / (2 + ratio + np.sqrt(ratio**2 + 4 * ratio)), _MOST_MEMORY)
    recent = np.s_[..., -2 * per_year - 1 :]
    departures = (np.diff(values[recent]) - drift[..., None]) * (seen[recent].cumsum(-1) > 0)[..., :-1]
    weights = memory[..., None] ** (1 + age[-departures.shape[-1] :])
    return Denoised(values[..., -1] - (departures * weights).sum(-1), np.sqrt(noise))
