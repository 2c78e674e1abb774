"""A target's changes, split into the market's and each region's own, with the season taken out of both."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from dwellcast.data.panel import Panel
from dwellcast.detection import robust

LEAST_YEARS = 2
LEAST_SALES = 3
"""A region's counts are judged only if they average this many: the log of fewer is mostly chance."""
_CAP = 4.0


class LocalChanges(NamedTuple):
    """Changes in logs. One across a gap is spread over the gap, and outside a region's span they are zero."""

    changes: Float[np.ndarray, "region period"]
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


def split_market(logs: Float[np.ndarray, "region period"], per_year: int) -> LocalChanges:
    """The market's change is a mean of the regions', in which noisy regions and outliers count for less."""
    observed = ~np.isnan(logs)
    raw = np.nan_to_num(robust.changes(robust.bridged(logs)))
    paired, begun = ~np.isnan(robust.changes(logs)), observed.cumsum(1) - observed > 0
    inside = begun & (observed[:, ::-1].cumsum(1)[:, ::-1] > 0)
    middle = np.ma.median(np.ma.masked_array(raw, ~inside), axis=0).filled(0)
    scale = robust.spread(raw - middle, inside)
    weight = (paired + 1e-3 * inside) / np.maximum(scale, np.median(scale[observed.any(1)])) ** 2
    pull = np.clip(raw - middle, -_CAP * scale, _CAP * scale) * weight
    market = middle + pull.sum(0) / np.maximum(weight.sum(0), 1e-12)

    season = _season(raw - market, paired, per_year)
    own = np.nan_to_num(robust.changes(robust.bridged(logs - (market + season).cumsum(1))))
    market_seen = inside.any(0)
    market = (market - _season(market[None], market_seen[None], per_year)[0]) * market_seen
    return LocalChanges(own.astype(np.float32), observed & begun, market.astype(np.float32), market_seen)


def _season(changes: np.ndarray, seen: np.ndarray, per_year: int) -> np.ndarray:
    """Each series' mean change in each period of the year, with outliers capped. It sums to zero over a year."""
    phase = np.arange(changes.shape[1]) % per_year
    member = (phase[:, None] == np.arange(per_year)).astype(float)
    profile, count = np.zeros((len(changes), per_year)), seen @ member
    centred = changes - robust.mean(changes, seen)
    for _ in range(3):
        rest = centred - profile[:, phase]
        limit = _CAP * robust.spread(rest, seen)
        # A period of the year that was seen once says nothing of its season.
        profile += (np.clip(rest, -limit, limit) * seen) @ member / np.maximum(count, 1) * (count > 1)
    return (profile - profile.mean(1, keepdims=True))[:, phase]
