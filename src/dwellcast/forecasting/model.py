"""What every model is: a frozen specification whose `fit` returns a fitted model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, final

import numpy as np
from jaxtyping import Float

from dwellcast.data.calendar import Frequency
from dwellcast.data.medians import median
from dwellcast.data.panel import Panel
from dwellcast.data.screening import screened
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.bands import Band, Blend
from dwellcast.forecasting.calibration import BandSettings, Spread, calibrate, noise_levels
from dwellcast.forecasting.columns import Bases, band_columns, change_columns, region_notes
from dwellcast.forecasting.predictor import Predictor
from dwellcast.forecasting.result import Forecast
from dwellcast.forecasting.underlying import Underlying, underlying_price
from dwellcast.forecasting.windows.channels import MarketDefinition
from dwellcast.forecasting.windows.edge import from_the_edge
from dwellcast.forecasting.windows.log_panel import LogPanel, Rows
from dwellcast.forecasting.windows.window import Window
from dwellcast.parallel import one_blas_thread
from dwellcast.wording import counted

LEAST_YEARS = 2
MOST_YEARS_AHEAD = 10
_ANOTHER_KIND = 4
"""Series that are this many times rougher or smoother than those that a model was fitted on are of another kind."""


@dataclass(frozen=True)
class Learned:
    """A predictor, with forecasts for past `rows` that were made without training on their outcomes."""

    predictor: Predictor
    rows: Rows
    forecasts: Float[np.ndarray, "row target horizon"]
    facts: Mapping[str, float] = field(default_factory=dict)
    """Figures about the fit that are worth showing."""
    blend: Blend | None = None
    """For a predictor that has quantiles of its own for the price."""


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

    def least_years(self, panel: Panel) -> int:
        """Of prices that it needs to forecast this panel."""
        return LEAST_YEARS

    @final
    def fit(self, panel: Panel, *, horizon: int | None = None) -> FittedModel:
        """Learn to forecast `horizon` periods (a year by default), and calibrate the bands."""
        horizon = checked_horizon(horizon, panel.frequency)
        panel = screened(replace(panel, scenario={}) if panel.scenario else panel)
        history = LogPanel.of(forecastable(panel, self.least_years(panel)))
        if (length := max(history.edge) + 1) < history.length:
            # The few series that run on past the market's edge have nothing to teach.
            history = LogPanel(history.panel.head(length))
        with one_blas_thread():
            learned = self.learn(history, max(horizon, history.per_year))
            bands = calibrate(history, learned.rows, learned.forecasts, BandSettings())
        return FittedModel(
            model=self,
            horizon=horizon,
            frequency=panel.frequency,
            targets=history.panel.targets,
            predictor=learned.predictor,
            bands=bands,
            facts=learned.facts,
            definition=history.definition,
            blend=learned.blend,
            roughness=_roughness(history),
        )


@final
@dataclass(frozen=True, kw_only=True, eq=False)
class FittedModel:
    model: Model
    horizon: int
    frequency: Frequency
    targets: tuple[str, ...]
    predictor: Predictor
    bands: tuple[Spread, ...]
    facts: Mapping[str, float]
    definition: MarketDefinition
    blend: Blend | None = None
    roughness: float | None = None
    """Of the prices that it was fitted on."""

    def history(self, panel: Panel) -> LogPanel:
        """The panel as this model takes it."""
        if panel.frequency is not self.frequency or not set(self.targets) <= set(panel.targets):
            raise DwellcastError(
                f"the model was fitted on {self.frequency.name.lower()} {' and '.join(self.targets)}, "
                f"but this panel has {panel.frequency.name.lower()} {' and '.join(panel.targets)}. Fit it again."
            )
        panel = self.predictor.taken(screened(panel))
        return LogPanel.of(panel if panel.targets == self.targets else replace(panel, volume=None), self.definition)

    def forecast(self, panel: Panel, *, levels: Sequence[float] = (), changes: bool = True) -> Forecast:
        """Every region's path from the panel's last period. `levels`, in percent, adds bands to those at 80 and 95.

        Without `changes` there are only paths and bands, which is all that a backtest scores.
        """
        check_levels(levels)
        panel = screened(panel)
        history = self.history(panel)
        predictor, year = self.predictor.matched(panel), history.per_year
        self._check_kind(history)

        def evaluate(rows: Rows, as_market: bool, steps: int) -> np.ndarray:
            def predict(window: Window) -> np.ndarray:
                found = predictor.with_quantiles(window.as_market() if as_market else window, steps)
                found[:, :, 1:] *= not as_market  # The market's news moves a forecast, and leaves its band alone.
                return found

            return history.apply(predict, rows, predictor.length)

        # A whole year is always worked out, so that asking for less does not even change the rounding.
        steps = np.arange(1 - year, max(self.horizon, year) + 1)
        paths = from_the_edge(history, evaluate, history.now().region, steps)[..., : year + self.horizon]
        paths[history.count == 0] = np.nan
        logs, bands = paths[:, :, 0, year:], self._bands(history, paths[:, 0, 1:, year:])

        columns = band_columns(logs, bands, levels)
        if changes:
            underlying = underlying_price(history)
            columns |= change_columns(logs[:, 0], bands[0], _bases(history, paths[:, 0, 0], underlying), underlying)
        notes = region_notes(panel, history)
        return Forecast(panel=panel, model=self.model.name, columns=columns, notes=notes, facts=self.facts)

    def _bands(self, history: LogPanel, own: Float[np.ndarray, "region edge horizon"]) -> list[Band]:
        """For each target, at each series' real distance from its last observation. `own` is the predictor's."""
        ahead = history.length - history.source[..., -1:] + np.arange(self.horizon)
        noise = noise_levels(history, history.now(), self.bands[0].settings)[0]
        # A region with under a year of its own leans on the market, and may be far noisier than it has yet shown.
        widening = np.sqrt(np.maximum(history.per_year / np.maximum(history.count, 1), 1))
        noise = np.where(widening > 1, np.maximum(noise, [spread.typical_noise for spread in self.bands]), noise)
        bands = [spread.band(noise[:, t], ahead[:, t]) for t, spread in enumerate(self.bands)]
        if self.blend:
            bands[0] = bands[0].blended(Band.through(own.swapaxes(0, 1)), self.blend)
            bands[0] = bands[0].times(self.blend.reversion.factor(bands[0], ahead[:, 0] / history.per_year))
        return [band.times(widening[:, t, None]) for t, band in enumerate(bands)]

    def _check_kind(self, history: LogPanel) -> None:
        """What was learned of a smoothed index makes nonsense of raw medians, and the reverse."""
        then, now = self.roughness, _roughness(history)
        if then is None:
            then, now = self.bands[0].typical_noise, noise_levels(history, history.now(), self.bands[0].settings)[1][0]
        if min(then, now) > 1e-6 and not 1 / _ANOTHER_KIND < now / then < _ANOTHER_KIND:
            ratio = f"{max(now / then, then / now):.0f} times {'rougher' if now > then else 'smoother'}"
            raise DwellcastError(
                f"these prices are {ratio} than those that the model was fitted on, so they are another kind of "
                "series, as raw medians are beside a smoothed index. Refit the model on them: leave out --load."
            )


def _bases(history: LogPanel, path: Float[np.ndarray, "region year+horizon"], underlying: Underlying) -> Bases:
    """The last year is as it was observed or moved with the market, and past the edge as `path` forecasts it."""
    year, logs = history.per_year, path[:, history.per_year :]
    periods, edge = history.length + np.arange(-year, 0), np.maximum(history.source[:, 0, -1:], history.edge[0])
    last_year = np.where(periods <= edge, history.filled[:, 0, np.maximum(periods, 0)], path[:, :year])
    today = np.where(history.seen[:, 0, -1], underlying.level, last_year[:, -1] - underlying.season[:, -1])
    change = logs - underlying.season[:, np.arange(logs.shape[1]) % year] - today[:, None]
    return Bases(np.hstack([last_year, logs])[:, :-year], today, change)


def _roughness(history: LogPanel) -> float:
    """The median size of a price's second difference. Zero where there is none."""
    bends = np.diff(history.logs[:, 0, -10 * history.per_year :], n=2)
    return float(np.nan_to_num(median(np.abs(bends).ravel(), 0))[0]) if bends.size else 0.0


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


def forecastable(panel: Panel, years: int = LEAST_YEARS) -> Panel:
    """The panel without a volume that is too short to forecast. Too short a price is an error."""
    needed, found = years * panel.frequency.per_year, periods_with(panel.price)[-1]
    if found < needed:
        raise DwellcastError(
            f"too short a history: there are prices for {counted(found, panel.frequency.noun)} "
            f"({panel.label(0)} to {panel.label(panel.length - 1)}), and a forecast needs {needed}. Add earlier data."
        )
    if panel.volume is not None and periods_with(panel.volume)[-1] < least_periods(panel.frequency):
        return replace(panel, volume=None)
    return panel
