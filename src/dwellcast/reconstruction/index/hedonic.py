"""What traits are worth: one regression for all regions and dates.

    log price = sum of traits' effects + market[date] + region + locality + building + home + noise

The places are random effects. Age is the date less the year of building, so no data can tell a steady loss with age
from a steady gain in the quality of new homes. The cohorts' effects are held to no trend, which leaves that to ageing.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
from jaxtyping import Float
from scipy import linalg, sparse

from dwellcast.reconstruction.index.effects import Effects
from dwellcast.reconstruction.index.keyed import Keyed, medians
from dwellcast.reconstruction.index.settings import INDEX
from dwellcast.reconstruction.traits import Column, Kind, Number, Trait, broken_line, years

_ROUNDS = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class Hedonic:
    traits: tuple[Trait, ...]
    coefficients: tuple[Float[np.ndarray, " column"], ...]
    """For each trait, one for each column of its basis. Its effect averages zero over the sales."""

    @classmethod
    def fit(cls, sales: Keyed, traits: tuple[Trait, ...]) -> Hedonic:
        if not traits:
            return cls(traits=(), coefficients=())
        table = sales.table[sales.order]
        when = years(table)
        quarters = np.arange(when.min(), when.max() + 0.25, 0.25)
        bases = [trait.basis(table) for trait in traits]
        dates = broken_line(when, quarters)
        design = sparse.hstack([*bases, dates], format="csr")
        priors = [_prior_precision(trait, basis) for trait, basis in zip(traits, bases, strict=True)]
        prior = linalg.block_diag(*priors, _prior_precision(Number(name="date", scale="plain", knots=quarters), dates))

        y = sales.log_price - medians(sales.log_price, sales.region, len(sales.rows))[sales.region]
        effects = Effects.start((*sales.levels.values(), sales.region), y)
        for turn in range(_ROUNDS):
            solved = linalg.solve(effects.gram(design, design) + prior, design.T @ effects.apply(y), assume_a="sym")
            if turn < _ROUNDS - 1:
                residual = y - design @ solved
                effects = effects.reestimated(residual, 3).reweighed(residual).reweighed(residual)
        parts = np.split(solved, np.cumsum([len(each) for each in priors]))
        return cls(traits=traits, coefficients=tuple(map(_centred, bases, parts)))

    def effects(self, table: pl.DataFrame) -> Float[np.ndarray, "trait home"]:
        found = [trait.effect(table, each) for trait, each in zip(self.traits, self.coefficients, strict=True)]
        return np.reshape(found, (len(self.traits), len(table)))

    def predict(self, table: pl.DataFrame) -> Column:
        """Each home's log price over that of a home with average traits."""
        return self.effects(table).sum(axis=0)

    def ageing(self, table: pl.DataFrame) -> Column:
        """The part of `predict` that changes with the date."""
        return self.effects(table)[[isinstance(each, Number) and each.scale == "age" for each in self.traits]].sum(0)


def _centred(basis: sparse.csr_array, coefficients: np.ndarray) -> Float[np.ndarray, " column"]:
    """Less their mean over the sales. A gap that no sale had, in the last column, stands for the average home."""
    shares = basis.mean(axis=0)
    centred = coefficients - shares @ coefficients
    return np.append(centred[:-1], centred[-1] if shares[-1] else 0)


def _prior_precision(trait: Trait, basis: sparse.csr_array) -> Float[np.ndarray, "column column"]:
    """Kinds are drawn toward each other, and each knot of a broken line toward the next."""
    if isinstance(trait, Kind):
        return np.eye(len(trait.labels) + 1) / INDEX.trait_prior
    steps = np.diff(np.eye(len(trait.knots) + 1)[:-1], axis=0)
    precision = steps.T @ steps / INDEX.trait_prior + np.eye(len(trait.knots) + 1) / 10
    if trait.scale == "cohort":
        known = basis[:, :-1].sum(axis=1) > 0.5
        year = basis[:, :-1] @ trait.knots
        trend = basis.T @ np.where(known, year - year.sum() / max(known.sum(), 1), 0) / len(year)
        precision += 1e8 * np.outer(trend, trend)
    return precision
