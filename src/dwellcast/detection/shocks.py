"""Shocks to the whole market. Regions are judged against each other, so these appear in none of their episodes."""

import numpy as np
import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.detection import robust
from dwellcast.detection.changes import judged_logs, split_market
from dwellcast.detection.episodes import KINDS, SCHEMA

_MONTHS = (3, 12)
_LEVEL = 3.5
"""In robust deviations of the market's own changes over so many months."""
_LEAST_SIZE = {"price": 0.03, "volume": 0.15}


def market_shocks(panel: Panel) -> pl.DataFrame:
    """Unusual stretches under a year apart are one shock, so a collapse and its rebound are reported once."""
    per_year, shocks = panel.frequency.per_year, []
    for target, logs in zip(panel.targets, judged_logs(panel), strict=True):
        if np.isnan(logs).all():
            continue
        _, _, market, seen = split_market(logs, per_year)
        level, strength = np.where(seen, market.cumsum(), np.nan), np.zeros(panel.length)
        for lag in map(panel.frequency.periods_in, _MONTHS):
            moves = robust.changes(level, lag)
            unusual = np.abs(robust.z_scores(moves, ~np.isnan(moves)))
            for last in np.flatnonzero(unusual > _LEVEL):
                strength[last - lag + 1 : last + 1] = np.maximum(strength[last - lag + 1 : last + 1], unusual[last])
        periods, sharp = np.flatnonzero(strength), np.abs(robust.z_scores(market, seen)) > 2
        for run in np.split(periods, np.flatnonzero(np.diff(periods) > per_year) + 1) if len(periods) else ():
            first, last = (run[sharp[run]] if sharp[run].any() else run)[[0, -1]]
            path = market[first : last + 1].cumsum()
            move = path[np.abs(path).argmax()]
            if abs(move) >= _LEAST_SIZE[target]:
                kind, ongoing = KINDS[target][int(move > 0)], bool(last == np.flatnonzero(seen)[-1])
                shocks.append((None, strength[run].max(), first, last, target, kind, 100 * np.expm1(move), ongoing))
    return pl.DataFrame(shocks, schema=SCHEMA, orient="row")
