"""The default EX-KAN: the market's path, plus a linear path and splines for each region's departure from it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import Learned, Model
from dwellcast.forecasting.models.ex_kan.covariates import coming_changes, fit_coming
from dwellcast.forecasting.models.ex_kan.features import Inputs, InputScaler, LocalMeasures, measure
from dwellcast.forecasting.models.ex_kan.market import MarketRule, fit_market
from dwellcast.forecasting.models.ex_kan.ridge import fit_linear
from dwellcast.forecasting.models.ex_kan.spline_layer import SplineLayer, fit_splines
from dwellcast.forecasting.windows.log_panel import LogPanel, Rows
from dwellcast.forecasting.windows.split import Split, split_rows
from dwellcast.forecasting.windows.window import Values, Window, held_to

_REFITS = 4
"""Linear paths fitted on ever more of the past, for out-of-sample errors from most of it."""
_SCENARIO_PRIOR_ROWS = 400


@dataclass(frozen=True, kw_only=True)
class ExKan(Model):
    """The linear path is fitted first. The splines take what it leaves, and add only what validation confirms."""

    name = "ex-kan"
    differentiable = True

    years: int = 8
    """The window that seasons and the market's rules see."""
    half_life: float = 3
    """Years over which an example's weight halves."""
    rows: int = 30_000
    """About the most examples to train on."""
    splines: bool = True
    grid: int = 5
    replicas: int = 0
    """Further fits, each on a seeded reweighting of the years, which show how settled an elasticity is."""

    def with_spread(self) -> ExKan:
        return replace(self, replicas=max(self.replicas, 5))

    def learn(self, history: LogPanel, horizon: int) -> Learned:
        length, frequency = self.years * history.per_year, history.panel.frequency
        market, past_market = fit_market(history, length, horizon)

        lookback = min(history.per_year + 1, history.length // 3)
        rows, weight = history.examples(self.rows, lookback=lookback, half_life=self.half_life)
        measured = history.each(lambda window: measure(window, frequency), rows, length)
        local = LocalMeasures(*map(np.concatenate, zip(*measured, strict=True)))
        scaler = InputScaler.fit(local)
        inputs = scaler(local)
        # Horizons that half the history cannot show are not learned: the departure stays where it got to.
        reach = int(np.clip((history.length - rows.origin.min()) // 2, 1, horizon))
        departures = history.outcomes(rows, reach) - history.market_outcomes(reach)[rows.origin]
        outputs, design = (departures - local.held(reach)) / inputs.unit, inputs.linear.astype(np.float32)

        split = split_rows(rows, outputs)
        past_outputs, at_split = _walk_linear(rows, design, outputs, weight, split)
        weights = weight * self._reweightings(history, rows)
        linear = np.stack([_fit_targets(design, outputs, each) for each in weights])
        residuals = outputs - _apply(linear, design)
        splines = fit_splines(inputs.splines, at_split, residuals, weights, split, self.grid) if self.splines else None
        scenario = _fit_scenario(history, rows, length, residuals[0] * inputs.unit)
        covariates = tuple(history.panel.covariates)
        predictor = ExKanPredictor(frequency, length, covariates, market, scaler, linear, splines, scenario)
        past = past_market[rows.origin] + local.held(horizon) + held_to(horizon, past_outputs) * inputs.unit
        return Learned(predictor, rows, past, {"spline_gain": 0.0 if splines is None else splines.gain})

    def _reweightings(self, history: LogPanel, rows: Rows) -> np.ndarray:
        """Ones, then Bayesian bootstraps of whole years, since the regions of one year share its shocks."""
        draws = np.random.default_rng(0).exponential(size=(1 + self.replicas, history.length))
        draws[0] = 1
        return draws[:, rows.origin // history.per_year]


class ExKanPredictor(NamedTuple):
    frequency: Frequency
    length: int
    covariates: tuple[str, ...]
    market: MarketRule
    scaler: InputScaler
    linear: Float[np.ndarray, "1+replica target input horizon"]
    splines: SplineLayer | None
    scenario: Float[np.ndarray, "target change"]

    def matched(self, panel: Panel) -> ExKanPredictor:
        if tuple(panel.covariates) != self.covariates:
            fitted, given = (", ".join(names) or "none" for names in (self.covariates, panel.covariates))
            raise DwellcastError(f"the model was fitted with other covariates ({fitted}) than these ({given}).")
        return self

    def __call__(self, window: Window) -> Values:
        return self.each(window)[0]

    def each(self, window: Window) -> Values:
        """The forecast logs, then each replica's."""
        market, local = self.market(window, self.frequency).logs, measure(window, self.frequency)
        inputs, horizon = self.scaler(local), market.shape[-1]
        departure = local.held(horizon) + held_to(horizon, self.outputs(inputs)) * inputs.unit
        return market + departure + self.local_scenario(window, horizon)

    def outputs(self, inputs: Inputs) -> Values:
        """[1 + replica, row, target, horizon], in the inputs' units."""
        outputs = _apply(self.linear, inputs.linear)
        return outputs if self.splines is None else outputs + self.splines(inputs.splines).reshape(outputs.shape)

    def local_scenario(self, window: Window, horizon: int) -> Values:
        """The effect of a scenario in which the region's covariates part from the market's."""
        if window.drivers is None:
            return 0.0
        return self.scenario @ coming_changes(window.drivers.past.local, window.drivers.local, self.frequency, horizon)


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


def _fit_scenario(history: LogPanel, rows: Rows, length: int, errors: np.ndarray) -> np.ndarray:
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
