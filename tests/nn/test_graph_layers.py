"""Each layer against its formula on a dense adjacency matrix."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import softmax

from dwellcast.nn.graph import Attention, Autoencoder, Convolution, Edges, OnGraph, Sage
from dwellcast.nn.graph_temporal import GraphLearner, mix_hops
from dwellcast.nn.training import Examples, Training

NODES = 9
RNG = np.random.default_rng(0)
NEIGHBOURS = (np.arange(NODES)[:, None] + [0, 1, 3, 4]) % NODES
WEIGHTS = np.column_stack([np.ones(NODES), RNG.random((NODES, 3)) * (np.arange(NODES) > 0)[:, None]])
EDGES, X = Edges(jnp.asarray(NEIGHBOURS), jnp.asarray(WEIGHTS)), RNG.normal(size=(6, NODES)).astype(np.float32)


def dense(edges):
    matrix = np.zeros((NODES, NODES))
    np.put_along_axis(matrix, np.asarray(edges.neighbours), np.asarray(edges.weights), 1)
    return matrix


def run(layer):
    return eqx.filter_jit(layer)(X, EDGES)


@pytest.mark.parametrize("outputs", [3, 8])
def test_convolution(outputs):
    layer, degree = Convolution(6, outputs, rng=RNG), dense(EDGES).sum(1)
    expected = dense(EDGES) / np.sqrt(np.outer(degree, degree)) @ X.T @ layer.dense.weight.T
    np.testing.assert_allclose(run(layer).T, expected, atol=1e-5)


def test_attention():
    layer, heads = Attention(6, 8, rng=RNG), []
    for head, hidden in enumerate((layer.dense.weight @ X).reshape(4, 2, NODES)):
        logits = (layer.vectors[0, head] @ hidden)[:, None] + layer.vectors[1, head] @ hidden
        heads.append(hidden @ softmax(np.where(dense(EDGES) > 0, np.maximum(logits, 0.2 * logits), -np.inf), 1).T)
    np.testing.assert_allclose(run(layer), np.vstack(heads), atol=1e-5)


def test_sage():
    layer, joined = Sage(6, 4, rng=RNG), (dense(EDGES) > 0) - np.eye(NODES)
    mean = X @ (joined / np.maximum(joined.sum(1, keepdims=True), 1)).T
    np.testing.assert_allclose(run(layer), np.vstack([layer.own.weight @ X, layer.others.weight @ mean]), atol=1e-5)


def test_the_learned_graph_and_its_mix_hops():
    learner = GraphLearner(RNG.normal(0, 0.2, (2, NODES, 4)).astype(np.float32))
    first, second = np.tanh(3 * learner.embeddings)
    expected = np.maximum(np.tanh(3 * (first @ second.T - second @ first.T)), 0)
    expected *= expected >= np.sort(expected)[:, [-6]]
    graph = eqx.filter_jit(learner)()
    np.testing.assert_allclose(dense(graph), expected, atol=1e-5)
    hops = [X]
    for matrix in (expected + np.eye(NODES), expected.T + np.eye(NODES)):
        hidden = X
        for _ in range(2):
            hidden = 0.05 * X + 0.95 * hidden @ (matrix / matrix.sum(1, keepdims=True)).T
            hops.append(hidden)
    np.testing.assert_allclose(eqx.filter_jit(mix_hops)(X[:, None], graph)[:, 0], np.vstack(hops), atol=1e-5)


def test_training_moves_the_weights_and_leaves_the_graph_and_features():
    features, edges = np.where(X > 1.5, np.nan, X)[None], np.stack([NEIGHBOURS, WEIGHTS]).astype(np.float32)
    steps = Examples(np.zeros(20, np.int32), np.zeros(20))
    fitted = Training(epochs=3, batch=1, rate=0.02, weight_decay=0).fit(
        lambda seed: OnGraph(Autoencoder((Convolution, Convolution), 6, 8, seed=seed), features, edges),
        lambda outputs, _: outputs,
        steps,
        steps,
    )
    untrained = OnGraph(Autoencoder((Convolution, Convolution), 6, 8, seed=0), features, edges)
    assert fitted.best_loss[0] < 0.8 * untrained(steps.inputs).mean()
    np.testing.assert_array_equal(fitted.member(0).features, features)
    np.testing.assert_array_equal(fitted.member(0).edges, edges)
