"""The fitted default: from a window to its forecast, and to that forecast's parts.

    forecast = market's path + covariates' effect + local level and season + ridge(local inputs)
             + share * (KAN's market - what the rules make of past prices alone)
             + local share * (KAN's departure - what a ridge makes of past prices alone)

The KAN sees only prices, so it is averaged with only that part of the rest. Sales, neighbours and covariates keep
their whole effect.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.models.ex_kan.adjustment import adjust
from dwellcast.forecasting.models.ex_kan.covariates import arriving_changes, coming_changes
from dwellcast.forecasting.models.ex_kan.features import Inputs, InputScaler, LocalMeasures, input_names, measure
from dwellcast.forecasting.models.ex_kan.market import Filters, MarketPath, market_path
from dwellcast.forecasting.models.ex_kan.prior import inputs as kan_inputs
from dwellcast.forecasting.models.ex_kan.prior.inputs import Cycle, market_cycle, region_cycle
from dwellcast.forecasting.models.ex_kan.prior.lessons import learned_lessons
from dwellcast.forecasting.models.ex_kan.prior.network import MEDIAN, Prior, along
from dwellcast.forecasting.models.ex_kan.spline_layer import SplineLayer
from dwellcast.forecasting.models.ex_kan.tuning import Tuning
from dwellcast.forecasting.predictor import CAUSES, Curves, Lesson, Predictor, centred, shapley_values, sweep
from dwellcast.forecasting.windows.beta import market_beta
from dwellcast.forecasting.windows.season import Season
from dwellcast.forecasting.windows.window import LogSeries, Window, held_to
from dwellcast.wording import listed

Logs = Float[np.ndarray, "row target horizon"]


class MarketRule(NamedTuple):
    filter: Float[np.ndarray, "target input period ahead"]
    slopes: Float[np.ndarray, "target change"]
    """On the covariates' recent changes."""
    scenario: Float[np.ndarray, "target change"]
    replicas: Float[np.ndarray, "replica target input period ahead"] | None = None
    replica_slopes: Float[np.ndarray, "replica target change"] | None = None

    @property
    def filters(self) -> Filters:
        return self.filter[None] if self.replicas is None else np.concatenate([self.filter[None], self.replicas])

    @property
    def each_slopes(self) -> Float[np.ndarray, "1+replica target change"]:
        return np.stack([self.slopes, *(() if self.replica_slopes is None else self.replica_slopes)])


class _Market(NamedTuple):
    """For each row."""

    path: MarketPath
    covariates: Float[np.ndarray, "1+replica row target horizon"]
    calendar: Logs
    removed: Float[np.ndarray, "row target 1"]
    prices: Float[np.ndarray, "row period"]
    """Adjusted, and carried up to the origin."""
    nowcast: Float[np.ndarray, "row target period"]
    """How far the market is taken to have moved since it was last observed."""
    cycle: Cycle | None
    kan: Float[np.ndarray, "row horizon"] | None
    """The KAN's median for the market itself."""


class _State(NamedTuple):
    market: _Market
    local: LocalMeasures
    inputs: Inputs
    scenario: Logs | float
    """The effect of a scenario in which the region's covariates part from the market's."""
    kan: Float[np.ndarray, "row quantile horizon"] | None


