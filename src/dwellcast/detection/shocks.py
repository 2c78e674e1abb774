"""Shocks to the whole market. Regions are judged against each other, so these appear in none of their episodes."""

from __future__ import annotations

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from dwellcast.data.calendar import Frequency
from dwellcast.data.medians import median
from dwellcast.detection import robust
from dwellcast.detection.changes import LocalChanges
from dwellcast.detection.episodes import NONE, TENT, measured
from dwellcast.detection.settings import DetectionSettings


def market_shocks(local: LocalChanges, target: str, frequency: Frequency, settings: DetectionSettings) -> pl.DataFrame:
    """Stretches in which the market, without its season, stood unusually far from its median of the year before.

    A short collapse hardly moves that median, so the rebound from it is its reversal and not a second shock.
    """
    begun = np.append(local.market_seen[1:], False) | local.market_seen
    level, window = (
        np.where(begun, local.market.cumsum(dtype=float), np.nan),
        frequency.periods_in(settings.shock_months),
    )
    past = sliding_window_view(np.pad(level, (window, 0), constant_values=np.nan)[:-1], window)
    departure = level - median(past, 1)[:, 0]
    deviations = robust.z_scores(departure, np.isfinite(past).sum(1) * np.isfinite(level) > window // 2)
    side = np.sign(deviations) * (np.abs(deviations) > settings.shock_edge) * (deviations * departure > 0)

    found, taken = [], 0
    for run in np.split(np.arange(len(side)), np.flatnonzero(np.diff(side)) + 1):
        direction, strength = side[run[0]], np.abs(deviations[run]).max()
        if direction and strength > settings.shock_deviations:
            # The move began when the market was last on the other side of that median.
            calm = np.flatnonzero(~(direction * departure[: run[0]] > 0))
            first = max(calm[-1] + 1, run[0] - window, taken)
            found.append({"score": strength, "first": first, "last": run[-1], "direction": direction, "shape": TENT})
            taken = run[-1] + 1
    if not found:
        return NONE
    own = np.tile(level, (len(found), 1))
    shocks = measured(pl.DataFrame(found), own, np.zeros_like(own), target, frequency, settings)
    least = settings.price_shock if target == "price" else settings.volume_shock
    shocks = shocks.filter((pl.col("size") / 100).log1p().abs() >= least)
    # A recovery that follows a shock within a year, and stops short of where that began, is no shock of its own.
    first, peak, last, size = (shocks[name].to_numpy() for name in ("first", "peak", "last", "size"))
    origin = level[peak] - np.log1p(size / 100)
    recovery = np.zeros(len(shocks), bool)
    recovery[1:] = (size[1:] * size[:-1] < 0) & (first[1:] - last[:-1] <= frequency.per_year)
    recovery[1:] &= np.sign(size[1:]) * (level[peak[1:]] - origin[:-1]) < least
    return shocks.filter(~recovery).with_columns(compared_change=pl.lit(None, pl.Float64))
