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
        self._ends, self._present = last_seen(residuals.seen)[:, -1:], residuals.seen.any(1)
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
        materiality = np.clip(self._size(shape, first, first + length - 1) / material, 1e-3, 1)
        present = self._present
        return Peaks(self._target, shape, length, weight, np.hstack(found), first, materiality, present, present)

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


def scored(peaks: Sequence[Peaks], settings: DetectionSettings) -> Float[np.ndarray, "channel region peak"]:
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


def best_stretches(peaks: Sequence[Peaks], scores: Float[np.ndarray, "channel region peak"], apart: int) -> pl.DataFrame:
    """Each region's best peak, then the best that is `apart` periods clear of it, and so on."""
    first, evidence, materiality = (
        np.hstack([getattr(each, name) for each in peaks]) for name in ("first", "evidence", "materiality")
    )
    remaining, rows = np.hstack(list(scores)) * materiality, np.arange(len(first))
    last, parts = first + np.repeat([each.length for each in peaks], MOST) - 1, []
    grids = {"first": first, "last": last, "direction": np.sign(evidence), "materiality": materiality}
    for _ in range(MOST):
        best = remaining.argmax(1)
        found = {name: grid[rows, best] for name, grid in (grids | {"score": remaining}).items()}
        parts.append(pl.DataFrame(found | {"row": rows, "channel": best // MOST}))
        remaining[(first <= found["last"][:, None] + apart) & (last >= found["first"][:, None] - apart)] = -np.inf
    labels = {name: pl.Series([getattr(each, name) for each in peaks]) for name in ("target", "shape")}
    chosen = pl.concat(parts).filter(pl.col("score").is_finite())
    return chosen.with_columns(**{name: label.gather(chosen["channel"]) for name, label in labels.items()})
