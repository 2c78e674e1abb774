"""Gaussian kernel densities of sliding windows, their entropy, and the Jensen-Shannon divergence between them."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view

from dwellcast.parallel import in_threads

GRID = 32
MARGIN = 3.0
"""The grid that two windows share reaches this many bandwidths past their values."""
_CHUNK = 4096
_FAR = 1e6
_LEAST_SPAN = 1e-9


class Entropy(NamedTuple):
    """For the window that ends at each period. NaN where it, or the one it is compared with, is under half full."""

    entropy: Float[np.ndarray, "*batch period"]
    """Differential entropy, in nats."""
    divergence: Float[np.ndarray, "*batch period"]


def jensen_shannon(
    p: Float[np.ndarray, "grid *batch"], q: Float[np.ndarray, "grid *batch"]
) -> Float[np.ndarray, "*batch"]:
    """Divergence in nats between masses on one shared grid; 0 when equal, at most ln 2."""
    return np.clip(_shannon((p + q) / 2) - (_shannon(p) + _shannon(q)) / 2, 0, np.log(2))


def sliding_entropy(
    values: Float[np.ndarray, "*batch period"], window: int, *, shift: int = 1, every: int = 1
) -> Entropy:
    """Compare each window with the one `shift` periods earlier. Bandwidths follow Scott's rule.

    A bandwidth is at least half a step of the grid, so a constant window is a narrow peak and not an error.
    With `every`, only the last window and every so many before it are compared, and the rest are NaN.
    """
    series = values.reshape(-1, values.shape[-1])
    result = np.full((2, *series.shape), np.nan, np.float32)
    ends = np.arange(series.shape[1] - 1, window + shift - 2, -every)
    if len(ends):
        rows, firsts = max(_CHUNK // len(ends), 1), ends - window + 1

        def fill(start: int) -> None:
            windows = np.moveaxis(sliding_window_view(series[start : start + rows], window, axis=1), -1, 0)
            pairs = np.stack([windows[..., firsts], windows[..., firsts - shift]], axis=1).reshape(window, 2, -1)
            result[:, start : start + rows, ends] = _compare(np.ascontiguousarray(pairs)).reshape(2, -1, len(ends))

        list(in_threads(fill, range(0, len(series), rows)))
    return Entropy(*result.reshape(2, *values.shape))


def _compare(pairs: Float[np.ndarray, "sample 2 pair"]) -> Float[np.ndarray, "2 pair"]:
    """Pairs are the last axis, and samples are added one at a time, so each pass is long and stays in the cache."""
    seen = ~np.isnan(pairs)
    count = np.maximum(seen.sum(0, dtype=pairs.dtype), 2)
    low = np.nan_to_num(np.fmin.reduce(pairs, axis=(0, 1)))
    offsets = np.where(seen, pairs - low, 0)
    squares = (((offsets - offsets.sum(0) / count) * seen) ** 2).sum(0)
    bandwidth = np.sqrt(squares / (count - 1)) * count**-0.2
    margin = MARGIN * bandwidth.max(0)
    step = np.maximum(offsets.max((0, 1)) + 2 * margin, _LEAST_SPAN) / (GRID - 1)
    unit = 1 / (np.maximum(bandwidth, step / 2) * 2**0.5)
    points = np.where(seen, (offsets + margin) * unit, _FAR).astype(np.float32)
    grid = np.arange(GRID, dtype=np.float32)[:, None, None] * (step * unit).astype(np.float32)
    mass, kernel = np.zeros_like(grid), np.empty_like(grid)
    for point in points:
        np.square(np.subtract(grid, point, out=kernel), out=kernel)
        # Capped, because results too small for a normal float are many times slower.
        np.negative(kernel.clip(0, 40, out=kernel), out=kernel)
        mass += np.exp(kernel, out=kernel)
    now, before = (mass / mass.sum(0)).swapaxes(0, 1)
    full = (2 * seen.sum(0) >= max(len(pairs), 4)).all(0)
    return np.where(full, [_shannon(now) + np.log(step), jensen_shannon(now, before)], np.nan)


def _shannon(mass: np.ndarray) -> np.ndarray:
    return -(mass * np.log(np.maximum(mass, 1e-30))).sum(0)
