"""How far a region swings with its market."""

import numpy as np
from jaxtyping import Bool, Float


def market_beta(
    market: Float[np.ndarray, "#row period"],
    local: Float[np.ndarray, "row period"],
    seen: Bool[np.ndarray, "row period"],
    per_year: int,
    prior_years: float,
) -> Float[np.ndarray, " row"]:
    """The slope of a region's yearly growth on the market's, shrunk toward one by `prior_years` of a typical cycle.

    beta = 1 + sum(remainder's growth * market's growth) / (sum(market's growth^2) + prior years * 0.04^2)
    """
    paired = seen[:, per_year:] & seen[:, :-per_year]
    common, own = ((logs[:, per_year:] - logs[:, :-per_year]) * paired for logs in (market, local))
    common = (common - common.sum(1, keepdims=True) / np.maximum(paired.sum(1, keepdims=True), 1)) * paired
    return np.maximum(1 + (own * common).sum(1) / ((common**2).sum(1) + prior_years * per_year * 0.04**2), 0.2)
