"""The KAN itself, and its vintages.

    hidden_j = SiLU(b_j + sum over inputs i of (w_ij x_i + spline_ij(x_i)))
    outputs  = a linear map of the hidden units: a median and four gaps between quantiles, at each of `KNOTS`

A vintage was trained only on outcomes from before its year.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from safetensors.numpy import load_file

from dwellcast.forecasting.models.ex_kan.prior.inputs import Cycle, network_inputs
from dwellcast.forecasting.windows.window import Array, namespace
from dwellcast.nn.splines import BOUND, spline_basis

WEIGHTS = Path(__file__).with_name("weights.safetensors")
QUANTILES = np.array([0.025, 0.1, 0.5, 0.9, 0.975])
MEDIAN = 2
KNOTS = np.array([1, 2, 3, 6, 9, 12, 18, 24, 36, 48, 60])
"""Months ahead. Paths run straight between them."""


class Weights(NamedTuple):
    edges: Float[Array, "function*input hidden"]
    """Function 0 is the input itself; the rest are the B-splines in order. With none, the model is linear."""
    bias: Float[Array, " hidden"]
    head: Float[Array, "hidden quantile*knot"]
    head_bias: Float[Array, " quantile*knot"]

    def __call__(self, inputs: Float[Array, "row input"]) -> Float[Array, "row quantile knot"]:
        """In units of `output_unit`. Quantiles cannot cross."""
        xp, grid = namespace(inputs), len(self.edges) // inputs.shape[1] - 4
        bounded = BOUND * xp.tanh(inputs / BOUND)
        if grid < 0:
            hidden = bounded @ self.edges + self.bias
        else:
            hidden = xp.concatenate([bounded, *spline_basis(bounded, grid)], axis=1) @ self.edges + self.bias
            hidden *= (1 + xp.tanh(hidden / 2)) / 2
        outputs = (hidden @ self.head + self.head_bias).reshape(len(inputs), len(QUANTILES), len(KNOTS))
        far_below, below, middle, above, far_above = (outputs[:, place] for place in range(len(QUANTILES)))
        low, high = middle - 0.6 * xp.exp(below / 2), middle + 0.6 * xp.exp(above / 2)
        return xp.stack([low - 0.6 * xp.exp(far_below / 2), low, middle, high, high + 0.6 * xp.exp(far_above / 2)], 1)


def output_unit(cycle: Cycle) -> Float[np.ndarray, "row knot"]:
    return np.hypot(cycle.scale[:, None] * (KNOTS / 12) ** 0.9, cycle.noise[:, None])


class Prior(NamedTuple):
    year: int
    """No outcome from this year or later was trained on."""
    weights: Weights
    widening: Float[np.ndarray, " quantile"]
    """Of each quantile's distance from the median."""
    usual_growth: float
    """The median yearly growth over five years in what it was trained on, in logs."""

    def __call__(self, region: Cycle, market: Cycle, months: int) -> Float[np.ndarray, "row quantile knot"]:
        """Log prices without the season, for periods of `months`."""
        outputs = self.weights(network_inputs(region, market, months == 3))
        outputs = outputs[:, [MEDIAN]] + (outputs - outputs[:, [MEDIAN]]) * self.widening[:, None]
        return region.level[:, None, None] + outputs * output_unit(region)[:, None]


def along(
    quantiles: Float[np.ndarray, "row quantile knot"], months: np.ndarray
) -> Float[np.ndarray, "row quantile step"]:
    """At these months ahead. Past the last knot the median keeps its growth, and distances from it grow as the root."""
    between = quantiles @ np.stack([np.interp(months, KNOTS, unit) for unit in np.eye(len(KNOTS))])
    middle, beyond = between[:, MEDIAN, None], np.maximum(months, KNOTS[-1])
    slope = (quantiles[:, MEDIAN, -1] - quantiles[:, MEDIAN, -3]) / (KNOTS[-1] - KNOTS[-3])
    onward = slope[:, None, None] * (beyond - KNOTS[-1])
    return middle + onward + (between - middle) * np.sqrt(beyond / KNOTS[-1])


def vintage(year: int, weights: bool | str = True) -> Prior | None:
    """The newest KAN that knew nothing of this year, of those that ship or those in a file. None before the first."""
    priors = _vintages(WEIGHTS if weights is True else weights) if weights else []
    return next((prior for prior in reversed(priors) if prior.year <= year), None)


@cache
def _vintages(path: Path | str) -> list[Prior]:
    tensors = load_file(path)
    weights = map(Weights, *(tensors[name].astype(np.float32) for name in Weights._fields))
    return list(map(Prior, tensors["year"].tolist(), weights, tensors["widening"], tensors["usual_growth"].tolist()))
