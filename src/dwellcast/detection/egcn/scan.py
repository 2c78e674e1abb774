"""Matched filters: how strongly each region's surprises show a move of each shape and length, starting anywhere."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from dwellcast.data.calendar import Frequency
from dwellcast.detection import robust
from dwellcast.detection.egcn.whitening import Whitening

MONTHS = {"ramp": (1, 3, 6, 12, 24, 48), "box": (1, 3, 6, 12, 24), "tent": (6, 12, 24, 36)}
"""A ramp moves and stays; a box leaves at once and returns at once; a tent rises and falls evenly."""
_CAP = 6.0
"""No one period counts for more than this many deviations in a move that lasts longer."""
_POOLED = 60
"""A region's own scale for a move counts half when its history holds this many such moves end to end."""


class Channel(NamedTuple):
    """Evidence of a move of `length` periods that starts at each period, in deviations."""

    shape: str
    length: int
    strength: Float[np.ndarray, "region period"]


def path(shape: str, length: int, age: np.ndarray) -> np.ndarray:
    """A move of height one, `age` periods after the last period before it."""
    if shape == "ramp":
        return np.clip(age / length, 0, 1)
    if shape == "box":
        return ((age > 0) & (age <= length)).astype(float)
    return np.clip(1 - np.abs(2 * age / (length + 1) - 1), 0, 1)


def scan(
    surprises: Float[np.ndarray, "region period"],
    seen: Bool[np.ndarray, "region period"],
    whitening: Whitening,
    frequency: Frequency,
) -> Iterator[Channel]:
    """Each move is whitened as the changes were, which makes its filter the most powerful test for it."""
    periods, capped = np.arange(seen.shape[1]), np.clip(surprises, -_CAP, _CAP)
    age, count = periods - periods[:, None] + 1, seen.sum(1, keepdims=True, dtype=np.float32)
    left = seen.shape[1] - seen[:, ::-1].argmax(1, keepdims=True) - periods
    for shape, months in MONTHS.items():
        for length in sorted({frequency.periods_in(span) for span in months}):
            if 2 * length > len(periods):
                continue
            filters = whitening((path(shape, length, age) - path(shape, length, age - 1)).astype(np.float32))
            filters /= np.linalg.norm(filters, axis=1, keepdims=True)
            response = (surprises if (shape, length) == ("box", 1) else capped) @ filters.T
            # A move that the data's end cuts well short is left to the shorter filters, whose scale suits it.
            fits = seen & (left >= length * (0.8 if shape == "ramp" else 0.5))
            own, share = robust.spread(response, fits), count / (count + _POOLED * max(length, 2))
            scale = own**share * np.median(own[seen.any(1)]) ** (1 - share)
            yield Channel(shape, length, np.abs(response) / np.maximum(scale, 0.1) * fits)
