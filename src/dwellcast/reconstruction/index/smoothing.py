"""The default index: the paths of the market and each region, given prices that are adjusted for their traits.

    log price - traits = market[t] + region[t] + locality + building + home + noise

Each path is a level, a random walk, growth that persists, and a season. A region's sales in one period also share a
transient error, which is no part of its index. All variances are estimated, so a period moves the index by as much as
its sales can tell.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float
from scipy import linalg

from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Grid
from dwellcast.reconstruction.history import starts
from dwellcast.reconstruction.index.effects import Effects, PerSale
from dwellcast.reconstruction.index.keyed import Keyed, medians
from dwellcast.reconstruction.index.settings import INDEX
from dwellcast.reconstruction.model.hierarchy import Hierarchy, Matrices
from dwellcast.reconstruction.model.variances import random_walk, reestimate, robust_variance
from dwellcast.reconstruction.traits import indicators

_START = np.array([INDEX.market_start, INDEX.region_start])
_MOST_REGIONS = 24
"""The variances of the paths are estimated on this many regions, those with the most sales."""


@dataclass(frozen=True, kw_only=True, eq=False)
class IndexVariances:
    paths: Float[np.ndarray, "2 term"]
    """Of each of `terms`, for the market and for a region."""
    places: dict[str, float]
    noise: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Smoothed:
    """The posterior of the paths, which may run past the last period."""

    sales: Keyed
    residual: PerSale
    variances: IndexVariances
    effects: Effects
    posterior: Hierarchy
    centre: Float[np.ndarray, " region"]
    lasting: Float[np.ndarray, "period period"]
    """A region's prior without its transient error."""

    @cached_property
    def hindsight(self) -> Grid:
        """What later periods add to each period's level, if the homes' quality is taken as known.

        Each period's own sales then give one independent reading of its level. The market is filtered on the regions'
        pooled readings, and each region's departure on its own.
        """
        posterior, level = self.posterior, self.posterior.mean(self.lasting)
        precision = posterior.information.diagonal(axis1=1, axis2=2) + 1e-9
        seen = posterior.mean() + posterior.score / precision
        transient = np.diagonal(posterior.region_prior - self.lasting)
        noise = 1 / precision + transient
        pooled = 1 / (1 / noise).sum(axis=0)
        market = posterior.market + pooled * ((seen - level) / noise).sum(axis=0)
        hindsight = _hindsight(posterior.market_prior, market[None] - posterior.market[0], pooled[None])
        departure = seen - posterior.market - (level - posterior.market)[:, :1]
        return hindsight + _hindsight(self.lasting, departure, noise)

    @cached_property
    def level(self) -> Grid:
        """The log price of a home with average traits."""
        return self.centre[:, None] + self.posterior.mean(self.lasting)

    @property
    def covariance(self) -> Matrices:
        """Of the level's errors. Buildings drift apart, and those that sold are only a sample of a region's."""
        sales, walk = self.sales, terms(self.sales.periods, self.sales.frequency)[1]
        covariance = self.posterior.covariance(self.lasting)
        if (place := sales.levels.get("building", sales.levels.get("home"))) is None:
            return covariance
        again = ~starts(next(iter(sales.levels.values()))) & ~self.effects.wild & ~np.roll(self.effects.wild, 1)
        apart, change = (np.abs(np.diff(each, prepend=0))[again] for each in (sales.period, self.residual))
        if not again.any() or not np.ptp(apart):
            return covariance
        step = np.polyfit(apart * sales.frequency.value, np.minimum(change**2, 9 * robust_variance(change)), 1)[0]
        concentration = np.bincount(sales.region, np.bincount(place)[place]) / np.bincount(sales.region) ** 2
        return covariance + max(step, 0) * concentration[:, None, None] * walk


def terms(periods: int, frequency: Frequency) -> Float[np.ndarray, "term period period"]:
    """The covariances of a level, a walk, summed growth that fades, a season and a transient error."""
    months = np.arange(periods) * frequency.value
    apart, fade = np.abs(months[:, None] - months), INDEX.growth_months
    # Half the variance of the change over `apart` months, where monthly growth has variance 1.
    semivariance = fade * apart - fade**2 * (1 - np.exp(-apart / fade))
    growth = semivariance.mean(axis=0) + semivariance.mean(axis=1, keepdims=True) - semivariance - semivariance.mean()
    season = sum(np.cos(np.pi * harmonic * apart / 6) / harmonic**2 for harmonic in (1, 2))
    return np.stack([np.ones(apart.shape), random_walk(months, np.ones(periods)), growth, season, np.eye(periods)])


