"""Medians of arrays with gaps, by one sort: NumPy's `nanmedian` takes many times as long."""

import numpy as np
from jaxtyping import Float

_NORMAL_MAD = 0.6745


def median(values: Float[np.ndarray, "..."], axis: int) -> Float[np.ndarray, "..."]:
    """Of the values that are not NaN, or NaN if there are none. The axis is kept."""
    ordered, count = np.sort(values, axis), (~np.isnan(values)).sum(axis, keepdims=True)
    low, high = (np.take_along_axis(ordered, place, axis) for place in (np.maximum(count - 1, 0) // 2, count // 2))
    return (low + high) / 2


def robust_deviation(values: Float[np.ndarray, "..."], axis: int) -> Float[np.ndarray, "..."]:
    """The median size of values that are centred on zero, scaled to be a normal variable's standard deviation."""
    return median(np.abs(values), axis) / _NORMAL_MAD
