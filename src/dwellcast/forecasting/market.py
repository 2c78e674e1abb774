"""The market's path: a blend of rules weighted by their past errors, moved by the signs that lead it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dwellcast.data.calendar import Frequency
from dwellcast.forecasting.drivers import coming_changes, fit_coming, recent_changes
from dwellcast.forecasting.history import History
from dwellcast.forecasting.market_rules import market_rules
from dwellcast.forecasting.season import estimate_season
from dwellcast.forecasting.window import Series, Values, Window, changes, namespace
from dwellcast.forecasting.workdays import workday_effect

_SHARPNESS = 16
"""A rule's weight is its past error to the minus this."""
_HALF_LIFE_YEARS = np.array([2, 5])
"""Of a past error, for price and for volume."""
_STALE_YEARS = 2
"""A series that stops early is forecast across up to this much of the gap."""
_SEASON_DOUBT = 3
"""The rules read a smooth index's last few changes closely, so a season that is not there costs them dear."""
_SPIKE = 2.5
"""Sales are believed to about this many deviations from the half year before. More is a one-off."""

_LEAD = 0.1
"""Before the market's own history has spoken: a year's price growth for each unit of recent growth in its sales."""
_LEAD_PRIOR_YEARS = 20
_COVARIATE_PRIOR_YEARS = 5
_ARRIVALS = (3, 18)
"""A sign's effect arrives with one of these time constants, in months."""


class MarketPath(NamedTuple):
    """Logs [row, target, horizon], and the parts of their change from the origin that two causes account for."""

    logs: Values
    season: Values
    covariates: Values


class MarketRule(NamedTuple):
    filter: Float[np.ndarray, "target period ahead"]
    """From the adjusted changes to the path."""
    signs: Float[np.ndarray, "target sign"]
    """The slope on sales, then those on the covariates' recent changes."""
    scenario: Float[np.ndarray, "target change"]

    def __call__(self, window: Window, frequency: Frequency) -> MarketPath:
        horizon = self.filter.shape[-1] - _STALE_YEARS * frequency.per_year
        market = _adjust(window, frequency, horizon)
        effects = _signs(window, market, frequency, horizon)[:, None] * self.signs[..., None]
        covariates = effects[:, :, 1:].sum(2)
        if window.drivers is not None:
            past, future = window.drivers.past.market, window.drivers.market
            covariates = covariates + self.scenario @ coming_changes(past, future, frequency, horizon)
        return MarketPath(market.path(self.filter) + effects[:, :, 0] + covariates, market.season, covariates)


def fit_market(
    history: History, length: int, horizon: int
) -> tuple[MarketRule, Float[np.ndarray, "origin target horizon"]]:
    """The rule for the last period, and the forecast at every origin from the rule as it stood then."""
    frequency, per_year, rows = history.panel.frequency, history.per_year, history.market_rows()
    window = history.window(rows, length)
    market, outcomes = _adjust(window, frequency, horizon), history.market_outcomes(per_year)
    outcomes[(window.market.seen.sum(-1) <= per_year) | ~window.market.seen[..., -1]] = np.nan
    # age[h, now, then]: periods since the outcome of the forecast made `then` for horizon h became known.
    age = rows.origin[:, None] - rows.origin - np.arange(1, per_year + 1)[:, None, None]

    rules = market_rules(length, horizon + _STALE_YEARS * per_year, frequency.value)
    each = market.path(rules[:, None])
    weights = _weights(np.abs(each[..., :per_year] - outcomes), age, per_year)
    forecasts = np.einsum("tor,roth->oth", weights, each)

    signs = _signs(window, market, frequency, horizon)
    slopes = _slopes(signs[..., :per_year], outcomes - forecasts[..., :per_year], age >= 0)
    forecasts += slopes @ signs

    scenario = np.zeros((outcomes.shape[1], 0))
    if history.drivers is not None and window.drivers is not None:
        actual = rows.known_at(history.length - 1, history.drivers.following(rows, per_year)[0])
        coming = coming_changes(window.drivers.past.market, actual, frequency, per_year)
        scenario = fit_coming(coming, outcomes - forecasts[..., :per_year], _COVARIATE_PRIOR_YEARS * per_year)
    return MarketRule(np.einsum("tr,rph->tph", weights[:, -1], rules), slopes[-1], scenario), forecasts


class _Adjusted(NamedTuple):
    """The market without its season, working days and spikes, and how those will move it from the origin."""

    values: Values
    season: Values
    held: Values
    """The path on which only they move."""
    stale: Values
    """[row, target, 1]: periods since the last observation."""

    def path(self, filter: Values) -> Values:
        """The filter is applied at the last observation, and read off as far ahead of that as each horizon is."""
        xp, length = namespace(self.values), self.values.shape[-1]
        steps = xp.take_along_axis(changes(self.values), xp.maximum(np.arange(length) - self.stale, 0), axis=-1)
        moves = (steps.swapaxes(0, 1) @ filter).swapaxes(-3, -2)
        at = xp.minimum(np.arange(self.held.shape[-1]) + self.stale, filter.shape[-1] - 1)
        return self.held + xp.take_along_axis(moves, at[(None,) * (moves.ndim - 3)], axis=-1)


