"""The one training loop: AdamW and early stopping, for several seeds at once.

A network is an Equinox module from a batch of inputs (an array or a tuple of them, rows first) to a batch of outputs.
Each epoch is one compiled call. Rows are padded to a power of two and the number of batches is a run-time value, so
a few more rows do not compile it again.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, Float, Int, PyTree

from dwellcast import progress
from dwellcast.nn.compiling import compiled
from dwellcast.nn.ensemble import Ensemble, padded_size

Loss = Callable[[Array, PyTree], Float[Array, " batch"]]
"""Each row's loss, from the network's outputs and the targets. Define it once, at module level: it keys the cache."""


def absolute_error(outputs: Array, targets: tuple[Array, Array]) -> Float[Array, " batch"]:
    """The loss for targets of `(values, weights)`, each [batch, output]. A weight of zero leaves a value out."""
    values, weights = targets
    return (jnp.abs(outputs - values) * weights).mean(1)


class Examples(NamedTuple):
    """Arrays, or tuples of arrays, with one row for each example."""

    inputs: PyTree
    targets: PyTree

    @property
    def size(self) -> int:
        return len(jax.tree.leaves(self)[0])

    def select(self, rows: Any) -> Examples:
        return jax.tree.map(lambda array: array[rows], self)


@dataclass(frozen=True, kw_only=True)
class Training:
    """How to train. A seed stops after `patience` epochs without a better validation loss, and keeps its best."""

    seeds: tuple[int, ...] = (0,)
    epochs: int = 50
    patience: int = 5
    batch: int = 512
    rate: float = 3e-3
    weight_decay: float = 1e-2

    def fit(self, build: Callable[[int], eqx.Module], loss: Loss, train: Examples, validation: Examples) -> Ensemble:
        """Train `build(seed)` for each seed. The untrained network competes too, so training cannot end worse."""
        if not (train.size and validation.size):
            raise ValueError("training needs at least one training row and one validation row")
        networks = [eqx.partition(build(seed), eqx.is_inexact_array) for seed in self.seeds]
        frame = networks[0][1]
        best = weights = _stack([arrays for arrays, _ in networks])
        shapes = jax.eval_shape(jax.vmap(optax.adamw(self.rate).init), weights)
        moments = jax.tree.map(lambda shape: np.zeros(shape.shape, shape.dtype), shapes)
        capacity = padded_size(max(train.size, validation.size), least=32 * self.batch)
        data = jax.device_put(tuple(_padded(examples, capacity) for examples in (train, validation)))
        shufflers = [np.random.default_rng(seed) for seed in self.seeds]
        order = np.zeros((len(self.seeds), capacity), np.int32)
        lowest, waited = np.full(len(self.seeds), np.inf), np.zeros(len(self.seeds), int)
        with progress.task("Training", self.epochs + 1) as advance:
            for epoch in range(self.epochs + 1):
                if (waited >= self.patience).all():
                    break
                order[:, : train.size] = [shuffler.permutation(train.size) for shuffler in shufflers]
                sizes = np.array([train.size if epoch else 0, validation.size], np.int32)
                weights, moments, score = _epoch(self, frame, loss, weights, moments, data, order, sizes)
                latest = np.asarray(score)
                better = (latest < lowest) & (waited < self.patience)
                lowest, waited = np.where(better, latest, lowest), np.where(better, 0, waited + 1)
                best = _choose(better, weights, best)
                advance(1)
        return Ensemble(members=eqx.combine(best, frame), best_loss=lowest)


def _stack(trees: list[PyTree]) -> PyTree:
    return jax.tree.map(lambda *arrays: np.stack(arrays), *trees)


def _choose(take_new: np.ndarray, new: PyTree, old: PyTree) -> PyTree:
    return jax.tree.map(lambda a, b: np.where(take_new, np.asarray(a).T, b.T).T, new, old)


def _padded(examples: Examples, capacity: int) -> Examples:
    """Repeats fill the spare rows, so that they are valid inputs. They carry no weight."""
    return examples.select(np.arange(capacity) % examples.size)


@compiled
def _epoch(
    settings: Training,
    frame: PyTree,
    loss: Loss,
    weights: PyTree,
    moments: PyTree,
    data: tuple[Examples, Examples],
    order: Int[np.ndarray, "seed capacity"],
    sizes: Int[np.ndarray, " 2"],
) -> tuple[PyTree, PyTree, Float[Array, " seed"]]:
    """One pass over the first `sizes[0]` training rows in each seed's order, then the mean validation loss."""
    optimiser = optax.adamw(settings.rate, weight_decay=settings.weight_decay)
    batches = -(-sizes // settings.batch)

    def batch_loss(weights: PyTree, examples: Examples, order: Array, size: ArrayLike, step: Array) -> Array:
        places = step * settings.batch + jnp.arange(settings.batch)
        inputs, targets = examples.select(order[places])
        return jnp.where(places < size, loss(eqx.combine(weights, frame)(inputs), targets), 0).mean()

    def one_seed(weights: PyTree, moments: PyTree, order: Array) -> tuple[PyTree, PyTree, Array]:
        def descend(step: Array, state: tuple[PyTree, PyTree]) -> tuple[PyTree, PyTree]:
            gradient = jax.grad(batch_loss)(state[0], data[0], order, sizes[0], step)
            updates, moments = optimiser.update(gradient, state[1], state[0])
            return optax.apply_updates(state[0], updates), moments

        def add_loss(step: Array, total: Array) -> Array:
            return total + batch_loss(weights, data[1], jnp.arange(len(order)), sizes[1], step)

        weights, moments = jax.lax.fori_loop(0, batches[0], descend, (weights, moments))
        return weights, moments, jax.lax.fori_loop(0, batches[1], add_loss, 0.0) * settings.batch / sizes[1]

    seeds: PyTree = weights, moments, order
    if jax.default_backend() != "cpu":
        return jax.vmap(one_seed)(*seeds)
    # A CPU is twice as quick taking the seeds in turn, each as a batch of one, whose products XLA fuses better.
    results = jax.lax.map(lambda seed: jax.vmap(one_seed)(*seed), jax.tree.map(lambda array: array[:, None], seeds))
    return jax.tree.map(lambda array: array[:, 0], results)
