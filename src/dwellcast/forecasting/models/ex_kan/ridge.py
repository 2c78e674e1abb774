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
    known = np.isfinite(outputs)
    rows = known.any(1)
    inputs, known = inputs[rows], known[rows]
    outputs = np.where(known, outputs[rows], 0).astype(inputs.dtype)
    coefficients = np.zeros((inputs.shape[1], outputs.shape[1]), inputs.dtype)
    if not len(inputs):
        return coefficients
    weighted = inputs.T * (weight[rows] / weight[rows].mean()).astype(inputs.dtype)
    penalty = 1 / (1 / tuning.penalty_rows + 5 / len(inputs))
    inverse = np.linalg.inv(weighted @ inputs + penalty * np.eye(inputs.shape[1]))
    count = np.maximum(known.sum(0), 1).astype(inputs.dtype)
    for step in range(tuning.ridge_steps):
        residuals = (outputs - inputs @ coefficients) * known
        if step:
            limit = np.abs(residuals).sum(0) / count / 2
            # Clipping flattens the loss, so a longer step is safe; any factor under 2 still descends.
            residuals = 1.8 * np.clip(residuals, -limit, limit)
        coefficients += inverse @ (weighted @ residuals - penalty * coefficients)
    return coefficients
