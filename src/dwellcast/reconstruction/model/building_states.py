"""The model's lower levels as a Kalman filter's states.

A unit has three: its level with its walk, its swing, and its response to the cycle. Each is the sum of its building's,
its size class's and its own, so the units of one building covary by their kinship, as in `buildings`.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from dwellcast.reconstruction.history import History, starts
from dwellcast.reconstruction.model.settings import STATE_SPACE
from dwellcast.reconstruction.model.variances import Variances, kinship

PerUnit = Int[np.ndarray, " unit"]
_WIDTHS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24])
"""Blocks are padded to one of these numbers of units. A building with more is cut into blocks, by first sale."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Seating:
    """Where each unit's states are kept. No unit's seat or class depends on one that first sold later."""

    building: PerUnit
    arrival: PerUnit
    """The month of its first sale."""
    size_class: PerUnit
    """The first unit of its block to sell that leads to it by small steps in area."""
    stack: PerUnit
    block: PerUnit
    seat: PerUnit
    members: list[Int[np.ndarray, "block seat"]]
    """For each stack of blocks of one width, the unit in each seat; -1 for none."""
    kinships: list[Int[np.ndarray, "block seat seat"]]

    @classmethod
    def of(cls, history: History) -> Seating:
        building = np.cumsum(starts(history.units["building"].to_numpy())) - 1
        arrival, area = history.month[starts(history.unit)], np.log(history.units["area"].to_numpy())
        order = np.lexsort((arrival, building))
        seat = np.empty_like(order)
        seat[order] = _turns(building[order]) % _WIDTHS[-1]
        group = np.empty_like(order)
        group[order] = np.cumsum(seat[order] == 0) - 1
        stack, block, size_class = np.searchsorted(_WIDTHS, np.bincount(group))[group], 0 * seat, 0 * seat
        members, kinships = [], []
        for number, width in enumerate(_WIDTHS):
            units = np.flatnonzero(stack == number)
            blocks, block[units] = np.unique(group[units], return_inverse=True)
            members.append(seated := np.full((len(blocks), width), -1))
            seated[block[units], seat[units]] = units
            sizes, classes = np.nan_to_num(area[seated], nan=-99), seated.copy()
            for later in range(1, width):
                near = np.abs(sizes[:, : later + 1] - sizes[:, later, None]) <= STATE_SPACE.size_gap
                classes[:, later] = classes[np.arange(len(blocks)), near.argmax(axis=1)]
            size_class[units] = classes[block[units], seat[units]]
            same_class, same_unit = classes[:, None] == classes[..., None], np.eye(width, dtype=bool)
            kinships.append(kinship(same_class, same_unit, np.isnan(area[seated])[..., None]))
        return cls(
            building=building,
            arrival=arrival,
            size_class=size_class,
            stack=stack,
            block=block,
            seat=seat,
            members=members,
            kinships=kinships,
        )


