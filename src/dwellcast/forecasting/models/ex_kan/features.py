"""The inputs that describe a region against its market. All are relative, so none depends on the level of prices."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from dwellcast.data.calendar import Frequency
from dwellcast.forecasting.models.ex_kan.covariates import recent_changes
from dwellcast.forecasting.models.ex_kan.tuning import Tuning
from dwellcast.forecasting.windows.season import Season, estimate_season
from dwellcast.forecasting.windows.window import Window, changes


class LocalMeasures(NamedTuple):
    """Of the local remainder."""

    level: Float[np.ndarray, "row target"]
    """At the origin, without its season."""
    season: Float[np.ndarray, "row target period_of_year"]
    moves: Float[np.ndarray, "row target move"]
    """Recent changes, their acceleration, gaps to recent means, and the neighbours' changes."""
    noise: Float[np.ndarray, "row target"]
    known: Bool[np.ndarray, "row target"]
    covariates: Float[np.ndarray, "row change"]
    """How the region's covariates have moved against the market's."""

    def held(self, horizon: int) -> Float[np.ndarray, "row target horizon"]:
        """The path on which only the season moves."""
        return self.level[..., None] + Season(self.season).ahead(horizon)


def measure(window: Window, frequency: Frequency, tuning: Tuning) -> LocalMeasures:
    season = estimate_season(window.local, frequency.per_year, tuning.season)
    adjusted = season.remove(window.local)
    steps = changes(adjusted)
    own, nearby, memory = _filters(steps.shape[-1], frequency, tuning)
    moved = window.local.seen & (changes(window.local.source) > 0)
    # The root keeps the noise differentiable where a change is exactly zero.
    noise = _weighed(np.sqrt(steps**2 + 1e-8) * moved, memory) / (_weighed(moved, memory) + 1e-9)
    moves = np.concatenate([_weighed(steps, own), _weighed(window.nearby, nearby)], axis=-1)
    covariates = recent_changes(window.drivers.past.local, frequency, tuning) if window.drivers else noise[:, :0]
    return LocalMeasures(adjusted[..., -1], season.profile, moves, noise, window.known, covariates)


class Inputs(NamedTuple):
    """In deviations."""

    own: Float[np.ndarray, "row target move+1"]
    """The moves, then how noisy the region is."""
    covariates: Float[np.ndarray, "row change"]
    season: Float[np.ndarray, "row target period_of_year-1"]
    unit: Float[np.ndarray, "row target 1"]
    """The size in logs of one unit of output."""

    @property
    def design(self) -> Float[np.ndarray, "target row regressor"]:
        """What each target's ridge regression takes."""
        own = self.own
        other = [own[:, ::-1]] if own.shape[1] > 1 else []
        covariates = np.repeat(self.covariates[:, None], own.shape[1], axis=1)
        # Noisy regions want more smoothing than calm ones, hence the products.
        parts = [own, *other, own * np.tanh(own[..., -1:]), covariates, self.season, np.ones_like(self.unit)]
        return np.concatenate([part.swapaxes(0, 1) for part in parts], axis=-1)

    @property
    def named(self) -> Float[np.ndarray, "row input"]:
        """The inputs that `input_names` names."""
        return np.concatenate([self.own.reshape(len(self.own), -1), self.covariates], axis=1)

    def price_design(self, of_price: Bool[np.ndarray, " input"]) -> Float[np.ndarray, "row regressor"]:
        """The regressors that come from the region's own prices."""
        own = self.named[:, of_price]
        return np.hstack([own, own * np.tanh(own[:, -1:]), self.season[:, 0], np.ones_like(self.unit[:, 0])])

    def only(self, kept: Bool[np.ndarray, " input"], *, season: bool = False) -> Inputs:
        """With the other named inputs at zero."""
        width = self.own[0].size
        own, covariates = self.own * kept[:width].reshape(self.own.shape[1:]), self.covariates * kept[width:]
        return Inputs(own, covariates, self.season * season, self.unit)


class InputScaler(NamedTuple):
    """The typical sizes in the training rows."""

    noise: Float[np.ndarray, " target"]
    moves: Float[np.ndarray, "target move"]
    covariates: Float[np.ndarray, " change"]

    @classmethod
    def fit(cls, local: LocalMeasures) -> InputScaler:
        rows = np.maximum(local.known.sum(0), 1)
        noise = np.exp((np.log(local.noise + 1e-3) * local.known).sum(0) / rows)
        squares = (local.moves / _unit(local, noise)) ** 2 * local.known[..., None]
        moves = np.sqrt(squares.sum(0) / rows[:, None]) + 0.05
        return cls(noise, moves, np.sqrt((local.covariates**2).mean(0)) + 1e-4)

    def __call__(self, local: LocalMeasures, tuning: Tuning) -> Inputs:
        unit, bound = _unit(local, self.noise), tuning.input_bound
        own = np.concatenate([local.moves / unit / self.moves, 2 * np.log(unit / self.noise[:, None])], axis=-1)
        own, covariates = (bound * np.tanh(part / bound) for part in (own, local.covariates / self.covariates))
        return Inputs(own * local.known[..., None], covariates, local.season[..., :-1] / unit, unit)


def input_names(targets: int, covariates: Sequence[str], frequency: Frequency, tuning: Tuning) -> list[tuple[str, str]]:
    """For each input, the cause that it counts toward in a price forecast, and its description."""
    names, period = [], frequency.noun
    own, means, nearby = _spans(frequency, tuning)
    for cause, noun in (("momentum", "price"), ("volume", "sales"))[:targets]:
        names += [(cause, f"{noun}, {span}-{period} change") for span in own]
        names += [(cause, f"{noun}, acceleration")]
        names += [(cause, f"{noun} over {span}-{period} mean") for span in means]
        names += [("neighbours", f"nearby {noun}, {span}-{period} change") for span in nearby]
        names += [(cause, f"{noun} noise")]
    spans = tuning.covariate_spans
    return names + [("covariates", f"{name}, {span}-month change") for name in covariates for span in spans]


def _unit(local: LocalMeasures, typical: Float[np.ndarray, " target"]) -> Float[np.ndarray, "row target 1"]:
    """Halfway, in logs, between the region's noise and the typical one."""
    return np.sqrt((local.noise + 0.1 * typical) * typical)[..., None]


def _weighed(values: Float[np.ndarray, "row target period"], weights: np.ndarray) -> np.ndarray:
    """`values @ weights`, as one matrix product and in the values' precision."""
    product = values.reshape(-1, len(weights)) @ weights.astype(np.result_type(values, np.float32))
    return product.reshape(*values.shape[:2], *weights.shape[1:])


@cache
def _spans(frequency: Frequency, tuning: Tuning) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In periods: of the region's changes, of its means, and of its neighbours' changes."""
    own, means, nearby = (
        np.unique([frequency.periods_in(months) for months in spans])
        for spans in (tuning.change_spans, tuning.mean_spans, tuning.nearby_spans)
    )
    return own, means[means > 1], nearby


@cache
def _filters(length: int, frequency: Frequency, tuning: Tuning) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weights on the window's changes: for the region's moves, for its neighbours', and for its noise."""
    age, (own, means, nearby) = np.arange(length)[::-1, None], _spans(frequency, tuning)
    memory = 0.5 ** (age[:, 0] * frequency.value / tuning.noise_half_life)
    # It is a difference of two other inputs, but in a smoothed index so small a one that the ridge would ignore it.
    acceleration = (age == 0) * 1.0 - (age == 1)
    return np.hstack([age < own, acceleration, np.maximum(1 - (age + 1) / means, 0)]), (age < nearby) * 1.0, memory
