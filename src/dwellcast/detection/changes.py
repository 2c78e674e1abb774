"""A target's changes, split into the market's and each region's own, with the season taken out of both."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from dwellcast.data.gaps import interpolated
from dwellcast.data.medians import median
from dwellcast.data.panel import Grid, Panel
from dwellcast.detection import robust
from dwellcast.detection.settings import DetectionSettings

LEAST_YEARS = 2
LEAST_SALES = 3
"""A region's counts are judged only if they average this many: the log of fewer is mostly chance."""


class LocalChanges(NamedTuple):
    """Changes in logs. One across a gap is spread over the gap, and outside a region's span they are zero."""

    changes: Grid
    seen: Bool[np.ndarray, "region period"]
    """Where an observation follows an earlier one."""
    market: Float[np.ndarray, " period"]
    market_seen: Bool[np.ndarray, " period"]


def judged_logs(panel: Panel) -> Float[np.ndarray, "target region period"]:
    """The logs of price, and of one more than volume. A series too short or too thin to judge is all NaN."""
    values = panel.values
    seen = ~np.isnan(values)
    usable = seen.sum(-1, keepdims=True) >= LEAST_YEARS * panel.frequency.per_year
    usable[1:] &= robust.mean(np.nan_to_num(values[1:]), seen[1:]) >= LEAST_SALES
    values[1:] += 1
    return np.log(np.where(usable, values, np.nan))


def split_market(logs: Grid, per_year: int, settings: DetectionSettings) -> LocalChanges:
    """change[i, t] = market[t] + season[i, t] + own[i, t].

    The market's change is a mean of the regions', weighted by their precision, with outliers capped.
    """
    observed = ~np.isnan(logs)
    raw, paired = _bridged_changes(logs), observed & np.roll(observed, 1, axis=1)
    begun = np.arange(logs.shape[1]) > observed.argmax(1, keepdims=True)
    inside = begun & robust.spanned(observed)
    paired &= begun
    middle = np.nan_to_num(median(np.where(inside, raw, np.nan), 0)[0])
    scale = robust.spread(raw - middle, inside)
    # A change that was spread over a gap counts only where no region has a real one.
    weight = (paired + np.float32(1e-3) * inside) / np.maximum(scale, np.median(scale[observed.any(1)])) ** 2
    limit = settings.market_cap * scale
    market = middle + (np.clip(raw - middle, -limit, limit) * weight).sum(0) / np.maximum(weight.sum(0), 1e-12)

    season = seasonal_changes(raw - market, paired, per_year, settings.season_cap)
    own, market_seen = _bridged_changes(logs - (market + season).cumsum(1, dtype=float)), inside.any(0)
    market -= seasonal_changes(market[None], market_seen[None], per_year, settings.season_cap)[0]
    return LocalChanges(own, observed & begun, market * market_seen, market_seen)


def seasonal_changes(changes: Grid, seen: Bool[np.ndarray, "region period"], per_year: int, cap: float) -> Grid:
    """Each series' mean change in each period of the year, within `cap` deviations. It sums to zero over a year."""
    phase = np.arange(changes.shape[1]) % per_year
    member = (phase[:, None] == np.arange(per_year)).astype(changes.dtype)
    profile, count = np.zeros((len(changes), per_year), changes.dtype), seen @ member
    centred = changes - robust.mean(changes, seen)
    for _ in range(3):
        rest = centred - profile[:, phase]
        limit = cap * robust.spread(rest, seen)
        # A period of the year that was seen once says nothing of its season.
        profile += (np.clip(rest, -limit, limit) * seen) @ member / np.maximum(count, 1) * (count > 1)
    return (profile - profile.mean(1, keepdims=True))[:, phase]


def _bridged_changes(logs: Grid) -> Grid:
    changes, gaps = np.zeros(logs.shape, np.float32), np.isnan(logs).any(1)
    changes[:, 1:] = np.diff(logs)
    changes[gaps, 1:] = np.nan_to_num(np.diff(interpolated(logs[gaps])))
    return changes
