"""EX-KAN as published (Le et al., 2026, sections 3.1-3.4): lagged levels in, price and volume at one horizon out."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import equinox as eqx
import numpy as np
from jaxtyping import Float

from dwellcast import progress
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import Learned, Model
from dwellcast.forecasting.predictor import POINTS, Curves, Predictor, centred, sweep
from dwellcast.forecasting.windows.log_panel import TOO_SPARSE, LogPanel
from dwellcast.forecasting.windows.split import split_rows
from dwellcast.forecasting.windows.window import OFFSETS, Array, Window, from_logs, held_to, namespace
from dwellcast.nn.ensemble import Ensemble
from dwellcast.nn.kan import KAN
from dwellcast.nn.sequence import squared_error
from dwellcast.nn.training import Examples, Loss, Training, absolute_error

_STALE_YEARS = 3
"""The window reaches this far behind the lags, so that elasticities can find the observation that fills a gap."""


@dataclass(frozen=True, kw_only=True)
class ExKanPaper(Model):
    """One KAN for each horizon, on standardised prices and volumes."""

    name = "ex-kan-paper"
    scale_free = False
    differentiable = True

    lags: int = 6
    hidden: int = 16
    grid: int = 5
    proportional: float = 0.5
    """The share of the loss that is a proportional error. The rest is an absolute one."""
    rows: int = 40_000
    """About the most examples to train on."""
    training: Training = Training(batch=256)
    replicas: int = 0
    """Further seeds, which stay out of the forecast and show how settled an elasticity is."""

    def loss(self) -> Loss:
        return absolute_error

    def with_spread(self) -> ExKanPaper:
        return replace(self, replicas=max(self.replicas, 3))

    def learn(self, history: LogPanel, horizon: int) -> Learned:
        rows, _ = history.examples(self.rows, lookback=min(self.lags, history.length // 3))
        outcomes = history.outcomes(rows, horizon)
        # Every horizon splits at the same period, early enough to validate the longest that the history can show.
        reach = int(np.clip((history.length - rows.origin.min()) // 3, 1, horizon))
        period = min(split_rows(rows, outcomes[..., reach - 1 : reach]).period, history.length - 1 - reach)
        split = split_rows(rows, outcomes, period)
        if not split.usable:
            raise DwellcastError(TOO_SPARSE)
        scaler = LevelScaler.fit(from_logs(history.logs[rows.region, :, rows.origin, None][split.train]))
        inputs = history.apply(lambda window: scaler.inputs(window, self.lags), rows, self.lags).astype(np.float32)

        seeds, networks = self.training.seeds, []
        model = replace(
            self, training=replace(self.training, seeds=(*seeds, *(max(seeds) + 1 + np.arange(self.replicas)).tolist()))
        )
        for step in progress.track(range(reach), "One network for each horizon"):
            levels = from_logs(split.outcomes[..., step : step + 1])
            examples, useful = (
                Examples(inputs, scaler.targets(levels, self.proportional)),
                np.isfinite(levels).any((1, 2)),
            )
            train, validation = examples.select(split.train & useful), examples.select(split.validation & useful)
            if not (train.size and validation.size):
                break
            networks.append(model.regress(train, validation))
        if not networks:
            raise DwellcastError(TOO_SPARSE)
        length = self.lags + _STALE_YEARS * history.per_year
        predictor = PaperPredictor(self.lags, length, horizon, len(seeds), scaler, tuple(networks))
        held_out = rows.select(split.validation)
        return Learned(predictor, held_out, history.apply(predictor, held_out, length))

    def regress(self, train: Examples, validation: Examples) -> Ensemble:
        """One horizon's network, on a `LevelScaler`'s inputs and targets."""
        widths = (train.inputs.shape[1], self.hidden, train.targets[0].shape[1])
        return self.training.fit(lambda seed: KAN(widths, seed=seed, grid=self.grid), self.loss(), train, validation)


@dataclass(frozen=True, kw_only=True)
class Kan(ExKanPaper):
    """The paper's plain KAN baseline: the same network, trained on the squared error."""

    name = "kan"
    proportional: float = 0.0

    def loss(self) -> Loss:
        return squared_error


class LevelScaler(NamedTuple):
    """Each target's mean and standard deviation."""

    mean: Float[Array, "target 1"]
    deviation: Float[Array, "target 1"]

    @classmethod
    def fit(cls, levels: np.ndarray) -> LevelScaler:
        known = np.ma.masked_invalid(levels)
        mean = known.mean(0).filled(1)
        return cls(mean, np.maximum(known.std(0).filled(1), 1e-3 * (mean + OFFSETS[: len(mean), None])))

    def inputs(self, window: Window, lags: int) -> Float[Array, "row target*lag"]:
        """A target that the region lacks stands at its mean."""
        scaled = (from_logs(window.logs[..., -lags:]) - self.mean) / self.deviation * window.known[..., None]
        return scaled.reshape(len(scaled), -1)

    def targets(self, levels: np.ndarray, proportional: float) -> tuple[np.ndarray, np.ndarray]:
        """Standardised levels [row, target], and weights that make this share of the error a proportional one."""
        offsets = OFFSETS[: levels.shape[1], None]
        weight = 1 - proportional + proportional * (self.mean + offsets) / (levels + offsets)
        values = (levels - self.mean) / self.deviation
        return np.nan_to_num(values[..., 0]).astype(np.float32), np.nan_to_num(weight[..., 0]).astype(np.float32)

    def levels(self, outputs: Float[Array, "... target horizon"]) -> Float[Array, "... target horizon"]:
        """From standardised outputs."""
        return outputs * self.deviation + self.mean


class PaperPredictor(eqx.Module, Predictor):
    lags: int = eqx.field(static=True)
    length: int = eqx.field(static=True)
    horizon: int = eqx.field(static=True)
    seeds: int = eqx.field(static=True)
    """How many of the networks' seeds make the forecast. The rest are replicas."""
    scaler: LevelScaler
    networks: tuple[Ensemble, ...]
    floor: float = eqx.field(static=True, default=0.05)
    """A network of levels can answer below zero. Its forecast stops at this share of the latest value."""

    @property
    def traced_rows(self) -> int:
        return 2048

    def curves(self, horizon: int) -> Curves:
        scaler, network = self.scaler, self.networks[min(horizon, len(self.networks)) - 1]
        names = [
            f"{noun}, lag {lag}" for noun in ("price", "sales")[: len(scaler.mean)] for lag in range(self.lags, 0, -1)
        ]
        outputs = network.each(sweep(len(names)))[: self.seeds, :, 0].mean(0)
        effect = 100 * centred(np.asarray(outputs)) * scaler.deviation[0] / scaler.mean[0]
        return Curves(names, effect, np.asarray(network.member(0).layers[0].edges(POINTS)))

    def __call__(self, window: Window, steps: int | None = None) -> Float[Array, "row target horizon"]:
        return self.each(window)[0]

    def each(self, window: Window, steps: int | None = None) -> Float[Array, "1+replica row target horizon"]:
        xp, inputs = namespace(window.latest), self.scaler.inputs(window, self.lags)
        outputs = xp.stack([network.each(inputs) for network in self.networks], axis=-1)
        outputs = xp.concatenate([outputs[: self.seeds].mean(0, keepdims=True), outputs[self.seeds :]])
        levels = self.scaler.levels(outputs) + OFFSETS[: outputs.shape[2], None]
        return held_to(self.horizon, xp.log(xp.maximum(levels, self.floor * xp.exp(window.latest)[..., None])))
