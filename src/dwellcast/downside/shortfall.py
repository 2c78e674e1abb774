"""How far homes may fall short of the debt on them, given draws of their regions' prices.

A home's log value is its region's plus a normal error of its own, of deviation s. If its region puts it at V, then
with d = log(debt / V) / s the shortfall L = max(debt - value, 0) has

    P(L > 0) = N(d)
    E[L]     = debt N(d) - V exp(s^2 / 2) N(d - s)
    E[L^2]   = debt^2 N(d) - 2 debt V exp(s^2 / 2) N(d - s) + V^2 exp(2 s^2) N(d - 2s)

These are summed by region at a few levels of its price, and read off for each path, so the cost is that of the loans
plus that of the paths and not their product. The loans that could lose most are drawn one by one, which keeps a small
or lumpy book's skew. The rest add a normal error to their expected sum.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.special import ndtr

_LEVELS = 33
"""Straight lines between them add under 3% to the variance of a region's price."""
_DRAWN = 2_000_000
"""Loans that are drawn one by one, times paths."""


class Loans(NamedTuple):
    region: Int[np.ndarray, " loan"]
    """A row of the draws."""
    value: Float[np.ndarray, " loan"]
    """Today, by the index."""
    debt: Float[np.ndarray, " loan"]
    spread: Float[np.ndarray, " loan"]
    """The deviation of the home's own log value, on the date of the draws."""


class Shortfall(NamedTuple):
    chance: Float[np.ndarray, " loan"]
    """Of being worth less than its debt."""
    mean: Float[np.ndarray, " loan"]
    by_region: Float[np.ndarray, "region path"]
    total: Float[np.ndarray, " path"]


def shortfall(loans: Loans, changes: Float[np.ndarray, "region path"], rng: np.random.Generator) -> Shortfall:
    """`changes` are the logs of each region's price over today's."""
    (regions, paths), (region, value, debt, spread) = changes.shape, loans
    low, width = changes.min(1).astype(float), np.ptp(changes, axis=1).astype(float)
    levels = _LEVELS if width.any() else 1
    step = width / max(levels - 1, 1)
    place = ((changes - low[:, None]) / np.maximum(step, 1e-12)[:, None]).clip(0, levels - 1).astype(np.float32)
    below = place.astype(np.int32)
    above = place - below
    below += np.arange(regions, dtype=np.int32)[:, None] * (levels + 1)
    weights = np.zeros((regions, levels + 1))
    for side, share in enumerate((1 - above, above)):
        weights += np.bincount((below + side).ravel(), share.ravel(), weights.size).reshape(weights.shape) / paths

    with np.errstate(divide="ignore"):
        cover = np.log(debt / value)
    stake = debt**2 * ndtr((cover - low[region]) / spread)
    drawn = np.argsort(-stake, kind="stable")[: max(_DRAWN // paths, 1)]
    rest = np.ones(len(debt))
    rest[drawn] = 0

    chance, mean = np.zeros((2, len(debt)))
    means, variances = np.zeros((2, regions, levels + 1))
    skew = np.exp(spread**2 / 2)
    for level in range(levels):
        change, weight = low + level * step, weights[:, level][region]
        d, worth = (cover - change[region]) / spread, value * np.exp(change)[region] * skew
        under, kept = ndtr(d), worth * ndtr(d - spread)
        first = debt * under - kept
        second = debt * (first - kept) + (worth * skew) ** 2 * ndtr(d - 2 * spread)
        chance += weight * under
        mean += weight * first
        means[:, level] = np.bincount(region, first * rest, regions)
        variances[:, level] = np.bincount(region, (second - first**2) * rest, regions)

    def on_paths(table: np.ndarray) -> np.ndarray:
        return table.ravel()[below] * (1 - above) + table.ravel()[below + 1] * above

    by_region = on_paths(means)
    own = changes[region[drawn]] + spread[drawn, None] * rng.standard_normal((len(drawn), paths))
    np.add.at(by_region, region[drawn], np.maximum(debt[drawn, None] - value[drawn, None] * np.exp(own), 0))
    error = np.sqrt(on_paths(variances).sum(0).clip(0)) * rng.standard_normal(paths)
    return Shortfall(chance.clip(0, 1), mean.clip(0), by_region, np.maximum(by_region.sum(0) + error, 0))
