"""The sequence networks, against one-example-at-a-time NumPy versions of their textbook equations."""

import equinox as eqx
import jax
import numpy as np
import pytest
from scipy.special import expit, softmax

from dwellcast import DwellcastError
from dwellcast.nn.recurrent import GRU, LSTM
from dwellcast.nn.sequence import Embedded, Shape, squared_error
from dwellcast.nn.transformer import Transformer

SHAPE = Shape(periods=5, channels=3, targets=2, horizon=2)
X = np.random.default_rng(0).normal(size=(4, 5, 3)).astype(np.float32)


def disturbed(network):
    """With no weight left at zero."""
    rng = np.random.default_rng(1)
    return jax.tree.map(lambda array: (array + rng.normal(0, 0.3, array.shape)).astype(np.float32), network)


def dense(layer, x):
    return x @ layer.weight.T + layer.bias


def lstm(network, sequence):
    h = c = np.zeros(6)
    for x in sequence:
        i, f, g, o = dense(network.gates, np.r_[x, h]).reshape(4, 6)
        c = expit(f + 1) * c + expit(i) * np.tanh(g)
        h = expit(o) * np.tanh(c)
    return dense(network.head, h)


def gru(network, sequence):
    h = np.zeros(6)
    for x in sequence:
        r, z = expit(dense(network.gates, np.r_[x, h])).reshape(2, 6)
        h = z * h + (1 - z) * np.tanh(dense(network.candidate, np.r_[x, r * h]))
    return dense(network.head, h)


def transformer(network, sequence):
    def norm(x):
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)

    x = dense(network.embed, sequence)
    for column in range(0, 6, 2):
        angle = np.arange(len(x)) / 100 ** (column / 6)
        x[:, column : column + 2] += np.c_[np.sin(angle), np.cos(angle)]
    for layer in network.layers:
        q, (k, v) = dense(layer.query, norm(x)), np.hsplit(dense(layer.key_value, norm(x)), 2)
        heads = [softmax(q[:, s] @ k[:, s].T / np.sqrt(3), axis=1) @ v[:, s] for s in (slice(3), slice(3, 6))]
        x = x + dense(layer.merge, np.hstack(heads))
        x = x + dense(layer.narrow, np.maximum(dense(layer.widen, norm(x)), 0))
    return dense(network.head, x[-1])


CASES = {
    "lstm": (LSTM(SHAPE, seed=0, hidden=6), lstm),
    "gru": (GRU(SHAPE, seed=0, hidden=6), gru),
    "transformer": (Transformer(SHAPE, seed=0, width=6, heads=2, layers=2), transformer),
}


@pytest.mark.parametrize("name", CASES)
def test_outputs_and_slopes_match_the_equations(name):
    network, reference = disturbed(CASES[name][0]), CASES[name][1]
    direction = np.random.default_rng(2).normal(size=X.shape).astype(np.float32)
    outputs, slopes = eqx.filter_jit(lambda net: jax.jvp(net, (X,), (direction,)))(network)

    def expected(step):
        return np.array([reference(network, sequence) for sequence in X + step * direction.astype(float)])

    np.testing.assert_allclose(outputs, expected(0), atol=1e-4)
    np.testing.assert_allclose(slopes, (expected(1e-6) - expected(-1e-6)) / 2e-6, atol=1e-3)


def test_an_embedding_joins_every_period_as_more_channels():
    network, groups = disturbed(Embedded(eqx.nn.Identity(), groups=700, width=2)), np.array([699, 0, 5, 0])
    joined = network((X, groups))
    np.testing.assert_array_equal(joined[..., :3], X)
    for period in range(5):
        np.testing.assert_array_equal(joined[:, period, 3:], network.table[groups])


def test_squared_error_leaves_out_values_without_weight():
    loss = squared_error(np.array([[1.0, 9.0]]), (np.array([[4.0, 0.0]]), np.array([[2.0, 0.0]])))
    assert loss.tolist() == [9.0]


def test_heads_must_divide_the_width():
    with pytest.raises(DwellcastError, match="multiple of the heads"):
        Transformer(SHAPE, seed=0, width=10, heads=4)