class BuildingStates:
    """A block is brought up to date only when it has a sale. Each unit's own mean and covariance are kept beside it."""

    def __init__(self, seating: Seating, variances: Variances) -> None:
        self.seating, self.shared = seating, np.cumsum(variances.local, axis=0)
        self.means = [np.zeros((len(members), 3, members.shape[1])) for members in seating.members]
        self.covariances = [self._prior(kinships) for kinships in seating.kinships]
        count = len(seating.seat)
        self.mean, self.covariance, self.own = np.zeros((count, 3)), np.zeros((count, 3, 3)), np.zeros((count, 4))
        self.month = np.zeros(count, int)
        for stack, members in enumerate(seating.members):
            self._keep_own(stack, np.arange(len(members)), self.means[stack], self.covariances[stack])
            own = self.shared[seating.kinships[stack].diagonal(axis1=1, axis2=2)]
            self.own[members[members >= 0]] = own[members >= 0]
            self.month[members[members >= 0]] = np.broadcast_to(seating.arrival[members[:, :1]], members.shape)[
                members >= 0
            ]

    def _prior(self, kinships: np.ndarray) -> Float[np.ndarray, "block 3 seat 3 seat"]:
        blocks, width, _ = kinships.shape
        prior = np.zeros((blocks, 3, width, 3, width))
        for state, term in enumerate((0, 2, 3)):
            prior[:, state, :, state] = self.shared[kinships, term]
        return prior

    def predict(self, units: np.ndarray, month: int, cycle: float) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of these units' departures from the shared paths."""
        gap = np.maximum(month - self.month[units], 0)
        mean, covariance, own = (each.take(units, 0).T for each in (self.mean, self.covariance, self.own))
        fade = np.exp(-gap / STATE_SPACE.swing_months)
        loadings = 1, fade, cycle
        variance = sum(a * sum(b * each for b, each in zip(loadings, row)) for a, row in zip(loadings, covariance))  # noqa: B905
        variance += gap * own[1] + (1 - fade**2) * own[2]
        return mean[0] + fade * mean[1] + cycle * mean[2], variance

    def update(
        self, units: np.ndarray, month: int, cycle: float, values: np.ndarray, noise: np.ndarray, widening: np.ndarray
    ) -> None:
        """With one observation of each of these units' departures, after `widening` the variance of its level."""
        seating = self.seating
        for stack in np.unique(seating.stack[units]):
            own = np.flatnonzero(seating.stack[units] == stack)
            own = own[np.lexsort((seating.seat[units[own]], seating.block[units[own]]))]
            blocks, rows = np.unique(seating.block[units[own]], return_inverse=True)
            mean, covariance = self._advanced(stack, blocks, month)
            turns = _turns(rows)
            for turn in range(turns.max() + 1):
                row, cell = rows[turns == turn], own[turns == turn]
                seat, each = seating.seat[units[cell]], np.arange(len(row))
                # Every block has a first turn, which can then work in place.
                part = covariance[row] if turn else covariance
                part[each, 0, seat, 0, seat] += widening[cell]
                cross = part[each, 0, seat] + part[each, 1, seat] + cycle * part[each, 2, seat]
                variance = cross[each, 0, seat] + cross[each, 1, seat] + cycle * cross[each, 2, seat] + noise[cell]
                innovation = values[cell] - (mean[row, 0, seat] + mean[row, 1, seat] + cycle * mean[row, 2, seat])
                gain = cross / variance[:, None, None]
                mean[row] += gain * innovation[:, None, None]
                part -= np.einsum("bij,bkl->bijkl", gain, cross)
                if turn:
                    covariance[row] = part
            self.means[stack][blocks], self.covariances[stack][blocks] = mean, covariance
            self.month[self._keep_own(stack, blocks, mean, covariance)] = month

    def _advanced(self, stack: int, blocks: np.ndarray, month: int) -> tuple[np.ndarray, np.ndarray]:
        """The walks have stepped, and the swings have faded and been renewed."""
        mean, covariance = self.means[stack].take(blocks, 0), self.covariances[stack].take(blocks, 0)
        gap = (month - self.month[self.seating.members[stack][blocks, 0]])[:, None, None]
        fade, kinships = np.exp(-gap / STATE_SPACE.swing_months), self.seating.kinships[stack].take(blocks, 0)
        mean[:, 1] *= fade[:, 0]
        covariance[:, 1] *= fade[..., None]
        covariance[:, :, :, 1] *= fade[..., None]
        covariance[:, 0, :, 0] += gap * self.shared[:, 1].take(kinships)
        covariance[:, 1, :, 1] += (1 - fade**2) * self.shared[:, 2].take(kinships)
        return mean, covariance

    def _keep_own(self, stack: int, blocks: np.ndarray, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        """Returns the units of these blocks."""
        members = self.seating.members[stack][blocks]
        row, seat = np.nonzero(members >= 0)
        units = members[row, seat]
        self.mean[units], self.covariance[units] = mean[row, :, seat], covariance[row, :, seat, :, seat]
        return units


def _turns(groups: np.ndarray) -> np.ndarray:
    """Each item's place in its run of equal values."""
    places = np.arange(len(groups))
    return places - np.maximum.accumulate(np.where(starts(groups), places, 0))
