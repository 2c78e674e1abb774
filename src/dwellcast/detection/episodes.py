"""From evidence at every period to a few dated episodes, each with a kind and a size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Float
from scipy.ndimage import uniform_filter1d

from dwellcast.detection import robust
from dwellcast.detection.local import split_market

KINDS = {"price": ("bust", "boom"), "volume": ("volume freeze", "volume surge")}
TURBULENCE = "turbulence"
MOST = 3
"""The most episodes kept for one region."""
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
    channels, regions, _ = scores.shape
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


def describe(found: pl.DataFrame, target: str, changes: np.ndarray, seen: np.ndarray, per_year: int) -> pl.DataFrame:
    """Add kinds and sizes to one target's episodes, from the changes that the comparison left unexplained.

    A move's size is its level at its height against the quarter before it began. Turbulence's is the root mean square
    of its changes.
    """
    found = found.filter(pl.col("target") == target)
    row, first, last, shape = (found[name].to_numpy() for name in ("row", "first", "last", "shape"))
    end, quarter = seen.shape[1] - 1 - seen[:, ::-1].argmax(1)[row], per_year // 4
    middle, turbulent = (first + last) // 2, shape == TURBULENCE

    def mean(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        total = np.pad(values.cumsum(1, dtype=float), ((0, 0), (1, 0)))
        low, high = np.clip(low, 0, end), np.clip(high, 0, end)
        return (total[row, high + 1] - total[row, low]) / (high + 1 - low)

    level, shapes = changes.cumsum(1), [shape == "ramp", shape == "tent"]
    low = np.select(shapes, [last, middle - quarter // 2], first)
    high = np.select(shapes, [last + quarter - 1, middle + quarter // 2], last)
    move = mean(level, low, high) - mean(level, first - quarter, first - 1)
    size = 100 * np.expm1(np.where(turbulent, np.sqrt(np.maximum(mean(changes**2, first, last), 0)), move))
    kind = pl.Series(np.where(turbulent, TURBULENCE, np.array(KINDS[target])[(move > 0) * 1]), dtype=pl.String)
    ongoing = (last >= end) & (end >= seen.shape[1] - 1 - quarter)
    described = found.with_columns(last=np.minimum(last, end), kind=kind, size=size, ongoing=ongoing)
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
            parts.append(describe(found, name, local.changes, local.seen, per_year))
    return pl.concat(parts)
