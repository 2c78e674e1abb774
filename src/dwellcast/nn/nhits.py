"""N-HiTS: blocks that each read the window at one resolution and forecast at another."""

from __future__ import annotations

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dwellcast.errors import DwellcastError
from dwellcast.nn.sequence import Dense, Shape

_STACKS = ((2, 4), (2, 2), (1, 1))
"""Each block's pooling kernel, and the steps of the horizon to one of its knots."""


def interpolation(knots: int, horizon: int) -> Float[np.ndarray, "horizon knot"]:
    """The weights that draw straight lines through knots spread evenly over the horizon."""
    steps = np.linspace(0, knots - 1, horizon)
    return np.maximum(1 - np.abs(steps[:, None] - np.arange(knots)), 0).astype(np.float32)


class Block(eqx.Module):
    layers: tuple[Dense, Dense]
    backcast: Dense
    knots: Dense
    kernel: int = eqx.field(static=True)
    shape: Shape = eqx.field(static=True)

    def __init__(self, shape: Shape, kernel: int, stride: int, hidden: int, *, rng: np.random.Generator) -> None:
        pooled = -(-shape.periods // kernel) * shape.channels
        self.layers = Dense(pooled, hidden, rng=rng), Dense(hidden, hidden, rng=rng)
        self.backcast = Dense(hidden, shape.targets * shape.periods, rng=rng)
        self.knots = Dense(hidden, shape.targets * -(-shape.horizon // stride), rng=rng)
        self.kernel, self.shape = kernel, shape

    def __call__(self, x: Float[Array, "channel period batch"]) -> tuple[Array, Float[Array, "target horizon batch"]]:
        """The window less this block's backcast of the targets, and its part of the forecast."""
        (channels, periods, batch), targets = x.shape, self.shape.targets
        padded = jnp.concatenate([x[:, :1]] * (-periods % self.kernel) + [x], axis=1)
        hidden = padded.reshape(channels, -1, self.kernel, batch).max(2).reshape(-1, batch)
        for layer in self.layers:
            hidden = jax.nn.relu(layer(hidden))
        knots = self.knots(hidden).reshape(targets, -1, batch)
        residual = x[:targets] - self.backcast(hidden).reshape(targets, periods, batch)
        return jnp.concatenate([residual, x[targets:]]), interpolation(knots.shape[1], self.shape.horizon) @ knots


class NHiTS(eqx.Module):
    blocks: tuple[Block, ...]

    def __init__(self, shape: Shape, *, seed: int, hidden: int = 64) -> None:
        if hidden < 1:
            raise DwellcastError(f"N-HiTS cannot have a width of {hidden}. It must be 1 or more.")
        rng = np.random.default_rng(seed)
        self.blocks = tuple(Block(shape, kernel, stride, hidden, rng=rng) for kernel, stride in _STACKS)

    def __call__(self, x: Float[Array, "batch period channel"]) -> Float[Array, "batch output"]:
        x = x.T
        forecast = x[: self.blocks[0].shape.targets, -1:]
        for block in self.blocks:
            x, part = block(x)
            forecast = forecast + part
        return forecast.reshape(-1, x.shape[-1]).T
