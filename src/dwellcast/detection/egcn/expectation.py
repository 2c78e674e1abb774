"""The default's graph network: a region's noise, entropy and divergence, reconstructed from other regions' alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float
from scipy.ndimage import uniform_filter1d

from dwellcast.detection import robust
from dwellcast.detection.entropy import sliding_entropy
from dwellcast.detection.graph import Graph
from dwellcast.nn.graph import NeighbourNetwork
from dwellcast.nn.training import Examples, Training

Grid = Float[np.ndarray, "region period"]
_CAP = 5.0
_ROWS, _CHUNK = 16_384, 65_536


class NodeFeatures(NamedTuple):
    """One target's node features."""

    surprises: Grid
    """In units of the region's usual surprise and of the whole market's unrest in that period."""
    entropy: Grid
    divergence: Grid
    """These two are standardised, for the window that ends at each period."""
    seen: Bool[np.ndarray, "region period"]
    full: Bool[np.ndarray, "region period"]
    """Where the windows held enough observations."""
    inputs: Float[np.ndarray, "region period input"]
    """The neighbours' mean of each feature, and the market's unrest."""

    @classmethod
    def of(cls, surprises: Grid, seen: np.ndarray, graph: Graph, *, window: int, quarter: int) -> NodeFeatures:
        inside = (seen.cumsum(1) > 0) & (seen[:, ::-1].cumsum(1)[:, ::-1] > 0)
        surprises = surprises * inside / robust.spread(surprises, seen)
        # Imagined ordinary regions join the mean, so that in a small panel one region's episode is not the market's.
        unrest = ((np.minimum(surprises**2, _CAP**2) * seen).sum(0) + 10) / (seen.sum(0) + 10)
        unrest = uniform_filter1d(unrest, quarter)
        unrest = (0.2 + 0.8 * unrest / unrest.mean()).astype(np.float32)
        surprises /= np.sqrt(unrest)
        surprises /= robust.spread(surprises, seen)
        capped = np.clip(surprises, -_CAP, _CAP)
        # Mirrored at the start, so that the first windows have one before them.
        mirrored = np.pad(np.where(seen, capped, np.nan), ((0, 0), (window, 0)), "reflect")
        entropy, divergence = (grid[:, window:] for grid in sliding_entropy(mirrored, window, shift=window))
        full = ~np.isnan(entropy)
        entropy, divergence = (_standard(grid, full) for grid in (np.exp(entropy), np.sqrt(divergence)))
        energy = graph.mean(capped**2 - 1, seen)
        nearby = [np.log1p(np.maximum(uniform_filter1d(energy, span, axis=1), -0.9)) for span in (1, quarter, window)]
        nearby += [graph.mean(entropy, full), graph.mean(divergence, full), np.broadcast_to(np.log(unrest), seen.shape)]
        return cls(surprises, entropy, divergence, seen, full, np.stack(nearby, axis=-1, dtype=np.float32))


class Errors(NamedTuple):
    """What the reconstruction leaves of each feature. Surprises are divided by the size that it expected."""

    surprises: Grid
    entropy: Grid
    divergence: Grid


def reconstruct(targets: Sequence[NodeFeatures], *, hidden: int, training: Training) -> list[Errors]:
    """One network serves every target. It starts by expecting nothing unusual, and keeps what validation supports."""
    rng = np.random.default_rng(0)
    drawn = [_draw(each, 5 * _ROWS // 4 // len(targets), rng) for each in targets]
    inputs, outputs = (np.concatenate(arrays) for arrays in zip(*drawn, strict=True))
    examples, held_out = Examples(inputs, outputs), np.arange(len(inputs)) % 5 == 0
    train, validation = examples.select(np.flatnonzero(~held_out)[:_ROWS]), examples.select(held_out)
    fitted = training.fit(
        lambda seed: NeighbourNetwork(inputs.shape[1], hidden, 3, seed=seed), _loss, train, validation
    )
    errors = []
    for each in targets:
        rows = each.inputs.reshape(-1, inputs.shape[1])
        starts = range(0, len(rows), _CHUNK)
        chunks = [
            _mean_of_seeds(fitted.members, np.resize(rows[at : at + _CHUNK], (_CHUNK, rows.shape[1]))) for at in starts
        ]
        log_variance, entropy, divergence = np.concatenate(chunks)[: len(rows)].T.reshape(3, *each.seen.shape)
        surprises = each.surprises * np.exp(-np.clip(log_variance, -2, 4) / 2)
        surprises /= robust.spread(surprises, each.seen)
        errors.append(
            Errors(surprises, (each.entropy - entropy) * each.full, (each.divergence - divergence) * each.full)
        )
    return errors


def _standard(values: Grid, seen: np.ndarray) -> Grid:
    """By the mean and the spread of all regions together."""
    flat, known = np.nan_to_num(values).reshape(1, -1), seen.reshape(1, -1)
    return robust.standardised(flat - robust.mean(flat, known), known).reshape(values.shape)


def _draw(features: NodeFeatures, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    cells = np.argwhere(features.seen)
    at = tuple(rng.choice(cells, min(count, len(cells)), replace=False).T)
    outputs = [np.clip(grid[at], -_CAP, _CAP) for grid in (features.surprises, features.entropy, features.divergence)]
    return features.inputs[at], np.stack([*outputs, features.full[at]], axis=1, dtype=np.float32)


def _loss(outputs: Float[Array, "batch 3"], targets: Float[Array, "batch 4"]) -> Float[Array, " batch"]:
    """Twice the Gaussian negative log-likelihood: of the surprise with the variance given, and of the other two."""
    noise = outputs[:, 0] + targets[:, 0] ** 2 * jnp.exp(-outputs[:, 0])
    return noise + ((outputs[:, 1:] - targets[:, 1:3]) ** 2).sum(1) * targets[:, 3]


@eqx.filter_jit
def _mean_of_seeds(members: NeighbourNetwork, rows: np.ndarray) -> Array:
    return eqx.filter_vmap(lambda network: network(rows))(members).mean(0)
