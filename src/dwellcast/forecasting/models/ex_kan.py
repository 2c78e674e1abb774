"""The default EX-KAN: the market's path, plus a linear path and splines for each region's departure from it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import equinox as eqx
import numpy as np
from jaxtyping import Float

from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.drivers import coming_changes, fit_coming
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
_SCENARIO_PRIOR_ROWS = 400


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
    replicas: int = 0
    """Further linear paths, each on a seeded reweighting of the years, which show how settled an elasticity is."""

    def with_spread(self) -> ExKan:
        return replace(self, replicas=max(self.replicas, 5))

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
        outputs, design = (departures - local.held(reach)) / inputs.unit, inputs.linear

        split = split_rows(rows, outputs)
        past_outputs, residuals = _walk_linear(rows, design, outputs, weight, split)
        splines = self._fit_splines(inputs, residuals, weight, split)
        linear = np.stack([_fit_targets(design, outputs, weight * w) for w in self._reweightings(history, rows)])
        scenario = _fit_scenario(history, rows, length, (outputs - _apply(linear[0], design)) * inputs.unit)
        covariates = tuple(history.panel.covariates)
        predictor = ExKanPredictor(frequency, length, covariates, market, scaler, linear, splines, scenario)
        past = past_market[rows.origin] + local.held(horizon) + held_to(horizon, past_outputs) * inputs.unit
        return Learned(predictor, rows, past, {"spline_gain": 0.0 if splines is None else splines.gain})

    def _reweightings(self, history: History, rows: Rows) -> np.ndarray:
        """Ones, then Bayesian bootstraps of whole years, since the regions of one year share its shocks."""
        draws = np.random.default_rng(0).exponential(size=(1 + self.replicas, history.length))
        draws[0] = 1
        return draws[:, rows.origin // history.per_year]

    def _fit_splines(self, inputs: Inputs, residuals: np.ndarray, weight: np.ndarray, split: Split) -> Ensemble | None:
        """None where there is too little to learn from, or validation prefers the linear path alone."""
        if not self.training.epochs or not split.usable or split.train.sum() < _LEAST_SPLINE_ROWS:
            return None
        if np.nanmax(np.abs(residuals)) < 1e-6:
            return None
        flat = residuals.reshape(len(residuals), -1).astype(np.float32)
        counted = (np.isfinite(flat) * weight[:, None]).astype(np.float32)
        examples = Examples(on_grid(inputs.splines).astype(np.float32), (np.nan_to_num(flat), counted))
        widths = (examples.inputs.shape[1], self.hidden, flat.shape[1])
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
    covariates: tuple[str, ...] = eqx.field(static=True)
    market: MarketRule
    scaler: Scaler
    linear: Float[np.ndarray, "1+replica target input horizon"]
    splines: Ensemble | None
    scenario: Float[np.ndarray, "target change"]

    def matched(self, panel: Panel) -> ExKanPredictor:
        if tuple(panel.covariates) != self.covariates:
            fitted, given = (", ".join(names) or "none" for names in (self.covariates, panel.covariates))
            raise DwellcastError(f"the model was fitted with other covariates ({fitted}) than these ({given}).")
        return self

    def __call__(self, window: Window) -> Values:
        return self.each(window)[0]

    def each(self, window: Window) -> Values:
        """The forecast logs, then each replica's, which takes the splines of one seed."""
        market, local = self.market(window, self.frequency).logs, measure(window, self.frequency)
        inputs, horizon = self.scaler(local), market.shape[-1]
        departure = local.held(horizon) + held_to(horizon, self.outputs(inputs)) * inputs.unit
        return market + departure + self.local_scenario(window, horizon)

    def outputs(self, inputs: Inputs) -> Values:
        """[1 + replica, row, target, horizon], in the inputs' units."""
        outputs = _apply(self.linear, inputs.linear)
        if self.splines is None:
            return outputs
        seeds = self.splines.each(on_grid(inputs.splines)).reshape(-1, *outputs.shape[1:])
        replicas = seeds[np.arange(len(outputs) - 1) % len(seeds)]
        return outputs + namespace(outputs).concatenate([seeds.mean(0, keepdims=True), replicas])

    def local_scenario(self, window: Window, horizon: int) -> Values:
        """The effect of a scenario in which the region's covariates part from the market's."""
        if window.drivers is None:
            return 0.0
        return self.scenario @ coming_changes(window.drivers.past.local, window.drivers.local, self.frequency, horizon)


def on_grid(inputs: Values) -> Values:
    """Splines vanish outside their grid, so inputs are squeezed into it."""
    return BOUND * namespace(inputs).tanh(inputs / BOUND)


def _walk_linear(
    rows: Rows, design: np.ndarray, outputs: np.ndarray, weight: np.ndarray, split: Split
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's output from a linear path fitted before its origin; and what the path at the split leaves over."""
    starts = np.linspace(rows.origin.min(), split.period, _REFITS + 1).astype(int)[1:]
    past = np.full(outputs.shape, np.nan)
    for start in starts:
        fitted = _apply(_fit_targets(design, rows.known_at(start, outputs), weight), design)
        past[rows.origin >= start] = fitted[rows.origin >= start]
    return past, split.outcomes - fitted


def _fit_scenario(history: History, rows: Rows, length: int, errors: np.ndarray) -> np.ndarray:
    """How the errors depended on what the region's own covariates went on to do."""
    if history.drivers is None:
        return np.zeros((errors.shape[1], 0))
    drivers, frequency, horizon = history.drivers, history.panel.frequency, min(history.per_year, errors.shape[-1])

    def coming(window: Window) -> np.ndarray:
        part = Rows(window.region, window.period - history.first)
        actual = part.known_at(history.length - 1, drivers.following(part, horizon)[1])
        return coming_changes(drivers.window(part, length).local, actual, frequency, horizon)

    return fit_coming(history.apply(coming, rows, 1), errors[..., :horizon], _SCENARIO_PRIOR_ROWS)


def _fit_targets(design: np.ndarray, outputs: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return np.stack([fit_linear(design[:, t], outputs[:, t], weight) for t in range(outputs.shape[1])])


def _apply(linear: Values, design: Values) -> Values:
    return (design.swapaxes(0, 1) @ linear).swapaxes(-3, -2)
