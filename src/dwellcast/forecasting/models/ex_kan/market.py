"""The market's path: a blend of rules, weighted by their past errors.

    path = adjusted level + usual growth * periods + sum over inputs of filter' changes + calendar

The filter is the rules' weighted mean. A rule's weight is proportional to its past error ^ -sharpness.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from dwellcast.data.calendar import Frequency
from dwellcast.forecasting.models.ex_kan.adjustment import Adjusted
from dwellcast.forecasting.models.ex_kan.market_rules import ADJUSTED, SALES, SEASON, market_rules
from dwellcast.forecasting.models.ex_kan.tuning import Tuning
from dwellcast.forecasting.windows.channels import known_so_far
from dwellcast.forecasting.windows.window import changes

Filters = Float[np.ndarray, "1+replica target input period ahead"]
Growth = Float[np.ndarray, " row"]
"""For a year, in logs; NaN where no KAN gives one."""


class MarketPath(NamedTuple):
    """Logs, in parts that add up. Each is [..., row, target, horizon]."""

    trend: Float[np.ndarray, "..."]
    """The adjusted level, and where its own past leads."""
    season: Float[np.ndarray, "..."]
    sales: Float[np.ndarray, "..."]
    """What past sales add to the price."""

    @property
    def logs(self) -> Float[np.ndarray, "... row target horizon"]:
        return self.trend + self.season + self.sales


def market_path(market: Adjusted, growth: Growth, filters: Filters, frequency: Frequency, tuning: Tuning) -> MarketPath:
    """For each replica. A stale series' filter is applied at its last observation, and read off further ahead."""
    (length, reach), horizon = filters.shape[-2:], market.calendar.shape[-1]
    inputs, level = _rule_inputs(market, growth, length, frequency, tuning)
    stale = length - 1 - market.series.last(length).source[:, :, None, -1:]
    inputs = np.take_along_axis(inputs, np.maximum(np.arange(length) - stale, 0), axis=-1)
    moves = np.moveaxis(np.moveaxis(inputs, 0, 2) @ filters[..., : horizon + stale.max()], 3, 1)
    moves = np.take_along_axis(moves, np.minimum(np.arange(horizon) + stale, reach - 1)[None], axis=-1)
    return MarketPath(level + moves[..., ADJUSTED, :], market.calendar + moves[..., SEASON, :], moves[..., SALES, :])


def fit_market(
    market: Adjusted,
    growth: Growth,
    outcomes: Float[np.ndarray, "origin target year"],
    draws: Float[np.ndarray, "1+replica origin"],
    length: int,
    frequency: Frequency,
    tuning: Tuning,
) -> tuple[Filters, MarketPath]:
    """From the market at every origin: the filters for the last, and the forecast of the blend as it stood at each.

    A replica weighs the origins by its `draws`, and scales the pass-through of sales by what those origins show.
    """
    year, horizon = frequency.per_year, market.calendar.shape[-1]
    inputs, level = _rule_inputs(market, growth, length, frequency, tuning)
    banks = market_rules(length, horizon + frequency.periods_in(tuning.stale_span), frequency, tuning)
    wanted, filters, moves = outcomes - (level + market.calendar)[..., :year], [], []
    for t, rules in enumerate(banks[: outcomes.shape[1]]):
        errors = np.tensordot(inputs[:, t], rules[..., :year].T, ([1, 2], [2, 1])) - wanted[:, t, :, None]
        half_life = tuning.error_half_lives[t] / frequency.value
        weights = [_weights(np.abs(errors), draw, half_life, tuning.sharpness) for draw in draws]
        filters.append(np.tensordot([each[-1] for each in weights], rules, 1))
        past_filters = np.tensordot(weights[0], rules[..., :horizon], 1)
        moves.append((inputs[:, t, :, None] @ past_filters)[:, :, 0])
    own, season, sales = np.moveaxis(np.array(moves), (2, 1), (0, 1))
    past, stacked = MarketPath(level + own, market.calendar + season, sales), np.stack(filters, axis=1)
    stacked[1:, 0, SALES] *= _pass_through_scales(past, outcomes, draws[1:])[:, None, None]
    return stacked, past


