"""GTA and MTGNN, adapted from forecasters to autoencoders of [channel, period, node].

Each passes through a code with one step for every `STRIDE` periods, without which it could copy its input.
"""

from __future__ import annotations

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dwellcast.nn.graph import Edges
from dwellcast.nn.sequence import Dense
from dwellcast.nn.transformer import EncoderLayer

Sequences = Float[Array, "channel period node"]
STRIDE = 4
_KERNELS = (2, 3, 6, 7)
_KEPT, _HOPS, _LEARNED_EDGES, _BLOCK = 0.05, 2, 6, 512


class Bottleneck(eqx.Module):
    """Squeeze each run of `STRIDE` periods to one number a channel, and widen it again."""

    squeeze: Dense
    widen: Dense

    def __init__(self, width: int, channels: int, *, rng: np.random.Generator) -> None:
        self.squeeze, self.widen = Dense(width * STRIDE, channels, rng=rng), Dense(channels, channels * STRIDE, rng=rng)

    def __call__(self, x: Sequences) -> Sequences:
        width, periods, nodes = x.shape
        code = self.squeeze(x.reshape(width, -1, STRIDE, nodes).swapaxes(1, 2).reshape(width * STRIDE, -1, nodes))
        return self.widen(code).reshape(len(code), STRIDE, -1, nodes).swapaxes(1, 2).reshape(-1, periods, nodes)


class GTA(eqx.Module):
    """Influence propagation, x'_i = sum_j MLP(x_i, x_j - x_i, x_j + x_i), then attention over each node's sequence."""

    message: tuple[Dense, Dense]
    positions: Float[Array | np.ndarray, "width period 1"]
    attention: EncoderLayer
    head: Bottleneck

    def __init__(self, shape: tuple[int, ...], width: int, *, seed: int) -> None:
        rng, (channels, periods, _) = np.random.default_rng(seed), shape
        self.message = Dense(3 * channels, width, rng=rng), Dense(width, width, rng=rng)
        self.positions = rng.normal(0, 0.1, (width, periods, 1)).astype(np.float32)
        self.attention, self.head = EncoderLayer(width, 1, rng=rng), Bottleneck(width, channels, rng=rng)

    def __call__(self, x: Sequences, edges: Edges) -> Sequences:
        other = x[..., edges.neighbours.T]
        own, shares = jnp.broadcast_to(x[:, :, None], other.shape), edges.weights.T / edges.weights.sum(1)
        hidden = jax.nn.relu(self.message[0](jnp.concatenate([own, other - own, other + own])))
        # The shares sum to one, so the perceptron's last layer may follow the sum.
        x = self.message[1]((hidden * shares).sum(2)) + self.positions
        return self.head(self.attention(x, x.shape[1]))


class GraphLearner(eqx.Module):
    """A = ReLU(tanh(3 (M1 M2' - M2 M1'))), of which each row keeps its largest few."""

    embeddings: Float[Array | np.ndarray, "2 node size"]

    def __call__(self) -> Edges:
        first, second = jnp.tanh(3 * self.embeddings)
        left, right = jnp.hstack([first, -second]), jnp.hstack([second, first])
        fixed, edges = jax.lax.stop_gradient((left, right)), min(_LEARNED_EDGES, len(left))
        kept = jax.lax.map(lambda row: jax.lax.top_k(fixed[1] @ row, edges)[1], fixed[0], batch_size=_BLOCK)
        return Edges(kept, jax.nn.relu(jnp.tanh(3 * (left[:, None] * right[kept]).sum(-1))))


def mix_hops(x: Sequences, graph: Edges) -> Sequences:
    """H_p = 0.05 X + 0.95 A H_(p-1), along A and along its transpose, with self-loops and rows summing to 1."""
    rows, weights = x.reshape(-1, x.shape[-1]).T, graph.weights[..., None]

    def along(h: Array) -> Array:
        return h + (h[graph.neighbours] * weights).sum(1)

    def against(h: Array) -> Array:
        return h.at[graph.neighbours].add(h[:, None] * weights)

    hops = [rows]
    for spread in (along, against):
        hidden, degree = rows, spread(jnp.ones((len(rows), 1)))
        for _ in range(_HOPS):
            hidden = _KEPT * rows + (1 - _KEPT) * spread(hidden) / degree
            hops.append(hidden)
    return jnp.hstack(hops).T.reshape(-1, *x.shape[1:])


class MTGNNLayer(eqx.Module):
    """A gated, dilated inception convolution, then mix-hop propagation."""

    kernels: tuple[Dense, ...]
    select: Dense
    dilation: int = eqx.field(static=True)

    def __init__(self, width: int, dilation: int, *, rng: np.random.Generator) -> None:
        self.kernels = tuple(Dense(size * width, 2 * width // len(_KERNELS), rng=rng) for size in _KERNELS)
        self.select, self.dilation = Dense((1 + 2 * _HOPS) * width, width, rng=rng), dilation

    def __call__(self, x: Sequences, graph: Edges) -> tuple[Sequences, Sequences]:
        """The residual output, and the skip connection."""
        width, periods, _ = x.shape
        lags = self.dilation * np.arange(max(_KERNELS))
        padded = jnp.pad(x, ((0, 0), (lags[-1], 0), (0, 0)))
        lagged = jnp.concatenate([padded[:, lags[-1] - lag :][:, :periods] for lag in lags])
        both = jnp.concatenate(
            [dense(lagged[: size * width]) for dense, size in zip(self.kernels, _KERNELS, strict=True)]
        )
        gated = jnp.tanh(both[::2]) * jax.nn.sigmoid(both[1::2])
        return x + self.select(mix_hops(gated, graph)), gated


class MTGNN(eqx.Module):
    """It learns its own graph, and ignores the one that it is given. The width is a multiple of four."""

    learner: GraphLearner
    embed: Dense
    layers: tuple[MTGNNLayer, ...]
    head: Bottleneck

    def __init__(self, shape: tuple[int, ...], width: int, *, seed: int) -> None:
        rng, (channels, _, nodes) = np.random.default_rng(seed), shape
        self.learner = GraphLearner(rng.normal(0, 0.1, (2, nodes, 8)).astype(np.float32))
        self.embed = Dense(channels, width, rng=rng)
        self.layers = tuple(MTGNNLayer(width, dilation, rng=rng) for dilation in (1, 2))
        self.head = Bottleneck((1 + len(self.layers)) * width, channels, rng=rng)

    def __call__(self, x: Sequences, edges: Edges) -> Sequences:
        graph, x, skips = self.learner(), self.embed(x), []
        for layer in self.layers:
            x, skip = layer(x, graph)
            skips.append(skip)
        return self.head(jnp.concatenate([x, *skips]))
