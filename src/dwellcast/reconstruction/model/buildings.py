"""The model's lower levels: building, size class and unit.

Each has a lasting level, a random walk, a swing that fades, and its own response to the market's cycle.

Given the paths that buildings share, each is independent of the rest. Its states are integrated out, which leaves one
small covariance matrix over its cells, a cell being a unit in a month when it sold. Solving with that matrix gives
what a Kalman smoother would, and buildings with equally many cells are solved in one call.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from dwellcast.reconstruction.history import History, starts
from dwellcast.reconstruction.model.quality import Quality
from dwellcast.reconstruction.model.settings import STATE_SPACE
from dwellcast.reconstruction.model.variances import Variances, kinship, random_walk, reestimate

Cells = Float[np.ndarray, " cell"]
Stack = Int[np.ndarray, "block cell"]
LARGEST_BLOCK = 400
_SAMPLE_PAIRS = 500_000
_WORKING_NUMBERS = 500_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Blocks:
    """Cells, ordered so that each building's are together and buildings of one size follow each other.

    A building with more than `LARGEST_BLOCK` cells is cut, between units, into blocks that count as buildings.
    """

    months: int
    cycle: Float[np.ndarray, " month"]
    size_class: Int[np.ndarray, " unit"]
    unsized: Bool[np.ndarray, " unit"]
    unit: Int[np.ndarray, " cell"]
    month: Int[np.ndarray, " cell"]
    cell: Int[np.ndarray, " sale"]
    stacks: list[Stack]
    """The cells of the blocks of each size."""

    @classmethod
    def of(cls, history: History, quality: Quality) -> Blocks:
        counts = history.observed_months
        before = np.cumsum(counts) - counts
        opens = starts(quality.building)
        block = np.cumsum(opens | starts((before - before[opens][quality.building]) // LARGEST_BLOCK)) - 1
        unit, month = history.unit[history.opens_month], history.month[history.opens_month]
        size = np.bincount(block[unit])[block[unit]]
        order = np.argsort(size, kind="stable")
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        edges = np.flatnonzero(starts(size[order]))
        runs = np.split(np.arange(len(order), dtype=np.int32), edges[1:])
        return cls(
            months=history.months,
            cycle=quality.cycle,
            size_class=quality.size_class,
            unsized=history.units["area"].is_null().to_numpy(),
            unit=unit[order],
            month=month[order],
            cell=place[np.cumsum(history.opens_month) - 1],
            stacks=[run.reshape(-1, n) for run, n in zip(runs, size[order][edges], strict=True)],
        )

    def precision(self, variances: Variances, weight: Cells) -> sparse.csr_array:
        """The inverse of the cells' covariance. A cell's noise is that of one sale over its weight."""
        table = self._covariances(variances)
        inverses = [_invert(table, self._pairs(cells), variances.noise / weight[cells]) for cells in self.stacks]
        columns = [np.repeat(cells, cells.shape[1], axis=0) for cells in self.stacks]
        ends = np.cumsum(np.concatenate([[0], *(np.full(cells.size, cells.shape[1]) for cells in self.stacks)]))
        ends = ends.astype(sparse.get_index_dtype(maxval=ends[-1]))
        return sparse.csr_array((np.concatenate(inverses, axis=None), np.concatenate(columns, axis=None), ends))

    def estimate(self, variances: Variances, weight: Cells, residual: Cells, *, steps: int, limit: float) -> Variances:
        """Improve the local variances and the noise, up to its `limit`, from an even sample of the blocks."""
        stride = -(-sum(cells.size * cells.shape[1] for cells in self.stacks) // _SAMPLE_PAIRS)
        before = np.cumsum([0, *map(len, self.stacks)])
        sample = [cells[-first % stride :: stride] for cells, first in zip(self.stacks, before, strict=False)]
        pairs = [self._pairs(cells) for cells in sample]
        terms, lookup, start = self._terms, np.concatenate(pairs, axis=None), Variances()
        levels = len(start.local)

        def by_term(values: list[np.ndarray]) -> np.ndarray:
            totals = np.bincount(lookup, np.concatenate(values, axis=None), levels * self.months**2).reshape(levels, -1)
            return np.cumsum(totals[::-1], axis=0)[::-1] @ terms.reshape(len(terms), -1).T

        for _ in range(steps):
            table = self._covariances(variances)
            inverses, products, noise = [], [], np.zeros(2)
            for cells, index in zip(sample, pairs, strict=True):
                inverses.append(inverse := _invert(table, index, variances.noise / weight[cells]))
                score = inverse @ residual[cells][..., None]
                products.append(product := score * score.mT)
                noise += [(m.diagonal(axis1=1, axis2=2) / weight[cells]).sum() for m in (product, inverse)]
            local = reestimate(variances.local, by_term(products), by_term(inverses), start.local)
            found = reestimate(np.array(variances.noise), noise[0], noise[1], np.array(start.noise))
            variances = replace(variances, local=local, noise=min(float(found), limit))
        return variances

    def predict(
        self, variances: Variances, precision: sparse.csr_array, residual: Cells, units: np.ndarray
    ) -> Float[np.ndarray, "2 unit month"]:
        """The mean and variance of these units' departures from the shared paths."""
        table = self._covariances(variances)
        rows = table.reshape(-1, self.months)
        score = precision @ residual
        a_cell = np.empty(len(self.size_class), dtype=np.int64)
        a_cell[self.unit] = np.arange(len(self.unit))
        order = np.argsort(a_cell[units])
        edges = np.searchsorted(a_cell[units][order], [cells[0, 0] for cells in self.stacks[1:]])
        result = np.empty((2, len(units), self.months))
        for cells, members in zip(self.stacks, np.split(order, edges), strict=True):
            first, n = cells[0, 0], cells.shape[1]
            inverses = precision.data[precision.indptr[first] :][: cells.size * n].reshape(-1, n, n)
            step = max(1, _WORKING_NUMBERS // (n * (n + self.months)))
            for part in (members[i : i + step] for i in range(0, len(members), step)):
                block = (a_cell[units[part]] - first) // n
                known = cells[block]
                cross = rows[self._kinship(units[part, None], self.unit[known]) * table.shape[1] + self.month[known]]
                result[0, part] = (score[known][:, None] @ cross)[:, 0]
                prior = table.diagonal(axis1=1, axis2=2)[self._kinship(units[part], units[part])]
                result[1, part] = prior - np.einsum("ucm,ucm->um", cross, inverses[block] @ cross)
        return result

    def _kinship(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return kinship(self.size_class[one] == self.size_class[other], one == other, self.unsized[one])

    def _pairs(self, cells: Stack) -> Int[np.ndarray, "block cell cell"]:
        """Where each pair of cells is found in the flattened table of covariances."""
        unit, month = self.unit[cells][:, None], self.month[cells][:, None].astype(np.int32)
        return self._kinship(unit.mT, unit) * self.months**2 + month.mT * self.months + month

    @cached_property
    def _terms(self) -> Float[np.ndarray, "term month month"]:
        months, cycle = np.arange(self.months), self.cycle
        swing = np.exp(-np.abs(months[:, None] - months) / STATE_SPACE.swing_months)
        return np.stack([np.ones_like(swing), random_walk(months, np.ones(self.months)), swing, np.outer(cycle, cycle)])

    def _covariances(self, variances: Variances) -> Float[np.ndarray, "kinship month month"]:
        return np.tensordot(np.cumsum(variances.local, axis=0), self._terms, 1)


def _invert(table: np.ndarray, pairs: np.ndarray, noise: np.ndarray) -> Float[np.ndarray, "block cell cell"]:
    covariance, diagonal = table.take(pairs), np.arange(noise.shape[1])
    covariance[:, diagonal, diagonal] += noise
    return np.linalg.inv(covariance)
