"""What the sequence architectures share.

Each is built as `Architecture(shape, seed=...)` and maps [batch, period, channel] to [batch, target x horizon].
Inside, the batch is the last axis, which vectorises best.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from dwellcast.nn.ensemble import padded_size

Network = Callable[[Float[Array, "batch period channel"]], Float[Array, "batch output"]]


class Shape(NamedTuple):
    """The first `targets` channels are the targets' own past."""

    periods: int
    channels: int
    targets: int = 1
    horizon: int = 1

    @property
    def outputs(self) -> int:
        return self.targets * self.horizon


class Dense(eqx.Module):
    """An affine map of the first axis."""

    weight: Float[Array | np.ndarray, "output input"]
    bias: Float[Array | np.ndarray, " output"]

    def __init__(self, inputs: int, outputs: int, *, rng: np.random.Generator) -> None:
        self.weight = (rng.uniform(-1, 1, (outputs, inputs)) / np.sqrt(inputs)).astype(np.float32)
        self.bias = np.zeros(outputs, np.float32)

    def __call__(self, x: Float[Array, "input *rest"]) -> Float[Array, "output *rest"]:
        return (self.weight @ x.reshape(len(x), -1) + self.bias[:, None]).reshape(-1, *x.shape[1:])


class Embedded(eqx.Module):
    """A network whose last channels are a learned vector for each row's group. Groups are numbered from 0."""

    network: Network
    table: Float[Array | np.ndarray, "group width"]

    def __init__(self, network: Network, *, groups: int, width: int) -> None:
        self.network = network
        # Spare rows let different numbers of groups share one compilation.
        self.table = np.zeros((padded_size(groups, least=512), width), np.float32)

    def __call__(self, inputs: tuple[Float[Array, "batch period channel"], Int[Array, " batch"]]) -> Array:
        x, group = inputs
        vectors = jnp.repeat(jnp.asarray(self.table)[group, None], x.shape[1], axis=1)
        return self.network(jnp.concatenate([x, vectors], axis=-1))


def squared_error(outputs: Array, targets: tuple[Array, Array]) -> Float[Array, " batch"]:
    """The loss for targets of `(values, weights)`, each [batch, output]. A weight of zero leaves a value out."""
    values, weights = targets
    return ((outputs - values) ** 2 * weights).mean(1)
