"""Models that regress the coming periods on a window of recent ones. Scaling, the split and regions are done here."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import final

import equinox as eqx
import numpy as np
from jaxtyping import Float, Int

from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import Learned, Model
from dwellcast.forecasting.predictor import Predictor
from dwellcast.forecasting.windows.log_panel import TOO_SPARSE, LogPanel
from dwellcast.forecasting.windows.split import split_rows
from dwellcast.forecasting.windows.window import Array, Window, held_to, namespace
from dwellcast.nn.sequence import Shape
from dwellcast.nn.training import Examples

Regressor = Callable[[tuple[Array, Array]], Array]
"""From windows [row, period, channel] and region numbers [row] to outputs [row, target x horizon]."""

NEUTRAL = 0
"""The number of any region that was not seen in training. Others count from 1."""
_NEUTRAL_SHARE = 0.25
"""This share of the training rows hide their region, so that the neutral one is learned too."""
_LEAST_SCALE = 1e-4


@dataclass(frozen=True, kw_only=True)
class Windowed(Model):
    """The inputs are logs relative to the latest, yearly changes and covariates; the outputs, changes in logs."""

    months: int = 12
    """The length of the window. Its yearly changes reach a year further back."""
    rows: int = 20_000
    """About the most examples to train on."""
    half_life: float = 10
    """Years over which an example's weight halves."""
    covariates: bool = True
    """Whether the panel's covariates are inputs."""

    @abstractmethod
    def regress(self, shape: Shape, train: Examples, validation: Examples, *, squared: bool = False) -> Regressor:
        """Fit to any arrays, by absolute or `squared` error. Studies call this with their own protocol's arrays.

        Inputs are those of a `Regressor`, and targets are `(values, weights)`, each [row, target x horizon].
        """

    @final
    def learn(self, history: LogPanel, horizon: int) -> Learned:
        if self.months < 1 or self.rows < 1:
            raise DwellcastError(f"{self.name} needs `months` and `rows` of 1 or more.")
        panel, periods = history.panel, history.panel.frequency.periods_in(self.months)
        rows, weight = history.examples(self.rows, lookback=min(periods, history.length // 3), half_life=self.half_life)
        # Horizons that half the history cannot show are not learned: the forecast stays where it got to.
        reach = int(np.clip((history.length - rows.origin.min()) // 2, 1, horizon))
        split = split_rows(rows, history.outcomes(rows, reach))
        if not split.usable:
            raise DwellcastError(TOO_SPARSE)

        features = WindowChannels.of(panel, periods, covariates=self.covariates)
        channels = history.apply(features, rows, features.length)
        steps = split.outcomes - history.logs[rows.region, :, rows.origin, None]
        scaler = ChannelScaler.fit(channels[split.train], steps[split.train], relative=2 * len(panel.targets))
        trained = np.unique(rows.region[split.train])
        numbers = region_numbers(rows.region, trained)
        numbers[split.train & (np.random.default_rng(0).random(len(numbers)) < _NEUTRAL_SHARE)] = NEUTRAL
        outputs = (steps / scaler.step).reshape(len(steps), -1)
        examples = Examples(
            (scaler(channels).astype(np.float32), numbers),
            (np.nan_to_num(outputs).astype(np.float32), (np.isfinite(outputs) * weight[:, None]).astype(np.float32)),
        )
        shape = Shape(periods, channels.shape[-1], len(panel.targets), reach)
        regressor = self.regress(shape, examples.select(split.train), examples.select(split.validation))

        regions = tuple(panel.regions[row] for row in trained)
        predictor = WindowedPredictor(horizon, regions, np.array([NEUTRAL]), features, scaler, regressor)
        held_out = rows.select(split.validation)
        return Learned(predictor, held_out, history.apply(predictor.matched(panel), held_out, features.length))


def region_numbers(region: Int[np.ndarray, " row"], trained: np.ndarray) -> Int[np.ndarray, " row"]:
    """What a `Regressor` calls each row's region, given the sorted regions of the training rows."""
    return np.where(np.isin(region, trained), np.searchsorted(trained, region) + 1, NEUTRAL).astype(np.int32)


class WindowChannels(eqx.Module):
    """The channels, before scaling. NaN marks what a region lacks."""

    periods: int = eqx.field(static=True)
    per_year: int = eqx.field(static=True)
    covariates: tuple[str, ...] = eqx.field(static=True)
    places: tuple[int, ...] = eqx.field(static=True)
    """Where each covariate is in the windows."""

    @classmethod
    def of(cls, panel: Panel, periods: int, *, covariates: bool) -> WindowChannels:
        names = tuple(panel.covariates) if covariates else ()
        return cls(periods, panel.frequency.per_year, names, tuple(range(len(names))))

    @property
    def length(self) -> int:
        return self.periods + self.per_year

    def __call__(self, window: Window) -> Float[Array, "row period channel"]:
        self._check(self.covariates if window.covariates.shape[1] <= max(self.places, default=-1) else ())
        xp, logs = namespace(window.logs), window.logs
        recent, known = logs[..., self.per_year :], window.known[..., None]
        relative = [(recent - base) * known for base in (logs[..., -1:], logs[..., : self.periods])]
        covariates = window.covariates[:, np.array(self.places, int), self.per_year :]
        return xp.concatenate([*relative, covariates], axis=1).swapaxes(1, 2)

    def matched(self, panel: Panel) -> WindowChannels:
        self._check(tuple(name for name in self.covariates if name not in panel.covariates))
        return replace(self, places=tuple(list(panel.covariates).index(name) for name in self.covariates))

    @staticmethod
    def _check(lacking: tuple[str, ...]) -> None:
        if lacking:
            raise DwellcastError(
                f"the model was fitted with the covariates {', '.join(lacking)}, which this panel lacks. "
                "Add them, or fit it again without."
            )


class ChannelScaler(eqx.Module):
    """From the training rows: each channel's centre and spread, and the typical change to each horizon."""

    centre: Float[np.ndarray, " channel"]
    spread: Float[np.ndarray, " channel"]
    step: Float[np.ndarray, "target horizon"]
    bound: float = eqx.field(static=True, default=6.0)
    """Inputs level off at this many deviations, so one wild value cannot carry a forecast away."""

    @classmethod
    def fit(cls, channels: np.ndarray, steps: np.ndarray, *, relative: int) -> ChannelScaler:
        """The first `relative` channels are changes, which keep their zero."""
        known = np.ma.masked_invalid(channels.reshape(-1, channels.shape[-1]))
        centre = known.mean(0).filled(0) * (np.arange(known.shape[1]) >= relative)
        spread = np.sqrt(((known - centre) ** 2).mean(0).filled(np.inf))
        step = np.maximum.accumulate(np.ma.masked_invalid(np.abs(steps)).mean(0).filled(0), axis=-1)
        # A channel that never varied taught nothing, so it is switched off.
        varied = spread > 1e-9 * (1 + np.abs(centre))
        return cls(centre, np.where(varied, np.minimum(spread, 1e30), 1e30), np.maximum(step, _LEAST_SCALE))

    def __call__(self, channels: Float[Array, "row period channel"]) -> Float[Array, "row period channel"]:
        xp = namespace(channels)
        return self.bound * xp.tanh(
            xp.where(xp.isnan(channels), 0, channels - self.centre) / (self.spread * self.bound)
        )


class WindowedPredictor(eqx.Module, Predictor):
    """Until it is `matched` to a panel, it takes every region for the neutral one."""

    horizon: int = eqx.field(static=True)
    regions: tuple[str, ...] = eqx.field(static=True)
    """The regions seen in training, in the order of their numbers."""
    numbers: Int[np.ndarray, " region"]
    """The number of each of the panel's rows. The last entry serves any further row."""
    features: WindowChannels
    scaler: ChannelScaler
    regressor: Regressor

    @property
    def length(self) -> int:
        return self.features.length

    @property
    def traced_rows(self) -> int:
        return 64

    def matched(self, panel: Panel) -> WindowedPredictor:
        """The predictor for this panel's windows. Regions and covariates are found by name."""
        known = {name: number for number, name in enumerate(self.regions, start=1)}
        numbers = np.array([*(known.get(name, NEUTRAL) for name in panel.regions), NEUTRAL])
        return replace(self, numbers=numbers, features=self.features.matched(panel))

    def __call__(self, window: Window, steps: int | None = None) -> Float[Array, "row target horizon"]:
        xp = namespace(window.logs)
        numbers = xp.take(xp.asarray(self.numbers), window.region, mode="clip")
        outputs = self.regressor((self.scaler(self.features(window)), numbers))
        moves = outputs.reshape(-1, *self.scaler.step.shape) * self.scaler.step
        return window.logs[..., -1:] + held_to(self.horizon, moves)
