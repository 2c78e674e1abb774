"""Taking out of changes what their own past predicts: the momentum of a smoothed index, or the bounce of a median.

With the changes' covariance over time written as L L', the innovations are L^-1 changes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from dwellcast.data.panel import Grid
from dwellcast.detection import robust
from dwellcast.detection.settings import DetectionSettings


class Whitening(NamedTuple):
    """L and its inverse. All regions share them."""

    factor: Float[np.ndarray, "period period"]
    inverse: Float[np.ndarray, "period period"]

    @classmethod
    def fit(
        cls, changes: Grid, seen: Bool[np.ndarray, "region period"], per_year: int, settings: DetectionSettings
    ) -> Whitening:
        """From one autoregression, by the Yule-Walker equations on the regions' pooled correlations."""
        values = robust.standardised(changes - robust.mean(changes, seen), seen, settings.whitening_cap)
        length = changes.shape[1]
        affordable = int(seen.sum()) // settings.observations_per_lag
        order = max(min(settings.whitening_years * per_year, length // 4, affordable), 1)
        products = [np.einsum("rp,rp->r", values[:, lag:], values[:, : length - lag]) for lag in range(order + 1)]
        covariance = np.zeros(length)
        covariance[: order + 1] = np.sum(products, axis=1, dtype=float) / max(products[0].sum(), 1e-9)
        covariance[0] = 1 + settings.whitening_nugget
        apart = np.abs(np.arange(length) - np.arange(length)[:, None])
        weights = np.linalg.solve(covariance[apart[:order, :order]], covariance[1 : order + 1])[::-1]
        for lag in range(order + 1, length):
            covariance[lag] = weights @ covariance[lag - order : lag]
        factor = np.linalg.cholesky(covariance[apart])
        # Entries too small for a normal float would slow every product.
        matrices = factor, np.linalg.inv(factor)
        return cls(*(np.where(np.abs(matrix) < 1e-12, 0, matrix).astype(np.float32) for matrix in matrices))

    def __call__(self, changes: Float[np.ndarray, "*batch period"]) -> Float[np.ndarray, "*batch period"]:
        return changes @ self.inverse.T

    def undo(self, innovations: Float[np.ndarray, "*batch period"]) -> Float[np.ndarray, "*batch period"]:
        return innovations @ self.factor.T
