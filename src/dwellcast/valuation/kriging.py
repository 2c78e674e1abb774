"""The local effects: the state-space model's levels and swings, for any home, predicted from its nearest sales.

    cov(i, j) = sum over places p and terms q of  variance[p, q] * shared[p](i, j) * term[q](i, j)

`shared` is 1 for two sales of one home, building, locality, region or market, and for a surface it fades with distance.
A term is a lasting level or a swing that fades with time. Each is there twice: for all homes in the place, and in
proportion to how alike two homes are. Conditioning on a few earlier sales, not on all, is Vecchia's approximation. It
keeps the time linear in the homes, and the sales that it uses are the comparables.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float
from scipy.optimize import minimize

from dwellcast.reconstruction.model.variances import most_noise
from dwellcast.valuation.points import Points
from dwellcast.valuation.settings import ValuationSettings

Neighbours = Float[np.ndarray, "home neighbour"]
PerHome = Float[np.ndarray, " home"]


def likeness(one: Points, other: Points, settings: ValuationSettings) -> Float[np.ndarray, "*pair"]:
    """From 1, for homes with the same traits, down to 0."""
    squared = np.zeros(np.broadcast_shapes(one.month.shape, other.month.shape), np.float32)
    for a, b in zip(one.traits, other.traits, strict=True):
        squared += np.square(a - b)
    for a, b in zip(one.kinds, other.kinds, strict=True):
        squared += (a != b) * np.float32((settings.other_kind / settings.likeness) ** 2)
    return np.exp(-np.sqrt(squared))


def factors(one: Points, other: Points, settings: ValuationSettings) -> tuple[np.ndarray, np.ndarray]:
    """`shared` and `term` for each pair, along a new first axis."""
    alike, swings = likeness(one, other, settings), len(settings.swing_months)
    surfaces = settings.kilometres if len(one.position) else ()
    shared = np.empty((len(one.keys) + len(surfaces), *alike.shape), np.float32)
    shared[: len(one.keys)] = one.keys == other.keys
    shared[0] *= other.own_variance
    if surfaces:
        distance = np.sqrt(np.square(one.position - other.position).sum(axis=0))
        shared[len(one.keys) :] = [np.exp(distance / np.float32(-reach)) for reach in surfaces]
    terms, apart = np.ones((2, 1 + swings, *alike.shape), np.float32), np.abs(one.month - other.month)
    for term, months in zip(terms[0, 1:], settings.swing_months, strict=True):
        np.exp(apart / np.float32(-months), out=term)
    np.multiply(terms[0], alike, out=terms[1])
    return shared, terms.reshape(-1, *alike.shape)


@dataclass(frozen=True, kw_only=True, eq=False)
class Covariance:
    variances: Float[np.ndarray, "place term"]
    noise: float

    @classmethod
    def start(cls, points: Points, residual: np.ndarray, settings: ValuationSettings) -> Covariance:
        """The residuals' variance shared among the places, and the most noise that homes' successive sales allow."""
        order = np.argsort(points.keys[0], kind="stable")
        noise = most_noise(residual[order], points.keys[0, order])
        shares = np.ones([len(each) for each in factors(points[:1], points[:1], settings)])
        shares[0] = np.tile([1, *[settings.home_swing] * len(settings.swing_months)], 2)
        return cls(variances=max(np.var(residual), noise) * shares / shares.sum(), noise=noise)

    def of(self, shared: np.ndarray, terms: np.ndarray) -> Float[np.ndarray, "*pair"]:
        scaled = self.variances.T.astype(np.float32) @ shared.reshape(len(shared), -1)
        return np.einsum("tp,tp->p", scaled, terms.reshape(len(terms), -1)).reshape(shared.shape[1:])

    def yearly_drift(self, settings: ValuationSettings) -> float:
        """The variance of a home's change against its region over twelve months."""
        faded = 1 - np.exp(-12 / np.array([np.inf, *settings.swing_months]))
        return float(2 * self.variances.sum(axis=0) @ np.tile(faded, 2))

    def estimated(self, sample: Neighbourhoods, residual: PerHome, settings: ValuationSettings) -> Covariance:
        """With the variances under which these sales are best predicted from their neighbours.

        With u = (1, -weights), the error is u'y and its variance u'Cu. A change dC adds u' dC u to the variance and
        -u' dC a to the error, where a is the neighbours' precision times their residuals.
        """
        shared, terms = sample.factors(settings)
        start, degrees = np.log(np.append(self.variances, self.noise)), settings.degrees

        def at(logs: np.ndarray) -> Covariance:
            return Covariance(variances=np.exp(logs[:-1]).reshape(self.variances.shape), noise=float(np.exp(logs[-1])))

        def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
            found = Kriging(sample, at(logs).of(shared, terms), at(logs).noise)
            error, variance = residual - found.mean, found.variance
            weight = (degrees + 1) / (degrees * variance + error**2)
            u, a = np.insert(-found.weights, 0, 1, axis=1), np.insert(found.solved[..., 1], 0, 0, axis=1)
            v = ((1 - weight * error**2) / variance / 2)[:, None] * u - (weight * error)[:, None] * a
            slope = u.T.astype(np.float32)[:, None] * v.T.astype(np.float32)
            by_term = (shared * slope).reshape(len(shared), -1) @ terms.reshape(len(terms), -1).T
            by_noise = np.sum(u * v / np.insert(sample.weight, 0, 1, axis=1))
            away = (logs - start) / settings.variance_prior
            total = np.sum(np.log(variance) + (degrees + 1) * np.log1p(error**2 / degrees / variance)) + away @ away
            gradient = np.append(by_term, by_noise) * np.exp(logs) + away / settings.variance_prior
            # Over a tenth of the sales, so that the optimiser's first step is of a sensible length.
            return total / 2 / (1 + len(error) / 10), gradient / (1 + len(error) / 10)

        bounds = [*((each - 6, each + 4) for each in start[:-1]), (start[-1] - 3, start[-1])]
        steps = settings.variance_steps
        return at(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": steps}).x)


@dataclass(frozen=True, kw_only=True, eq=False)
class Neighbourhoods:
    homes: Points
    neighbours: Points
    """By neighbour and home."""
    rows: np.ndarray
    """Each neighbour's row in the sales."""
    real: Bool[np.ndarray, "home neighbour"]
    """False where a home has fewer neighbours."""
    residual: Neighbours
    weight: Neighbours
    averages: Float[np.ndarray, "home group"]
    """The mean of the latest residuals in each of the home's places and tiers, which reaches beyond its neighbours."""
    stock: Float[np.ndarray, "home figure"]
    """How many homes sell in its building and localities, and what they are like."""

    @property
    def same(self) -> Bool[np.ndarray, "place home neighbour"]:
        """Whether each neighbour is in each of the home's places."""
        return (self.homes.keys[:, None] == self.neighbours.keys).mT & self.real

    @property
    def months_held(self) -> PerHome:
        """Since each home's own last sale; infinite without one."""
        return np.min((self.homes.month - self.neighbours.month).T, axis=1, where=self.same[0], initial=np.inf)

    def factors(self, settings: ValuationSettings) -> tuple[np.ndarray, np.ndarray]:
        """For all pairs among each home, which comes first, and its neighbours."""
        points = self.homes.before(self.neighbours)
        return factors(points.expanded(-2), points.expanded(-3), settings)


@dataclass(frozen=True, eq=False)
class Kriging:
    """The posterior of each home's local effects."""

    around: Neighbourhoods
    covariance: Float[np.ndarray, "point point home"]
    noise: float

    @cached_property
    def _among(self) -> Float[np.ndarray, "home neighbour neighbour"]:
        real, diagonal = self.around.real, np.arange(len(self.covariance) - 1)
        among = (self.covariance[1:, 1:] * (real.T[:, None] & real.T)).T.astype(np.float64)
        among[:, diagonal, diagonal] += self.noise / self.around.weight
        return among

    @cached_property
    def cross(self) -> Neighbours:
        return self.covariance[0, 1:].T * self.around.real

    @cached_property
    def solved(self) -> Float[np.ndarray, "home neighbour 2"]:
        """The neighbours' precision times `cross`, and times their residuals."""
        return np.linalg.solve(self._among, np.stack([self.cross, self.around.residual * self.around.real], axis=-1))

    @property
    def weights(self) -> Neighbours:
        return self.solved[..., 0]

    @cached_property
    def mean(self) -> PerHome:
        return np.sum(self.weights * self.around.residual, axis=1)

    @cached_property
    def variance(self) -> PerHome:
        """Of one sale."""
        return self.noise + (self.covariance[0, 0] - np.sum(self.weights * self.cross, axis=1)).clip(0)

    def reweighed(self, degrees: float) -> Kriging:
        """With each neighbour weighed, as under a Student t, by its error when it is predicted from the others.

        No later sale has a say, so a past sale is valued just as a home to come is.
        """
        around, precision = self.around, np.linalg.inv(self._among)
        diagonal = precision.diagonal(axis1=1, axis2=2)
        squared = np.einsum("hij,hj->hi", precision, around.residual * around.real) ** 2 / diagonal
        return replace(self, around=replace(around, weight=(degrees + 1) / (degrees + squared)))

    def without_own_sales(self) -> Kriging:
        return replace(self, around=replace(self.around, real=self.around.real & ~self.around.same[0]))

    def change(self, cross: Float[np.ndarray, "day neighbour home"]) -> Float[np.ndarray, "2 home day"]:
        """What the mean and the variance gain on other days, given the covariances with the neighbours then."""
        cross = cross.T * self.around.real[..., None]
        explained = np.sum(cross * np.linalg.solve(self._among, cross), axis=1)
        mean = np.sum(cross * self.solved[..., 1:], axis=1) - self.mean[:, None]
        return np.stack([mean, np.sum(self.weights * self.cross, axis=1, keepdims=True) - explained])
