"""The market without its season, working days and one-off moves, as the rules and the KAN take it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from dwellcast.data.calendar import Frequency
from dwellcast.forecasting.models.ex_kan.tuning import Tuning
from dwellcast.forecasting.models.ex_kan.workdays import workday_effect
from dwellcast.forecasting.windows.season import Season, estimate_season
from dwellcast.forecasting.windows.window import LogSeries, changes

Logs = Float[np.ndarray, "row target period"]


class Adjusted(NamedTuple):
    series: LogSeries
    season: Season
    calendar: Float[np.ndarray, "row target horizon"]
    """What the season and the working days will add to the adjusted series."""
    removed: Float[np.ndarray, "row target 1"]
    """What they added at the last observation."""


def adjust(
    market: LogSeries, period: Int[np.ndarray, " row"], frequency: Frequency, length: int, horizon: int, tuning: Tuning
) -> Adjusted:
    """The season and the working days' effect are estimated on the last `length` periods, and taken out of all."""
    year, recent = frequency.per_year, market.last(length)
    days = np.zeros((*market.values.shape[:2], market.values.shape[-1] + horizon))
    if days.shape[1] > 1:
        roughly = estimate_season(recent, year, tuning.season).remove(recent)
        days[..., -length - horizon :] = workday_effect(roughly, recent, period, frequency, horizon, tuning)
    even = market._replace(values=market.values - days[..., :-horizon])
    season = estimate_season(even.last(length), year, tuning.season)
    adjusted = season.remove(even)
    calm = adjusted.copy()
    calm[:, :1] = without_jumps(adjusted[:, :1], market.seen[:, :1], tuning.price_jump)
    calm[:, 1:, -length:] = _without_spikes(adjusted[:, 1:, -length:], recent.seen[:, 1:], frequency, tuning)
    calendar, removed = season.ahead(horizon) + days[..., -horizon:], (market.values - adjusted)[..., -1:]
    return Adjusted(market._replace(values=market.carry(calm)), season, calendar, removed)


def without_jumps(logs: Logs, seen: np.ndarray, most: float) -> Logs:
    """Prices as if each sudden shift of level had come before the window. The last value stays as it is.

    An innovation is a change less the median of the three before it, so a fall that goes on is believed from its
    third period.
    """
    steps = changes(logs)
    a, b, c = (np.pad(steps, ((0, 0), (0, 0), (lag, 0)))[..., :-lag] for lag in (1, 2, 3))
    innovation = (steps - np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))) * (seen.cumsum(-1) > 4) * seen
    limit = most * np.sqrt(innovation**2 + 1e-8).sum(-1, keepdims=True) / np.maximum(seen.sum(-1, keepdims=True), 1)
    jumps = (innovation - _softly_clipped(innovation, limit**2)).cumsum(-1)
    return logs - jumps + jumps[..., -1:]


def _without_spikes(sales: Logs, seen: np.ndarray, frequency: Frequency, tuning: Tuning) -> Logs:
    """Sales drawn toward the half year before them, where a lockdown or a tax deadline threw them far from it."""
    length, span = sales.shape[-1], frequency.periods_in(tuning.sales_spike_span)
    age = np.arange(length) - np.arange(length)[:, None]
    mean = ((age > 0) & (age <= span)) / span
    mean[0] += 1 - mean.sum(0)
    innovation = sales - sales @ mean
    variance = (innovation**2 * seen).sum(-1, keepdims=True) / (seen.sum(-1, keepdims=True) + 1e-9)
    return sales - innovation + _softly_clipped(innovation, tuning.sales_spike**2 * variance)


def _softly_clipped(values: Logs, squared_limit: np.ndarray) -> Logs:
    """x / (1 + (x / limit)^4)^(1/4)"""
    return values / np.sqrt(np.sqrt(1 + np.square(values**2 / (squared_limit + 1e-12))))