def _adjust(window: Window, frequency: Frequency, horizon: int) -> _Adjusted:
    market, length = window.market, window.market.values.shape[-1]
    first = estimate_season(market, frequency.per_year, doubt=_SEASON_DOUBT).remove(market)
    days = workday_effect(first, market, window.period, frequency, horizon)
    market = market._replace(values=market.values - days[..., :length])
    season = estimate_season(market, frequency.per_year, doubt=_SEASON_DOUBT)
    adjusted, coming = season.remove(market), season.ahead(horizon) + days[..., length:]
    calm = _without_spikes(adjusted, market, frequency)
    moved = coming - (window.market.values - adjusted)[..., -1:]
    return _Adjusted(calm, moved, calm[..., -1:] + coming, length - 1 - market.source[..., -1:])


def _without_spikes(adjusted: Values, market: Series, frequency: Frequency) -> Values:
    """Sales pulled toward the half year before them, where a lockdown or a tax deadline threw them far from it."""
    length, span = adjusted.shape[-1], frequency.periods_in(6)
    age = np.arange(length) - np.arange(length)[:, None]
    mean = ((age > 0) & (age <= span)) / span
    mean[0] += 1 - mean.sum(0)
    surprise = (adjusted - adjusted @ mean) * (np.arange(adjusted.shape[1]) > 0)[:, None]
    variance = (surprise**2 * market.seen).sum(-1, keepdims=True) / (market.seen.sum(-1, keepdims=True) + 1e-9)
    believed = surprise / (1 + (surprise**2 / (_SPIKE**2 * variance + 1e-12)) ** 2) ** 0.25
    return market.carry(adjusted - surprise + believed)


def _signs(window: Window, market: _Adjusted, frequency: Frequency, horizon: int) -> Values:
    """[row, sign, horizon]: the last quarter's sales against the three before, then each covariate's changes."""
    xp, quarter = namespace(market.values), frequency.periods_in(3)
    months = frequency.value * np.arange(1, horizon + 1)
    arrivals = np.array([np.expm1(-months / constant) / np.expm1(-12 / constant) for constant in _ARRIVALS])
    sales = market.values[:, 1:]
    lead = (sales[..., -quarter:].mean(-1) - sales[..., -4 * quarter : -quarter].mean(-1)).sum(1)
    signs = [lead[:, None, None] * arrivals[-1]]
    if window.drivers is not None:
        moves = recent_changes(window.drivers.past.market, frequency)
        signs += [moves[..., None] * arrival for arrival in arrivals]
    return xp.concatenate(signs, axis=1)


def _weights(errors: np.ndarray, age: np.ndarray, per_year: int) -> Float[np.ndarray, "target origin rule"]:
    """From errors [rule, origin, target, horizon]. Near horizons count for more, as their errors overlap less."""
    memory = (age >= 0) * 0.5 ** (np.abs(age) / (_HALF_LIFE_YEARS[: errors.shape[2], None, None, None] * per_year))
    past = memory @ np.nan_to_num(errors).transpose(2, 3, 1, 0)
    count = memory @ np.isfinite(errors[:1]).transpose(2, 3, 1, 0)
    score = np.log(past + 1e-9)
    score = (score - score.min(-1, keepdims=True)) * count / (count + per_year)
    score = np.average(score, axis=1, weights=np.arange(1, per_year + 1) ** -0.5)
    weights = np.exp(-_SHARPNESS * (score - score.min(-1, keepdims=True)))
    return weights / weights.sum(-1, keepdims=True)


def _slopes(signs: np.ndarray, errors: np.ndarray, known: np.ndarray) -> Float[np.ndarray, "origin target sign"]:
    """At each origin, a ridge regression of the blend's errors so far on the signs. Sales lead only price."""
    _, count, per_year = signs.shape
    scored = np.isfinite(errors)
    x = signs[:, None] * scored[:, :, None]
    x[:, 1:, 0] = 0

    def so_far(values: np.ndarray) -> np.ndarray:
        return np.tensordot(known.astype(float), values, ([0, 2], [-1, 0]))

    gram, moment = so_far(x[:, :, None] * x[:, :, :, None]), so_far(x * np.nan_to_num(errors)[:, :, None])
    years = np.array([_LEAD_PRIOR_YEARS] + [_COVARIATE_PRIOR_YEARS] * (count - 1))
    # A covariate that starts late has only its own years of evidence.
    seen_years = np.maximum(so_far(np.abs(x) > 1e-12) / per_year**2, 1 / per_year)
    penalty = np.diagonal(gram, axis1=-2, axis2=-1) * years / seen_years + 1e-9
    prior = np.zeros(moment.shape[1:])
    prior[0, 0] = _LEAD
    return np.linalg.solve(gram + penalty[..., None] * np.eye(count), (moment + penalty * prior)[..., None])[..., 0]
