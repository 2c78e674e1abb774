"""Graph layers over lists of neighbours, and the autoencoders made of them. Features are [feature, ..., node]."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from dwellcast.nn.sequence import Dense

Nodes = Float[Array, "feature *rest node"]


class Edges(NamedTuple):
    """Each node's list starts with itself. A spare place has no weight."""

    neighbours: Int[Array, "node edge"]
    weights: Float[Array, "node edge"]

    def total(self, x: Nodes, weights: Float[Array, "node edge"]) -> Nodes:
        """The weighted sum over each node's list. Nodes go first for the gather, which then copies whole rows."""
        rows = x.reshape(-1, x.shape[-1]).T
        return (rows[self.neighbours] * weights[..., None]).sum(1).T.reshape(x.shape)

    def shares(self) -> Float[Array, "node edge"]:
        """Equal shares for the neighbours, and none for the node itself."""
        joined = (self.weights > 0).at[:, 0].set(False)
        return joined / jnp.maximum(joined.sum(1, keepdims=True), 1)


Layer = Callable[[Nodes, Edges], Nodes]


class Convolution(eqx.Module):
    """GCN: h'_i = sum_j w_ij / sqrt(d_i d_j) W h_j + b."""

    dense: Dense

    def __init__(self, inputs: int, outputs: int, *, rng: np.random.Generator) -> None:
        self.dense = Dense(inputs, outputs, rng=rng)

    def __call__(self, x: Nodes, edges: Edges) -> Nodes:
        degree = edges.weights.sum(1)
        weights = edges.weights * jax.lax.rsqrt(degree[:, None] * degree[edges.neighbours])
        outputs, inputs = self.dense.weight.shape
        # The sum commutes with W, so it is taken on the narrower side.
        if inputs <= outputs:
            return self.dense(edges.total(x, weights))
        return edges.total(self.dense.weight @ x, weights) + self.dense.bias[:, None]


class Attention(eqx.Module):
    """GAT: each head weighs a node's list by softmax_j LeakyReLU(a . [W h_i, W h_j]). Heads are concatenated."""

    dense: Dense
    vectors: Float[Array | np.ndarray, "2 head size"]
    outputs: int = eqx.field(static=True)

    def __init__(self, inputs: int, outputs: int, *, rng: np.random.Generator, heads: int = 4) -> None:
        size = -(-outputs // heads)
        self.dense, self.outputs = Dense(inputs, heads * size, rng=rng), outputs
        self.vectors = rng.normal(0, size**-0.5, (2, heads, size)).astype(np.float32)

    def __call__(self, x: Nodes, edges: Edges) -> Nodes:
        hidden = self.dense(x).reshape(*self.vectors.shape[1:], -1)
        own, other = (self.vectors[..., None] * hidden).sum(2)
        logits = jax.nn.leaky_relu(own[..., None] + other[:, edges.neighbours], 0.2)
        weights = jax.nn.softmax(logits, axis=-1, where=edges.weights > 0)
        return jax.vmap(edges.total)(hidden, weights).reshape(-1, x.shape[-1])[: self.outputs]


class Sage(eqx.Module):
    """GraphSAGE: h'_i = [W_s h_i, W_n mean_j h_j]."""

    own: Dense
    others: Dense

    def __init__(self, inputs: int, outputs: int, *, rng: np.random.Generator) -> None:
        self.own, self.others = Dense(inputs, outputs - outputs // 2, rng=rng), Dense(inputs, outputs // 2, rng=rng)

    def __call__(self, x: Nodes, edges: Edges) -> Nodes:
        return jnp.concatenate([self.own(x), edges.total(self.others(x), edges.shares())])


class NodeWise(eqx.Module):
    """A dense layer, which ignores the graph."""

    dense: Dense

    def __init__(self, inputs: int, outputs: int, *, rng: np.random.Generator) -> None:
        self.dense = Dense(inputs, outputs, rng=rng)

    def __call__(self, x: Nodes, edges: Edges) -> Nodes:
        return self.dense(x)


class Autoencoder(eqx.Module):
    """Layers of these kinds, each `hidden` wide but the last, with a ReLU between them."""

    layers: tuple[Layer, ...]

    def __init__(self, kinds: tuple[Callable[..., Layer], ...], features: int, hidden: int, *, seed: int) -> None:
        rng, widths = np.random.default_rng(seed), [features, *[hidden] * (len(kinds) - 1), features]
        self.layers = tuple(kind(*widths[at : at + 2], rng=rng) for at, kind in enumerate(kinds))

    def __call__(self, x: Nodes, edges: Edges) -> Nodes:
        for layer in self.layers[:-1]:
            x = jax.nn.relu(layer(x, edges))
        return self.layers[-1](x, edges)


class OnGraph(eqx.Module):
    """A network with the graph and the features that it is to reconstruct, so that an example is a piece's number.

    The training loop copies examples many times, and a whole graph is too large for that. These arrays get no
    gradient, and so stay as they are provided that there is no weight decay. Neighbours are held as floats, which
    gives them an axis of seeds like the rest.
    """

    network: Layer
    features: Float[Array | np.ndarray, "piece feature *rest node"]
    """NaN where unknown: the network is given zero there, and its answer is not counted."""
    edges: Float[Array | np.ndarray, "2 node edge"]

    def errors(self, piece: Array | int) -> Nodes:
        """The squared error of each feature."""
        features, edges = jax.lax.stop_gradient((jnp.asarray(self.features)[piece], jnp.asarray(self.edges)))
        known = jnp.nan_to_num(features)
        answer = self.network(known, Edges(edges[0].astype(int), edges[1]))
        return jnp.where(jnp.isnan(features), 0, answer - known) ** 2

    def __call__(self, pieces: Int[Array, " 1"]) -> Float[Array, " 1"]:
        """The loss: the mean of the nodes' error norms. Under squared norms, the strangest node is learned first."""
        errors = self.errors(pieces[0])
        return jnp.sqrt(errors.reshape(-1, errors.shape[-1]).mean(0) + 1e-6).mean()[None]
