"""What every model is: a frozen specification whose `fit` returns a fitted model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Protocol, final

import numpy as np
from jaxtyping import Float

from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Panel
from dwellcast.data.screening import screened
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.bands import Bands, calibrate
from dwellcast.forecasting.result import Forecast, assemble
from dwellcast.forecasting.windows.channels import MarketDefinition
from dwellcast.forecasting.windows.edge import View, from_the_edge
from dwellcast.forecasting.windows.log_panel import LogPanel, Rows
from dwellcast.forecasting.windows.window import Values, Window
from dwellcast.parallel import one_blas_thread
from dwellcast.wording import counted

LEAST_YEARS = 2
MOST_YEARS_AHEAD = 10


class Predictor(Protocol):
    """A function from windows of `length` periods to forecast logs [row, target, horizon]."""

    @property
    def length(self) -> int: ...

    def matched(self, panel: Panel) -> Predictor:
        """The predictor for this panel's windows, with regions and covariates found by name."""

    def __call__(self, window: Window) -> Values: ...


@dataclass(frozen=True)
class Learned:
    """A predictor, with forecasts for past `rows` that were made without training on their outcomes."""

    predictor: Predictor
    rows: Rows
    forecasts: Float[np.ndarray, "row target horizon"]
    facts: Mapping[str, float] = field(default_factory=dict)
    """Figures about the fit that are worth showing."""


class Model(ABC):
    """Subclasses are frozen dataclasses of settings, listed in `registry`."""

    name: ClassVar[str]
    scale_free: ClassVar[bool] = True
    """Whether it works on relative changes, and so is at home with prices far outside its training range."""
    differentiable: ClassVar[bool] = False
    """Whether its predictor is a JAX pytree that can be traced, which elasticities need."""

    @abstractmethod
    def learn(self, history: LogPanel, horizon: int) -> Learned:
        """`horizon` is at least a year, so that asking for less does not change the answer."""

    def with_spread(self) -> Model:
        """The model, set to train the several variants whose disagreement shows how settled an elasticity is."""
        return self

    @final
    def fit(self, panel: Panel, *, horizon: int | None = None) -> FittedModel:
        """Learn to forecast `horizon` periods (a year by default), and calibrate the bands."""
        horizon = checked_horizon(horizon, panel.frequency)
        history = LogPanel(forecastable(replace(screened(panel), scenario={})))
        if (length := max(history.edge) + 1) < history.length:
            # The few series that run on past the market's edge have nothing to teach.
            history = LogPanel(history.panel.head(length))
        with one_blas_thread():
            learned = self.learn(history, max(horizon, history.per_year))
            bands = calibrate(history, learned.rows, learned.forecasts)
        return FittedModel(
            model=self,
            horizon=horizon,
            frequency=panel.frequency,
            targets=history.panel.targets,
            predictor=learned.predictor,
            bands=bands,
            facts=learned.facts,
            definition=history.definition,
        )


@final
@dataclass(frozen=True, kw_only=True, eq=False)
class FittedModel:
    model: Model
    horizon: int
    frequency: Frequency
    targets: tuple[str, ...]
    predictor: Predictor
    bands: Bands
    facts: Mapping[str, float]
    definition: MarketDefinition

    def history(self, panel: Panel) -> LogPanel:
        """The panel as this model takes it."""
        if panel.frequency is not self.frequency or not set(self.targets) <= set(panel.targets):
            raise DwellcastError(
                f"the model was fitted on {self.frequency.name.lower()} {' and '.join(self.targets)}, "
                f"but this panel has {panel.frequency.name.lower()} {' and '.join(panel.targets)}. Fit it again."
            )
        return LogPanel(screened(panel if "volume" in self.targets else replace(panel, volume=None)), self.definition)

    def forecast(self, panel: Panel, *, levels: Sequence[float] = ()) -> Forecast:
        """Every region's path from the panel's last period. `levels`, in percent, adds bands to those at 80 and 95."""
        history, predictor = self.history(panel), self.predictor.matched(panel)

        def evaluate(rows: Rows, view: View, steps: int) -> np.ndarray:
            return history.apply(lambda window: predictor(view(window)), rows, predictor.length)

        logs = from_the_edge(history, evaluate, history.now().region, np.arange(1, self.horizon + 1))
        return self.around(screened(panel), history, logs, levels)

    def around(self, panel: Panel, history: LogPanel, logs: np.ndarray, levels: Sequence[float]) -> Forecast:
        """This model's bands round given forecast logs."""
        check_levels(levels)
        return assemble(panel, history, logs, self.bands, model=self.model.name, facts=self.facts, levels=levels)


def check_levels(levels: Sequence[float]) -> None:
    for level in levels:
        if not 1 <= level <= 99.9:
            raise DwellcastError(f"the level is {level:g}; it is a percentage, from 1 to 99.9.")


def checked_horizon(horizon: int | None, frequency: Frequency) -> int:
    most = MOST_YEARS_AHEAD * frequency.per_year
    if horizon is not None and not 1 <= horizon <= most:
        raise DwellcastError(f"the horizon is {horizon}; it must be from 1 to {most} {frequency.noun}s.")
    return horizon or frequency.per_year


def periods_with(grid: np.ndarray) -> np.ndarray:
    """The number of periods in which any region was observed, up to each period."""
    return np.isfinite(grid).any(0).cumsum()


def least_periods(frequency: Frequency) -> int:
    return LEAST_YEARS * frequency.per_year


def forecastable(panel: Panel) -> Panel:
    """The panel without a volume that is too short to forecast. Too short a price is an error."""
    needed, found = least_periods(panel.frequency), periods_with(panel.price)[-1]
    if found < needed:
        raise DwellcastError(
            f"too short a history: there are prices for {counted(found, panel.frequency.noun)} "
            f"({panel.label(0)} to {panel.label(panel.length - 1)}), and a forecast needs {needed}. Add earlier data."
        )
    if panel.volume is not None and periods_with(panel.volume)[-1] < needed:
        return replace(panel, volume=None)
    return panel
