"""The LSTM and the GRU: one recurrent layer, and a linear map from its last state."""

from __future__ import annotations

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dwellcast.nn.sequence import Dense, Shape


def _sigmoid(x: Array) -> Array:
    # The same function as 1 / (1 + exp(-x)), and quicker on a CPU.
    return 0.5 + 0.5 * jnp.tanh(x / 2)


class LSTM(eqx.Module):
    gates: Dense
    """From the inputs and the state to the input, forget, candidate and output gates, in that order."""
    head: Dense

    def __init__(self, shape: Shape, *, seed: int, hidden: int = 32) -> None:
        rng = np.random.default_rng(seed)
        self.gates = Dense(shape.channels + hidden, 4 * hidden, rng=rng)
        self.head = Dense(hidden, shape.outputs, rng=rng)

    def __call__(self, x: Float[Array, "batch period channel"]) -> Float[Array, "batch output"]:
        def step(carried: tuple[Array, Array], inputs: Array) -> tuple[tuple[Array, Array], None]:
            state, memory = carried
            admit, forget, candidate, emit = jnp.split(self.gates(jnp.concatenate([inputs, state])), 4)
            # The added 1 makes an untrained cell remember.
            memory = _sigmoid(forget + 1) * memory + _sigmoid(admit) * jnp.tanh(candidate)
            return (_sigmoid(emit) * jnp.tanh(memory), memory), None

        empty = jnp.zeros((self.head.weight.shape[1], len(x)), x.dtype)
        (state, _), _ = jax.lax.scan(step, (empty, empty), x.transpose(1, 2, 0))
        return self.head(state).T


class GRU(eqx.Module):
    gates: Dense
    """From the inputs and the state to the reset and update gates, in that order."""
    candidate: Dense
    head: Dense

    def __init__(self, shape: Shape, *, seed: int, hidden: int = 32) -> None:
        rng = np.random.default_rng(seed)
        self.gates = Dense(shape.channels + hidden, 2 * hidden, rng=rng)
        self.candidate = Dense(shape.channels + hidden, hidden, rng=rng)
        self.head = Dense(hidden, shape.outputs, rng=rng)

    def __call__(self, x: Float[Array, "batch period channel"]) -> Float[Array, "batch output"]:
        def step(state: Array, inputs: Array) -> tuple[Array, None]:
            reset, keep = jnp.split(_sigmoid(self.gates(jnp.concatenate([inputs, state]))), 2)
            candidate = jnp.tanh(self.candidate(jnp.concatenate([inputs, reset * state])))
            return keep * state + (1 - keep) * candidate, None

        empty = jnp.zeros((self.head.weight.shape[1], len(x)), x.dtype)
        return self.head(jax.lax.scan(step, empty, x.transpose(1, 2, 0))[0]).T
