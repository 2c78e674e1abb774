"""The distribution of a forecast's error, for every region and horizon, as central bands at any level."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

LEVELS = np.append(np.arange(200) / 200, 0.999)
PERCENTS = (80, 95)
"""The bands that every forecast has."""
BELOW, ABOVE = range(2)
Grid = Float[np.ndarray, "region horizon"]
Level = float | Grid
_WIDEST = 10.0
"""In logs. It keeps the band of a region last seen decades ago finite."""


class Blend(NamedTuple):
    """How a predictor's own band joins the conformal one."""

    share: float
    limit: float
    """The conformal band is first held within this factor of the predictor's."""
    reversion: Reversion


class Reversion(NamedTuple):
    """Neither calm nor turbulence lasts, so far bands are drawn toward the width that is usual in housing markets.

        factor = (usual width / the 80% band's width) ^ (power * years ahead / `years`)

    It was chosen by three-year backtests since 2000, on the sources that `docs/forecasting.md` lists.
    """

    yearly_width: float = 0.11
    """In logs, for each year ahead. The first period's width, which is mostly noise, is added in squares."""
    power: float = 0.5
    years: float = 3
    """Beyond this, the factor stays as it is."""
    limit: float = 1.35

    def factor(self, band: Band, years: Grid) -> Grid:
        width = band.reach(BELOW, 0.8) + band.reach(ABOVE, 0.8) + 1e-12
        usual = np.hypot(self.yearly_width * years, width[:, :1])
        factor = ((usual / width) ** (self.power * years / self.years)).clip(1 / self.limit, self.limit)
        return np.take_along_axis(factor, np.maximum((years <= self.years).cumsum(1) - 1, 0), 1)


class Band(NamedTuple):
    """In logs."""

    scale: Grid
    """Proportional to the errors' size."""
    reach: Callable[[int | np.ndarray, Level], Grid]
    """How far from the forecast, on the side `BELOW` or `ABOVE`, the central band at a level reaches."""

    @classmethod
    def through(cls, distances: Float[np.ndarray, "edge region horizon"]) -> Band:
        """From the four edges of the 95% and 80% bands, lowest first. Others lie on lines in the normal's quantiles."""
        far, near = np.abs(distances[[0, 3]]), np.abs(distances[[1, 2]])
        inner, outer = ndtri(0.5 + np.array(PERCENTS) / 200)

        def reach(side: int | np.ndarray, level: Level) -> Grid:
            z, (low, high) = ndtri((1 + level) / 2), (np.where(side, edge[ABOVE], edge[BELOW]) for edge in (near, far))
            return low * np.minimum(z / inner, 1) + (high - low).clip(0) * np.maximum(z - inner, 0) / (outer - inner)

        return cls(near.sum(0) + 1e-12, reach)

    def blended(self, own: Band, blend: Blend) -> Band:
        """The weighted mean of the two, level by level."""

        def reach(side: int | np.ndarray, level: Level) -> Grid:
            theirs = own.reach(side, level)
            held = np.clip(self.reach(side, level), theirs / blend.limit, theirs * blend.limit)
            return blend.share * theirs + (1 - blend.share) * held

        return Band(own.scale**blend.share * self.scale ** (1 - blend.share), reach)

    def times(self, factor: Grid) -> Band:
        return Band(self.scale * factor, lambda side, level: self.reach(side, level) * factor)

    def edges(self, percent: float) -> tuple[Grid, Grid]:
        """To be added to the forecast."""
        low, high = (np.minimum(self.reach(side, percent / 100), _WIDEST) for side in (BELOW, ABOVE))
        return -low, high

    def chance_below(self, distance: Grid) -> Grid:
        """The probability of an error below `distance`, by bisection among the levels."""
        side, size = (distance > 0).astype(int), np.abs(distance)
        low, high = np.zeros(size.shape, int), np.full(size.shape, len(LEVELS) - 1)
        for _ in range(len(LEVELS).bit_length()):
            middle = (low + high) // 2
            within = self.reach(side, LEVELS[middle]) <= size
            low, high = np.where(within, middle, low), np.where(within, high, middle)
        near, far = self.reach(side, LEVELS[low]), self.reach(side, LEVELS[high])
        level = LEVELS[low] + (LEVELS[high] - LEVELS[low]) * np.clip((size - near) / (far - near + 1e-15), 0, 1)
        return (1 + np.sign(distance) * level) / 2
