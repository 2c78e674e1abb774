"""From a stretch in which something happened to an episode that a reader can check against the data.

Whatever found the stretch, the episode is dated and measured on one plain series, the gap:

    gap[t] = log own[t] - log compared[t],        size = exp(gap[peak] - mean gap in the quarter before start) - 1.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int

from dwellcast.data.calendar import Frequency
from dwellcast.data.gaps import carried_forward, last_seen
from dwellcast.detection import robust
from dwellcast.detection.settings import DetectionSettings

Paths = Float[np.ndarray, "episode period"]
Columns = Int[np.ndarray, "episode 1"]
Values = Float[np.ndarray, "episode 1"]

KINDS = {"price": ("bust", "boom"), "volume": ("volume freeze", "volume surge")}
RAMP, BOX, TENT, TURBULENCE = "ramp", "box", "tent", "turbulence"
"""A ramp moves and stays; a box leaves at once and returns at once; a tent rises and falls evenly."""
SCHEMA = pl.Schema(
    {
        "row": pl.Int64(),
        "score": pl.Float64(),
        "first": pl.Int64(),
        "peak": pl.Int64(),
        "last": pl.Int64(),
        "kind": pl.String(),
        "target": pl.String(),
        "size": pl.Float64(),
        "ongoing": pl.Boolean(),
        "compared": pl.List(pl.Int64),
        "change": pl.Float64(),
        "compared_change": pl.Float64(),
        "reversal": pl.Float64(),
        "reversal_last": pl.Int64(),
        "members": pl.List(pl.Int64),
        "months": pl.Int64(),
    }
)
"""Times are columns of the panel, regions are its rows, and sizes are in percent. `months` lie between two figures."""
NONE = SCHEMA.to_frame()


def is_relative(episode: Mapping[str, Any]) -> bool:
    """Whether it is a rise or a fall only against the others: the region's own figures moved the other way."""
    return episode["change"] is not None and episode["change"] * episode["size"] < 0


class _Span(NamedTuple):
    first: Columns
    peak: Columns
    last: Columns


def measured(
    found: pl.DataFrame, own: Paths, compared: Paths, target: str, frequency: Frequency, settings: DetectionSettings
) -> pl.DataFrame:
    """The episodes in the stretches `found`, each a `first`, `last`, `shape` and `direction` (1, -1, or 0 for either).

    `own` and `compared` are logs, NaN where not observed. A stretch in which the gap did not move that way is dropped.
    Other columns are kept.
    """
    gap, quarter = own - compared, frequency.periods_in(3)
    seen, periods = np.isfinite(gap), np.arange(gap.shape[1])
    first, last, direction, shape = (
        found[name].to_numpy()[:, None] for name in ("first", "last", "direction", "shape")
    )
    shape, turbulent = shape.astype(str), shape == TURBULENCE
    # A stretch that opens after missing figures starts where they do, since the move may have come at any time in them.
    based = np.isfinite(quarter_before(gap, first, quarter))
    first = np.where(based, first, _at(last_seen(seen), np.maximum(first - 1, 0)) + 1)
    moved = gap - quarter_before(gap, first, quarter)
    furthest = _at(moved, _highest(np.abs(moved), (periods >= first) & (periods <= last)))
    direction = np.where(direction == 0, np.sign(furthest), direction)

    # Turbulence keeps its window, and is sized by the gap's steps. A move is delimited afresh.
    steps = gap - robust.earlier(carried_forward(gap), 1)
    stretch = (periods >= first) & (periods <= last) & np.isfinite(steps)
    swings = _Span(first, _highest(np.abs(steps), stretch), _highest(periods * 1.0, stretch))
    move = _delimited(direction * moved, first, last, shape, quarter, settings)
    first, peak, last = (np.where(turbulent, *pair) for pair in zip(swings, move, strict=True))

    both = (np.where(seen, logs, np.nan) for logs in (own, compared))
    change, others = (_at(logs, peak) - quarter_before(logs, first, quarter) for logs in both)
    size = np.where(turbulent, np.sqrt(robust.mean(np.nan_to_num(steps) ** 2, stretch)), change - others)
    moved = direction * (gap - quarter_before(gap, first, quarter))
    back = _reversal(moved, _Span(first, peak, last), frequency, settings)
    end, came_back = last_seen(seen)[:, -1:], (back > 0) & ~turbulent
    columns = {
        "first": first,
        "peak": peak,
        "last": last,
        "kind": np.where(turbulent, TURBULENCE, np.array(KINDS[target])[(size > 0) * 1]),
        "size": 100 * np.expm1(size),
        "ongoing": (last >= end) & (end >= len(periods) - 1 - quarter),
        "change": np.where(turbulent, np.nan, 100 * np.expm1(change)),
        "compared_change": np.where(turbulent, np.nan, 100 * np.expm1(others)),
        "reversal": np.where(came_back, 100 * np.expm1(_at(gap, back) - _at(gap, peak)), np.nan),
        "reversal_last": np.where(came_back, back, np.nan),
        "months": np.where((seen[:, 1:] & seen[:, :-1]).any(1, keepdims=True), frequency.value, 3),
    }
    episodes = found.with_columns(pl.Series(name, each[:, 0], nan_to_null=True) for name, each in columns.items())
    real = np.where(turbulent, size > 0, _at(moved, last) > 0) & stretch.any(1, keepdims=True)
    episodes = pl.concat(
        [NONE, episodes.filter(real[:, 0]).with_columns(target=pl.lit(target))], how="diagonal_relaxed"
    )
    return episodes.drop("shape", "direction").cast(SCHEMA)


