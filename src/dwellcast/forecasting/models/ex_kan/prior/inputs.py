"""A price history as the KAN takes it. Months and quarters give the same inputs, and no input has a unit."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from dwellcast.forecasting.windows.noise import denoise

YEARS = 12
"""The length of the window."""
_LAGS = np.array([0, 1, 2, 3, 6, 9, 12, 18, 24, 36, 48])
"""Months back at which one block of growth ends and the next begins. Older blocks lost on held-out sources."""
_MEAN_YEARS = (5, 12)
_HALF_LIFE_MONTHS = 60
_TYPICAL_GROWTH, _LEAST_SCALE = 0.06, 0.012

PerRow = Float[np.ndarray, " row"]


class Cycle(NamedTuple):
    """Where a series stands. All are in logs, and growth is for a year."""

    level: PerRow
    """Now, without the season and the noise."""
    noise: PerRow
    residual: PerRow
    """The last observation, less `level`."""
    scale: PerRow
    """The root mean square of yearly growth, less the noise: the unit of most inputs, and of the outputs."""
    unsteadiness: PerRow
    """The standard deviation of yearly growth."""
    growth: Float[np.ndarray, "row block"]
    distances: Float[np.ndarray, "row 4"]
    """Below the peak, above the five-year trough, and above each long mean."""
    roughness: PerRow
    autocorrelation: PerRow
    months: PerRow
    """Of history."""

    @property
    def falling(self) -> Bool[np.ndarray, " row"]:
        """Over the last year."""
        return self.growth @ (np.diff(_LAGS) * (_LAGS[1:] <= 12)) < 0

    def select(self, rows: np.ndarray) -> Cycle:
        return Cycle(*(part[rows] for part in self))


def market_cycle(logs: Float[np.ndarray, "row period"], seen: Bool[np.ndarray, "row period"]) -> Cycle:
    """From the market's prices without their season."""
    return _cycle(logs, *denoise(logs, seen, logs.shape[1] // YEARS), _months(seen))


def region_cycle(
    market: Cycle,
    market_logs: Float[np.ndarray, "row period"],
    local: Float[np.ndarray, "row period"],
    seen: np.ndarray,
) -> Cycle:
    """From the local remainder without its season. Its noise is filtered apart from the market's."""
    level, noise = denoise(local, seen, local.shape[1] // YEARS)
    return _cycle(market_logs + local, market.level + level, np.hypot(market.noise, noise), market.months)


def network_inputs(region: Cycle, market: Cycle, quarterly: bool) -> Float[np.ndarray, "row input"]:
    """Each is of the order of one."""
    scale = region.scale

    def of(cycle: Cycle) -> list[np.ndarray]:
        # A short block of a noisy series is mostly noise, which would otherwise swamp the rest.
        growth = cycle.growth / (scale[:, None] + cycle.noise[:, None] * 8.4 / np.diff(_LAGS))
        shape = [np.log(cycle.roughness / scale + 0.01) / 1.5 + 1, 2 * cycle.autocorrelation]
        return [growth, cycle.distances / scale[:, None], *shape]

    context = [
        1.5 * np.log(scale / _TYPICAL_GROWTH),
        1.5 * np.log(region.unsteadiness / scale) + 0.7,
        2 * np.log(market.scale / scale),
        3 * region.noise / scale,
        region.residual / (region.noise + 0.1 * scale),
        1.5 * np.log((region.months + 6) / 72),
        np.full(len(scale), float(quarterly)),
    ]
    return np.column_stack([*of(region), *of(market), *context])


def _months(seen: Bool[np.ndarray, "row period"]) -> PerRow:
    return (seen.shape[1] - 1.0 - seen.argmax(1)) * (12 * YEARS // seen.shape[1])


def _cycle(logs: Float[np.ndarray, "row period"], level: PerRow, noise: PerRow, months: PerRow) -> Cycle:
    year = logs.shape[1] // YEARS
    age, at_lags = _block_edges(year)
    logs, inside = logs - level[:, None], age <= months[:, None]

    # A block that the history only partly covers is shrunk toward no growth.
    edges, covered = logs @ at_lags, np.diff(np.minimum(age, months[:, None]) @ at_lags)
    edges[:, 0] = 0
    growth = -12 * np.diff(edges) * 1.25 / (covered + 0.25 * np.diff(age @ at_lags).clip(0.1))

    # Recent years count for more, and a short history is shrunk toward a typical market.
    yearly, weight = (
        logs[:, year:] - logs[:, :-year],
        inside[:, :-year] * (0.5 ** (age[year:] / _HALF_LIFE_MONTHS) / year),
    )
    total, weighted = weight.sum(1), yearly * weight
    first, second = weighted.sum(1), np.einsum("rp,rp->r", weighted, yearly)
    # Each yearly change holds two periods' noise, which is no sign that the level swings.
    second = np.maximum(second - 2 * noise**2 * total, first**2 / (total + 1e-9))
    scale = np.sqrt((second + 0.15 * _TYPICAL_GROWTH**2) / (total + 0.15) + _LEAST_SCALE**2)
    unsteadiness = np.sqrt((second - first**2 / (total + 1e-9) + 0.02 * 0.05**2) / (total + 0.02) + 0.002**2)

    quarters = logs.reshape(len(logs), -1, year // 4) @ np.full(year // 4, 4 / year)
    peak, trough = np.maximum(quarters[:, :-1].max(1), 0), np.minimum(quarters[:, -20:-1].min(1), 0)
    spans = age[:, None] < 12 * np.array(_MEAN_YEARS)
    booms = -2 * ((logs * inside) @ (spans * 1.0)) / (inside @ (spans * 1.0)) / _MEAN_YEARS

    steps, counted = np.diff(logs[:, -4 * year - 2 :]), inside[:, -4 * year - 2 : -2]
    roughness = np.sqrt(year * ((np.diff(steps) ** 2 * counted).sum(1) / (counted.sum(1) + 1e-9) + 1e-8))
    steps -= steps.mean(1, keepdims=True)
    later = steps[:, 1:] * counted
    autocorrelation = np.einsum("rp,rp->r", later, steps[:, :-1]) / (np.einsum("rp,rp->r", later, later) + 1e-7)
    distances = np.column_stack([peak, -trough / 3, booms])
    return Cycle(level, noise, logs[:, -1], scale, unsteadiness, growth, distances, roughness, autocorrelation, months)


@cache
def _block_edges(per_year: int) -> tuple[Float[np.ndarray, " period"], Float[np.ndarray, "period lag"]]:
    """Each period's age in months, and the weights that average the series round each lag, more widely further back."""
    months = 12 // per_year
    age = np.arange(YEARS * per_year, dtype=float)[::-1] * months
    weights = np.maximum(1 - np.abs(age[:, None] - _LAGS) / np.maximum(_LAGS / 4, months), 0)
    return age, weights / weights.sum(0)
