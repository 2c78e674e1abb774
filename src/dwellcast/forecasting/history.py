"""A panel in logs, split into the market and each region's local remainder, and cut into windows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.lib.stride_tricks import sliding_window_view

from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.neighbours import neighbour_mean
from dwellcast.forecasting.window import Series, Window, to_logs

_CHUNK = 512
TOO_SPARSE = "no region has a long enough run of prices to learn from. Use larger regions, or a longer span of dates."


class Rows(NamedTuple):
    """Pairs of a region and the last period that a forecast for it may see, as positions in the panel."""

    region: Int[np.ndarray, " row"]
    origin: Int[np.ndarray, " row"]

    def select(self, which: np.ndarray | slice) -> Rows:
        return Rows(self.region[which], self.origin[which])

    def known_at(self, period: int, outcomes: Float[np.ndarray, "row target horizon"]) -> np.ndarray:
        """The outcomes, with those that fall after `period` hidden as NaN."""
        falls = self.origin[:, None, None] + np.arange(1, outcomes.shape[-1] + 1)
        return np.where(falls <= period, outcomes, np.nan)


class History:
    """Grids are [region, target, period].

    The market is the cumulated mean change of the regions present in both periods, so it does not jump when one
    enters. Only `established` regions, with a year of observations, shape the market or teach a model.
    """

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        self.per_year = panel.frequency.per_year
        self.logs = to_logs(panel.values.transpose(1, 0, 2))
        self.seen = ~np.isnan(self.logs)
        self.count = self.seen.sum(-1)
        self.established = self.count >= np.clip(self.count.max(0), 1, self.per_year)
        self.source = _sources(self.seen)

        present = self.seen & self.established[..., None]
        self._market_seen = present.any(0, keepdims=True)
        self._market_source = _sources(self._market_seen)
        before = np.concatenate([self._market_source[..., :1], self._market_source[..., :-1]], axis=-1)
        self._paired = present & np.take_along_axis(present, before, -1) & (before < np.arange(panel.length))
        change = np.where(self._paired, self.logs - np.take_along_axis(self.logs, before, -1), 0)
        self._weight = 1 / np.maximum(self._paired.sum(0, keepdims=True), 1)
        market_change = change.sum(0, keepdims=True) * self._weight
        self._market = market_change.cumsum(-1)
        self.local = np.nan_to_num(np.take_along_axis(self.logs - self._market, self.source, -1))
        nearby, self._has_nearby = neighbour_mean(panel.coordinates, self.established, change, self._paired)
        self._nearby = (nearby - market_change) * self._has_nearby

    @property
    def length(self) -> int:
        return self.panel.length

    def now(self) -> Rows:
        """Every region at the last period."""
        return Rows(np.arange(len(self.logs)), np.full(len(self.logs), self.length - 1))

    def examples(self, most: int, *, lookback: int, half_life: float = np.inf) -> tuple[Rows, np.ndarray]:
        """Past origins at which an established region was observed with `lookback` periods behind it, and weights.

        Weights halve every `half_life` years into the past. Where there are more than `most` origins, a fixed
        draw keeps about that many, and takes over as much of the weighting as it can.
        """
        present = self.seen & self.established[..., None]
        usable = (present & (np.arange(self.length) >= self.seen.argmax(-1)[..., None] + lookback - 1)).any(1)
        rows = Rows(*np.nonzero(usable[:, :-1]))
        if not len(rows.origin):
            raise DwellcastError(TOO_SPARSE)
        weight = 0.5 ** ((self.length - rows.origin) / (half_life * self.per_year))
        if len(weight) > most:
            weight *= most / weight.sum()
            kept = np.random.default_rng(0).random(len(weight)) < weight
            rows, weight = rows.select(kept), np.maximum(weight[kept], 1)
        return rows, weight / weight.mean()

    def market(self, origin: np.ndarray, length: int) -> Series:
        """The market's `length` periods up to each origin."""
        rows = Rows(np.zeros_like(origin), origin)
        return _series(self._market, self._market_seen, self._market_source, rows, length)

    def window(self, rows: Rows, length: int) -> Window:
        """The `length` periods up to each row's origin."""
        last = self.source[rows.region, :, rows.origin]
        known = (last <= rows.origin[:, None]) & (self.count[rows.region] > 0)
        latest = self.logs[rows.region[:, None], np.arange(last.shape[1]), last]
        local = _series(self.local, self.seen, self.source, rows, length)
        weight = _cut(self._weight, Rows(np.zeros_like(rows.origin), rows.origin), length)
        return Window(
            market=self.market(rows.origin, length),
            local=local._replace(values=local.values * known[..., None]),
            nearby=_cut(self._nearby, rows, length),
            has_nearby=_cut(self._has_nearby, rows, length),
            share=_cut(self._paired, rows, length) * weight,
            latest=np.where(known, latest, 0),
            known=known,
            covariates=self._covariates(rows, length),
            region=rows.region,
        )

    def _covariates(self, rows: Rows, length: int) -> np.ndarray:
        if not self.panel.covariates:
            return np.zeros((len(rows.origin), 0, length))
        values = np.stack([grid[rows.region] for grid in self.panel.covariates.values()], axis=1)
        seen = ~np.isnan(values) & (np.arange(self.length) <= rows.origin[:, None, None])
        at = np.maximum(rows.origin[:, None, None] + np.arange(1 - length, 1), 0)
        before = np.take_along_axis(_sources(seen), at, -1)
        after = np.take_along_axis(self.length - 1 - _sources(seen[..., ::-1])[..., ::-1], at, -1)
        low, high = np.take_along_axis(values, before, -1), np.take_along_axis(values, after, -1)
        line = low + (high - low) * (at - before) / np.maximum(after - before, 1)
        return np.where(np.take_along_axis(seen, before, -1) & (before <= at), line, np.nan)

    def windows(self, rows: Rows, length: int, *, chunk: int = _CHUNK) -> Iterator[Window]:
        """The rows' windows, a few at a time, so that memory stays bounded."""
        for start in range(0, len(rows.origin), chunk):
            yield self.window(rows.select(slice(start, start + chunk)), length)

    def apply(self, function: Callable[[Window], np.ndarray], rows: Rows, length: int) -> np.ndarray:
        """A function of windows, for every row."""
        return np.concatenate([function(window) for window in self.windows(rows, length)])

    def outcomes(self, rows: Rows, horizon: int) -> Float[np.ndarray, "row target horizon"]:
        """The logs that followed each origin. NaN where there was none, or the target was not seen at the origin."""
        future = _ahead(self.logs, rows, horizon)
        usable = self.seen[rows.region, :, rows.origin] & self.established[rows.region]
        return np.where(usable[..., None], future, np.nan)

    def market_outcomes(self, horizon: int) -> Float[np.ndarray, "origin target horizon"]:
        """The market's logs after every origin; NaN where it was not observed."""
        origin = np.arange(self.length)
        return _ahead(np.where(self._market_seen, self._market, np.nan), Rows(np.zeros_like(origin), origin), horizon)


