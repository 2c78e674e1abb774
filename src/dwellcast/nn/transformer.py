"""A Transformer encoder over periods, read out at the last one."""

from __future__ import annotations

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float

from dwellcast.errors import DwellcastError
from dwellcast.nn.sequence import Dense, Shape


def _normalised(x: Array) -> Array:
    """Layer normalisation of the first axis. A dense layer always follows, and takes the part of its gain and bias."""
    centred = x - x.mean(0)
    return centred * jax.lax.rsqrt((centred**2).mean(0) + 1e-5)


def _positions(width: int, periods: int) -> Float[np.ndarray, "width period"]:
    """Sines and cosines of the period, at wavelengths from 6 periods up."""
    angles = np.arange(periods) / 100 ** (np.arange(width)[:, None] // 2 * 2 / width)
    return np.sin(angles + np.arange(width)[:, None] % 2 * np.pi / 2).astype(np.float32)


class EncoderLayer(eqx.Module):
    """Self-attention, then a two-layer perceptron. Each is added to its input, and takes that input normalised."""

    query: Dense
    key_value: Dense
    merge: Dense
    widen: Dense
    narrow: Dense
    heads: int = eqx.field(static=True)

    def __init__(self, width: int, heads: int, *, rng: np.random.Generator) -> None:
        self.query, self.key_value = Dense(width, width, rng=rng), Dense(width, 2 * width, rng=rng)
        self.merge = Dense(width, width, rng=rng)
        self.widen, self.narrow = Dense(width, 2 * width, rng=rng), Dense(2 * width, width, rng=rng)
        self.heads = heads

    def __call__(self, x: Float[Array, "width period batch"], last: int) -> Float[Array, "width last batch"]:
        """The outputs at the `last` periods, which attend to all."""
        width, periods, batch = x.shape
        size, normal = width // self.heads, _normalised(x)
        query = self.query(normal[:, -last:]).reshape(self.heads, size, last, 1, batch)
        key, value = self.key_value(normal).reshape(2, self.heads, size, 1, periods, batch)
        attention = jax.nn.softmax((query * key).sum(1, keepdims=True) / size**0.5, axis=3)
        x = x[:, -last:] + self.merge((attention * value).sum(3).reshape(width, last, batch))
        return x + self.narrow(jax.nn.relu(self.widen(_normalised(x))))


class Transformer(eqx.Module):
    embed: Dense
    layers: tuple[EncoderLayer, ...]
    head: Dense

    def __init__(self, shape: Shape, *, seed: int, width: int = 32, heads: int = 4, layers: int = 1) -> None:
        if min(width, heads, layers) < 1 or width % heads:
            raise DwellcastError(
                f"a Transformer cannot have {layers} layers of width {width} with {heads} heads. "
                "Each must be 1 or more, and the width a multiple of the heads."
            )
        rng = np.random.default_rng(seed)
        self.embed = Dense(shape.channels, width, rng=rng)
        self.layers = tuple(EncoderLayer(width, heads, rng=rng) for _ in range(layers))
        self.head = Dense(width, shape.outputs, rng=rng)

    def __call__(self, x: Float[Array, "batch period channel"]) -> Float[Array, "batch output"]:
        x = self.embed(x.T) + _positions(len(self.embed.bias), x.shape[1])[..., None]
        for layer in self.layers[:-1]:
            x = layer(x, x.shape[1])
        return self.head(self.layers[-1](x, 1)[:, 0]).T
