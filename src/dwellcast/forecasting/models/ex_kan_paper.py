"""EX-KAN as published (Le et al., 2026, sections 3.1-3.4): lagged levels in, price and volume at one horizon out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import equinox as eqx
import numpy as np

from dwellcast import progress
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.history import TOO_SPARSE, History
from dwellcast.forecasting.model import Learned, Model
from dwellcast.forecasting.split import split_rows
from dwellcast.forecasting.window import OFFSETS, Values, Window, from_logs, held_to, namespace
from dwellcast.nn.ensemble import Ensemble
from dwellcast.nn.kan import KAN
from dwellcast.nn.training import Examples, Training, absolute_error

_STALE_YEARS = 3
"""The window reaches this far behind the lags, so that elasticities can find the observation that fills a gap."""
_FLOOR = 0.05
"""A network of levels can answer below zero. Its forecast stops at this share of the latest value."""


@dataclass(frozen=True, kw_only=True)
class ExKanPaper(Model):
    """One KAN for each horizon, on standardised prices and volumes."""

    name = "ex-kan-paper"
    scale_free = False
    differentiable = True

    lags: int = 6
    hidden: int = 16
    grid: int = 5
    rows: int = 40_000
    """About the most examples to train on."""
    training: Training = Training(batch=256)

    def learn(self, history: History, horizon: int) -> Learned:
        rows, _ = history.examples(self.rows, lookback=min(self.lags, history.length // 3))
        outcomes = history.outcomes(rows, horizon)
        # Every horizon splits at the same period, early enough to validate the longest that the history can show.
        reach = int(np.clip((history.length - rows.origin.min()) // 3, 1, horizon))
        period = min(split_rows(rows, outcomes[..., reach - 1 : reach]).period, history.length - 1 - reach)
        split = split_rows(rows, outcomes, period)
        training_rows = rows.select(split.train)
        if not split.usable:
            raise DwellcastError(TOO_SPARSE)
        scaler = LevelScaler.fit(from_logs(history.logs[training_rows.region, :, training_rows.origin, None]))
        inputs = history.apply(lambda window: scaler.inputs(window, self.lags), rows, self.lags).astype(np.float32)

        networks = []
        widths = (inputs.shape[1], self.hidden, outcomes.shape[1])
        for step in progress.track(range(reach), "One network for each horizon"):
            levels = from_logs(split.outcomes[..., step : step + 1])
            examples = Examples(inputs, _targets(scaler, levels))
            useful = np.isfinite(levels).any((1, 2))
            train, validation = examples.select(split.train & useful), examples.select(split.validation & useful)
            if not (train.size and validation.size):
                break
            networks.append(
                self.training.fit(
                    lambda seed: KAN(widths, seed=seed, grid=self.grid), absolute_error, train, validation
                )
            )
        if not networks:
            raise DwellcastError(TOO_SPARSE)
        predictor = PaperPredictor(
            self.lags, self.lags + _STALE_YEARS * history.per_year, horizon, scaler, tuple(networks)
        )
        held_out = rows.select(split.validation)
        return Learned(predictor, held_out, history.apply(predictor, held_out, predictor.length))


class LevelScaler(NamedTuple):
    """Each target's mean and standard deviation [target, 1]."""

    mean: Values
    deviation: Values

    @classmethod
    def fit(cls, levels: np.ndarray) -> LevelScaler:
        known = np.ma.masked_invalid(levels)
        mean = known.mean(0).filled(1)
        return cls(mean, np.maximum(known.std(0).filled(1), 1e-3 * (mean + OFFSETS[: len(mean), None])))

    def inputs(self, window: Window, lags: int) -> Values:
        """[row, target x lag]. A target that the region lacks stands at its mean."""
        scaled = (from_logs(window.logs[..., -lags:]) - self.mean) / self.deviation * window.known[..., None]
        return scaled.reshape(len(scaled), -1)


class PaperPredictor(eqx.Module):
    lags: int = eqx.field(static=True)
    length: int = eqx.field(static=True)
    horizon: int = eqx.field(static=True)
    scaler: LevelScaler
    networks: tuple[Ensemble, ...]

    def __call__(self, window: Window) -> Values:
        xp, inputs = namespace(window.latest), self.scaler.inputs(window, self.lags)
        outputs = xp.stack([network(inputs) for network in self.networks], axis=-1)
        levels = outputs * self.scaler.deviation + self.scaler.mean + OFFSETS[: outputs.shape[1], None]
        return held_to(self.horizon, xp.log(xp.maximum(levels, _FLOOR * xp.exp(window.latest)[..., None])))


def _targets(scaler: LevelScaler, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standardised levels, and weights that make the loss half an absolute and half a proportional error."""
    offsets = OFFSETS[: levels.shape[1], None]
    pair = (levels - scaler.mean) / scaler.deviation, (1 + (scaler.mean + offsets) / (levels + offsets)) / 2
    values, weight = (np.nan_to_num(array[..., 0]).astype(np.float32) for array in pair)
    return values, weight
