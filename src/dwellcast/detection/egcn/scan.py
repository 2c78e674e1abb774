"""Matched filters: how strongly each region's innovations show a move of each shape and length, starting anywhere.

With f the whitened changes of such a move and z the innovations, the evidence is f.z / |f|, over its usual scale.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from dwellcast.data.calendar import Frequency
from dwellcast.data.gaps import last_seen
from dwellcast.data.panel import Grid
from dwellcast.detection import robust
from dwellcast.detection.egcn.whitening import Whitening
from dwellcast.detection.episodes import BOX, RAMP, TENT
from dwellcast.detection.graph import Graph
from dwellcast.detection.settings import DetectionSettings


class Channel(NamedTuple):
    """Evidence of a move of `length` periods that starts at each period, in deviations. Below zero, it is a fall."""

    shape: str
    length: int
    evidence: Grid


def path(shape: str, length: int, age: Int[np.ndarray, "*any"]) -> Float[np.ndarray, "*any"]:
    """A move of height one, `age` periods after the last period before it."""
    if shape == RAMP:
        return np.clip(age / length, 0, 1)
    if shape == BOX:
        return ((age > 0) & (age <= length)).astype(float)
    return np.clip(1 - np.abs(2 * age / (length + 1) - 1), 0, 1)


def scan(
    innovations: Grid,
    seen: Bool[np.ndarray, "region period"],
    whitening: Whitening,
    graph: Graph,
    frequency: Frequency,
    settings: DetectionSettings,
) -> Iterator[Channel]:
    """Each move is whitened as the changes were, which makes its filter the most powerful test for it."""
    periods, capped = np.arange(seen.shape[1]), np.clip(innovations, -settings.scan_cap, settings.scan_cap)
    age, count = periods - periods[:, None] + 1, seen.sum(1, keepdims=True, dtype=np.float32)
    left = last_seen(seen)[:, -1:] + 1 - periods
    for shape, months in ((RAMP, settings.ramp_months), (BOX, settings.box_months), (TENT, settings.tent_months)):
        for length in sorted({frequency.periods_in(span) for span in months}):
            if 2 * length > len(periods):
                continue
            filters = whitening((path(shape, length, age) - path(shape, length, age - 1)).astype(np.float32))
            filters /= np.linalg.norm(filters, axis=1, keepdims=True)
            response = (innovations if (shape, length) == (BOX, 1) else capped) @ filters.T
            # A move that the data's end cuts well short is left to the shorter filters, whose scale suits it.
            share = settings.least_seen_of_ramp if shape == RAMP else settings.least_seen_of_other
            fits = seen & (left >= length * share)
            # A history holds few long moves, so a region's own scale is shrunk towards the median region's.
            own = robust.spread(response, fits)
            weight = count / (count + settings.scale_prior_moves * max(length, 2))
            scale = own**weight * np.median(own[seen.any(1)]) ** (1 - weight)
            evidence = response / np.maximum(scale, settings.least_scale) * fits
            evidence /= _nearby_scale(evidence, fits, graph, length, frequency, settings)
            yield Channel(shape, length, evidence)


def _nearby_scale(
    evidence: Grid,
    fits: Bool[np.ndarray, "region period"],
    graph: Graph,
    length: int,
    frequency: Frequency,
    settings: DetectionSettings,
) -> Grid:
    """The root mean square of the neighbours' evidence for the same move at about the same time, shrunk towards one.

    Where and when such moves are common, as in a regional crash, one must be larger to stand out.
    """
    block, periods = frequency.periods_in(6), evidence.shape[1]
    starts = np.arange(0, periods, block)
    count = np.add.reduceat(fits, starts, 1, np.float32)
    squares = np.add.reduceat(np.minimum(evidence**2, settings.nearby_cap**2), starts, 1) / np.maximum(count, 1)
    excess = graph.mean(squares - 1, count > 0)
    span = max(frequency.periods_in(settings.nearby_months), length) // block
    variance = 1 + settings.nearby_weight * robust.centred_mean(excess, span + 1)
    return np.sqrt(variance).repeat(block, 1)[:, :periods]
