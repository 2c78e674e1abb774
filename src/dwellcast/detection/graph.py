"""Each region's few closest others, by distance and by correlation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.sparse import csr_array

from dwellcast.data.geography import haversine
from dwellcast.detection import robust
from dwellcast.parallel import in_threads

Rows = Int[np.ndarray, " region"]
_BLOCK = 128
_NEARBY = 8
"""Distances are measured against the usual distance to this many-th nearest region."""
_SAMPLE = 400
"""The most regions on which that distance is measured."""


class Graph(NamedTuple):
    """Each region's edges, heaviest first. A spare place in a list has no weight. No region is its own neighbour."""

    neighbours: Int[np.ndarray, "region edge"]
    weights: Float[np.ndarray, "region edge"]

    @property
    def isolated(self) -> Bool[np.ndarray, " region"]:
        return self.weights.sum(1) == 0

    def mean(self, values: Float[np.ndarray, "region period"], seen: Bool[np.ndarray, "region period"]) -> np.ndarray:
        """The weighted mean over the neighbours that were seen; zero where there were none."""
        regions, edges = self.weights.shape
        starts = np.arange(regions + 1) * edges
        matrix = csr_array((self.weights.ravel(), self.neighbours.ravel(), starts), shape=(regions, regions))
        return matrix @ (values * seen) / np.maximum(matrix @ seen.astype(np.float32), 1e-9)

    def with_rows(self, rows: Bool[np.ndarray, " region"], other: Graph) -> Graph:
        """With these regions' edges from another graph."""
        return Graph(*(np.where(rows[:, None], theirs, own) for own, theirs in zip(self, other, strict=True)))

    def with_loops(self) -> Graph:
        """Each region first in its own list, with a weight of one."""
        own = np.arange(len(self.weights))
        return Graph(np.column_stack([own, self.neighbours]), np.pad(self.weights, ((0, 0), (1, 0)), constant_values=1))


def build_graph(
    sequences: Float[np.ndarray, "region period"],
    coordinates: Float[np.ndarray, "region 2"] | None,
    *,
    edges: int,
    alpha: float = 0.5,
    reach: float = np.inf,
    pool: int = 2048,
) -> Graph:
    """Keep each region's heaviest `edges`, weighing `alpha * closeness + (1 - alpha) * correlation`.

    Closeness is exp(-distance / usual distance), and no edge is longer than `reach` usual distances. A pair that
    lacks coordinates goes by correlation alone, and a region whose sequence is all NaN has no edges. Beyond twice
    `pool` regions, each is compared with only that many likely ones.
    """
    seen, regions = ~np.isnan(sequences), len(sequences)
    centred = (np.nan_to_num(sequences) - robust.mean(np.nan_to_num(sequences), seen)) * seen
    unit = (centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)).astype(np.float32)
    usual, present, edges = _usual_distance(coordinates), np.flatnonzero(seen.any(1)), max(min(edges, regions - 1), 1)

    def weigh(rows: Rows, others: Rows, stretch: float = 1, reach: float = np.inf) -> Float[np.ndarray, "row other"]:
        weight = unit[rows] @ unit[others].T
        if coordinates is None or not usual:
            return weight
        distance = haversine(coordinates[rows], coordinates[others]) / np.float32(usual * stretch)
        blend = (alpha * np.exp(-np.minimum(distance, 50)) + (1 - alpha) * weight) * (distance <= reach)
        return np.where(np.isnan(distance), weight, blend)

    graph = Graph(np.zeros((regions, edges), np.int32), np.zeros((regions, edges), np.float32))

    def connect(job: tuple[Rows, Rows]) -> None:
        members, others = job
        count = min(edges, len(others))
        for start in range(0, len(members), _BLOCK):
            rows = members[start : start + _BLOCK]
            weight = np.where(rows[:, None] == others, -np.inf, weigh(rows, others, reach=reach))
            kept = np.argpartition(weight, -count, axis=1)[:, -count:]
            kept = np.take_along_axis(kept, np.argsort(-np.take_along_axis(weight, kept, 1), axis=1), 1)
            graph.neighbours[rows, :count] = others[kept]
            graph.weights[rows, :count] = np.maximum(np.take_along_axis(weight, kept, 1), 0)

    list(in_threads(connect, list(_pools(present, weigh, pool))))
    return graph


def _pools(regions: Rows, weigh: Callable[..., np.ndarray], pool: int) -> Iterator[tuple[Rows, Rows]]:
    """Sets of regions, each with the regions among which its edges are looked for.

    In a large panel, one region in `_BLOCK` is a pivot. Each region joins the pivot to which its edge would be
    heaviest, and is compared with that pivot's heaviest `pool`. Distances are stretched to the pivots' own spacing.
    """
    if len(regions) <= 2 * pool:
        yield regions, regions
        return
    pivots = np.array_split(regions[::_BLOCK], -(-len(regions) // _BLOCK**2))
    weight = np.vstack([weigh(some, regions, stretch=_BLOCK**0.5) for some in pivots])
    joined = weight.argmax(0)
    for pivot, own in enumerate(weight):
        members = regions[joined == pivot]
        yield members, np.union1d(members[:pool], regions[np.argpartition(own, -pool)[-pool:]])


def _usual_distance(coordinates: np.ndarray | None) -> float:
    """Zero when too few regions have a place of their own."""
    if coordinates is None:
        return 0
    places = np.unique(coordinates[np.isfinite(coordinates).all(1)], axis=0)
    if len(places) < 2:
        return 0
    rank, sample = min(_NEARBY, len(places) - 1), places[:: -(-len(places) // _SAMPLE)]
    return float(np.median(np.partition(haversine(sample, places), rank, axis=1)[:, rank]))
