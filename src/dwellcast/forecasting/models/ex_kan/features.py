"""The inputs that describe a region against its market. All are relative, so none depends on the level of prices."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from dwellcast.data.calendar import Frequency
from dwellcast.forecasting.models.ex_kan.covariates import SPANS, recent_changes
from dwellcast.forecasting.models.ex_kan.season import estimate_season
from dwellcast.forecasting.windows.window import Values, Window, changes, namespace

# In months.
_CHANGES = (1, 2, 3, 6, 12)
_MEANS = (3, 6, 12, 36)
_NEARBY = (1, 3, 6, 12, 24)
_NOISE_HALF_LIFE = 24

_BOUND = 8.0
"""Inputs level off at this many deviations, so one wild value cannot carry a forecast away."""


class LocalMeasures(NamedTuple):
    """Measurements of the local remainder. Axes are [row, target, ...]."""

    level: Values
    """At the origin, without its season."""
    season: Values
    """For the coming year."""
    moves: Values
    """Recent changes, their acceleration, gaps to recent means, and the neighbours' changes."""
    noise: Values
    known: Values
    covariates: Values
    """[row, change]: how the region's covariates have moved against the market's."""

    def held(self, horizon: int) -> Values:
        """The path on which only the season moves."""
        return self.level[..., None] + self.season[..., np.arange(horizon) % self.season.shape[-1]]


def measure(window: Window, frequency: Frequency) -> LocalMeasures:
    xp, length = namespace(window.local.values), window.nearby.shape[-1]
    season = estimate_season(window.local, frequency.per_year)
    adjusted = season.remove(window.local)
    steps = changes(adjusted)
    own, nearby, memory = _filters(length, frequency)
    moved = window.local.seen & (changes(window.local.source) > 0)
    # The root keeps the noise differentiable where a change is exactly zero.
    noise = (xp.sqrt(steps**2 + 1e-8) * moved) @ memory / (moved @ memory + 1e-9)
    moves = xp.concatenate([steps @ own, window.nearby @ nearby], axis=-1)
    covariates = recent_changes(window.drivers.past.local, frequency) if window.drivers else noise[:, :0]
    return LocalMeasures(adjusted[..., -1], season.profile, moves, noise, window.known, covariates)


class Inputs(NamedTuple):
    """In deviations. `input_names` names those of the network."""

    own: Values
    """[row, target, input]: the moves, then how noisy the region is."""
    covariates: Values
    season: Values
    unit: Values
    """[row, target, 1]: the size in logs of one unit of output."""

    @property
    def linear(self) -> Values:
        """[row, target, input]: what each target's linear path takes."""
        xp, own = namespace(self.own), self.own
        other = [own[:, ::-1]] if own.shape[1] > 1 else []
        covariates = xp.repeat(self.covariates[:, None], own.shape[1], axis=1)
        # Noisy regions want more smoothing than calm ones, hence the products.
        parts = [own, *other, own * xp.tanh(own[..., -1:]), covariates, self.season, xp.ones_like(self.unit)]
        return xp.concatenate(parts, axis=-1)

    @property
    def splines(self) -> Values:
        """[row, input]: what the network takes."""
        return namespace(self.own).concatenate([self.own.reshape(len(self.own), -1), self.covariates], axis=1)

    def with_splines(self, values: Values) -> Inputs:
        """The inverse of `splines`."""
        width = self.own.shape[1] * self.own.shape[2]
        return self._replace(own=values[:, :width].reshape(self.own.shape), covariates=values[:, width:])


class InputScaler(NamedTuple):
    """From the training rows: the typical noise [target], and the size of each move and covariate's change."""

    noise: Values
    moves: Values
    covariates: Values

    @classmethod
    def fit(cls, local: LocalMeasures) -> InputScaler:
        rows = np.maximum(local.known.sum(0), 1)
        noise = np.exp((np.log(local.noise + 1e-3) * local.known).sum(0) / rows)
        squares = (local.moves / _unit(local, noise)) ** 2 * local.known[..., None]
        moves = np.sqrt(squares.sum(0) / rows[:, None]) + 0.05
        return cls(noise, moves, np.sqrt((local.covariates**2).mean(0)) + 1e-4)

    def __call__(self, local: LocalMeasures) -> Inputs:
        xp, unit = namespace(local.noise), _unit(local, self.noise)
        own = xp.concatenate([local.moves / unit / self.moves, 2 * xp.log(unit / self.noise[:, None])], axis=-1)
        own, covariates = (_BOUND * xp.tanh(part / _BOUND) for part in (own, local.covariates / self.covariates))
        return Inputs(own * local.known[..., None], covariates, local.season[..., :-1] / unit, unit)


def input_names(targets: int, covariates: Sequence[str], frequency: Frequency) -> list[tuple[str, str]]:
    """For each input of the network, the cause that it counts toward in a price forecast, and its description."""
    names = []
    for cause, noun in (("momentum", "price"), ("volume", "sales"))[:targets]:
        period = frequency.noun
        names += [(cause, f"{noun}, {span}-{period} change") for span in _spans(_CHANGES, frequency)]
        names += [(cause, f"{noun}, acceleration")]
        names += [(cause, f"{noun} over {span}-{period} mean") for span in _spans(_MEANS, frequency, least=2)]
        names += [("neighbours", f"nearby {noun}, {span}-{period} change") for span in _spans(_NEARBY, frequency)]
        names += [(cause, f"{noun} noise")]
    return names + [("covariates", f"{name}, {span}-month change") for name in covariates for span in SPANS]


def _unit(local: LocalMeasures, typical: Values) -> Values:
    """Halfway, in logs, between the region's noise and the typical one."""
    return namespace(local.noise).sqrt((local.noise + 0.1 * typical) * typical)[..., None]


def _spans(months: tuple[int, ...], frequency: Frequency, *, least: int = 1) -> np.ndarray:
    return np.unique([periods for periods in map(frequency.periods_in, months) if periods >= least])


@cache
def _filters(length: int, frequency: Frequency) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weights on the window's changes: for the region's moves, for its neighbours', and for its noise."""
    age = np.arange(length)[::-1, None]
    gaps = np.maximum(1 - (age + 1) / _spans(_MEANS, frequency, least=2), 0)
    nearby = (age < _spans(_NEARBY, frequency)).astype(float)
    memory = 0.5 ** (age[:, 0] * frequency.value / _NOISE_HALF_LIFE)
    # It is a difference of two other inputs, but in a smoothed index so small a one that the ridge would ignore it.
    acceleration = (age == 0) * 1.0 - (age == 1)
    return np.hstack([age < _spans(_CHANGES, frequency), acceleration, gaps]), nearby, memory
