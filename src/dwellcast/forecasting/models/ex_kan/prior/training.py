"""Training the KAN's vintages under the pinball loss. `scripts/train_prior.py` runs it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from dwellcast.forecasting.models.ex_kan.prior.examples import PriorExamples
from dwellcast.forecasting.models.ex_kan.prior.network import KNOTS, QUANTILES, Prior, Weights


@dataclass(frozen=True, kw_only=True)
class Pretraining:
    """Chosen on held-out sources. Fifty years hold few cycles, so a short, noisy training beats a thorough one."""

    hidden: int = 64
    grid: int = 3
    steps: int = 2500
    batch: int = 256
    rate: float = 3e-3
    decay: float = 0.1
    spline_decay: float = 1.0
    """Splines start at zero and are drawn back to it, so an edge stays straight unless the data bend it."""
    input_noise: float = 0.2
    linear: bool = False
    """A linear model of the same inputs, trained in the same way, for the ablation."""


def train_vintage(examples: PriorExamples, year: int, plan: Pretraining) -> Prior:
    """From the outcomes before `year`, which also seeds it. Weights are rounded as they are stored."""
    known, rng, inputs = examples.known_before(year), np.random.default_rng(year), examples.inputs.shape[1]
    edges = np.zeros(((1 if plan.linear else plan.grid + 4) * inputs, plan.hidden))
    edges[:inputs] = rng.normal(0, 0.7 / np.sqrt(inputs), (inputs, plan.hidden))
    outputs = len(QUANTILES) * len(KNOTS)
    start = Weights(edges, np.zeros(plan.hidden), rng.normal(0, 0.02, (plan.hidden, outputs)), np.zeros(outputs))
    rows = rng.integers(len(known.inputs), size=(plan.steps, plan.batch))
    noise = plan.input_noise * rng.standard_normal((*rows.shape, inputs), np.float32)
    # A GPU would otherwise multiply in TF32, and train other weights than a CPU does.
    with jax.default_matmul_precision("highest"):
        weights = _descend(jax.tree.map(np.float32, start), known.inputs[rows] + noise, known.outcomes[rows], plan)
    return Prior(year, Weights(*(np.asarray(part, np.float16).astype(np.float32) for part in weights)))


def tensors(vintages: Sequence[Prior]) -> dict[str, np.ndarray]:
    """As `network.WEIGHTS` holds them, oldest first."""
    parts = zip(Weights._fields, zip(*(prior.weights for prior in vintages), strict=True), strict=True)
    return {"years": np.array([prior.year for prior in vintages])} | {k: np.array(v, np.float16) for k, v in parts}


@partial(jax.jit, static_argnames="plan")
def _descend(
    weights: Weights, inputs: Float[Array, "step row input"], outcomes: Float[Array, "step row knot"], plan: Pretraining
) -> Weights:
    is_spline = (np.arange(len(weights.edges)) >= inputs.shape[-1])[:, None]
    decay = Weights(
        np.where(is_spline, plan.spline_decay, plan.decay), np.zeros(1), np.full(1, plan.decay), np.zeros(1)
    )
    optimiser = optax.chain(
        optax.clip_by_global_norm(1),
        optax.scale_by_adam(b2=0.99),
        optax.stateless(lambda steps, now: jax.tree.map(lambda step, d, w: step + d * w, steps, decay, now)),
        optax.scale_by_learning_rate(optax.warmup_cosine_decay_schedule(0, plan.rate, plan.steps // 50, plan.steps)),
    )

    def pinball(weights: Weights, inputs: Any, outcomes: Array) -> Array:
        error = jnp.nan_to_num(outcomes)[:, None] - weights(inputs)
        return (
            jnp.maximum(QUANTILES[:, None] * error, (QUANTILES[:, None] - 1) * error) * jnp.isfinite(outcomes)[:, None]
        ).mean()

    def step(state: tuple[Weights, Any], batch: tuple[Array, Array]) -> tuple[tuple[Weights, Any], None]:
        updates, moments = optimiser.update(jax.grad(pinball)(state[0], *batch), state[1], state[0])
        return (optax.apply_updates(state[0], updates), moments), None

    return jax.lax.scan(step, (weights, optimiser.init(weights)), (inputs, outcomes))[0][0]
