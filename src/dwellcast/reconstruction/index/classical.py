"""The three usual indices, to set beside the default. Each takes a region by itself, and none smooths."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import polars as pl
from jaxtyping import Bool
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from dwellcast.data.panel import Grid
from dwellcast.reconstruction.index.effects import PerSale
from dwellcast.reconstruction.index.keyed import Keyed, medians
from dwellcast.reconstruction.model.hierarchy import Matrices
from dwellcast.reconstruction.traits import indicators

Used = Bool[np.ndarray, " sale"]
Estimate = tuple[Grid, Matrices]
"""The log index, NaN where the sales do not give it, and the covariance of its errors."""


def median(sales: Keyed, adjusted: PerSale, used: Used) -> Estimate:
    """Each period's median price. Its variance is pi/2 times that of a mean."""
    level = medians(sales.log_price[used], sales.cell[used], len(sales.rows) * sales.periods).reshape(-1, sales.periods)
    return level, np.pi / 2 * _covariance_of_means(sales, sales.log_price, used, level)


def hedonic(sales: Keyed, adjusted: PerSale, used: Used) -> Estimate:
    """A dummy for each period and an effect for each locality, on prices that are adjusted for their traits."""
    place, count = sales.levels.get("locality", sales.region), sales.totals(used)
    local = np.zeros(len(adjusted))
    for _ in range(10):
        level = sales.totals(used * (adjusted - local)) / np.where(count > 0, count, np.nan)
        residual = np.where(used, adjusted - level.ravel()[sales.cell], 0)
        local = (np.bincount(place, residual) / (np.bincount(place, used) + 1))[place]
    return level, _covariance_of_means(sales, adjusted - local, used, level)


def repeat_sales(sales: Keyed, adjusted: PerSale, used: Used) -> Estimate:
    """Case and Shiller's three stages: least squares on pairs of sales, their squared errors regressed on the time
    between them, then least squares with the inverses of those as weights."""
    pairs, shape = resales(sales, used), (len(sales.rows), sales.periods)
    first, second, change = (pairs[name].to_numpy() for name in ("first", "second", "change"))
    if not len(pairs):
        return np.full(shape, np.nan), np.zeros((*shape, sales.periods))
    design = indicators(second, shape[0] * shape[1]) - indicators(first, shape[0] * shape[1])
    level, _ = _least_squares(design, change, np.ones(len(pairs)), shape)
    squared = (change - design @ np.nan_to_num(level).ravel()) ** 2
    apart = np.column_stack([np.ones(len(pairs)), second - first])
    variance = np.maximum(apart @ linalg.lstsq(apart, squared)[0], squared.mean() / 10 + 1e-9)
    # Fitted errors are smaller than true ones by the share of the pairs that the periods use up.
    variance *= len(pairs) / max(len(pairs) - np.isfinite(level).sum() + len(sales.rows), 1)
    return _least_squares(design, change, 1 / variance, shape)


METHODS: dict[str, Callable[[Keyed, PerSale, Used], Estimate]] = {
    "median": median,
    "repeat-sales": repeat_sales,
    "hedonic": hedonic,
}


def resales(sales: Keyed, used: Used) -> pl.DataFrame:
    """Each home's successive periods with a sale: the `first` and `second` cell, the `change` in its mean log price,
    and the `rows` of the table that hold the second's sales."""
    home = sales.places.get("home", np.arange(len(used)))
    table = pl.DataFrame({"home": home, "second": sales.cell, "price": sales.log_price, "rows": sales.order})
    cells = table.filter(used).group_by("home", "second").agg(pl.mean("price"), "rows").sort("home", "second")
    pairs = cells.with_columns(first=pl.col("second").shift(), change=pl.col("price").diff())
    return pairs.filter(pl.col("home") == pl.col("home").shift()).drop("price")


def _least_squares(
    design: sparse.csr_array, change: np.ndarray, weight: np.ndarray, shape: tuple[int, int]
) -> Estimate:
    """In each region, for the largest set of periods that pairs connect."""
    normal, evidence = design.T @ (sparse.diags_array(weight) @ design), (design.T @ (weight * change)).reshape(shape)
    level, covariance, periods = np.full(shape, np.nan), np.zeros((*shape, shape[1])), shape[1]
    for region, first in enumerate(range(0, design.shape[1], periods)):
        own = normal[first : first + periods, first : first + periods].toarray()
        component = connected_components(own != 0)[1]
        if len(known := np.flatnonzero(component == np.bincount(component).argmax())) > 1:
            # The constant holds the mean level at zero, which pairs leave free.
            inverse = np.linalg.inv(own[np.ix_(known, known)] + own.max() / len(known))
            level[region, known], covariance[region][np.ix_(known, known)] = inverse @ evidence[region, known], inverse
    return level, covariance


def _covariance_of_means(sales: Keyed, values: PerSale, used: Used, level: Grid) -> Matrices:
    count = sales.totals(used)
    squares = sales.totals(np.where(used, values - level.ravel()[sales.cell], 0) ** 2).sum(axis=1, keepdims=True)
    variance = squares / np.maximum((count - 1).clip(0).sum(axis=1, keepdims=True), 1)
    return (variance / np.maximum(count, 1))[..., None] * np.eye(sales.periods)
