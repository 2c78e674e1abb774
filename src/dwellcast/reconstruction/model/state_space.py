"""Fitting the hierarchical state-space model: log price = market + region + building + size class + unit + noise."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from scipy.special import ndtri, stdtrit

from dwellcast.parallel import one_blas_thread
from dwellcast.reconstruction.history import History, deal
from dwellcast.reconstruction.model.buildings import LARGEST_BLOCK, Blocks, Cells
from dwellcast.reconstruction.model.paths import Design, Paths
from dwellcast.reconstruction.model.quality import Quality
from dwellcast.reconstruction.model.variances import Variances

PerSale = Float[np.ndarray, " sale"]
BANDS = {"price_lo80": 0.1, "price_hi80": 0.9, "price_lo95": 0.025, "price_hi95": 0.975}
_DEGREES = np.arange(4, 21)
_PRIOR_SALES = 40
REESTIMATE_AT = 1.5
"""As of each month, variances are estimated again once the sales have grown by this factor."""
_BATCH_NUMBERS = 16_000_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Fit:
    """The model, given the sales of some regions."""

    history: History
    quality: Quality
    blocks: Blocks
    paths: Paths
    precision: sparse.csr_array
    centre: float
    """The log price from which the paths are measured."""
    residual: Cells
    """What the paths leave to the buildings."""
    noise: Float[np.ndarray, " unit"]
    """The variance of one sale."""
    surprise: PerSale
    """Each sale's error when its cell is predicted from the other cells, in standard deviations."""

    @property
    def variances(self) -> Variances:
        return self.paths.variances

    @cached_property
    def degrees(self) -> int:
        """The degrees of freedom of the Student t whose tails, against its middle, are most like the surprises'."""
        middle, tail = np.quantile(np.abs(self.surprise), [0.5, 0.98])
        return int(_DEGREES[np.abs(middle * stdtrit(_DEGREES, 0.99) / stdtrit(_DEGREES, 0.75) - tail).argmin()])

    @property
    def weights(self) -> PerSale:
        """What each sale should count for in the next fit."""
        return self._weight(self.surprise, self.history.unit)

    @property
    def level(self) -> Float[np.ndarray, "region month"]:
        """Each region's log price, for a home of average traits."""
        return self.centre + self.paths.states[:, : self.history.months]

    @one_blas_thread()
    def predict(self, units: Int[np.ndarray, " unit"], months: np.ndarray) -> Float[np.ndarray, "2 unit month"]:
        """The log price of a sale and its variance. Past the end, the shared paths stay where they last were."""
        result = self.blocks.predict(self.variances, self.precision, self.residual, units, months)
        known, region = np.minimum(months, self.history.months - 1), self.history.region[units]
        level, *effects = self.paths.design.monthly(self.paths.states)[..., known]
        result[0] += level[region] + (self.centre + self.quality.usual_premium[units, None])
        for trait, effect in zip(self.quality.traits, effects, strict=True):
            result[0] += trait[units, None] * effect[region]
        result[1] += self.paths.level_variance[:, known][region]
        result[1] += self.noise[units, None] + self.quality.floor_variance
        return result

    def weigh(self, units: Int[np.ndarray, " sale"], prices: PerSale) -> PerSale:
        """What these sales, made in the month after the last, should count for in the next fit."""
        mean, variance = self.predict(units, np.array([self.history.months]))[..., 0]
        error = np.log(prices) - mean
        shift = np.median(np.append(error, [0, 0]))
        return self._weight((error - shift) / np.sqrt(variance), units)

    def _weight(self, surprise: PerSale, units: Int[np.ndarray, " sale"]) -> PerSale:
        return (self.degrees + 1) / (self.degrees + surprise**2) * self.variances.noise / self.noise[units]

    def band_widths(self) -> Float[np.ndarray, " band"]:
        """The edges of `BANDS` in standard deviations: those of past surprises, or a normal's where they are few."""
        normal = ndtri(np.linspace(0.005, 0.995, 100))
        return np.quantile(np.concatenate([self.surprise, normal]), list(BANDS.values()))


Batch = tuple[Int[np.ndarray, " unit"], Fit]
"""Some units' rows in a history, and the fit to their sales."""


