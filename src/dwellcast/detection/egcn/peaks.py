"""From evidence at every period to each region's few best stretches, scored against other regions' best."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int

from dwellcast.data.gaps import last_seen
from dwellcast.detection.egcn.residuals import Residuals
from dwellcast.detection.egcn.scan import Channel
from dwellcast.detection.episodes import RAMP, TENT, TURBULENCE
from dwellcast.detection.settings import DetectionSettings

MOST = 3
"""The most episodes kept for one region."""
_QUANTILE = NormalDist().inv_cdf


class Peaks(NamedTuple):
    """Each region's strongest few stretches in one channel, which do not overlap."""

    target: str
    shape: str
    length: int
    weight: float
    evidence: Float[np.ndarray, "region peak"]
    first: Int[np.ndarray, "region peak"]
    size: Float[np.ndarray, "region peak"]
    materiality: Float[np.ndarray, "region peak"]
    """One for a move that is large enough to matter, and in proportion below that."""
    present: Bool[np.ndarray, " region"]
    """The regions that set the channel's standard."""
    judged: Bool[np.ndarray, " region"]
    """Those of them that are scored by it."""


class Residual:
    """One target's unexplained changes, summed so that any stretch of them can be sized."""

    def __init__(self, target: str, residuals: Residuals, quarter: int, settings: DetectionSettings) -> None:
        self._target, self._quarter, self._settings = target, quarter, settings
        self._ends, self._present = last_seen(residuals.seen)[:, -1:], residuals.seen.sum(1) > 0
        self._levels, self._squares = (
            np.pad(values.cumsum(1, dtype=float), ((0, 0), (1, 0)))
            for values in (residuals.changes.cumsum(1), residuals.changes**2)
        )

    def peaks(self, channel: Channel, weight: float) -> Peaks:
        (shape, length, evidence), strength = channel, np.abs(channel.evidence)
        periods, firsts, found = np.arange(evidence.shape[1], dtype=np.int16), [], []
        for _ in range(MOST):
            firsts.append(at := strength.argmax(1, keepdims=True))
            found.append(np.take_along_axis(evidence, at, 1) * (np.take_along_axis(strength, at, 1) > 0))
            strength *= np.abs(periods - at.astype(np.int16)) > 2 * length
        first = np.hstack(firsts)
        material = self._settings.material(self._target, turbulence=shape == TURBULENCE)
        size, present = self._size(shape, first, first + length - 1), self._present
        materiality = np.clip(size / material, 1e-3, 1)
        return Peaks(self._target, shape, length, weight, np.hstack(found), first, size, materiality, present, present)

    def _size(self, shape: str, first: np.ndarray, last: np.ndarray) -> Float[np.ndarray, "region peak"]:
        """In logs: a move's height over the quarter before it, or the root mean square change of turbulence."""
        if shape == TURBULENCE:
            return np.sqrt(np.maximum(self._mean(self._squares, first, last), 0))
        quarter, middle = self._quarter, (first + last) // 2
        tops = {RAMP: (last, last + quarter - 1), TENT: (middle - quarter // 2, middle + quarter // 2)}
        top = self._mean(self._levels, *tops.get(shape, (first, last)))
        return np.abs(top - self._mean(self._levels, first - quarter, first - 1))

    def _mean(self, totals: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        low, high = np.clip(low, 0, self._ends), np.clip(high, 0, self._ends)
        return (np.take_along_axis(totals, high + 1, 1) - np.take_along_axis(totals, low, 1)) / (high + 1 - low)


def _scored(peaks: Sequence[Peaks], settings: DetectionSettings) -> Float[np.ndarray, "channel region peak"]:
    """weight * (|evidence| - median) / spread, by the median and spread of the regions' strongest in that channel.

    A kind of move that is common in this panel must therefore be larger to stand out. A prior of ordinary regions
    steadies a small panel, and each channel's spread is shrunk towards the typical channel's.
    """
    count, upper = settings.prior_regions, settings.upper_quantile
    prior = [settings.prior_peak + settings.prior_peak_spread * _QUANTILE((n + 0.5) / count) for n in range(count)]
    strongest = [np.append(np.abs(each.evidence[each.present, 0]), prior) for each in peaks]
    low, middle, high = np.transpose([np.quantile(values, (0.25, 0.5, upper)) for values in strongest])
    middle = np.maximum(middle, settings.least_peak)
    spread = np.maximum((high - low) / (_QUANTILE(upper) - _QUANTILE(0.25)), settings.least_peak_spread)
    spread *= (middle / spread * np.median(spread / middle)) ** settings.spread_pooling
    strength = np.abs([each.evidence * each.judged[:, None] for each in peaks])
    weight = np.array([each.weight for each in peaks])
    return np.where(strength > 0, (strength - middle[:, None, None]) * (weight / spread)[:, None, None], -np.inf)


def best_stretches(peaks: Sequence[Peaks], apart: int, settings: DetectionSettings) -> pl.DataFrame:
    """Each region's best peak, then the best that is `apart` periods clear of it, and so on.

    A large move raises the entropy too. Where one accounts for a peak of turbulence, it is told in that one's place.
    """
    first, evidence, size, materiality = (
        np.hstack([getattr(each, name) for each in peaks]) for name in ("first", "evidence", "size", "materiality")
    )
    target, shape, length = (
        np.repeat([getattr(each, name) for each in peaks], MOST) for name in ("target", "shape", "length")
    )
    remaining, last = np.hstack(list(_scored(peaks, settings))) * materiality, first + length - 1
    rows, of_price, parts = np.arange(len(first)), target == "price", []
    grids = {"first": first, "last": last, "direction": np.sign(evidence), "materiality": materiality}

    def near(place: np.ndarray, margin: int) -> Bool[np.ndarray, "region candidate"]:
        return (first <= last[rows, place, None] + margin) & (last >= first[rows, place, None] - margin)

    for _ in range(MOST):
        best = remaining.argmax(1)
        moves = near(best, 0) & (of_price == of_price[best, None]) & (shape != TURBULENCE) & (materiality == 1)
        moves &= (remaining > 0) & (size >= settings.move_in_swings * size[rows, best, None])
        told = np.where((shape[best] == TURBULENCE) & moves.any(1), (remaining.clip(0) * moves).argmax(1), best)
        found = {name: grid[rows, told] for name, grid in grids.items()} | {"score": remaining[rows, best]}
        parts.append(pl.DataFrame(found | {"row": rows, "target": target[told], "shape": shape[told]}))
        remaining[near(best, apart) | near(told, apart)] = -np.inf
    return pl.concat(parts).filter(pl.col("score").is_finite())
