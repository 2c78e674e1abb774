"""Kolmogorov-Arnold layers: a learned cubic spline on every edge."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dwellcast.nn.splines import bump, spline_basis

_PIECE_ROWS, _MOST_PIECES = 256, 4
"""A large batch runs as pieces, which fit the cache and let XLA use several cores. Each adds to compilation."""

_bump = jax.custom_jvp(bump)


@_bump.defjvp
def _bump_slope(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    # In closed form, the backward pass keeps one array in place of a mask for each branch.
    distance = jnp.abs(primals[0])
    slope = 2 * jnp.maximum(1 - distance, 0) ** 2 - jnp.maximum(2 - distance, 0) ** 2 / 2
    return _bump(primals[0]), jnp.sign(primals[0]) * slope * tangents[0]


class KANLayer(eqx.Module):
    """y_j = sum_i w_ji SiLU(x_i) + sum_im c_jim B_m(x_i). The batch is the last axis, which vectorises best."""

    weights: Float[Array | np.ndarray, "output function input"]
    """Function 0 is SiLU; the rest are the B-splines in order."""

    def __init__(self, inputs: int, outputs: int, *, grid: int, rng: np.random.Generator) -> None:
        spread = np.array([1] + [0.25] * (grid + 3)) / np.sqrt(inputs)
        self.weights = rng.normal(0, spread[:, None], (outputs, grid + 4, inputs)).astype(np.float32)

    def __call__(self, x: Float[Array, "input batch"]) -> Float[Array, "output batch"]:
        return self.weights.reshape(len(self.weights), -1) @ jnp.concatenate(self._functions(x))

    def edges(self, x: Float[Array, " point"]) -> Float[Array, "output input point"]:
        """The learned curve on every edge."""
        return jnp.einsum("ofi,fp->oip", self.weights, jnp.stack(self._functions(x)))

    def _functions(self, x: Array) -> list[Array]:
        return [jax.nn.silu(x), *spline_basis(x, self.weights.shape[1] - 4, _bump)]


class KAN(eqx.Module):
    """A stack of KAN layers."""

    layers: tuple[KANLayer, ...]

    def __init__(self, widths: Sequence[int], *, seed: int, grid: int = 5) -> None:
        rng = np.random.default_rng(seed)
        self.layers = tuple(KANLayer(inputs, outputs, grid=grid, rng=rng) for inputs, outputs in pairwise(widths))

    def __call__(self, rows: Float[Array, "batch input"]) -> Float[Array, "batch output"]:
        pieces = jnp.array_split(rows.T.astype(np.float32), np.clip(len(rows) // _PIECE_ROWS, 1, _MOST_PIECES), axis=1)
        for layer in self.layers:
            pieces = [layer(piece) for piece in pieces]
        return jnp.concatenate(pieces, axis=1).T
