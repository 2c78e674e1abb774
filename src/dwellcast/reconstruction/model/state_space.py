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
from dwellcast.reconstruction.model.settings import STATE_SPACE
from dwellcast.reconstruction.model.variances import Variances, most_noise

PerSale = Float[np.ndarray, " sale"]
BANDS = {"price_lo80": 0.1, "price_hi80": 0.9, "price_lo95": 0.025, "price_hi95": 0.975}
MOST_SQUARED_ERROR = 16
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
    errors: PerSale
    """Each sale's error when its cell is predicted from the other cells, in standard deviations."""
    unusual: Float[np.ndarray, " unit"]
    """For a unit that sold once: what its weight took from that sale's effect, times the chance that it will last."""

    @property
    def variances(self) -> Variances:
        return self.paths.variances

    @cached_property
    def degrees(self) -> int:
        """The degrees of freedom of the Student t whose tails, against its middle, are most like the errors'."""
        middle, tail = np.quantile(np.abs(self.errors), [0.5, 0.98])
        degrees = np.arange(STATE_SPACE.degrees[0], STATE_SPACE.degrees[1] + 1)
        return int(degrees[np.abs(middle * stdtrit(degrees, 0.99) / stdtrit(degrees, 0.75) - tail).argmin()])

    @property
    def weights(self) -> PerSale:
        """What each sale should count for in the next fit."""
        student = (self.degrees + 1) / (self.degrees + self.errors**2)
        return student * self.variances.noise / self.noise[self.history.unit]

    @one_blas_thread()
    def predict(self, units: Int[np.ndarray, " unit"]) -> Float[np.ndarray, "2 unit month"]:
        """The log price of a sale and its variance."""
        result = self.blocks.predict(self.variances, self.precision, self.residual, units)
        region, (level, *effects) = self.history.region[units], self.paths.design.monthly(self.paths.states)
        result[0] += level[region] + (self.centre + self.quality.usual_premium + self.unusual)[units, None]
        for trait, effect in zip(self.quality.traits, effects, strict=True):
            result[0] += trait[units, None] * effect[region]
        result[1] += self.paths.level_variance[region]
        result[1] += self.noise[units, None] + self.quality.floor_variance
        return result


Batch = tuple[Int[np.ndarray, " unit"], Fit]
"""Some units' rows in a history, and the fit to their sales."""


def fit(history: History, *, variances: Variances | None = None, weights: PerSale | None = None) -> Fit:
    """Fit the model, estimating the variances and the sales' weights unless they are given."""
    quality = Quality.of(history)
    blocks = Blocks.of(history, quality)
    design = Design(
        months=history.months,
        region=history.region[blocks.unit],
        month=blocks.month,
        traits=quality.traits[:, blocks.unit],
    )
    first = quality.first_weight if weights is None else weights
    result = _solve(history, quality, blocks, design, variances or Variances(), first)
    for _ in range(STATE_SPACE.rounds if variances is None else 1 if weights is None else 0):
        result = _refit(result, variances)
    return result


def _refit(last: Fit, variances: Variances | None) -> Fit:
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
        limit = most_noise(price - fitted[blocks.cell], history.unit)
        variances = blocks.estimate(variances, weight, value - fitted, steps=3, limit=limit)
    precision = blocks.precision(variances, weight)
    paths = Paths.given(design, variances, precision, value)
    if fitted is not None:
        paths = paths.improved().improved()
    residual = value - paths.fitted

    diagonal = precision.diagonal()
    error = price - centre - (value - precision @ residual / diagonal)[blocks.cell]
    latent = (1 / diagonal - variances.noise / weight).clip(0)[blocks.cell]
    squared = np.minimum(error**2 / (latent + variances.noise), MOST_SQUARED_ERROR) + 1e-6
    sums = (np.bincount(quality.size_class[history.unit], each) for each in (squared / squared.mean(), None))
    noise = variances.noise * noisiness(*sums)[quality.size_class]
    lasting, once = lasting_share(latent, variances.noise), np.bincount(history.unit)[history.unit] == 1
    withheld = (lasting - lasting_share(latent, variances.noise / weights)).clip(0) * error
    return Fit(
        history=history,
        quality=quality,
        blocks=blocks,
        paths=paths,
        precision=precision,
        centre=centre,
        residual=residual,
        noise=noise,
        errors=error / np.sqrt(latent + noise[history.unit]),
        unusual=np.bincount(history.unit, once * lasting * withheld),
    )


def lasting_share(latent: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    """The part of a sale's surprise that belongs to the home's value, whose variance is `latent`.

    A small weight keeps an unusual price from moving other homes. But where little is known of a home, such as its
    area, the price is more likely the home's own than a mistake.
    """
    return latent / (latent + noise)


def noisiness(squares: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each size class's noise against the average, shrunk toward 1, from its squared errors over their overall mean."""
    return (squares + STATE_SPACE.noise_prior_sales) / (counts + STATE_SPACE.noise_prior_sales)


def band_widths(errors: PerSale) -> Float[np.ndarray, " band"]:
    """The edges of `BANDS` in standard deviations: these errors' quantiles, or a normal's where they are few."""
    return np.quantile(np.concatenate([errors, ndtri(np.linspace(0.005, 0.995, 100))]), list(BANDS.values()))


def fit_in_batches(history: History) -> Iterator[Batch]:
    """Fit whole regions in batches of bounded memory.

    Every batch finds the market's path from its own regions. The first estimates the variances for all.
    """
    building, cells = history.units["building"].to_numpy(), history.observed_months
    neighbours = np.minimum(np.bincount(building, cells)[building], LARGEST_BLOCK)
    costs = np.bincount(history.region, cells * (neighbours + 12)) + 4 * history.months**2
    variances = None
    for regions in deal(costs, _BATCH_NUMBERS):
        units = np.isin(history.region, regions)
        result = fit(history.where(units[history.unit]), variances=variances)
        variances = result.variances
        yield np.flatnonzero(units), result
