"""TSMixer: layers that mix along time and across channels in turn."""

from __future__ import annotations

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float

from dwellcast.errors import DwellcastError
from dwellcast.nn.sequence import Dense, Shape

Windows = Float[Array, "channel period batch"]


def _normalised(x: Windows) -> Windows:
    """Layer normalisation over both channels and periods, so that a window keeps its shape."""
    centred = x - x.mean((0, 1))
    return centred * jax.lax.rsqrt((centred**2).mean((0, 1)) + 1e-2)


class MixerBlock(eqx.Module):
    """One map of the periods, shared by the channels; then a perceptron of the channels, shared by the periods."""

    time: Dense
    widen: Dense
    narrow: Dense

    def __init__(self, shape: Shape, hidden: int, *, rng: np.random.Generator) -> None:
        self.time = Dense(shape.periods, shape.periods, rng=rng)
        self.widen, self.narrow = Dense(shape.channels, hidden, rng=rng), Dense(hidden, shape.channels, rng=rng)

    def __call__(self, x: Windows) -> Windows:
        x = x + jax.nn.relu(self.time(_normalised(x).swapaxes(0, 1))).swapaxes(0, 1)
        return x + self.narrow(jax.nn.relu(self.widen(_normalised(x))))


class TSMixer(eqx.Module):
    blocks: tuple[MixerBlock, ...]
    head: Dense
    targets: int = eqx.field(static=True)

    def __init__(self, shape: Shape, *, seed: int, hidden: int = 32, blocks: int = 2) -> None:
        if min(hidden, blocks) < 1:
            raise DwellcastError(f"a TSMixer cannot have {blocks} blocks of width {hidden}. Each must be 1 or more.")
        rng = np.random.default_rng(seed)
        self.blocks = tuple(MixerBlock(shape, hidden, rng=rng) for _ in range(blocks))
        self.head, self.targets = Dense(shape.periods, shape.horizon, rng=rng), shape.targets

    def __call__(self, x: Float[Array, "batch period channel"]) -> Float[Array, "batch output"]:
        x = x.T
        for block in self.blocks:
            x = block(x)
        return self.head(x[: self.targets].swapaxes(0, 1)).T.reshape(x.shape[-1], -1)
