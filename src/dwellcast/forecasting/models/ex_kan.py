"""The default EX-KAN: the market's path, plus a linear path and splines for each region's departure from it."""

from __future__ import annotations

from dataclasses import dataclass

import equinox as eqx
import numpy as np
from jaxtyping import Float

from dwellcast.data.calendar import Frequency
from dwellcast.forecasting.history import History, Rows
from dwellcast.forecasting.linear import fit_linear
from dwellcast.forecasting.local import Inputs, Local, Scaler, measure
from dwellcast.forecasting.market import MarketRule, fit_market
from dwellcast.forecasting.model import Learned, Model
from dwellcast.forecasting.split import Split, split_rows
from dwellcast.forecasting.window import Values, Window, held_to, namespace
from dwellcast.nn.ensemble import Ensemble
from dwellcast.nn.kan import BOUND, KAN
from dwellcast.nn.training import Examples, Training, absolute_error

_REFITS = 4
"""Linear paths fitted on ever more of the past, for out-of-sample errors from most of it."""
_LEAST_SPLINE_ROWS = 1000
_LEAST_SPLINE_GAIN = 0.002
"""Picking the best epoch gains about this much of the validation loss by chance."""


@dataclass(frozen=True, kw_only=True)
class ExKan(Model):
    """The linear path is fitted first. The splines start at zero, and add only what validation confirms."""

    name = "ex-kan"
    differentiable = True

    years: int = 8
    """The window that seasons and the market's rules see."""
    half_life: float = 6
    """Years over which an example's weight halves."""
    rows: int = 30_000
    """About the most examples to train on."""
    hidden: int = 8
    grid: int = 5
    training: Training = Training(seeds=(0, 7, 21), epochs=20, patience=2, rate=1e-3, weight_decay=0.1)

    def learn(self, history: History, horizon: int) -> Learned:
        length, frequency = self.years * history.per_year, history.panel.frequency
        market, past_market = fit_market(history, length, horizon)

        lookback = min(history.per_year + 1, history.length // 3)
        rows, weight = history.examples(self.rows, lookback=lookback, half_life=self.half_life)
        measured = [measure(window, frequency) for window in history.windows(rows, length)]
        local = Local(*map(np.concatenate, zip(*measured, strict=True)))
        scaler = Scaler.fit(local)
        inputs = scaler(local)
        # Horizons that half the history cannot show are not learned: the departure stays where it got to.
        reach = int(np.clip((history.length - rows.origin.min()) // 2, 1, horizon))
        departures = history.outcomes(rows, reach) - history.market_outcomes(reach)[rows.origin]
        outputs = (departures - local.held(reach)) / inputs.unit

        split = split_rows(rows, outputs)
        past_outputs, residuals = _walk_linear(rows, inputs, outputs, weight, split)
        splines = self._fit_splines(inputs, residuals, weight, split)
        linear = _fit_targets(inputs, outputs, weight)
        predictor = ExKanPredictor(frequency, length, market, scaler, linear, splines)
        past = past_market[rows.origin] + local.held(horizon) + held_to(horizon, past_outputs) * inputs.unit
        return Learned(predictor, rows, past, {"spline_gain": 0.0 if splines is None else splines.gain})

    def _fit_splines(self, inputs: Inputs, residuals: np.ndarray, weight: np.ndarray, split: Split) -> Ensemble | None:
        """None where there is too little to learn from, or validation prefers the linear path alone."""
        if not split.usable or split.train.sum() < _LEAST_SPLINE_ROWS or not np.nanmax(np.abs(residuals)) > 1e-6:
            return None
        flat = residuals.reshape(len(residuals), -1).astype(np.float32)
        counted = (np.isfinite(flat) * weight[:, None]).astype(np.float32)
        examples = Examples(_on_grid(inputs.splines).astype(np.float32), (np.nan_to_num(flat), counted))
        widths = (inputs.splines.shape[1], self.hidden, flat.shape[1])
        splines = self.training.fit(
            lambda seed: KAN(widths, seed=seed, grid=self.grid, silent=True),
            absolute_error,
            examples.select(split.train),
            examples.select(split.validation),
        )
        return splines if splines.gain > _LEAST_SPLINE_GAIN else None


class ExKanPredictor(eqx.Module):
    frequency: Frequency = eqx.field(static=True)
    length: int = eqx.field(static=True)
    market: MarketRule
    scaler: Scaler
    linear: Float[np.ndarray, "target input horizon"]
    splines: Ensemble | None

    def __call__(self, window: Window) -> Values:
        market = self.market(window.market, self.frequency.per_year)
        local = measure(window, self.frequency)
        inputs, horizon = self.scaler(local), market.shape[-1]
        outputs = _apply(self.linear, inputs)
        if self.splines is not None:
            outputs = outputs + self.splines(_on_grid(inputs.splines)).reshape(outputs.shape)
        return market + local.held(horizon) + held_to(horizon, outputs) * inputs.unit


def _walk_linear(
    rows: Rows, inputs: Inputs, outputs: np.ndarray, weight: np.ndarray, split: Split
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's output from a linear path fitted before its origin; and what the path at the split leaves over."""
    starts = np.linspace(rows.origin.min(), split.period, _REFITS + 1).astype(int)[1:]
    past = np.full(outputs.shape, np.nan)
    for start in starts:
        fitted = _apply(_fit_targets(inputs, rows.known_at(start, outputs), weight), inputs)
        past[rows.origin >= start] = fitted[rows.origin >= start]
    return past, split.outcomes - fitted


def _fit_targets(inputs: Inputs, outputs: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return np.stack([fit_linear(inputs.linear[:, t], outputs[:, t], weight) for t in range(outputs.shape[1])])


def _apply(linear: Values, inputs: Inputs) -> Values:
    return (inputs.linear.swapaxes(0, 1) @ linear).swapaxes(0, 1)


def _on_grid(inputs: Values) -> Values:
    """Splines vanish outside their grid, so inputs are squeezed into it."""
    return BOUND * namespace(inputs).tanh(inputs / BOUND)