def fit(
    history: History, *, variances: Variances | None = None, weights: PerSale | None = None, drifting: bool = True
) -> Fit:
    """Fit the model, estimating the variances and the sales' weights unless they are given. NaN is a first guess."""
    quality = Quality.of(history)
    blocks = Blocks.of(history, quality)
    design = Design(
        months=history.months,
        region=history.region[blocks.unit],
        month=blocks.month,
        traits=quality.traits[:, blocks.unit],
        drifting=drifting,
    )
    first = quality.trust if weights is None else np.where(np.isnan(weights), quality.trust, weights)
    result = _solve(history, quality, blocks, design, variances or Variances(), first)
    for _ in range(3 if variances is None else 1 if weights is None else 0):
        result = refit(result, variances)
    return result


def refit(last: Fit, variances: Variances | None) -> Fit:
    """Fit again with the weights that `last` found, and these variances or else better estimates of its own."""
    start = last.paths.fitted if variances is None else None
    design = last.paths.design
    return _solve(last.history, last.quality, last.blocks, design, variances or last.variances, last.weights, start)


@one_blas_thread()
def _solve(
    history: History,
    quality: Quality,
    blocks: Blocks,
    design: Design,
    variances: Variances,
    weights: PerSale,
    fitted: Cells | None = None,
) -> Fit:
    """The exact posterior for these weights. Given earlier paths' `fitted` values, the variances are improved too."""
    price = np.log(history.price) - quality.floor_premium
    centre = float(np.median(price))
    weight = np.bincount(blocks.cell, weights)
    value = np.bincount(blocks.cell, weights * (price - centre)) / weight
    if fitted is not None:
        variances = blocks.estimate(variances, weight, value - fitted, steps=3)
    precision = blocks.precision(variances, weight)
    paths = Paths.given(design, variances, precision, value)
    if fitted is not None:
        paths = paths.improved().improved()
    residual = value - paths.fitted

    diagonal = precision.diagonal()
    error = price - centre - (value - precision @ residual / diagonal)[blocks.cell]
    doubt = (1 / diagonal - variances.noise / weight).clip(0)[blocks.cell]
    noise = variances.noise * _noisiness(error**2 / (doubt + variances.noise), quality.size_class[history.unit])
    noise = noise[quality.size_class]
    return Fit(
        history=history,
        quality=quality,
        blocks=blocks,
        paths=paths,
        precision=precision,
        centre=centre,
        residual=residual,
        noise=noise,
        surprise=error / np.sqrt(doubt + noise[history.unit]),
    )


def _noisiness(squared_surprise: PerSale, group: Int[np.ndarray, " sale"]) -> np.ndarray:
    """Each group's noise against the average, drawn toward 1."""
    size = np.minimum(squared_surprise, 16) + 1e-6
    return (np.bincount(group, size / size.mean()) + _PRIOR_SALES) / (np.bincount(group) + _PRIOR_SALES)


def fit_in_batches(
    history: History, *, variances: Variances | None = None, weights: PerSale | None = None, drifting: bool = True
) -> Iterator[Batch]:
    """Fit whole regions in batches of bounded memory.

    Every batch finds the market's path from its own regions. The first estimates the variances for all.
    """
    building, cells = history.units["building"].to_numpy(), history.observed_months
    neighbours = np.minimum(np.bincount(building, cells)[building], LARGEST_BLOCK)
    costs = np.bincount(history.region, cells * (neighbours + 12)) + 4 * history.months**2
    for regions in deal(costs, _BATCH_NUMBERS):
        units = np.isin(history.region, regions)
        sales = units[history.unit]
        part = None if weights is None else weights[sales]
        result = fit(history.where(sales), variances=variances, weights=part, drifting=drifting)
        variances = result.variances
        yield np.flatnonzero(units), result


def fit_each_month(history: History) -> Iterator[Batch]:
    """Fit again at the end of every month, to the sales known by then.

    Between estimates of the variances, old sales keep last month's weights, and a new sale is weighed by its distance
    from last month's prediction, less the month's median distance.
    """
    weights, variances, estimated_on = np.full(len(history.price), np.nan), None, 0
    for month in range(history.month.min(), history.months):
        known, arriving = history.month <= month, np.flatnonzero(history.month == month + 1)
        rows = np.flatnonzero(np.bincount(history.unit[known]))
        if known.sum() >= REESTIMATE_AT * estimated_on:
            variances, estimated_on = None, known.sum()
        start = None if variances is None else weights[known]
        for units, result in fit_in_batches(history.head(month + 1), variances=variances, weights=start):
            yield rows[units], result
            variances, place = result.variances, np.full(len(history.units), -1)
            place[rows[units]] = np.arange(len(units))
            weights[known & (place[history.unit] >= 0)] = result.weights
            if len(new := arriving[place[history.unit[arriving]] >= 0]):
                weights[new] = result.weigh(place[history.unit[new]], history.price[new])
