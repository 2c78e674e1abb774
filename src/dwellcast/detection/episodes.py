"""From evidence at every period to a few dated episodes, each with a kind and a size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Float
from scipy.ndimage import uniform_filter1d

from dwellcast.detection import robust
from dwellcast.detection.changes import split_market

KINDS = {"price": ("bust", "boom"), "volume": ("volume freeze", "volume surge")}
TURBULENCE = "turbulence"
MOST = 3
"""The most episodes kept for one region."""
_MATTERS = {"price": (0.08, 0.01), "volume": (0.2, 0.05)}
"""In logs, for a move and for turbulence. In a smoothed index, a kink of 1% can be as unlikely as a crash."""
SCHEMA = pl.Schema(
    {"row": int, "score": float, "first": int, "last": int, "target": str, "kind": str, "size": float, "ongoing": bool}
)
"""`first` and `last` are columns of the panel, and `size` is in percent."""


class Peaks(NamedTuple):
    """Each region's strongest few moves of one shape and length, which do not overlap."""

    target: str
    shape: str
    length: int
    strength: Float[np.ndarray, "region peak"]
    first: np.ndarray

    @classmethod
    def of(cls, target: str, shape: str, length: int, evidence: Float[np.ndarray, "region period"]) -> Peaks:
        rows, periods = np.arange(len(evidence))[:, None], np.arange(evidence.shape[1], dtype=np.int32)
        strength, first = [], []
        for _ in range(MOST):
            first.append(evidence.argmax(1, keepdims=True).astype(np.int32))
            strength.append(evidence[rows, first[-1]])
            evidence = evidence * (np.abs(periods - first[-1]) > 2 * length)
        return cls(target, shape, length, np.hstack(strength), np.hstack(first))


def choose(peaks: Sequence[Peaks], scores: Float[np.ndarray, "channel region peak"], apart: int) -> pl.DataFrame:
    """Each region's best peak, then the best that is `apart` periods clear of it, and so on."""
    regions = scores.shape[1]
    remaining = scores.swapaxes(0, 1).reshape(regions, -1).copy()
    first = np.hstack([each.first for each in peaks])
    last, rows = first + np.repeat([each.length for each in peaks], MOST) - 1, np.arange(regions)
    parts = []
    for _ in range(MOST):
        best = remaining.argmax(1)
        begins, ends = first[rows, best], last[rows, best]
        found = {"row": rows, "score": remaining[rows, best], "first": begins, "last": ends, "channel": best // MOST}
        parts.append(pl.DataFrame(found))
        remaining[(first <= ends[:, None] + apart) & (last >= begins[:, None] - apart)] = -np.inf
    labels = {name: pl.Series([getattr(each, name) for each in peaks]) for name in ("target", "shape")}
    chosen = pl.concat(parts).filter(pl.col("score").is_finite())
    return chosen.with_columns(**{name: label.gather(chosen["channel"]) for name, label in labels.items()})


class Departures:
    """One target's changes that a comparison left unexplained, summed so that any episode can be measured."""

    def __init__(self, target: str, changes: np.ndarray, seen: np.ndarray, per_year: int) -> None:
        self.target, self._quarter, self._length = target, per_year // 4, seen.shape[1]
        self._ends = self._length - 1 - seen[:, ::-1].argmax(1)
        self._levels, self._squares = (
            np.pad(values.cumsum(1, dtype=float), ((0, 0), (1, 0))) for values in (changes.cumsum(1), changes**2)
        )

    def size(self, row: np.ndarray, shape: np.ndarray | str, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """In logs: a move's height over the quarter before it, or the root mean square change of turbulence."""
        quarter, middle = self._quarter, (first + last) // 2

        def mean(totals: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
            low, high = np.clip(low, 0, self._ends[row]), np.clip(high, 0, self._ends[row])
            return (totals[row, high + 1] - totals[row, low]) / (high + 1 - low)

        shapes = [np.equal(shape, "ramp"), np.equal(shape, "tent")]
        low = np.select(shapes, [last, middle - quarter // 2], first)
        high = np.select(shapes, [last + quarter - 1, middle + quarter // 2], last)
        move = mean(self._levels, low, high) - mean(self._levels, first - quarter, first - 1)
        return np.where(shape == TURBULENCE, np.sqrt(np.maximum(mean(self._squares, first, last), 0)), move)

    def importance(self, peaks: Peaks) -> Float[np.ndarray, "region peak"]:
        """One for a peak that is large enough to matter, and in proportion below that."""
        rows = np.arange(len(peaks.first))[:, None]
        size = self.size(rows, peaks.shape, peaks.first, peaks.first + peaks.length - 1)
        return np.minimum(np.abs(size) / _MATTERS[self.target][peaks.shape == TURBULENCE], 1)

    def describe(self, found: pl.DataFrame) -> pl.DataFrame:
        """This target's episodes among those found, with their kinds and sizes."""
        found = found.filter(pl.col("target") == self.target)
        row, first, last = (found[name].to_numpy() for name in ("row", "first", "last"))
        shape, end = found["shape"].to_numpy().astype(str), self._ends[row]
        size = self.size(row, shape, first, last)
        kind = np.where(shape == TURBULENCE, TURBULENCE, np.array(KINDS[self.target])[(size > 0) * 1])
        described = found.with_columns(
            last=np.minimum(last, end),
            kind=pl.Series(kind, dtype=pl.String),
            size=100 * np.expm1(size),
            ongoing=(last >= end) & (end >= self._length - 1 - self._quarter),
        )
        return described.select(*SCHEMA).cast(SCHEMA)


def worst_years(
    errors: Float[np.ndarray, "target region period"], logs: np.ndarray, score: np.ndarray, per_year: int
) -> pl.DataFrame:
    """For a detector that does not date its findings: each region's year of greatest error, against the market."""
    yearly = uniform_filter1d(np.nan_to_num(errors), per_year, axis=-1, mode="constant", origin=(per_year - 1) // 2)
    yearly = np.where(np.isnan(robust.changes(logs)), -1, yearly)
    target, last = np.divmod(yearly.swapaxes(0, 1).reshape(len(score), -1).argmax(1), errors.shape[-1])
    columns = {"score": score, "first": np.maximum(last - per_year + 1, 1), "last": last}
    found = pl.DataFrame(columns | {"target": np.array(list(KINDS))[target]}).with_row_index("row")
    found = found.with_columns(shape=pl.lit("ramp")).filter(yearly.max((0, 2)) >= 0)
    parts = [SCHEMA.to_frame()]
    for name, grid in zip(KINDS, logs, strict=False):
        if np.isfinite(grid).any():
            local = split_market(grid, per_year)
            parts.append(Departures(name, local.changes, local.seen, per_year).describe(found))
    return pl.concat(parts)
