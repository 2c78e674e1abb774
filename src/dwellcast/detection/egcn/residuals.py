"""What a region's neighbours do not explain of its changes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.ndimage import uniform_filter1d

from dwellcast.detection import robust
from dwellcast.detection.changes import LocalChanges
from dwellcast.detection.egcn.whitening import Whitening
from dwellcast.detection.graph import Graph, build_graph

_CHUNK = 256
_EACH, _MEAN, _MARKET, _DRIFT = 300.0, 10.0, 30.0, 500.0
"""Ridge penalties, in periods of evidence: on each neighbour, their mean, the market, and the region's own drift."""
_CAP = 3.0


class Residuals(NamedTuple):
    changes: Float[np.ndarray, "region period"]
    seen: Bool[np.ndarray, "region period"]
    graph: Graph


def explain(
    local: LocalChanges, coordinates: np.ndarray | None, per_year: int, *, edges: int, alpha: float
) -> Residuals:
    """A robust ridge regression of each region on its neighbours, on whitened changes.

    It runs twice. The second time, each neighbour's own surprises are capped, so that its episode does not appear
    upside down in the regions round it.
    """
    seen, whitening = local.seen, Whitening.fit(local.changes, local.seen, per_year)
    scale = robust.spread(surprises := whitening(local.changes), seen)
    surprises /= scale
    yearly = uniform_filter1d(local.changes, per_year, axis=1)
    sequences = np.hstack([robust.standardised(surprises, seen, 2.5), 0.65 * robust.standardised(yearly, seen, 2)])
    graph = build_graph(np.where(np.tile(seen, 2), sequences, np.nan), coordinates, edges=edges, alpha=alpha)
    if not edges:
        graph.weights[:] = 0

    shared = whitening(np.stack([local.market - robust.mean(local.market, local.market_seen), local.market_seen * 1.0]))
    shared = _unit(shared).astype(np.float32)
    bridged = seen | (local.changes != 0)
    sources, trust, rest = np.clip(surprises, -4, 4) * seen, bridged.astype(np.float32), np.empty_like(surprises)
    for _ in range(2):
        nearby = _unit(graph.mean(sources, seen))
        for start in range(0, len(seen), _CHUNK):
            rows = slice(start, start + _CHUNK)
            each = sources[graph.neighbours[rows]] * (graph.weights[rows, :, None] > 0)
            inputs = np.hstack([each, nearby[rows, None], np.broadcast_to(shared, (len(each), *shared.shape))])
            for _ in range(2):
                rest[rows] = _ridge_residual(inputs, surprises[rows], trust[rows]) * bridged[rows]
                trust[rows] = bridged[rows] / (1 + (rest[rows] / (_CAP * robust.spread(rest[rows], seen[rows]))) ** 2)
        limit = _CAP * robust.spread(rest, seen)
        sources = (surprises - rest + np.clip(rest, -limit, limit)) * seen
    # A series' first changes have no past to be predicted from, and so would look like surprises.
    settled = seen & (seen.cumsum(1) > per_year // 4)
    return Residuals(whitening.undo(rest * scale) * bridged, settled, graph)


def _unit(values: np.ndarray) -> np.ndarray:
    return values / np.maximum(np.sqrt((values**2).mean(-1, keepdims=True)), 1e-6)


def _ridge_residual(
    inputs: Float[np.ndarray, "row input period"], outputs: np.ndarray, trust: np.ndarray
) -> np.ndarray:
    penalty = np.diag([_EACH] * (inputs.shape[1] - 3) + [_MEAN, _MARKET, _DRIFT])
    weighted = inputs * trust[:, None]
    weights = np.linalg.solve(weighted @ inputs.swapaxes(1, 2) + penalty, weighted @ outputs[..., None])
    return outputs - (weights.swapaxes(1, 2).astype(np.float32) @ inputs)[:, 0]
