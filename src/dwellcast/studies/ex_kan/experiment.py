"""The paper's protocol: six lags of levels, a split by time, and one fit for each model and horizon."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.explanation.jacobian import elasticities
from dwellcast.explanation.regimes import regimes_at
from dwellcast.forecasting.models.ex_kan_paper import ExKanPaper, LevelScaler, PaperPredictor
from dwellcast.forecasting.models.sequence import SequenceModel
from dwellcast.forecasting.registry import get_model
from dwellcast.forecasting.windows.log_panel import LogPanel, Rows
from dwellcast.forecasting.windows.window import from_logs
from dwellcast.nn.ensemble import Ensemble
from dwellcast.nn.sequence import Shape
from dwellcast.nn.training import Examples, Training

SPLIT = (0.7, 0.8)
_EXPLAINED_ROWS = 2000


class Parts(NamedTuple):
    train: Rows
    validation: Rows
    test: Rows


@dataclass(frozen=True, kw_only=True, eq=False)
class Experiment:
    """The paper's inputs end at t-1 and its target is t+h, so a horizon of h periods is h + 1 steps from the origin."""

    panel: Panel
    lags: int
    rows: int
    training: Training
    _trained: dict[tuple[ExKanPaper, int], Ensemble] = field(default_factory=dict, init=False)

    @cached_property
    def history(self) -> LogPanel:
        return LogPanel(self.panel)

    @property
    def boundaries(self) -> tuple[int, int]:
        """The first period of validation, and of testing."""
        return round(SPLIT[0] * self.panel.length), round(SPLIT[1] * self.panel.length)

    def steps(self, horizon: int) -> int:
        """For a horizon in months."""
        return self.panel.frequency.periods_in(horizon) + 1

    def parts(self, horizon: int) -> Parts:
        """Rows whose lags and targets were all observed, and whose t and t+h lie in the same part."""
        steps, seen = self.steps(horizon), self.history.seen.all(1)
        runs = np.pad(seen.cumsum(1), ((0, 0), (self.lags, 0)))
        complete = runs[:, self.lags :] - runs[:, : -self.lags] == self.lags
        rows = Rows(*np.nonzero(complete[:, :-steps] & seen[:, steps:]))
        first, last = (np.searchsorted(self.boundaries, rows.origin + ahead, "right") for ahead in (1, steps))
        parts = [rows.select((first == part) & (last == part)) for part in range(3)]
        if not all(len(part.origin) for part in parts):
            raise DwellcastError(
                f"too short a history for a horizon of {horizon} months: a tenth of the {self.panel.length} "
                f"{self.panel.frequency.noun}s must hold it, with prices and sales. Use --set horizons=3,6 or add data."
            )
        return Parts(_at_most(self.rows, parts[0]), _at_most(self.rows // 3, parts[1]), parts[2])

    def validation_loss(self, *, horizon: int, hidden: int, grid: int) -> pl.DataFrame:
        """One point of EX-KAN's grid, on the first seed."""
        model = ExKanPaper(hidden=hidden, grid=grid, training=replace(self.training, seeds=self.training.seeds[:1]))
        return pl.DataFrame({"validation_loss": self._kan(model, horizon).best_loss})

    def forecasts(self, *, model: str, horizon: int, **settings: int) -> pl.DataFrame:
        """A row for each seed, target and test row. A model outside the paper has the one seed null."""
        chosen, test = get_model(model), self.parts(horizon).test
        seeds: tuple[int | None, ...] = self.training.seeds
        if isinstance(chosen, ExKanPaper):
            network = self._kan(replace(chosen, training=self.training, **settings), horizon)
            levels = self._scaler.levels(network.each(self._inputs(test))[..., None])[..., 0]
        elif isinstance(chosen, SequenceModel):
            levels = self._scaler.levels(self._sequence(chosen, horizon)[..., None])[..., 0]
        else:
            steps, seeds = self.steps(horizon), (None,)
            predictor = chosen.fit(self.panel.head(self.boundaries[0]), horizon=steps).predictor.matched(self.panel)
            levels = from_logs(self.history.apply(predictor, test, predictor.length))[None, ..., steps - 1]
        seed, row, target = np.indices(levels.shape).reshape(3, -1)
        table = {
            "seed": pl.Series(seeds, dtype=pl.Int64).gather(seed),
            "target": pl.Series(self.panel.targets).gather(target),
            "origin": test.origin[row].astype(np.int32),
            "actual": self._actual(test, horizon)[row, target, 0],
            "forecast": np.maximum(levels.ravel(), 0).astype(float),
        }
        return pl.DataFrame(table)

    def elasticities(self, *, horizon: int, **settings: int) -> pl.DataFrame:
        """Of the mean of EX-KAN's seeds: a row for each direction, lag and sampled test row, with its regimes."""
        network = self._kan(ExKanPaper(training=self.training, **settings), horizon)
        predictor = PaperPredictor(self.lags, self.lags + 1, 1, len(self.training.seeds), self._scaler, (network,))
        rows = _at_most(_EXPLAINED_ROWS, self.parts(horizon).test)
        values = elasticities(predictor, self.history, rows, self.lags).by_lag
        row, direction, lag = np.indices((len(values), 4, self.lags)).reshape(3, -1)
        directions = pl.Series(["P<-P", "P<-V", "V<-P", "V<-V"]).gather(direction)
        table = regimes_at(self.history, rows).cast(pl.String)[row]
        return table.with_columns(direction=directions, lag=lag + 1, value=values.ravel())

    @cached_property
    def _scaler(self) -> LevelScaler:
        levels = from_logs(self.history.logs[..., : self.boundaries[0]])
        return LevelScaler.fit(levels.transpose(0, 2, 1).reshape(-1, 2, 1))

    def _inputs(self, rows: Rows) -> np.ndarray:
        scaled = self.history.apply(lambda window: self._scaler.inputs(window, self.lags), rows, self.lags)
        return scaled.astype(np.float32)

    def _actual(self, rows: Rows, horizon: int) -> np.ndarray:
        return self.panel.values[:, rows.region, rows.origin + self.steps(horizon)].T[..., None]

    def _examples(self, horizon: int, proportional: float) -> list[Examples]:
        return [
            Examples(self._inputs(rows), self._scaler.targets(self._actual(rows, horizon), proportional))
            for rows in self.parts(horizon)
        ]

    def _kan(self, model: ExKanPaper, horizon: int) -> Ensemble:
        if (model, horizon) not in self._trained:
            self._trained[model, horizon] = model.regress(*self._examples(horizon, model.proportional)[:2])
        return self._trained[model, horizon]

    def _sequence(self, model: SequenceModel, horizon: int) -> np.ndarray:
        """Each seed's outputs for the test rows. The network sees the same inputs, and no region."""
        train, validation, test = (
            Examples((inputs.reshape(-1, 2, self.lags).swapaxes(1, 2), np.zeros(len(inputs), np.int32)), targets)
            for inputs, targets in self._examples(horizon, proportional=0)
        )
        model = replace(model, embedding=0, training=self.training)
        network = model.regress(Shape(self.lags, 2, 2), train, validation, squared=True)
        assert isinstance(network, Ensemble)
        return np.asarray(network.each(test.inputs))


def _at_most(count: int, rows: Rows) -> Rows:
    return rows.select(np.sort(np.random.default_rng(0).permutation(len(rows.origin))[:count]))
