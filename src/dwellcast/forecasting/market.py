"""The market's path: a blend of damped-trend and mean-reverting rules, weighted by their past errors.

The market is one short series, too little for a network to learn from. Each rule is instead the best linear
forecast under one simple account of it: a level that wanders or reverts, growth that fades, and passing noise.
"""

from __future__ import annotations

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dwellcast.forecasting.history import History
from dwellcast.forecasting.season import estimate_season
from dwellcast.forecasting.window import Series, Values, changes, namespace

# Persistences are per month; variances are relative to that of the level's monthly shock.
_LEVEL_PERSISTENCES = (1.0, 0.95)
_GROWTH_PERSISTENCES = (0.88, 0.96)
_GROWTH_VARIANCES = (0.0, 0.03, 0.3, 3.0, 30.0, 300.0)
_NOISE_VARIANCES = (0.0, 2.0, 8.0)
_DRIFT_VARIANCE = 0.02

_SHARPNESS = 12
"""A rule's weight is its past error to the minus this."""
_HALF_LIFE_YEARS = 5


class MarketRule(NamedTuple):
    """A linear map from the market's seasonally adjusted changes to its path."""

    filter: Float[np.ndarray, "target period horizon"]

    def __call__(self, market: Series, per_year: int) -> Values:
        steps, held = _steps_and_held_path(market, per_year, self.filter.shape[-1])
        return held + namespace(steps).swapaxes(steps.swapaxes(0, 1) @ self.filter, 0, 1)


def fit_market(
    history: History, length: int, horizon: int
) -> tuple[MarketRule, Float[np.ndarray, "origin target horizon"]]:
    """The blend for the last period, and the forecast at every origin from the blend as it stood then."""
    per_year, origins = history.per_year, np.arange(history.length)
    market = history.market(origins, length)
    steps, held = _steps_and_held_path(market, per_year, horizon)
    rules = _rules(length, horizon, history.panel.frequency.value)
    forecasts = held + (steps.reshape(-1, length) @ rules).reshape(len(rules), *held.shape)

    errors = np.abs(forecasts[..., :per_year] - history.market_outcomes(per_year))
    errors[:, (market.seen.sum(-1) <= per_year) | ~market.seen[..., -1]] = np.nan
    # age[h, now, then]: periods since the outcome of the forecast made `then` for horizon h became known.
    age = origins[:, None] - origins - np.arange(1, per_year + 1)[:, None, None]
    memory = (age >= 0) * 0.5 ** (np.abs(age) / (_HALF_LIFE_YEARS * per_year))
    past = memory @ np.nan_to_num(errors).transpose(2, 3, 1, 0)
    count = memory @ np.isfinite(errors[:1]).transpose(2, 3, 1, 0)
    score = np.log(past + 1e-9)
    score = ((score - score.min(-1, keepdims=True)) * count / (count + per_year)).mean(1)
    weights = np.exp(-_SHARPNESS * (score - score.min(-1, keepdims=True)))
    weights /= weights.sum(-1, keepdims=True)
    return MarketRule(np.einsum("tr,rph->tph", weights[:, -1], rules)), np.einsum("tor,roth->oth", weights, forecasts)


def _steps_and_held_path(market: Series, per_year: int, horizon: int) -> tuple[Values, Values]:
    """The adjusted changes, and the path on which only the season moves."""
    season = estimate_season(market, per_year)
    adjusted = season.remove(market)
    return changes(adjusted), adjusted[..., -1:] + season.ahead(horizon)


@cache
def _rules(length: int, horizon: int, months: int) -> Float[np.ndarray, "rule period horizon"]:
    """For each account, the regression of future changes on the window's, cumulated."""
    periods = np.arange(length + horizon)
    lag = months * np.abs(periods[:, None] - periods)

    def level(persistence: float) -> np.ndarray:
        """Covariances between the changes of an AR(1) level."""
        if persistence == 1:
            return months * (lag == 0)
        spread = 2 * persistence**lag - persistence ** (lag + months) - persistence ** np.abs(lag - months)
        return spread / (1 - persistence**2)

    rules = []
    for stay, fade, growth, noise in product(
        _LEVEL_PERSISTENCES, _GROWTH_PERSISTENCES, _GROWTH_VARIANCES, _NOISE_VARIANCES
    ):
        drift = _DRIFT_VARIANCE * (1 + growth) * (stay == 1)
        covariance = level(stay) + months**2 * (growth * fade**lag + drift) + noise / months * level(0.0)
        rules.append(np.linalg.solve(covariance[:length, :length], covariance[:length, length:]).cumsum(1))
    return np.stack(rules)
