"""Gaussian states that regions share with their market.

    state[region] = market + departure[region],   market ~ N(0, M),   departure[region] ~ N(0, R)

The sales enter through each region's normal equations. The departures are integrated out, the market is solved, and the
departures follow from it.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

States = Float[np.ndarray, "region state"]
Matrices = Float[np.ndarray, "region state state"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Hierarchy:
    """The posterior of the states."""

    information: Matrices
    """Z'PZ, where Z takes a region's states to its sales and P is their precision."""
    evidence: States
    """Z'Py."""
    market_prior: Float[np.ndarray, "state state"]
    region_prior: Float[np.ndarray, "*region state state"]

    @cached_property
    def _about_market(self) -> tuple[Matrices, States]:
        """Each region's information and evidence on the market, with its own departure integrated out."""
        system = np.eye(self.evidence.shape[1]) + self.information @ self.region_prior
        solved = np.linalg.solve(system, np.concatenate([self.information, self.evidence[..., None]], axis=2))
        return np.ascontiguousarray(solved[..., :-1]), solved[..., -1]

    @cached_property
    def market_covariance(self) -> Float[np.ndarray, "state state"]:
        prior = self.market_prior
        return np.linalg.solve(np.eye(len(prior)) + prior @ self._about_market[0].sum(axis=0), prior)

    @cached_property
    def market(self) -> Float[np.ndarray, " state"]:
        return self.market_covariance @ self._about_market[1].sum(axis=0)

    @cached_property
    def score(self) -> States:
        """The slope of the log likelihood in each state, at the posterior mean."""
        information, evidence = self._about_market
        return evidence - information @ self.market

    def mean(self, part: np.ndarray | None = None) -> States:
        """The market plus each departure, or plus only the component of it whose prior covariance is `part`."""
        return self.market + ((self.region_prior if part is None else part) @ self.score[..., None])[..., 0]

    def covariance(self, part: np.ndarray | None = None, rows: slice = slice(None)) -> Matrices:
        """The covariance of the error in these `rows` of `mean(part)`."""
        prior = self.region_prior if part is None else part
        kept = np.eye(self.evidence.shape[1])[rows] - prior[..., rows, :] @ self._about_market[0]
        return kept @ prior[..., rows] + kept @ self.market_covariance @ kept.mT

    @property
    def departure_covariance(self) -> Matrices:
        """The covariance that the departures would have if the market were known."""
        return self.region_prior - self.region_prior @ self._about_market[0] @ self.region_prior

    def moments(self, terms: Float[np.ndarray, "term state state"]) -> Float[np.ndarray, "2 2 term"]:
        """For the market, then the regions: what `variances.reestimate` needs about each term of their prior."""
        information = self._about_market[0]

        def of(score: States, parts: Matrices) -> list[np.ndarray]:
            both = score.T @ score, (parts - parts @ self.market_covariance @ parts).sum(axis=0)
            return [np.tensordot(terms, moment, 2) for moment in both]

        whole = self.score.sum(axis=0, keepdims=True), information.sum(axis=0, keepdims=True)
        return np.array([of(*whole), of(self.score, information)])


def variance_against(covariance: Matrices, base: Float[np.ndarray, "region state"]) -> States:
    """The variance of each state less a weighted mean of the states."""
    share = (base / base.sum(axis=1, keepdims=True))[..., None]
    with_mean = covariance @ share
    return (covariance.diagonal(axis1=1, axis2=2) - (2 * with_mean - share.mT @ with_mean)[..., 0]).clip(0)
