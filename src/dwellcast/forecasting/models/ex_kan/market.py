"""The market's path: a blend of rules weighted by their past errors, and moved by any covariates."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dwellcast.data.calendar import Frequency
from dwellcast.forecasting.models.ex_kan.covariates import coming_changes, fit_coming, recent_changes
from dwellcast.forecasting.models.ex_kan.market_rules import SEASON, market_rules
from dwellcast.forecasting.models.ex_kan.season import estimate_season
from dwellcast.forecasting.models.ex_kan.workdays import workday_effect
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.forecasting.windows.window import LogSeries, Values, Window, changes, namespace

_SHARPNESS = 16
"""A rule's weight is its past error to the minus this."""
_HALF_LIFE_YEARS = (1.5, 6)
"""Of a past error, for price and for volume."""
_STALE_YEARS = 2
"""A series that stops early is forecast across up to this much of the gap."""
_SPIKE = 3.5
"""Sales are believed to about this many deviations from the half year before. More is a one-off."""

_USUAL_GROWTH, _GROWTH_DOUBT = 0.045, 0.003
"""The yearly growth that prices return to, and its deviation: only a very steady market overrules it."""

_COVARIATE_PRIOR_YEARS = 5
_ARRIVALS = (3, 18)
"""A covariate's effect arrives with one of these time constants, in months."""


class MarketPath(NamedTuple):
    """Logs [row, target, horizon], and the parts of their change from the origin that two causes account for."""

    logs: Values
    season: Values
    covariates: Values


class MarketRule(NamedTuple):
    filter: Float[np.ndarray, "target input period ahead"]
    """From the changes of the rules' inputs to the path."""
    slopes: Float[np.ndarray, "target change"]
    """On the covariates' recent changes."""
    scenario: Float[np.ndarray, "target change"]

    def __call__(self, window: Window, frequency: Frequency) -> MarketPath:
        length, ahead = self.filter.shape[-2:]
        horizon, xp = ahead - _STALE_YEARS * frequency.per_year, namespace(window.market.values)
        market = _adjust(window, frequency, horizon)
        # The filter is applied at the last observation, and read off as far ahead of that as each horizon is.
        stale = length - 1 - window.market.source[:, :, None, -1:]
        steps = xp.take_along_axis(market.steps, xp.maximum(np.arange(length) - stale, 0), axis=-1)
        moves = xp.moveaxis(xp.moveaxis(steps, 0, 2) @ self.filter, 2, 0)
        moves = xp.take_along_axis(moves, xp.minimum(np.arange(horizon) + stale, ahead - 1), axis=-1)
        covariates = xp.zeros_like(market.held)
        if (drivers := window.drivers) is not None:
            coming = coming_changes(drivers.past.market, drivers.market, frequency, horizon)
            covariates = self.slopes @ _signs(drivers.past.market, frequency, horizon) + self.scenario @ coming
        return MarketPath(market.held + moves.sum(2) + covariates, market.season + moves[:, :, SEASON], covariates)


def fit_market(
    history: LogPanel, length: int, horizon: int
) -> tuple[MarketRule, Float[np.ndarray, "origin target horizon"]]:
    """The rule for the last period; and at every origin that was observed, the forecast of the rule as it stood."""
    frequency, per_year, rows = history.panel.frequency, history.per_year, history.market_rows()
    window = history.window(rows, length)
    market, outcomes = _adjust(window, frequency, horizon), history.market_outcomes(per_year)
    outcomes[(window.market.seen.sum(-1) <= per_year) | ~window.market.seen[..., -1]] = np.nan

    banks = market_rules(length, horizon + _STALE_YEARS * per_year, frequency)
    filters, forecasts = [], market.held.copy()
    for t, rules in enumerate(banks[: outcomes.shape[1]]):
        moves = np.tensordot(market.steps[:, t], rules[..., :horizon].T, ([1, 2], [2, 1]))
        errors = moves[:, :per_year] - (outcomes - market.held[..., :per_year])[:, t, :, None]
        weights = _weights(np.abs(errors), _HALF_LIFE_YEARS[t])
        forecasts[:, t] += (moves @ weights[..., None])[..., 0]
        filters.append(np.tensordot(weights[-1], rules, 1))

    slopes = scenario = np.zeros((outcomes.shape[1], 0))
    if history.drivers is not None and window.drivers is not None:
        signs = _signs(window.drivers.past.market, frequency, horizon)
        past_slopes = _slopes(signs[..., :per_year], outcomes - forecasts[..., :per_year])
        forecasts, slopes = forecasts + past_slopes @ signs, past_slopes[-1]
        actual = rows.known_at(history.length - 1, history.drivers.following(rows, per_year)[0])
        coming = coming_changes(window.drivers.past.market, actual, frequency, per_year)
        scenario = fit_coming(coming, outcomes - forecasts[..., :per_year], _COVARIATE_PRIOR_YEARS * per_year)
    return MarketRule(np.stack(filters), slopes, scenario), forecasts


class _Adjusted(NamedTuple):
    """The market without its season, working days, spikes and usual growth, and how those will move it."""

    steps: Values
    """[row, target, input, period]: what the rules take."""
    season: Values
    held: Values
    """The path on which the rules' inputs add nothing."""