def smooth(sales: Keyed, adjusted: PerSale, maturity: PerSale, given: IndexVariances | None = None) -> Smoothed:
    """Fit the paths, and the variances unless they are given. Each sale's weight is multiplied by its `maturity`."""
    shapes, levels = terms(sales.periods, sales.frequency), sales.levels
    centre = medians(adjusted, sales.region, len(sales.rows))
    y = adjusted - centre[sales.region]
    year = sales.period // sales.frequency.per_year
    residual = y - medians(y, year, year.max() + 1)[year]
    effects = Effects.start(tuple(levels.values()), residual)
    if known := given is not None and given.places.keys() == levels.keys():
        effects = replace(effects, variances=tuple(given.places.values()), noise=given.noise)
    paths = _START if given is None else given.paths
    by_cell = indicators(sales.cell, len(sales.rows) * sales.periods)
    by_period = indicators(sales.period, sales.periods)
    widening = [np.where(sales.linked, INDEX.widening, 1)[sales.region[starts(group)]] for group in levels.values()]
    busiest = np.argsort(-np.bincount(sales.region), kind="stable")[:_MOST_REGIONS]

    for last in (False, True) if known else (False, False, True):
        effects = (effects if known else effects.reestimated(residual, 2)).reweighed(residual)
        effects = effects.reweighed(residual) if last else effects
        widened = tuple(variance * factor for variance, factor in zip(effects.variances, widening, strict=True))
        weights = effects.weights * maturity / effects.inefficiency
        weights /= _design_effect(sales, effects.left_out(residual), maturity)
        weighed = replace(effects, variances=widened, weights=weights)
        information = weighed.gram(by_cell, by_period).reshape(-1, sales.periods, sales.periods)
        evidence = sales.totals(weighed.apply(y))
        for _ in range(4 if given is None else 0):
            moments = _posterior(information[busiest], evidence[busiest], paths, shapes).moments(shapes)
            paths = reestimate(paths, moments[:, 0], moments[:, 1], _START)
        posterior = _posterior(information, evidence, paths, shapes)
        residual = y - posterior.mean().ravel()[sales.cell]
    places = dict(zip(levels, map(float, effects.variances), strict=True))
    return Smoothed(
        sales=sales,
        residual=residual,
        variances=IndexVariances(paths=paths, places=places, noise=effects.noise),
        effects=effects,
        posterior=posterior,
        centre=centre,
        lasting=np.tensordot(paths[1, :-1], shapes[:-1], 1),
    )


def _design_effect(sales: Keyed, error: PerSale, maturity: PerSale) -> PerSale | float:
    """Kish's 1 + correlation * (n - 1), where n of a building's sales in one period share part of their error.

    Without it, a landlord who sells off one block would move a whole region.
    """
    if (batch := sales.batches) is None:
        return 1
    count, mature = np.bincount(batch), maturity == maturity.max()
    error = np.tanh(error / np.sqrt(robust_variance(error[mature])) / 2) * mature
    together = (np.bincount(batch, error) ** 2 - np.bincount(batch, error**2)) / count
    correlation = together.sum() / (np.sum(1 - 1 / count[batch], where=mature) * np.mean(error[mature] ** 2) + 1e-9)
    return 1 + np.clip(correlation, INDEX.least_correlation, 1) * (count[batch] - 1)


def _hindsight(prior: np.ndarray, seen: Grid, noise: Grid) -> Grid:
    """What later periods add to the estimate of a path that starts at zero, and is seen with independent noise."""
    since_start = prior - prior[0] - prior[:, :1] + prior[0, 0]
    factor = np.linalg.cholesky(since_start + noise[..., None] * np.eye(len(prior)))
    innovations = linalg.solve_triangular(factor, seen[..., None], lower=True, check_finite=False)
    weights = linalg.solve_triangular(factor, innovations, lower=True, trans="T", check_finite=False)
    return noise * (innovations[..., 0] / factor.diagonal(axis1=1, axis2=2) - weights[..., 0])


def _posterior(information: Matrices, evidence: Grid, paths: np.ndarray, shapes: np.ndarray) -> Hierarchy:
    market, region = np.tensordot(paths, shapes, 1)
    return Hierarchy(information=information, evidence=evidence, market_prior=market, region_prior=region)
