"""Lasting effects of nested groups, such as homes within buildings within streets, in time linear in the sales.

    y[sale] = effect[home] + effect[building] + ... + noise / sqrt(weight)

Integrating out one level after another, from the finest, leaves the precision of y in the form

    P = diag(weight / noise) - sum over levels and their groups of  c a a'

where `a` holds each of the group's sales' precision given the finer levels, and c = 1 / (1 / variance + sum(a)).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from dwellcast.reconstruction.index.settings import INDEX
from dwellcast.reconstruction.model.variances import reestimate, robust_variance

PerSale = Float[np.ndarray, " sale"]
Groups = Int[np.ndarray, " sale"]
SET_ASIDE = 1e-9
"""The weight of a wild sale."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Effects:
    groups: tuple[Groups, ...]
    """Each sale's group at each level, finest first. Sales are in order of their groups, which count up from 0."""
    variances: tuple[float | Float[np.ndarray, " group"], ...]
    noise: float
    weights: PerSale

    @classmethod
    def start(cls, groups: tuple[Groups, ...], residual: PerSale) -> Effects:
        """Equal variances, and no weight on a sale that is wild even against the whole spread of these residuals."""
        variance = robust_variance(residual)
        share, weights = variance / (len(groups) + 1), np.where(_is_wild(residual, variance), SET_ASIDE, 1)
        return cls(groups=groups, variances=(share,) * len(groups), noise=share, weights=weights)

    @cached_property
    def _levels(self) -> list[tuple[Groups, PerSale, Float[np.ndarray, " group"]]]:
        """The groups, `a` and c."""
        levels, a = [], self.weights / self.noise
        for group, variance in zip(self.groups, self.variances, strict=True):
            shrinkage = 1 / (1 + variance * np.bincount(group, a))
            levels.append((group, a, variance * shrinkage))
            a = a * shrinkage[group]
        return levels

    @cached_property
    def _diagonal(self) -> PerSale:
        return self.weights / self.noise - sum(c[group] * a**2 for group, a, c in self._levels)

    @property
    def wild(self) -> Bool[np.ndarray, " sale"]:
        return self.weights <= SET_ASIDE

    @property
    def inefficiency(self) -> float:
        """What weights that come from the errors themselves add to the variance of an estimate: Huber's sandwich."""
        weight, degrees = self.weights[~self.wild], INDEX.degrees
        squared = weight * ((degrees + 1) - degrees * weight)
        slope = np.mean(weight - 2 * squared / (degrees + 1))
        return max(1, float(np.mean(squared) * np.mean(weight) / slope**2 / max(np.mean(squared / weight), 1e-9)))

    def apply(self, values: PerSale) -> PerSale:
        """P values."""
        shared = sum(a * (c * np.bincount(group, a * values))[group] for group, a, c in self._levels)
        return self.weights / self.noise * values - shared

    def left_out(self, residual: PerSale) -> PerSale:
        """Each sale's error when it is predicted from the others."""
        return self.apply(residual) / self._diagonal

    def gram(self, left: sparse.csr_array, right: sparse.csr_array) -> np.ndarray:
        """left' P right."""
        total = _cross_product(left, self.weights / self.noise, right)
        for group, a, c in self._levels:
            summing = sparse.csr_array((a, np.arange(len(a)), np.append(0, np.cumsum(np.bincount(group)))))
            summed = summing @ left
            total -= _cross_product(summed, c, summed if right is left else summing @ right)
        return total

    def reestimated(self, residual: PerSale, steps: int) -> Effects:
        """With variances nearer to the peak of the residuals' likelihood."""
        effects, start = self, np.array(robust_variance(residual) / (len(self.groups) + 1))
        for _ in range(steps):
            score, used, levels = effects.apply(residual), ~effects.wild, effects._levels
            seen = [np.sum(score**2 / effects.weights, where=used)]
            expected = [np.sum(effects._diagonal / effects.weights, where=used)]
            for level, (group, own, _) in enumerate(levels):
                seen.append(np.sum(np.bincount(group, score) ** 2))
                shared = sum(np.sum(c[outer] * a * np.bincount(group, a)[group]) for outer, a, c in levels[level:])
                expected.append(own.sum() - shared)
            now = np.array([effects.noise, *effects.variances])
            noise, *variances = reestimate(now, np.array(seen), np.array(expected), start).tolist()
            effects = replace(effects, noise=noise, variances=tuple(variances))
        return effects

    def reweighed(self, residual: PerSale) -> Effects:
        """With each sale weighed by its error when it is left out.

        A wild sale makes its neighbours look wild too, so each group of the finest two levels gives up only its worst.
        """
        error = self.left_out(residual)
        variance = self.noise + (1 / self._diagonal - self.noise / self.weights).clip(0)
        squared, wild = error**2 / variance, _is_wild(error, variance)
        for group in self.groups[:2]:
            suspects = np.flatnonzero(wild & ~self.wild)
            worst = np.zeros(group[-1] + 1)
            np.maximum.at(worst, group[suspects], squared[suspects])
            wild[suspects] = squared[suspects] == worst[group[suspects]]
        return replace(self, weights=np.where(wild, SET_ASIDE, (INDEX.degrees + 1) / (INDEX.degrees + squared)))


def _cross_product(left: sparse.csr_array, weights: np.ndarray, right: sparse.csr_array) -> np.ndarray:
    """left' diag(weights) right. Where a twelfth of `right` is filled, it is quicker to multiply the zeros too."""
    right = sparse.csr_array(
        (right.data * weights.repeat(np.diff(right.indptr)), right.indices, right.indptr), right.shape
    )
    return left.T @ right.toarray() if 12 * right.nnz > np.prod(right.shape) else (left.T @ right).toarray()


def _is_wild(error: PerSale, variance: float | PerSale) -> Bool[np.ndarray, " sale"]:
    return np.abs(error) > np.maximum(np.log(INDEX.wild_factor), INDEX.wild_deviations * np.sqrt(variance))
