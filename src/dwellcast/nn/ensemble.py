"""The networks that several seeds trained, run as one."""

from __future__ import annotations

from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float, PyTree

from dwellcast.nn.compiling import compiled

_CHUNK = 256


def padded_size(rows: int, *, least: int) -> int:
    """`least`, doubled until it holds the rows. Few sizes mean few compilations."""
    return least << max(0, (rows - 1) // least).bit_length()


class Ensemble(eqx.Module):
    """`members` is one network whose every weight has a leading axis of seeds."""

    members: PyTree
    best_loss: Float[np.ndarray, " seed"]

    def member(self, seed: int) -> PyTree:
        """The network at this place among the seeds."""
        return jax.tree.map(lambda leaf: leaf[seed] if eqx.is_array(leaf) else leaf, self.members)

    def each(self, inputs: PyTree) -> Float[np.ndarray, "seed batch ..."]:
        """Every seed's outputs. JAX inputs are traced; NumPy inputs run in compiled chunks of one size."""
        first = jax.tree.leaves(inputs)[0]
        if isinstance(first, jax.Array):
            return _run(self.members, inputs)
        chunks = [
            _run(self.members, _rows(inputs, np.arange(start, start + _CHUNK) % len(first)))
            for start in range(0, len(first), _CHUNK)
        ]
        return np.concatenate(chunks, axis=1)[:, : len(first)]

    def __call__(self, inputs: PyTree) -> Float[np.ndarray, "batch ..."]:
        """The mean over seeds."""
        return self.each(inputs).mean(0)


def _rows(inputs: PyTree, rows: np.ndarray) -> PyTree:
    return jax.tree.map(lambda array: array[rows], inputs)


@compiled
def _run(members: PyTree, inputs: PyTree) -> Any:
    return eqx.filter_vmap(lambda network: network(inputs))(members)