def _sources(seen: Bool[np.ndarray, "... period"]) -> Int[np.ndarray, "... period"]:
    """The last period observed so far or, before a series starts, its first."""
    last = np.maximum.accumulate(np.where(seen, np.arange(seen.shape[-1], dtype=np.int32), 0), axis=-1)
    return np.maximum(last, seen.argmax(-1)[..., None].astype(np.int32))


def _cut(grid: np.ndarray, rows: Rows, length: int, *, repeat: bool = False) -> np.ndarray:
    """Periods before the panel's first are zero, or repeat it."""
    first, last = rows.region.min(), rows.region.max()
    padded = np.pad(grid[first : last + 1], ((0, 0), (0, 0), (length - 1, 0)), "edge" if repeat else "constant")
    return sliding_window_view(padded, length, axis=-1)[rows.region - first, :, rows.origin]


def _series(values: np.ndarray, seen: np.ndarray, source: np.ndarray, rows: Rows, length: int) -> Series:
    start = (rows.origin - length + 1).astype(np.int32)[:, None, None]
    within = np.clip(_cut(source, rows, length, repeat=True) - start, 0, length - 1)
    return Series(_cut(values, rows, length, repeat=True), _cut(seen, rows, length), within)


def _ahead(grid: np.ndarray, rows: Rows, horizon: int) -> np.ndarray:
    padded = np.pad(grid[..., 1:], ((0, 0), (0, 0), (0, horizon)), constant_values=np.nan)
    return sliding_window_view(padded, horizon, axis=-1)[rows.region, :, rows.origin]
