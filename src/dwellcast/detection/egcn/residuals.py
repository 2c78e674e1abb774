"""What a region's neighbours do not explain of its changes.

With z the whitened changes, each region i has a ridge regression of its own:

    z[i, t] = sum_j b[j] z[j, t] + c mean[t] + d smoothed mean[t] + m market[t] + drift + residual[i, t],

over its neighbours j and their mean. The mean over half a year carries what they share when each month's is mostly
noise. Periods are reweighted as under Cauchy errors, so an episode hardly bends the fit.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from dwellcast.data.panel import Grid
from dwellcast.detection import robust
from dwellcast.detection.changes import LocalChanges
from dwellcast.detection.egcn.whitening import Whitening
from dwellcast.detection.graph import Graph, build_graph
from dwellcast.detection.settings import DetectionSettings
from dwellcast.parallel import in_threads

_CHUNK = 64


class Residuals(NamedTuple):
    changes: Grid
    """In logs, no longer whitened."""
    seen: Bool[np.ndarray, "region period"]
    graph: Graph


def regress_on_neighbours(
    local: LocalChanges,
    coordinates: Float[np.ndarray, "region 2"] | None,
    per_year: int,
    settings: DetectionSettings,
    *,
    edges: int,
    alpha: float,
) -> Residuals:
    """Build the graph, and take from each region what its neighbours in it explain."""
    seen, whitening = local.seen, Whitening.fit(local.changes, local.seen, per_year, settings)
    innovations = whitening(local.changes)
    scale = robust.spread(innovations, seen)
    innovations /= scale

    yearly = robust.centred_mean(local.changes, per_year)
    quick = robust.standardised(innovations, seen, settings.graph_cap)
    slow = settings.graph_yearly_weight * robust.standardised(yearly, seen, settings.graph_yearly_cap)
    sequences = np.where(np.tile(seen, 2), np.hstack([quick, slow]), np.nan)
    graph = build_graph(sequences, coordinates, edges=edges, alpha=alpha)
    if not edges:
        graph.weights[:] = 0

    market = local.market - robust.mean(local.market, local.market_seen)
    common = _unit(whitening(np.stack([market, local.market_seen * 1.0]))).astype(np.float32)
    bridged = seen | (local.changes != 0)
    rest = _residuals(innovations, seen, bridged, graph, common, per_year, settings)
    # A series' first changes have no past to be predicted from, and so would look like innovations.
    settled = seen & (seen.cumsum(1) > per_year // 4)
    return Residuals(whitening.undo(rest * scale) * bridged, settled, graph)


def _residuals(
    innovations: Grid,
    seen: Bool[np.ndarray, "region period"],
    bridged: Bool[np.ndarray, "region period"],
    graph: Graph,
    common: Float[np.ndarray, "2 period"],
    per_year: int,
    settings: DetectionSettings,
) -> Grid:
    """The regressions run twice. The second time each neighbour's own residuals are capped, so that its episode
    does not appear upside down in the regions round it."""
    others = [settings.mean_penalty, settings.smoothed_penalty, settings.market_penalty, settings.drift_penalty]
    penalty = np.diag([settings.neighbour_penalty] * graph.weights.shape[1] + others)
    sources = np.clip(innovations, -settings.source_cap, settings.source_cap) * seen
    weights, rest = bridged.astype(np.float32), np.empty_like(innovations)

    def regress(sources: Grid, nearby: Grid, slow: Grid, start: int) -> None:
        rows = slice(start, start + _CHUNK)
        each = sources[graph.neighbours[rows]] * (graph.weights[rows, :, None] > 0)
        inputs = np.hstack(
            [each, nearby[rows, None], slow[rows, None], np.broadcast_to(common, (len(each), *common.shape))]
        )
        for _ in range(2):
            rest[rows] = _ridge_residual(inputs, innovations[rows], weights[rows], penalty) * bridged[rows]
            limit = settings.residual_cap * robust.spread(rest[rows], seen[rows])
            weights[rows] = bridged[rows] / (1 + (rest[rows] / limit) ** 2)

    for _ in range(2):
        nearby = _unit(graph.mean(sources, seen))
        slow = _unit(robust.centred_mean(nearby, per_year // 2 + 1))
        list(in_threads(partial(regress, sources, nearby, slow), range(0, len(seen), _CHUNK)))
        limit = settings.residual_cap * robust.spread(rest, seen)
        sources = (innovations - rest + np.clip(rest, -limit, limit)) * seen
    return rest


def _unit(values: Float[np.ndarray, "series period"]) -> Float[np.ndarray, "series period"]:
    return values / np.maximum(np.sqrt((values**2).mean(-1, keepdims=True)), 1e-6)


def _ridge_residual(
    inputs: Float[np.ndarray, "region input period"],
    outputs: Grid,
    weights: Grid,
    penalty: Float[np.ndarray, "input input"],
) -> Grid:
    weighted = inputs * weights[:, None]
    coefficients = np.linalg.solve(weighted @ inputs.swapaxes(1, 2) + penalty, weighted @ outputs[..., None])
    return outputs - (coefficients.swapaxes(1, 2).astype(np.float32) @ inputs)[:, 0]
