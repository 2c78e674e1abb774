"""Taking out of changes what their own past predicts: the momentum of a smoothed index, or the bounce of a median."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy.linalg import solve_toeplitz, solve_triangular, toeplitz

from dwellcast.detection import robust

_YEARS = 2
_NUGGET = 0.005


class Whitening(NamedTuple):
    """The Cholesky factor of the changes' covariance over time, and its inverse. All regions share it."""

    factor: Float[np.ndarray, "period period"]
    inverse: Float[np.ndarray, "period period"]

    @classmethod
    def fit(
        cls, changes: Float[np.ndarray, "region period"], seen: Bool[np.ndarray, "region period"], per_year: int
    ) -> Whitening:
        """From one autoregression, by the Yule-Walker equations on the regions' pooled correlations."""
        values, length = robust.standardised(changes - robust.mean(changes, seen), seen, 4), changes.shape[1]
        order = max(min(_YEARS * per_year, length // 4, int(seen.sum()) // 50), 1)
        products = [np.einsum("rp,rp->r", values[:, lag:], values[:, : length - lag]) for lag in range(order + 1)]
        covariance = np.zeros(length)
        covariance[: order + 1] = np.sum(products, axis=1, dtype=float) / max(products[0].sum(), 1e-9)
        covariance[0] = 1 + _NUGGET
        weights = solve_toeplitz(covariance[:order], covariance[1 : order + 1])[::-1]
        for lag in range(order + 1, length):
            covariance[lag] = weights @ covariance[lag - order : lag]
        factor = np.linalg.cholesky(toeplitz(covariance))
        matrices = factor, solve_triangular(factor, np.eye(length), lower=True)
        # Entries too small for a normal float would slow every product.
        return cls(*(np.where(np.abs(matrix) < 1e-12, 0, matrix).astype(np.float32) for matrix in matrices))

    def __call__(self, changes: Float[np.ndarray, "*batch period"]) -> Float[np.ndarray, "*batch period"]:
        return changes @ self.inverse.T

    def undo(self, surprises: Float[np.ndarray, "*batch period"]) -> Float[np.ndarray, "*batch period"]:
        return surprises @ self.factor.T
