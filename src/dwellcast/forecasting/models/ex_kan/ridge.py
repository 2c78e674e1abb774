"""Ridge regression under a nearly absolute loss."""

import numpy as np
from jaxtyping import Float

from dwellcast.forecasting.models.ex_kan.tuning import Tuning


def fit_linear(
    inputs: Float[np.ndarray, "row input"],
    outputs: Float[np.ndarray, "row output"],
    weight: Float[np.ndarray, " row"],
    tuning: Tuning,
) -> Float[np.ndarray, "input output"]:
    """Coefficients for every output at once. A NaN output is left out.

    Least squares in closed form comes first. Each later step solves the same system for the clipped residuals,
    which descends Huber's loss at the cost of two matrix products.
    """
    rows = np.isfinite(outputs).any(1)
    if not rows.any():
        return np.zeros((inputs.shape[1], outputs.shape[1]), inputs.dtype)
    # Rows run along the last axis from here on, which makes every pass over them several times quicker.
    inputs, wanted = inputs[rows], np.ascontiguousarray(outputs[rows].T, inputs.dtype)
    known, wanted = np.isfinite(wanted), np.nan_to_num(wanted, copy=False)
    weighted = inputs * (weight[rows] / weight[rows].mean()).astype(inputs.dtype)[:, None]
    penalty = 1 / (1 / tuning.penalty_rows + 5 / len(inputs))
    inverse = np.linalg.inv(weighted.T @ inputs + penalty * np.eye(inputs.shape[1]))
    count, coefficients = np.maximum(known.sum(1, keepdims=True), 1), wanted @ weighted @ inverse
    for _ in range(tuning.ridge_steps - 1):
        residuals = wanted - coefficients.astype(inputs.dtype) @ inputs.T
        residuals *= known
        limit = (np.abs(residuals).sum(1, keepdims=True) / count / 2).astype(inputs.dtype)
        # Clipping flattens the loss, so a longer step is safe; any factor under 2 still descends.
        descent = 1.8 * (residuals.clip(-limit, limit, out=residuals) @ weighted)
        coefficients += (descent - penalty * coefficients) @ inverse
    return np.ascontiguousarray(coefficients.T, inputs.dtype)
