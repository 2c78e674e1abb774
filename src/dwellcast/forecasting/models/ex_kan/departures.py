"""Fitting how regions depart from their market: a ridge regression for every horizon, pooled over the regions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

from dwellcast.forecasting.models.ex_kan.covariates import Slopes, arrivals, coming_changes, fit_coming
from dwellcast.forecasting.models.ex_kan.features import Inputs, InputScaler, LocalMeasures, input_names, measure
from dwellcast.forecasting.models.ex_kan.hindcast import Hindcast
from dwellcast.forecasting.models.ex_kan.ridge import fit_linear
from dwellcast.forecasting.models.ex_kan.spline_layer import SplineLayer, fit_splines
from dwellcast.forecasting.models.ex_kan.tuning import Tuning
from dwellcast.forecasting.windows.channels import Rows
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.forecasting.windows.split import Split, split_rows
from dwellcast.forecasting.windows.window import Window, held_to
from dwellcast.parallel import in_threads

Outputs = Float[np.ndarray, "row target horizon"]
"""In the inputs' units, beyond the path on which only the season moves."""


@dataclass(frozen=True, eq=False)
class Departures:
    history: LogPanel
    rows: Rows
    weights: Float[np.ndarray, "1+replica row"]
    local: LocalMeasures
    scaler: InputScaler
    inputs: Inputs
    outputs: Outputs
    tuning: Tuning

    @classmethod
    def fit(
        cls, history: LogPanel, rows: Rows, weights: np.ndarray, length: int, horizon: int, tuning: Tuning
    ) -> Departures:
        def measured_roughly(window: Window) -> LocalMeasures:
            """Single precision is enough to learn from, and twice as quick."""
            local = window.local._replace(values=window.local.values.astype(np.float32))
            return measure(window._replace(local=local), history.panel.frequency, tuning)

        measured = history.each(measured_roughly, rows, length)
        local = LocalMeasures(*map(np.concatenate, zip(*measured, strict=True)))
        scaler = InputScaler.fit(local)
        inputs = scaler(local, tuning)
        # Horizons that half the history cannot show are not learned: the departure stays where it got to.
        reach = int(np.clip((history.length - rows.origin.min()) // 2, 1, horizon))
        departures = history.outcomes(rows, reach) - history.market_outcomes(reach)[rows.origin]
        outputs = ((departures - local.held(reach)) / inputs.unit).astype(np.float32)
        return cls(history, rows, weights, local, scaler, inputs, outputs, tuning)

    @cached_property
    def linear(self) -> Float[np.ndarray, "1+replica target regressor horizon"]:
        return np.stack([self._regress(self.outputs, weight) for weight in self.weights])

    def past_forecasts(self, horizon: int) -> Float[np.ndarray, "row target horizon"]:
        """Of the remainder's logs, out of sample."""
        return self.local.held(horizon) + held_to(horizon, self._walked) * self.inputs.unit

    def from_prices(self) -> Float[np.ndarray, "regressor horizon"]:
        """The regression of the price's departure on the region's own prices alone."""
        panel = self.history.panel
        names = input_names(len(panel.targets), list(panel.covariates), panel.frequency, self.tuning)
        design = self.inputs.price_design(np.array([cause == "momentum" for cause, _ in names]))
        return fit_linear(design.astype(np.float32), self.outputs[:, 0], self.weights[0], self.tuning)

    def kan_share(self, hindcast: Hindcast) -> float:
        """The KAN's weight: the mean of those from 0 to 1, weighted by their first year's loss out of sample."""
        year, shares = min(self.history.per_year, self.outputs.shape[-1]), np.linspace(0, 1, 21)
        scored = np.flatnonzero(np.isfinite(self._walked[:, 0, 0] + self.outputs[:, 0, 0]))
        if not len(scored := scored[:: len(scored) // self.tuning.validation_rows + 1]):
            return self.tuning.kan_share
        kan = hindcast.departures(self.rows.select(scored), self.local.season[scored])[:, :year]
        kan, ridge = (kan - self.local.level[scored, :1]) / self.inputs.unit[scored, 0], self._walked[scored, 0, :year]
        losses = np.nansum(
            np.abs(self.outputs[scored, 0, :year] - ridge - shares[:, None, None] * (kan - ridge)), (1, 2)
        )
        years = len(np.unique(self.rows.origin[scored])) / self.history.per_year
        likelihood = np.exp(-self.tuning.share_sharpness * years * (losses - losses.min()) / (losses.min() + 1e-9))
        return float(likelihood @ shares / likelihood.sum())

    def splines(self, grid: int) -> SplineLayer | None:
        at_split = self._split.outcomes - self._fitted(
            self._regress(self._known_at(self._split.period), self.weights[0])
        )
        residuals = self.outputs - self._fitted(self.linear)
        return fit_splines(self.inputs.named, at_split, residuals, self.weights, self._split, grid, self.tuning)

    def covariate_slopes(self, linear: Float[np.ndarray, "target regressor horizon"]) -> Slopes:
        """What a covariate's change does to a typical region in the first year, by each way of arriving."""
        count, end = self.inputs.covariates.shape[1], linear.shape[1] - self.history.per_year
        paths = held_to(self.history.per_year, linear[:, end - count : end])
        paths = paths * self.scaler.noise[:, None, None] / self.scaler.covariates[:, None]
        ways = arrivals(self.history.panel.frequency, self.history.per_year, self.tuning)
        return (paths @ np.linalg.pinv(ways)).swapaxes(1, 2).reshape(len(paths), -1)

    def scenario(self, length: int) -> Slopes:
        """How the errors depended on what the region's own covariates went on to do."""
        drivers, horizon = self.history.drivers, min(self.history.per_year, self.outputs.shape[-1])
        if drivers is None:
            return np.zeros((self.outputs.shape[1], 0))

        def coming(part: Rows) -> np.ndarray:
            past, future = drivers.local_window(part, length), drivers.following(part, horizon)[1]
            return coming_changes(past, future, self.history.panel.frequency, horizon, self.tuning)

        effects = np.concatenate(list(in_threads(coming, self.rows.chunks())))
        errors = ((self.outputs - self._fitted(self.linear[0])) * self.inputs.unit)[..., :horizon]
        none = np.zeros((errors.shape[1], effects.shape[1]))
        return fit_coming(effects, errors, none, none + self.tuning.penalty_rows)

    @cached_property
    def _design(self) -> Float[np.ndarray, "target row regressor"]:
        return self.inputs.design.astype(np.float32)

    @cached_property
    def _split(self) -> Split:
        return split_rows(self.rows, self.outputs)

    @cached_property
    def _walked(self) -> Outputs:
        """Each row's output from a regression that was fitted before its origin."""
        past, origin = np.full_like(self.outputs, np.nan), self.rows.origin
        for start in np.linspace(origin.min(), self._split.period, self.tuning.refits + 1).astype(int)[1:]:
            past[origin >= start] = self._fitted(self._regress(self._known_at(start), self.weights[0]))[origin >= start]
        return past

    def _known_at(self, period: int) -> Outputs:
        return self.rows.known_at(period, self.outputs)

    def _regress(
        self, outputs: Outputs, weight: Float[np.ndarray, " row"]
    ) -> Float[np.ndarray, "target regressor horizon"]:
        return np.stack([fit_linear(own, outputs[:, t], weight, self.tuning) for t, own in enumerate(self._design)])

    def _fitted(self, linear: Float[np.ndarray, "... target regressor horizon"]) -> Outputs:
        return (self._design @ linear).swapaxes(-3, -2)
