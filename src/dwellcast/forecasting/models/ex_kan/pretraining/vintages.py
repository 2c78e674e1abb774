"""Training the KAN's vintages under the pinball loss. `scripts/train_prior.py` runs it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from dwellcast.forecasting.models.ex_kan.pretraining.examples import PriorExamples
from dwellcast.forecasting.models.ex_kan.prior.network import KNOTS, MEDIAN, QUANTILES, Prior, Weights
from dwellcast.nn.compiling import compiled


@dataclass(frozen=True, kw_only=True)
class Pretraining:
    """Chosen as (B) in `Tuning` was. Fifty years hold few cycles, so a short, noisy training beats a thorough one."""

    hidden: int = 64
    grid: int = 3
    steps: int = 2500
    batch: int = 1024
    rate: float = 6e-3
    decay: float = 0.1
    spline_decay: float = 1.0
    """Splines start at zero and are drawn back to it, so an edge stays straight unless the data bend it."""
    input_noise: float = 0.15
    calibration_years: int = 25
    """The prior that a vintage's bands are right as trained weighs as much as this many years of later errors."""
    linear: bool = False
    """A linear model of the same inputs, trained in the same way, for the ablation."""


def train_vintages(examples: PriorExamples, years: Sequence[int], plan: Pretraining) -> Iterator[Prior]:
    """Each one's bands are widened as far as the earlier ones' fell short, on years that they had not seen."""
    unseen = np.full((len(examples.inputs), len(QUANTILES), len(KNOTS)), np.nan, np.float32)
    for year, following in pairwise([*years, date.max.year]):
        known, weights = examples.known_before(year), _train(examples, year, plan)
        scored = examples._replace(inputs=unseen).select(examples.real).known_before(year)
        evidence = (year - years[0]) / (year - years[0] + plan.calibration_years)
        widening = _widening(scored.inputs, scored.outcomes) ** evidence
        yield Prior(
            year, weights, widening.astype(np.float32), float(np.float32(np.nanmedian(known.growth[known.real])))
        )
        rows = (12 * (year - 1970) <= examples.month) & (examples.month < 12 * (following - 1970))
        unseen[rows] = weights(examples.inputs[rows]) if rows.any() else np.nan


def _widening(
    quantiles: Float[np.ndarray, "row quantile knot"], outcomes: Float[np.ndarray, "row knot"]
) -> Float[np.ndarray, " quantile"]:
    """The factor on each quantile's distance from the median with which it would have had its share of outcomes."""
    middle, factors = quantiles[:, MEDIAN], np.ones(len(QUANTILES))
    for place in np.flatnonzero(QUANTILES != 0.5) if np.isfinite(outcomes - middle).any() else ():
        ratios = (outcomes - middle) / (quantiles[:, place] - middle)
        factors[place] = np.nanquantile(ratios, max(QUANTILES[place], 1 - QUANTILES[place]))
    return factors.clip(0.5, 2)


def _train(examples: PriorExamples, year: int, plan: Pretraining) -> Weights:
    """From the outcomes before `year`, which also seeds it. Weights are rounded as they are stored."""
    known, rng, inputs = examples.known_before(year), np.random.default_rng(year), examples.inputs.shape[1]
    edges = np.zeros(((1 if plan.linear else plan.grid + 4) * inputs, plan.hidden))
    edges[:inputs] = rng.normal(0, 0.7 / np.sqrt(inputs), (inputs, plan.hidden))
    outputs = len(QUANTILES) * len(KNOTS)
    start = Weights(edges, np.zeros(plan.hidden), rng.normal(0, 0.02, (plan.hidden, outputs)), np.zeros(outputs))
    rows = rng.choice(len(known.inputs), (plan.steps, plan.batch), p=known.weight / known.weight.sum())
    noise = plan.input_noise * rng.standard_normal((*rows.shape, inputs), np.float32)
    weights = _descend(jax.tree.map(np.float32, start), known.inputs[rows] + noise, known.outcomes[rows], plan)
    return Weights(*(np.asarray(part, np.float16).astype(np.float32) for part in weights))


def tensors(vintages: Sequence[Prior]) -> dict[str, np.ndarray]:
    """As `network.WEIGHTS` holds them, oldest first."""
    years, weights, widening, growth = zip(*vintages, strict=True)
    halved = {name: np.array([getattr(each, name) for each in weights], np.float16) for name in Weights._fields}
    return halved | {
        "year": np.array(years),
        "widening": np.array(widening),
        "usual_growth": np.array(growth, np.float32),
    }


@compiled
def _descend(
    weights: Weights,
    inputs: Float[np.ndarray, "step row input"],
    outcomes: Float[np.ndarray, "step row knot"],
    plan: Pretraining,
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

    def step(state: tuple[Weights, Any], batch: tuple[Any, Any]) -> tuple[tuple[Weights, Any], None]:
        updates, moments = optimiser.update(jax.grad(pinball)(state[0], *batch), state[1], state[0])
        return (optax.apply_updates(state[0], updates), moments), None

    return jax.lax.scan(step, (weights, optimiser.init(weights)), (inputs, outcomes))[0][0]
