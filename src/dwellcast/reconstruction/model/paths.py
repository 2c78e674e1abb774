"""The model's upper levels: the paths of the market and of each region.

A region's state is its level in every month, then the effect of each trait at knots about four months apart.
The market has a state of the same form, which is added to every region's.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from dwellcast.reconstruction.model.hierarchy import Hierarchy, States, variance_against
from dwellcast.reconstruction.model.settings import STATE_SPACE
from dwellcast.reconstruction.model.variances import Variances, random_walk, reestimate


@dataclass(frozen=True, kw_only=True, eq=False)
class Design:
    """How cells load on the states."""

    months: int
    region: Int[np.ndarray, " cell"]
    month: Int[np.ndarray, " cell"]
    traits: Float[np.ndarray, "2 cell"]

    @cached_property
    def knots(self) -> np.ndarray:
        return np.linspace(0, max(self.months - 1, 1), 2 + self.months // STATE_SPACE.knot_months)

    @cached_property
    def shares(self) -> Float[np.ndarray, "month knot"]:
        """Linear interpolation from the knots to the months."""
        return np.stack([np.interp(np.arange(self.months), self.knots, row) for row in np.eye(len(self.knots))], 1)

    @cached_property
    def loadings(self) -> Float[np.ndarray, "cell 3"]:
        return np.column_stack([np.ones(len(self.month)), *self.traits])

    @cached_property
    def place(self) -> Int[np.ndarray, " cell"]:
        """Each cell's place in a flattened grid of regions by months."""
        return self.region * self.months + self.month

    def totals(self, values: Float[np.ndarray, " cell"]) -> Float[np.ndarray, "region month"]:
        return np.bincount(self.place, values, (self.region.max() + 1) * self.months).reshape(-1, self.months)

    def normal_equations(self, precision: sparse.csr_array, values: np.ndarray) -> tuple[np.ndarray, States]:
        """Z'PZ and Z'Py for each region, where Z takes its states to its cells. They are summed by month first."""
        score, months = precision @ values, self.months
        evidence = self._on_states([self.totals(score * loading) for loading in self.loadings.T])
        other = precision.indices.astype(np.intp)
        pair = np.repeat(self.place * months, np.diff(precision.indptr)) + self.month.take(other)
        by_pair = sparse.csc_array((precision.data, pair, precision.indptr), (len(evidence) * months**2, len(score)))
        parts = []
        for loading in self.loadings.T:
            by_pair.data = precision.data * loading.take(other)
            sums = (by_pair @ self.loadings).T.reshape(3, -1, months, months)
            parts.append(self._on_states(list(np.ascontiguousarray(sums.mT))).mT)
        return self._on_states(parts), evidence

    def _on_states(self, monthly: list[np.ndarray]) -> np.ndarray:
        """The transpose of `monthly`, along the last axis."""
        return np.concatenate([monthly[0], *(each @ self.shares for each in monthly[1:])], axis=-1)

    @cached_property
    def terms(self) -> Float[np.ndarray, "term state state"]:
        """The covariance that each of `Variances.market` scales."""
        level, area, tier = self.parts
        terms = np.zeros((len(STATE_SPACE.market_start), tier.stop, tier.stop))
        terms[0, level, level] = terms[2, area, area] = 1
        terms[1, level, level] = random_walk(np.arange(self.months), np.ones(self.months))
        terms[3, area, area] = random_walk(self.knots, np.ones(len(self.knots)))
        # The tier is made of the prices themselves, so its effect must average to nothing over them.
        evidence = np.bincount(self.month, self.traits[1] ** 2 + 1e-9, self.months) @ self.shares
        terms[4, tier, tier] = random_walk(self.knots, evidence)
        return terms

    @property
    def parts(self) -> tuple[slice, slice, slice]:
        """Where the level, the effect of area and the effect of the tier lie in a state."""
        months, knots = self.months, len(self.knots)
        return slice(0, months), slice(months, months + knots), slice(months + knots, months + 2 * knots)

    def monthly(self, states: States) -> Float[np.ndarray, "3 region month"]:
        """The level and the traits' effects in each month."""
        level, *effects = (states[:, part] for part in self.parts)
        return np.stack([level, *(effect @ self.shares.T for effect in effects)])


@dataclass(frozen=True, kw_only=True, eq=False)
class Paths:
    """The posterior of the states, given the cells."""

    design: Design
    variances: Variances
    information: Float[np.ndarray, "region state state"]
    evidence: States
    """With `information`, the normal equations of generalised least squares."""

    @classmethod
    def given(cls, design: Design, variances: Variances, precision: sparse.csr_array, values: np.ndarray) -> Paths:
        information, evidence = design.normal_equations(precision, values)
        return cls(design=design, variances=variances, information=information, evidence=evidence)

    @cached_property
    def _posterior(self) -> Hierarchy:
        market, region = np.tensordot([self.variances.market, self.variances.region], self.design.terms, 1)
        return Hierarchy(information=self.information, evidence=self.evidence, market_prior=market, region_prior=region)

    @cached_property
    def states(self) -> States:
        return self._posterior.mean()

    @cached_property
    def fitted(self) -> Float[np.ndarray, " cell"]:
        effects = self.design.monthly(self.states).reshape(3, -1)
        return np.einsum("ct,tc->c", self.design.loadings, effects[:, self.design.place])

    @cached_property
    def level_variance(self) -> Float[np.ndarray, "region month"]:
        """The variance of each month's level against the region's mean level over its sales.

        The mean itself is left out, because an error in it is cancelled by the buildings' own levels.
        """
        covariance = self._posterior.covariance(rows=self.design.parts[0])
        return variance_against(covariance, self.design.totals(self.design.loadings[:, 0]))

    def improved(self) -> Paths:
        """The posterior after one step in estimating the variances of the market and the regions."""
        now, start = ([each.market, each.region] for each in (self.variances, Variances()))
        moments = self._posterior.moments(self.design.terms)
        market, region = reestimate(np.array(now), moments[:, 0], moments[:, 1], np.array(start))
        return replace(self, variances=replace(self.variances, market=market, region=region))