def quarter_before(paths: Paths, first: Columns, quarter: int) -> Values:
    """The mean of what was observed in the quarter before `first`; NaN if nothing was."""
    columns = first - np.arange(1, quarter + 1)
    values = _at(paths, np.maximum(columns, 0))
    known = np.isfinite(values) & (columns >= 0)
    return np.where(known.any(1, keepdims=True), robust.mean(np.nan_to_num(values), known), np.nan)


def _delimited(
    moved: Paths, first: Columns, last: Columns, shape: np.ndarray, quarter: int, settings: DetectionSettings
) -> _Span:
    """Where a rise in `moved` really starts, peaks and ends. The fall that follows it is left out.

    A ramp or a tent keeps the periods in which it rose at a fair share of its pace, and a ramp may gain more.
    A box, and the top of any move, last as far as the sum of (moved - share * height) is greatest: one noisy period
    does not put a sum off.
    """
    periods, seen, length = np.arange(moved.shape[1]), np.isfinite(moved), last - first + 1
    inside, box = seen & (periods >= first) & (periods <= last), shape == BOX
    peak = _highest(moved, inside)
    pace = settings.pace_share * _at(moved, peak) / np.maximum(peak - first + 1, 1)
    ahead = (periods >= first) & (periods <= last + length * (shape == RAMP))
    peak = _highest(moved - pace * np.maximum(periods - last, 0), ahead)

    def above(moved: Paths, start: Columns) -> Paths:
        level = robust.mean(np.nan_to_num(moved), seen & (periods >= start) & (periods <= last))
        line = np.where(box, settings.box_share * level, settings.held_share * _at(moved, peak))
        return np.nan_to_num(moved - np.maximum(line, 0))

    before = np.stack([robust.earlier(moved, lag) for lag in range(1, quarter + 1)])
    base, based = robust.mean(np.nan_to_num(before), np.isfinite(before), 0)[0], np.isfinite(before).any(0)
    rising = seen & based & (periods >= first - (shape == RAMP) * (length // 2)) & (periods <= peak)
    up_to_peak = (above(moved, first) * (periods <= peak))[:, ::-1].cumsum(1)[:, ::-1]
    start = _highest(np.where(box, up_to_peak, pace * periods - base), rising)
    start = np.where(rising.any(1, keepdims=True), start, first)
    # A box may outlast the filter that found it. A ramp ends when it stops moving, however long its level is held.
    falling = seen & (periods >= peak) & (periods <= np.maximum(last + box * (length // 2), peak))
    end = _highest((above(moved - _at(base, start), start) * falling).cumsum(1), falling)
    return _Span(start, _highest(moved, (periods >= start) & (periods <= end)), end)


def _reversal(moved: Paths, span: _Span, frequency: Frequency, settings: DetectionSettings) -> Columns:
    """When the move was undone or, failing that, most nearly; zero if most of it stood. It is looked for over twice
    the episode's length, or a year if that is longer."""
    periods, seen, height = np.arange(moved.shape[1]), np.isfinite(moved), _at(moved, span.peak)
    horizon = span.last + np.maximum(2 * (span.last - span.first + 1), frequency.per_year)
    after = seen & (periods > span.last) & (periods <= horizon)
    # Both the period and the quarter round it must be down, so that one odd figure undoes nothing.
    left = np.maximum(moved, robust.centred_mean(np.nan_to_num(moved), frequency.periods_in(3), after))
    back = _highest(-np.maximum(left, settings.undone_share * height), after)
    return back * (_at(left, back) <= (1 - settings.reversed_share) * height)


def _highest(values: np.ndarray, where: Bool[np.ndarray, "episode period"]) -> Columns:
    """The first period at which `values` is highest, among those marked; zero if there are none."""
    return np.where(where & ~np.isnan(values), values, -np.inf).argmax(1, keepdims=True)


def _at(grid: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.take_along_axis(grid, columns, 1)