@dataclass(frozen=True, eq=False)
class ExKanPredictor(Predictor):
    frequency: Frequency
    window: int
    """The periods that the rules and the ridge see."""
    covariates: tuple[str, ...]
    market: MarketRule
    scaler: InputScaler
    linear: Float[np.ndarray, "1+replica target regressor horizon"]
    splines: SplineLayer | None
    scenario: Float[np.ndarray, "target change"]
    tuning: Tuning
    prior: Prior | None = None
    from_prices: Float[np.ndarray, "regressor horizon"] | None = None
    """A second ridge regression of the price's departure, on only what the KAN sees of the region."""
    local_share: float = 0
    """The KAN's weight against that regression."""

    @property
    def length(self) -> int:
        return max(self.window, kan_inputs.YEARS * self.frequency.per_year * (self.prior is not None))

    @property
    def followed(self) -> tuple[str, ...]:
        return self.covariates

    def taken(self, panel: Panel) -> Panel:
        if not set(self.covariates) <= set(panel.covariates):
            fitted, given = (", ".join(names) or "none" for names in (self.covariates, panel.covariates))
            raise DwellcastError(f"the model was fitted with other covariates ({fitted}) than these ({given}).")
        if unknown := panel.scenario.keys() - set(self.covariates):
            raise DwellcastError(
                f"the model was fitted without {listed(sorted(unknown))}, so it has no scenario for it."
            )
        if tuple(panel.covariates) == self.covariates:
            return panel
        return replace(panel, covariates={name: panel.covariates[name] for name in self.covariates})

    def __call__(self, window: Window, steps: int | None = None) -> Logs:
        return self.without_replicas().each(window, steps)[0]

    def without_replicas(self) -> ExKanPredictor:
        splines = self.splines and self.splines._replace(coefficients=self.splines.coefficients[:1])
        return replace(
            self,
            market=self.market._replace(replicas=None, replica_slopes=None),
            linear=self.linear[:1],
            splines=splines,
        )

    def each(self, window: Window, steps: int | None = None) -> Float[np.ndarray, "1+replica row target horizon"]:
        return self._logs(self._state(window, steps))

    def with_quantiles(self, window: Window, steps: int) -> Float[np.ndarray, "row target 1+quantile horizon"]:
        alone = self.without_replicas()
        state = alone._state(window, steps)
        logs = alone._logs(state)[0, :, :, None]
        if state.kan is None:
            return logs
        distances = np.delete(state.kan - state.kan[:, MEDIAN, None], MEDIAN, axis=1)
        return np.concatenate([logs, np.repeat(distances[:, None], logs.shape[1], axis=1)], axis=2)

    def parts(self, window: Window, steps: int) -> Float[np.ndarray, "row cause horizon"]:
        """The local inputs interact, so each of their causes gets its Shapley value."""
        state = self._state(window, steps)
        market, local, inputs = state.market, state.local, state.inputs
        horizon = market.covariates.shape[-1]

        def effect(causes: tuple[str, ...], season: bool = False) -> Float[np.ndarray, "row horizon"]:
            return self._departure(inputs.only(np.isin(self._causes, causes), season=season), horizon)[0, :, 0]

        own = ("momentum", "volume", "neighbours", "covariates")
        parts = shapley_values(own, effect)
        local_season = local.held(horizon) - (window.local.values - market.nowcast)[..., -1:]
        parts["season"] = (
            (market.path.season[0] - market.removed + local_season)[:, 0] + effect(own, True) - effect(own)
        )
        parts["covariates"] += (market.covariates[0] + state.scenario)[:, 0]
        parts["momentum"] += effect(())
        if state.kan is not None:
            parts["momentum"] += self._kan_departure(state)
        parts["market"] = self._logs(state)[0, :, 0] - window.latest[:, :1] - sum(parts.values())
        return np.stack([parts[cause] for cause in CAUSES], axis=1)

    def curves(self, horizon: int) -> Curves:
        targets, step = len(self.scaler.noise), min(horizon, self.linear.shape[-1]) - 1
        names = [name for _, name in input_names(targets, self.covariates, self.frequency, self.tuning)]
        points, width = sweep(len(names)), self.scaler.moves.size + targets
        unit = np.full((len(points), targets, 1), 100 * self.scaler.noise[0])
        season = np.zeros((len(points), targets, self.frequency.per_year - 1))
        inputs = Inputs(points[:, :width].reshape(len(points), targets, -1), points[:, width:], season, unit)
        edges = None if self.splines is None else unit[0, 0] * centred(self.splines(points)[0, :, step])[None]
        return Curves(names, centred(self._departure(inputs, step + 1)[0, :, 0, step]), edges)

    def lessons(self) -> list[Lesson]:
        return [] if self.prior is None else learned_lessons(self.prior)

    def _logs(self, state: _State) -> Float[np.ndarray, "1+replica row target horizon"]:
        market, horizon = state.market, state.market.covariates.shape[-1]
        logs = market.path.logs + self._departure(state.inputs, horizon)
        logs += market.covariates + state.local.held(horizon) + state.scenario
        if state.kan is not None:
            share = self._kan_share(state, self.tuning.kan_share)
            logs[:, :, 0] += share * (market.kan - market.path.trend[:, :, 0]) + self._kan_departure(state)
        return logs

    def _kan_departure(self, state: _State) -> Float[np.ndarray, "row horizon"]:
        """What the KAN adds to the region's departure from its market."""
        assert state.kan is not None and state.market.kan is not None and self.from_prices is not None
        kan = state.kan[:, MEDIAN] - state.market.kan - state.local.level[:, :1]
        ridge = state.inputs.price_design(self._causes == "momentum") @ self.from_prices * state.inputs.unit[:, 0]
        return self._kan_share(state, self.local_share) * (kan - held_to(kan.shape[1], ridge))

    def _kan_share(self, state: _State, usual: float) -> Float[np.ndarray, "row horizon"]:
        assert state.market.cycle is not None
        return kan_share(usual, state.market.cycle.months, self._months(state.market.calendar.shape[-1]), self.tuning)

    def _departure(self, inputs: Inputs, horizon: int) -> Float[np.ndarray, "1+replica row target horizon"]:
        outputs = (inputs.design @ self.linear).swapaxes(1, 2)
        if self.splines is not None:
            outputs += self.splines(inputs.named).reshape(outputs.shape)
        return held_to(horizon, outputs) * inputs.unit

    def _state(self, window: Window, steps: int | None) -> _State:
        reach = self.market.filter.shape[-1]
        horizon = min(steps or reach - self.frequency.periods_in(self.tuning.stale_span), reach)
        market = self._market(window, horizon)
        if market.nowcast.any():
            values = window.local.carry(window.local.values - market.nowcast * window.local.seen)
            window = window._replace(local=window.local._replace(values=values))
        recent, scenario, kan = window.last(self.window), 0.0, None
        local = measure(recent, self.frequency, self.tuning)
        if (drivers := recent.drivers) is not None and not np.isnan(drivers.local).all():
            scenario = self.scenario @ coming_changes(
                drivers.past.local, drivers.local, self.frequency, horizon, self.tuning
            )
        if self.prior is not None and market.cycle is not None:
            periods = market.prices.shape[1]
            own = LogSeries(*(part[:, :1] for part in window.local.last(periods)))
            cycle = region_cycle(
                market.cycle, market.prices, Season(local.season[:, :1]).remove(own)[:, 0], own.seen[:, 0]
            )
            kan = along(self.prior(cycle, market.cycle, self.frequency.value), self._months(horizon))
        return _State(market, local, self.scaler(local, self.tuning), scenario, kan)

    def _market(self, window: Window, horizon: int) -> _Market:
        """Most rows share their market, so each distinct one is worked out once."""
        first, row = window.distinct_markets()
        series, frequency, tuning = window.market.select(first), self.frequency, self.tuning
        adjusted = adjust(series, window.period[first], frequency, self.window, horizon, tuning)
        prices, cycle, kan, growth = adjusted.series.values[:, 0], None, None, np.full(len(first), np.nan)
        stale = series.source.shape[-1] - 1 - series.source[..., -1:]
        if self.prior is not None:
            observed = kan_prices(adjusted.series, frequency)
            cycle = market_cycle(*observed)
            kan = along(self.prior(cycle, cycle, frequency.value), self._months(horizon))[row, MEDIAN]
            growth[:] = self.prior.usual_growth
        path = market_path(adjusted, growth, self.market.filters, frequency, tuning)

        # A region can be ahead of its market, which then is taken to have moved straight toward its forecast.
        since = np.maximum(np.arange(series.source.shape[-1]) - series.source[..., -1:], 0) / (stale + 1)
        nowcast = since * (path.logs[0, ..., :1] - series.values[..., -1:])
        prices = (prices + since[:, 0] * (path.trend[0, :, 0, :1] - prices[:, -1:]))[
            :, -kan_inputs.YEARS * frequency.per_year :
        ]

        covariates = np.zeros_like(adjusted.calendar[None, row])
        if (drivers := window.drivers) is not None:
            past = drivers.past.market.select(first).last(self.window)
            covariates = self.market.each_slopes[:, None] @ arriving_changes(past, frequency, horizon, tuning)
            covariates += self.market.scenario @ coming_changes(past, drivers.market[first], frequency, horizon, tuning)
            covariates, common, (own, seen, _) = covariates[:, row], window.market.values, window.local
            beta = market_beta(common[:, 0], own[:, 0], seen[:, 0], frequency.per_year, tuning.beta_prior_years)
            covariates[:, :, 0] *= beta[:, None]
        path = MarketPath(*(part[:, row] for part in path))
        return _Market(
            path,
            covariates,
            adjusted.calendar[row],
            adjusted.removed[row],
            prices[row],
            nowcast[row],
            cycle and cycle.select(row),
            kan,
        )

    def _months(self, horizon: int) -> np.ndarray:
        return self.frequency.value * np.arange(1, horizon + 1)

    @cached_property
    def _causes(self) -> np.ndarray:
        names = input_names(len(self.scaler.noise), self.covariates, self.frequency, self.tuning)
        return np.array([cause for cause, _ in names])


def kan_prices(market: LogSeries, frequency: Frequency) -> tuple[np.ndarray, np.ndarray]:
    """The years of prices that the KAN sees, up to their last observation; and which of them were observed."""
    market = market.last(length := kan_inputs.YEARS * frequency.per_year)
    at = np.maximum(np.arange(length) - (length - 1 - market.source[:, 0, -1:]), 0)
    return np.take_along_axis(market.values[:, 0], at, 1), np.take_along_axis(market.seen[:, 0], at, 1)


def kan_share(
    usual: float, history: Float[np.ndarray, " row"], ahead: np.ndarray, tuning: Tuning
) -> Float[np.ndarray, "row horizon"]:
    """By the months of history, and the months ahead."""
    return share_with_history(usual * ahead / (ahead + tuning.kan_delay), history[:, None], tuning)


def share_with_history(usual: np.ndarray | float, months: np.ndarray | float, tuning: Tuning) -> np.ndarray:
    """The KAN's weight, which rises to one as the panel's own history grows too short to learn from."""
    return usual + (1 - usual) * np.clip(2 - months / tuning.short_history, 0, 1)
