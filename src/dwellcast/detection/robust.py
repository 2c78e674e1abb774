"""Scales and sums along the last axis, for series with gaps and outliers."""

import numpy as np
from jaxtyping import Bool, Float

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
    known = np.ma.masked_array(values, ~seen)
    centred = known - np.ma.median(known, axis=-1, keepdims=True)
    scale = 1.4826 * np.ma.median(abs(centred), axis=-1, keepdims=True)
    return np.ma.filled(centred / np.maximum(scale, LEAST_SCALE), 0)


def bridged(values: Series) -> Series:
    """Straight lines across gaps, and level before the first value and after the last. An empty series is zero."""
    filled, periods = values.reshape(-1, values.shape[-1]).copy(), np.arange(values.shape[-1])
    for row in np.flatnonzero(np.isnan(filled).any(1)):
        seen = ~np.isnan(filled[row])
        filled[row] = np.interp(periods, periods[seen], filled[row, seen]) if seen.any() else 0
    return filled.reshape(values.shape)


def changes(values: Series, lag: int = 1) -> Series:
    """Each period's change from `lag` periods before; NaN for the first of them."""
    result = np.full_like(values, np.nan)
    result[..., lag:] = values[..., lag:] - values[..., :-lag]
    return result
