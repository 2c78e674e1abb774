"""Filling the gaps in series, along the last axis."""

import numpy as np
from jaxtyping import Bool, Float, Int


def last_seen(seen: Bool[np.ndarray, "*series period"]) -> Int[np.ndarray, "*series period"]:
    """The last period observed so far or, before a series starts, its first."""
    last = np.maximum.accumulate(np.where(seen, np.arange(seen.shape[-1], dtype=np.int32), 0), axis=-1)
    return np.maximum(last, seen.argmax(-1)[..., None].astype(np.int32))


def carried_forward(values: Float[np.ndarray, "*series period"]) -> Float[np.ndarray, "*series period"]:
    """Each NaN replaced by the last value before it, where there is one."""
    return np.take_along_axis(values, np.minimum(last_seen(~np.isnan(values)), np.arange(values.shape[-1])), -1)


def interpolated(values: Float[np.ndarray, "*series period"]) -> Float[np.ndarray, "*series period"]:
    """Straight lines across the NaNs, level at both ends."""
    seen, periods = ~np.isnan(values), np.arange(values.shape[-1], dtype=np.int32)
    before, after = last_seen(seen), periods[-1] - last_seen(seen[..., ::-1])[..., ::-1]
    low, high = np.take_along_axis(values, before, -1), np.take_along_axis(values, after, -1)
    return low + (high - low) * (periods - before) / np.maximum(after - before, 1)
