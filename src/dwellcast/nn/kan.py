"""Kolmogorov-Arnold layers: a learned cubic spline on every edge."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

BOUND = 3.0
"""The grid spans -BOUND to BOUND, which suits standardised inputs."""


@jax.custom_jvp
def _bump(offset: Array) -> Array:
    """The uniform cubic B-spline, `offset` knot steps from its centre."""
    distance = jnp.abs(offset)
    return (jnp.maximum(2 - distance, 0) ** 3 - 4 * jnp.maximum(1 - distance, 0) ** 3) / 6


@_bump.defjvp
def _bump_slope(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    # In closed form, the backward pass keeps one array in place of a mask for each branch above.
    distance = jnp.abs(primals[0])
    slope = 2 * jnp.maximum(1 - distance, 0) ** 2 - jnp.maximum(2 - distance, 0) ** 2 / 2
    return _bump(primals[0]), jnp.sign(primals[0]) * slope * tangents[0]


def spline_basis(x: Array, grid: int) -> list[Array]:
    """The `grid + 3` cubic B-splines on `grid` equal intervals. All vanish three steps outside the grid."""
    position = (x + BOUND) * (grid / (2 * BOUND))
    return [_bump(position - centre) for centre in range(-1, grid + 2)]


class KANLayer(eqx.Module):
    """y_j = sum_i w_ji SiLU(x_i) + sum_im c_jim B_m(x_i). The batch is the last axis, which vectorises best."""

    weights: Float[Array | np.ndarray, "output function input"]
    """Function 0 is SiLU; the rest are the B-splines in order."""

    def __init__(self, inputs: int, outputs: int, *, grid: int, rng: np.random.Generator, gain: float = 1.0) -> None:
        spread = gain / np.sqrt(inputs) * np.array([1] + [0.25] * (grid + 3))
        self.weights = rng.normal(0, spread[:, None], (outputs, grid + 4, inputs)).astype(np.float32)

    def __call__(self, x: Float[Array, "input batch"]) -> Float[Array, "output batch"]:
        return self.weights.reshape(len(self.weights), -1) @ jnp.concatenate(self._functions(x))

    def edges(self, x: Float[Array, " point"]) -> Float[Array, "output input point"]:
        """The learned curve on every edge."""
        return jnp.einsum("ofi,fp->oip", self.weights, jnp.stack(self._functions(x)))

    def _functions(self, x: Array) -> list[Array]:
        return [jax.nn.silu(x), *spline_basis(x, self.weights.shape[1] - 4)]


class KAN(eqx.Module):
    """A stack of KAN layers. With `silent`, the last starts at zero, so the untrained network outputs nothing."""

    layers: tuple[KANLayer, ...]

    def __init__(self, widths: Sequence[int], *, seed: int, grid: int = 5, silent: bool = False) -> None:
        rng = np.random.default_rng(seed)
        gains = [1.0] * (len(widths) - 2) + [0.0 if silent else 1.0]
        self.layers = tuple(
            KANLayer(inputs, outputs, grid=grid, rng=rng, gain=gain)
            for (inputs, outputs), gain in zip(pairwise(widths), gains, strict=True)
        )

    def __call__(self, rows: Float[Array, "batch input"]) -> Float[Array, "batch output"]:
        x = rows.T
        for layer in self.layers:
            x = layer(x)
        return x.T
