"""N-HiTS and TSMixer against plain NumPy, one example at a time."""

import equinox as eqx
import numpy as np

from dwellcast.nn.nhits import NHiTS
from dwellcast.nn.sequence import Shape
from dwellcast.nn.tsmixer import TSMixer

SHAPE = Shape(periods=7, channels=3, targets=2, horizon=10)
WINDOWS = np.random.default_rng(0).normal(size=(4, 7, 3)).astype(np.float32)


def relu(x):
    return np.maximum(x, 0)


def test_nhits():
    network = NHiTS(SHAPE, seed=0, hidden=8)
    for window, found in zip(WINDOWS, eqx.filter_jit(network)(WINDOWS), strict=True):
        x, forecast = window.T.copy(), np.tile(window[-1, :2, None], 10)
        for block, kernel, count in zip(network.blocks, (2, 2, 1), (3, 5, 10), strict=True):
            pooled = np.transpose([x[:, max(end - kernel, 0) : end].max(1) for end in range(7, 0, -kernel)][::-1])
            hidden = relu(block.layers[1].weight @ relu(block.layers[0].weight @ pooled.ravel()))
            x[:2] -= (block.backcast.weight @ hidden).reshape(2, 7)
            for target, knots in enumerate((block.knots.weight @ hidden).reshape(2, count)):
                forecast[target] += np.interp(np.arange(10), np.linspace(0, 9, count), knots)
        np.testing.assert_allclose(found, forecast.ravel(), atol=1e-5)


def test_tsmixer():
    def normal(x):
        return (x - x.mean()) / np.sqrt(x.var() + 1e-2)

    network = TSMixer(SHAPE, seed=0, hidden=8)
    for x, found in zip(WINDOWS, eqx.filter_jit(network)(WINDOWS), strict=True):
        for block in network.blocks:
            x = x + relu(block.time.weight @ normal(x))
            x = x + relu(normal(x) @ block.widen.weight.T) @ block.narrow.weight.T
        np.testing.assert_allclose(found, (network.head.weight @ x[:, :2]).T.ravel(), atol=1e-5)