def _adjust(window: Window, frequency: Frequency, horizon: int) -> _Adjusted:
    market, length, xp = window.market, window.market.values.shape[-1], namespace(window.market.values)
    first = estimate_season(market, frequency.per_year).remove(market)
    days = workday_effect(first, market, window.period, frequency, horizon)
    market = market._replace(values=market.values - days[..., :length])
    season = estimate_season(market, frequency.per_year)
    adjusted, coming = season.remove(market), season.ahead(horizon) + days[..., length:]
    calm = _without_spikes(adjusted, market, frequency)
    moved = coming - (window.market.values - adjusted)[..., -1:]

    is_price = (np.arange(calm.shape[1]) == 0)[:, None]
    growth = _usual_growth(calm, market.seen, frequency.per_year) * is_price
    level = calm - growth * market.source
    steps = changes(level)
    sales = xp.broadcast_to(steps[:, 1:].sum(1, keepdims=True), steps.shape)
    inputs = xp.stack([steps, changes(season.ahead(length)), sales], axis=2)
    return _Adjusted(inputs, moved, level[..., -1:] + growth * np.arange(length, length + horizon) + coming)


def _usual_growth(values: Values, seen: Values, per_year: int) -> Values:
    """For a period: the window's mean yearly growth, believed as far as its years agree."""
    paired = seen[..., per_year:] & seen[..., :-per_year]
    yearly, count = values[..., per_year:] - values[..., :-per_year], paired.sum(-1, keepdims=True) + 1e-9
    mean = (yearly * paired).sum(-1, keepdims=True) / count
    variance = ((yearly - mean) ** 2 * paired).sum(-1, keepdims=True) / count
    # Growth runs in spells of about three years.
    trust = _GROWTH_DOUBT**2 / (_GROWTH_DOUBT**2 + variance * 3 * per_year / count) * count / (count + 1)
    return (_USUAL_GROWTH + trust * (mean - _USUAL_GROWTH)) / per_year


def _without_spikes(adjusted: Values, market: LogSeries, frequency: Frequency) -> Values:
    """Sales pulled toward the half year before them, where a lockdown or a tax deadline threw them far from it."""
    length, span = adjusted.shape[-1], frequency.periods_in(6)
    age = np.arange(length) - np.arange(length)[:, None]
    mean = ((age > 0) & (age <= span)) / span
    mean[0] += 1 - mean.sum(0)
    surprise = (adjusted - adjusted @ mean) * (np.arange(adjusted.shape[1]) > 0)[:, None]
    variance = (surprise**2 * market.seen).sum(-1, keepdims=True) / (market.seen.sum(-1, keepdims=True) + 1e-9)
    believed = surprise / (1 + (surprise**2 / (_SPIKE**2 * variance + 1e-12)) ** 2) ** 0.25
    return market.carry(adjusted - surprise + believed)


def _signs(covariates: LogSeries, frequency: Frequency, horizon: int) -> Values:
    """[row, change, horizon]: each recent change of a covariate, as its effect might arrive."""
    months, moves = frequency.value * np.arange(1, horizon + 1), recent_changes(covariates, frequency)
    arrivals = [np.expm1(-months / constant) / np.expm1(-12 / constant) for constant in _ARRIVALS]
    return namespace(moves).concatenate([moves[..., None] * arrival for arrival in arrivals], axis=1)


def _known(values: Float[np.ndarray, "origin horizon ..."], memory: float = 1) -> np.ndarray:
    """At each origin, the sum of the values whose outcomes had come in. Each period keeps `memory` of the last."""
    totals = np.zeros_like(values)
    for step in range(1, values.shape[1] + 1):
        totals[step:, step - 1] = values[:-step, step - 1]
    for earlier, later in pairwise(totals):
        later += memory * earlier
    return totals


def _weights(errors: Float[np.ndarray, "origin year rule"], half_life: float) -> Float[np.ndarray, "origin rule"]:
    """Near horizons count for more, as their errors overlap less."""
    per_year, scored = errors.shape[1], np.isfinite(errors[..., :1])
    memory, nearness = 0.5 ** (1 / (half_life * per_year)), np.arange(1, per_year + 1) ** -0.5
    past, count = _known(np.where(scored, errors, 0), memory), _known(scored * 1.0, memory)
    score = nearness / nearness.sum() @ (np.log(past + 1e-9) * count / (count + per_year))
    weights = np.exp(-_SHARPNESS * (score - score.min(-1, keepdims=True)))
    return weights / weights.sum(-1, keepdims=True)


def _slopes(signs: np.ndarray, errors: np.ndarray) -> Float[np.ndarray, "origin target change"]:
    """At each origin, a ridge regression of the blend's errors so far on the signs."""
    _, count, per_year = signs.shape
    errors = errors.swapaxes(1, 2)[..., None]
    x = signs.swapaxes(1, 2)[:, :, None] * np.isfinite(errors)
    gram, moment = _known(x[..., None] * x[..., None, :]).sum(1), _known(x * np.nan_to_num(errors)).sum(1)
    # A covariate that starts late has only its own years of evidence.
    seen_years = np.maximum(_known((np.abs(x) > 1e-12) * 1.0).sum(1) / per_year**2, 1 / per_year)
    penalty = np.diagonal(gram, axis1=-2, axis2=-1) * _COVARIATE_PRIOR_YEARS / seen_years + 1e-9
    return np.linalg.solve(gram + penalty[..., None] * np.eye(count), moment[..., None])[..., 0]
