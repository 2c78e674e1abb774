"""Series of many regions, split into the market and each region's local remainder, and cut into windows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from dwellcast.data.gaps import last_seen
from dwellcast.data.medians import median, robust_deviation
from dwellcast.forecasting.windows.neighbours import neighbour_mean
from dwellcast.forecasting.windows.window import Influence, LogSeries, Window, changes

_LEAST_SHARE = 2e-4
"""A region with less of the market is taken not to move it, so that the market is not worked out anew for each."""


class Rows(NamedTuple):
    """Pairs of a region and the last period that a forecast for it may see, as positions in the panel."""

    region: Int[np.ndarray, " row"]
    origin: Int[np.ndarray, " row"]

    def select(self, which: np.ndarray | slice) -> Rows:
        return Rows(self.region[which], self.origin[which])

    def chunks(self, size: int = 1024) -> list[Rows]:
        """Few enough rows at a time for their windows to stay in the processor's cache."""
        return [self.select(slice(start, start + size)) for start in range(0, len(self.origin), size)]

    def of_market(self) -> Rows:
        """The same origins, in a grid that has the market as its one row."""
        return Rows(np.zeros_like(self.origin), self.origin)

    def known_at(self, period: int, outcomes: Float[np.ndarray, "row target horizon"]) -> np.ndarray:
        """The outcomes, with those that fall after `period` hidden as NaN."""
        falls = self.origin[:, None, None] + np.arange(1, outcomes.shape[-1] + 1)
        return np.where(falls <= period, outcomes, np.nan)


@dataclass(frozen=True, kw_only=True)
class MarketDefinition:
    """Which regions' changes make the market's, and which are a region's neighbours."""

    quorum: float = 0.5
    """A period needs more than this share of the regions present in the year before it, or the market skips it."""
    deviations: float = 6
    """A change this far from the period's median is left out. Normal noise never reaches it."""
    least_outlier: float = 0.04
    """In logs. The regions of a smoothed index are so alike that a real boom would otherwise be an outlier."""
    neighbours: int = 18
    least_neighbours: int = 6
    neighbour_share: float = 0.2
    """Between those numbers, this share of the regions. With six of 330 UK districts, errors before 2016 were 1%
    higher, and a missing price moved a neighbour twice as far. With 18 of 40 US metros they were 3% higher."""

    def neighbours_among(self, regions: int) -> int:
        return min(max(int(self.neighbour_share * regions), self.least_neighbours), self.neighbours)


