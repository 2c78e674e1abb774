"""An optional KAN layer for the panel's own regions: a spline from every input to every output.

One layer is linear in its coefficients, so it is solved for rather than trained.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dwellcast.forecasting.models.ex_kan.ridge import fit_linear
from dwellcast.forecasting.models.ex_kan.tuning import Tuning
from dwellcast.forecasting.windows.split import Split
from dwellcast.nn.splines import BOUND, spline_basis

_SHARES = np.array([0.25, 0.5, 0.75, 1.0])


class SplineLayer(NamedTuple):
    coefficients: Float[np.ndarray, "1+replica function*input target*horizon"]
    gain: float
    """The share of the validation loss that the splines removed."""

    def __call__(self, inputs: Float[np.ndarray, "row input"]) -> Float[np.ndarray, "1+replica row target*horizon"]:
        return _expanded(inputs, self.coefficients.shape[1] // inputs.shape[1] - 3) @ self.coefficients


def fit_splines(
    inputs: Float[np.ndarray, "row input"],
    at_split: Float[np.ndarray, "row target horizon"],
    residuals: Float[np.ndarray, "1+replica row target horizon"],
    weights: Float[np.ndarray, "1+replica row"],
    split: Split,
    grid: int,
    tuning: Tuning,
) -> SplineLayer | None:
    """Splines for the linear paths' `residuals`; None where there is too little to learn from, or they do not help.

    They are first fitted to what the path left over `at_split`, and validation says what share of them to keep.
    """
    if not split.usable or split.train.sum() < tuning.spline_rows or np.nanmax(np.abs(at_split)) < 1e-6:
        return None
    design, outputs = _expanded(inputs.astype(np.float32), grid), at_split.reshape(len(inputs), -1)
    train, later, weight = split.train, split.validation, weights[0]
    trial = design[later] @ fit_linear(design[train], outputs[train], weight[train], tuning)
    before, *after = (weight[later] @ np.nansum(np.abs(outputs[later] - s * trial), 1) for s in (0, *_SHARES))
    if (gain := 1 - min(after) / before) <= tuning.spline_gain:
        return None
    fits = [
        fit_linear(design, left.reshape(outputs.shape), w, tuning) for left, w in zip(residuals, weights, strict=True)
    ]
    return SplineLayer(_SHARES[np.argmin(after)] * np.stack(fits), float(gain))


def _expanded(inputs: Float[np.ndarray, "row input"], grid: int) -> Float[np.ndarray, "row function*input"]:
    """Splines vanish outside their grid, so inputs are squeezed into it."""
    return np.concatenate(spline_basis(BOUND * np.tanh(inputs / BOUND), grid), axis=1)
