"""The inputs that describe a region against its market. All are relative, so none depends on the level of prices."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from dwellcast.data.calendar import Frequency
from dwellcast.forecasting.season import estimate_season
from dwellcast.forecasting.window import Values, Window, changes, namespace

# In months.
_CHANGES = (1, 2, 3, 6, 12)
_MEANS = (3, 6, 12, 36)
_NEARBY_CHANGES = (1, 3, 6, 12, 24)
_NOISE_HALF_LIFE = 24

_BOUND = 8.0
"""Inputs level off at this many deviations, so one wild value cannot carry a forecast away."""


class Local(NamedTuple):
    """Measurements of the local remainder. Axes are [row, target, ...]."""

    level: Values
    """At the origin, without its season."""
    season: Values
    """For the coming year."""
    moves: Values
    """Recent changes, gaps to recent means, and the neighbours' changes."""
    noise: Values
    known: Values

    def held(self, horizon: int) -> Values:
        """The path on which only the season moves."""
        return self.level[..., None] + self.season[..., np.arange(horizon) % self.season.shape[-1]]


def measure(window: Window, frequency: Frequency) -> Local:
    xp, length = namespace(window.nearby), window.nearby.shape[-1]
    season = estimate_season(window.local, frequency.per_year)
    adjusted = season.remove(window.local)
    steps = changes(adjusted)
    own, nearby, memory = _filters(length, frequency)
    moved = window.local.seen & (changes(window.local.source) > 0)
    # The root keeps the noise differentiable where a change is exactly zero.
    noise = (xp.sqrt(steps**2 + 1e-8) * moved) @ memory / (moved @ memory + 1e-9)
    moves = xp.concatenate([steps @ own, window.nearby @ nearby], axis=-1)
    return Local(adjusted[..., -1], season.profile, moves, noise, window.known)


class Inputs(NamedTuple):
    linear: Values
    """[row, target, input]: what each target's linear path takes."""
    splines: Values
    """[row, input]: what the network takes."""
    unit: Values
    """[row, target, 1]: the size in logs of one unit of output."""


class Scaler(NamedTuple):
    """The typical noise [target] and size of each move [target, move] in the training rows."""

    noise: Values
    moves: Values

    @classmethod
    def fit(cls, local: Local) -> Scaler:
        rows = np.maximum(local.known.sum(0), 1)
        noise = np.exp((np.log(local.noise + 1e-3) * local.known).sum(0) / rows)
        moves = local.moves / cls(noise, None)._unit(local)
        return cls(noise, np.sqrt((moves**2 * local.known[..., None]).sum(0) / rows[:, None]) + 0.05)

    def _unit(self, local: Local) -> Values:
        """Halfway, in logs, between the region's noise and the typical one."""
        return namespace(local.noise).sqrt((local.noise + 0.1 * self.noise) * self.noise)[..., None]

    def __call__(self, local: Local) -> Inputs:
        xp, unit, known = namespace(local.noise), self._unit(local), local.known[..., None]
        noisiness = 2 * xp.log(unit / self.noise[:, None])
        own = xp.concatenate([local.moves / unit / self.moves, noisiness], axis=-1)
        own = _BOUND * xp.tanh(own / _BOUND) * known
        other = [own[:, ::-1]] if own.shape[1] > 1 else []
        # Noisy regions want more smoothing than calm ones, hence the products.
        linear = [own, *other, own * xp.tanh(noisiness), local.season[..., :-1] / unit, xp.ones_like(unit)]
        return Inputs(xp.concatenate(linear, axis=-1), own.reshape(len(own), -1), unit)


@cache
def _filters(length: int, frequency: Frequency) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weights on the window's changes: for the region's moves, for its neighbours', and for its noise."""
    age = np.arange(length)[::-1, None]

    def spans(months: tuple[int, ...]) -> np.ndarray:
        return np.unique([frequency.periods_in(span) for span in months])

    means = spans(_MEANS)[spans(_MEANS) > 1]
    own = np.hstack([age < spans(_CHANGES), np.maximum(1 - (age + 1) / means, 0)])
    return own, (age < spans(_NEARBY_CHANGES)).astype(float), 0.5 ** (age[:, 0] * frequency.value / _NOISE_HALF_LIFE)