def _rule_inputs(
    market: Adjusted, growth: Growth, length: int, frequency: Frequency, tuning: Tuning
) -> tuple[Float[np.ndarray, "row target input period"], Float[np.ndarray, "row target horizon"]]:
    """The changes that the rules take, and the adjusted path on which they add nothing."""
    series, horizon = market.series.last(length), market.calendar.shape[-1]
    drift = np.zeros((*series.values.shape[:2], 1))
    drift[:, 0, 0] = (
        _usual_growth(series.values[:, 0], series.seen[:, 0], growth, frequency, tuning) / frequency.per_year
    )
    level = series.values - drift * series.source
    steps = changes(level)
    sales = np.broadcast_to(steps[:, 1:].sum(1, keepdims=True), steps.shape)
    inputs = np.stack([steps, changes(market.season.ahead(length)), sales], axis=2)
    return inputs, level[..., -1:] + drift * np.arange(length, length + horizon)


def _usual_growth(
    logs: Float[np.ndarray, "row period"],
    seen: Bool[np.ndarray, "row period"],
    learned: Growth,
    frequency: Frequency,
    tuning: Tuning,
) -> Growth:
    """The window's mean yearly growth, shrunk toward the prior as far as its years disagree.

        growth = prior + (mean - prior) * prior's variance / (prior's variance + the mean's sampling variance)

    The prior has heavy tails: its variance grows with the fourth power of the record's distance from it.
    """
    year, given = frequency.per_year, ~np.isnan(learned)
    prior = np.where(given, learned, tuning.usual_growth)
    prior_variance = np.where(given, tuning.learned_growth_deviation, tuning.usual_growth_deviation) ** 2
    paired, yearly = seen[:, year:] & seen[:, :-year], logs[:, year:] - logs[:, :-year]
    count = paired.sum(1) + 1e-9
    mean = (yearly * paired).sum(1) / count
    sampling = (
        ((yearly - mean[:, None]) ** 2 * paired).sum(1) / count * frequency.periods_in(tuning.growth_spell) / count
    )
    prior_variance += sampling * ((mean - prior) ** 2 / (sampling + 1e-12) / tuning.overruling**2) ** 2
    return prior + (mean - prior) * prior_variance / (prior_variance + sampling) * count / (count + 1)


def _weights(
    errors: Float[np.ndarray, "origin year rule"],
    draw: Float[np.ndarray, " origin"],
    half_life: float,
    sharpness: float,
) -> Float[np.ndarray, "origin rule"]:
    """Near horizons count for more, as their errors overlap less; and few errors count for little."""
    year, scored = errors.shape[1], np.isfinite(errors[..., :1]) * draw[:, None, None]
    memory, nearness = 0.5 ** (1 / half_life), np.arange(1, year + 1) ** -0.5
    past, count = known_so_far(np.nan_to_num(errors) * scored, memory), known_so_far(scored, memory)
    score = nearness / nearness.sum() @ (np.log(past + 1e-9) * (count / (count + year)))
    weights = np.exp(-sharpness * (score - score.min(-1, keepdims=True)))
    return weights / weights.sum(-1, keepdims=True)


def _pass_through_scales(
    past: MarketPath, outcomes: Float[np.ndarray, "origin target year"], draws: Float[np.ndarray, "replica origin"]
) -> Float[np.ndarray, " replica"]:
    """Every rule assumes that sales lift prices. This is the factor on that effect which fits each draw's years."""
    year = outcomes.shape[-1]
    effect, rest = past.sales[:, 0, :year], outcomes[:, 0] - (past.trend + past.season)[:, 0, :year]
    return draws @ np.nansum(effect * rest, 1) / (draws @ (effect**2 * np.isfinite(rest)).sum(1) + 1e-12)
