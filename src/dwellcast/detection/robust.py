"""Scales and sums along the last axis, for series with gaps and outliers."""

import numpy as np
from jaxtyping import Bool, Float

from dwellcast.data.medians import median, robust_deviation

Series = Float[np.ndarray, "*batch period"]
Seen = Bool[np.ndarray, "*batch period"]
LEAST_SCALE = 1e-5
_CAP, _CAPPED_VARIANCE = 2.5, 0.978
"""A normal variable capped at this many deviations keeps this much of its variance."""


def mean(values: Series, seen: Seen, axis: int = -1) -> Series:
    """Zero where nothing was seen. The axis is kept."""
    return (values * seen).sum(axis, keepdims=True) / np.maximum(seen.sum(axis, keepdims=True, dtype=np.float32), 1)


def spread(values: Series, seen: Seen) -> Float[np.ndarray, "*batch 1"]:
    """Huber's scale about zero: the standard deviation of normal values, which a few wild ones hardly move."""
    squares, count = np.square(values) * seen, np.maximum(seen.sum(-1, keepdims=True, dtype=np.float32), 1)
    # The mean root of a normal variable's size is 0.822, and is a start that outliers have little pull on.
    variance = (np.sqrt(np.sqrt(squares)).sum(-1, keepdims=True) / count / 0.822) ** 4
    for _ in range(2):
        variance = np.minimum(squares, _CAP**2 * variance).sum(-1, keepdims=True) / count / _CAPPED_VARIANCE
    return np.maximum(np.sqrt(variance), LEAST_SCALE)


def standardised(values: Series, seen: Seen, cap: float = np.inf) -> Series:
    """In units of each series' own spread, and no further than `cap` from zero. Zero where not seen."""
    return np.clip(values / spread(values, seen), -cap, cap) * seen


def z_scores(values: Series, seen: Seen) -> Series:
    """Distances from each series' median, in median absolute deviations scaled to a normal's deviation."""
    known = np.where(seen, values, np.nan)
    centred = known - median(known, -1)
    return np.nan_to_num(centred / np.maximum(robust_deviation(centred, -1), LEAST_SCALE))


def earlier(values: Series, lag: int) -> Series:
    """The value `lag` periods before each; NaN for the first of them."""
    result = np.full_like(values, np.nan)
    result[..., lag:] = values[..., : max(values.shape[-1] - lag, 0)]
    return result


def changes(values: Series, lag: int = 1) -> Series:
    """Each period's change from `lag` periods before; NaN for the first of them."""
    return values - earlier(values, lag)


def spanned(seen: Seen) -> Seen:
    """From each series' first observation to its last."""
    return np.logical_or.accumulate(seen, -1) & np.logical_or.accumulate(seen[..., ::-1], -1)[..., ::-1]


def centred_mean(values: Series, window: int, seen: Seen | None = None) -> Series:
    """The mean of what was seen in the `window` periods round each; zero where nothing was."""
    seen = np.ones(values.shape[-1], bool) if seen is None else seen
    ends = (window // 2 + 1, window - window // 2 - 1)
    total, count = (
        np.pad(grid, [(0, 0)] * (grid.ndim - 1) + [ends]).cumsum(-1, dtype=values.dtype)
        for grid in (values * seen, seen)
    )
    return (total[..., window:] - total[..., :-window]) / np.maximum(count[..., window:] - count[..., :-window], 1)


def chained(logs: Float[np.ndarray, "series period"]) -> Float[np.ndarray, " period"]:
    """The series' mean log, less a constant, chained so that none moves it by starting or ending. NaN without any."""
    reported = np.isfinite(logs).any(0)
    steps, index = changes(logs[:, reported]), np.full(len(reported), np.nan)
    index[reported] = mean(np.nan_to_num(steps), np.isfinite(steps), 0)[0].cumsum()
    return index
