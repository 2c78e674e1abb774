"""From sample paths to the figures that describe the downside of each region, each group and the market."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dwellcast.downside.paths import Draws, Paths, Rows
from dwellcast.forecasting.result import Forecast
from dwellcast.forecasting.totals import aggregates, with_totals

_AROUND_1_IN_20 = (0.025, 0.075)


class Falls(NamedTuple):
    """Each change is a fraction of today's underlying price. NaN for a series that has no price."""

    below_today: Float[np.ndarray, " series"]
    """The chance of ending below today's price."""
    chances: Float[np.ndarray, "series fall"]
    """Of each fall, at any time."""
    worst_median: Float[np.ndarray, " series"]
    worst_1_in_20: Float[np.ndarray, " series"]
    """The depth of a path's lowest point, which is zero if it never falls below today's price."""
    median_path: Float[np.ndarray, "series horizon"]
    bad_path: Float[np.ndarray, "series horizon"]
    """The 1-in-20 path: the mean of those whose worst fall is about `worst_1_in_20`, set to bottom out just there."""

    @classmethod
    def joined(cls, parts: Sequence[Falls]) -> Falls:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Totals(NamedTuple):
    """The whole market, then each group."""

    names: tuple[str, ...]
    past: Float[np.ndarray, "total period"]
    today: Float[np.ndarray, " total"]
    changes: Float[np.ndarray, "total horizon path"]
    """The log of the mean underlying price over today's."""


def measure(changes: Draws, falls: Sequence[float], forecast: Forecast, rows: Rows | slice = slice(None)) -> Falls:
    """`falls` are in percent. What the forecast's `rows` say exactly is taken from them, not counted in the draws."""
    lowest, (series, horizon, count) = changes.min(1), changes.shape
    order = lowest.argsort()
    ordered = np.take_along_axis(lowest, order, 1)
    median, bad = (ordered[:, [at - 1, at]].mean(1, dtype=float) for at in (count // 2, count // 20))
    first, last = (round(level * count) for level in _AROUND_1_IN_20)
    path = changes[np.arange(series)[:, None], :, order[:, first:last]].mean(1, dtype=float)
    # The paths bottom out at different times, so their mean is shallower than they are.
    ramp = np.minimum(np.arange(1, horizon + 1) / (path.argmin(1)[:, None] + 1), 1)
    path = np.maximum(path + (bad - path.min(1))[:, None] * ramp, bad[:, None])
    return Falls(
        below_today=forecast.columns["chance_below_today"][rows, -1],
        chances=np.where(
            np.isnan(bad)[:, None], np.nan, (lowest[:, None] <= np.log1p(-np.array(falls) / 100)[:, None]).mean(-1)
        ),
        worst_median=np.abs(np.expm1(np.minimum(median, 0))),
        worst_1_in_20=np.abs(np.expm1(np.minimum(bad, 0))),
        median_path=forecast.columns["change"][rows],
        bad_path=np.expm1(path),
    )


def measure_all(paths: Paths, falls: Sequence[float]) -> tuple[Falls, Falls, Totals]:
    """Every region's falls, the totals', and the totals' paths, in one pass."""
    means, today = aggregates(paths.forecast.panel), np.nan_to_num(paths.today)
    starts = np.cumsum([0, *(len(mean.names) for mean in means)])
    sums = np.zeros((starts[-1], paths.forecast.horizon, paths.count), np.float32)
    levels = np.concatenate([mean(today) for mean in means])
    members = [mean.member + start for mean, start in zip(means, starts, strict=False)]
    shares = [mean.weight * today / levels[member].clip(1e-300) for mean, member in zip(means, members, strict=True)]

    def work(rows: Rows) -> tuple[Rows, Falls, Draws]:
        changes = paths.changes(rows)
        return rows, measure(changes, falls, paths.forecast, rows), np.exp(changes, out=changes)

    parts = []
    for rows, part, ratios in paths.each(work):
        parts.append(part)
        for member, share in zip(members, shares, strict=True):
            for row, ratio in zip(rows, ratios, strict=True):
                if share[row]:
                    sums[member[row]] += np.float32(share[row]) * ratio
    total = paths.forecast.totals or with_totals(paths.forecast).totals
    assert total is not None
    # The regions' paths give a total's their shape, and its own forecast gives their quantiles, as it does a region's.
    sums[levels == 0] = 1
    changes = Paths.of(total, paths.count, paths.seed).laid_over(np.arange(len(sums)), np.log(sums, out=sums))
    totals = Totals(total.panel.regions, total.panel.price, total.columns["underlying_price"][:, 0], changes)
    return Falls.joined(parts), measure(changes, falls, total), totals