class Channels:
    """Grids are [region, channel, period], where a channel is a target or a covariate.

    The market is the cumulated mean change of the regions present in both periods, so it does not jump when one
    enters. Only `established` regions, with a year of observations, shape the market or teach a model.
    """

    def __init__(
        self,
        logs: Float[np.ndarray, "region channel period"],
        per_year: int,
        first: int,
        definition: MarketDefinition,
        coordinates: Float[np.ndarray, "region 2"] | None = None,
    ) -> None:
        self.logs, self.per_year, self.first, self.length = logs, per_year, first, logs.shape[-1]
        self.seen = ~np.isnan(logs)
        self.count = self.seen.sum(-1)
        self.established = self.count >= np.clip(self.count.max(0), 1, per_year)
        self.source = last_seen(self.seen)

        present = self.seen & self.established[..., None]
        self._market_seen = _quorate(present.sum(0, keepdims=True), per_year, definition.quorum)
        self._market_source = last_seen(self._market_seen)
        self.edge = self._market_source[0, :, -1]
        """The market's last period in each channel."""

        before = self._market_source[0][:, np.maximum(np.arange(self.length) - 1, 0)]
        earlier = np.s_[:, np.arange(len(before))[:, None], before]
        paired = present & present[earlier] & self._market_seen & (before < np.arange(self.length))
        change = np.where(paired, logs - logs[earlier], np.nan)
        distance = np.abs(change - median(change, 0))
        limit = np.maximum(definition.deviations * (robust_deviation(distance, 0) + 1e-9), definition.least_outlier)
        self._paired = distance <= limit
        change = np.where(self._paired, change, 0)
        self._weight = 1 / np.maximum(self._paired.sum(0, keepdims=True), 1)
        market_change = change.sum(0, keepdims=True) * self._weight
        self._market = market_change.cumsum(-1)
        self.local = np.nan_to_num(np.take_along_axis(logs - self._market, self.source, -1))
        nearby, self._has_nearby = neighbour_mean(
            coordinates, self.established, change, self._paired, definition.neighbours_among(len(logs))
        )
        self._nearby = (nearby - market_change) * self._has_nearby

    @property
    def filled(self) -> np.ndarray:
        """Every region's logs. In a gap, and before it starts, it moves with the market."""
        return np.where(self.count[..., None] > 0, self._market + self.local, np.nan)

    @cached_property
    def movement(self) -> tuple[Float[np.ndarray, "region channel period"], Int[np.ndarray, "region channel period"]]:
        """Running totals of the size of each region's local changes, and of their number."""
        return np.abs(changes(self.local)).cumsum(-1), np.maximum(self.seen.cumsum(-1, dtype=np.int32) - 1, 0)

    def market(self, origin: np.ndarray, length: int) -> LogSeries:
        """The market's `length` periods up to each origin."""
        rows = Rows(origin, origin).of_market()
        return _series(self._market, self._market_seen, self._market_source, rows, length)

    def local_window(self, rows: Rows, length: int) -> LogSeries:
        """The remainder's `length` periods up to each row's origin."""
        return _series(self.local, self.seen, self.source, rows, length)

    def window(self, rows: Rows, length: int) -> Window:
        """The `length` periods up to each row's origin."""
        last = self.source[rows.region, :, rows.origin]
        known = (last <= rows.origin[:, None]) & (self.count[rows.region] > 0)
        latest = self.logs[rows.region[:, None], np.arange(last.shape[1]), last]
        local = self.local_window(rows, length)
        local.values[~known] = 0
        return Window(
            market=self.market(rows.origin, length),
            local=local,
            nearby=_cut(self._nearby, rows, length),
            latest=np.where(known, latest, 0),
            known=known,
            covariates=np.zeros((len(known), 0, length)),
            region=rows.region,
            period=self.first + rows.origin,
        )

    def influence(self, rows: Rows, length: int) -> Influence:
        """For the same periods as `window`."""
        share = _cut(self._paired, rows, length) * _cut(self._weight, rows.of_market(), length)
        share[share < _LEAST_SHARE] = 0
        return Influence(share, _cut(self._has_nearby, rows, length))

    def following(self, rows: Rows, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """The market and the local remainder [row, channel, horizon] after each origin; NaN where not observed."""
        market = np.where(self._market_seen, self._market, np.nan)
        return ahead(market, rows.of_market(), horizon), ahead(np.where(self.seen, self.local, np.nan), rows, horizon)


def _quorate(present: Int[np.ndarray, "1 channel period"], per_year: int, quorum: float) -> np.ndarray:
    """The periods in which enough of the usual regions were observed to speak for the market."""
    earlier = sliding_window_view(np.pad(present, ((0, 0), (0, 0), (per_year, 0)))[..., :-1], per_year, axis=-1)
    return present > quorum * earlier.mean(-1)


def ahead(grid: np.ndarray, rows: Rows, horizon: int) -> np.ndarray:
    """The `horizon` periods after each origin; NaN past the end."""
    first, last = rows.region.min(), rows.region.max()
    padded = np.pad(grid[first : last + 1, :, 1:], ((0, 0), (0, 0), (0, horizon)), constant_values=np.nan)
    return sliding_window_view(padded, horizon, axis=-1)[rows.region - first, :, rows.origin]


def known_so_far(values: Float[np.ndarray, "origin horizon ..."], memory: float = 1) -> np.ndarray:
    """At each origin, the sum of the values whose outcomes had come in. Each period keeps `memory` of the last."""
    totals = np.zeros_like(values)
    for step in range(1, values.shape[1] + 1):
        totals[step:, step - 1] = values[:-step, step - 1]
    for earlier, later in pairwise(totals):
        later += memory * earlier
    return totals


def _cut(grid: np.ndarray, rows: Rows, length: int, *, repeat: bool = False) -> np.ndarray:
    """Periods before the panel's first are zero, or repeat it."""
    first, start = rows.region.min(), rows.origin - length + 1
    own = grid[first : rows.region.max() + 1]
    if (before := max(-start.min(), 0)) > 0:
        own = np.concatenate([np.repeat(own[..., :1] * repeat, before, axis=-1), own], axis=-1)
    windows = as_strided(own, (*own.shape[:2], own.shape[2] - length + 1, length), (*own.strides, own.strides[2]))
    return windows[rows.region - first, :, start + before]


def _series(values: np.ndarray, seen: np.ndarray, source: np.ndarray, rows: Rows, length: int) -> LogSeries:
    start = (rows.origin - length + 1).astype(np.int32)[:, None, None]
    within = _cut(source, rows, length, repeat=True)
    within -= start
    within.clip(0, length - 1, out=within)
    return LogSeries(_cut(values, rows, length, repeat=True), _cut(seen, rows, length), within)
