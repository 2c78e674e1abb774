"""What a user may set, with its limits, and the constants that shape the paths."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dwellcast.errors import DwellcastError

if TYPE_CHECKING:
    import numpy as np

YEARS = 3
PATHS = 1000
LEAST_DRAWS = 200
"""Chances rest on at least this many paths, however few are asked for."""
MOST_PATHS = 20_000
FALLS = (5.0, 10.0, 20.0)
HOME_SPREAD = 12.0
"""Both in percent."""


@dataclass(frozen=True, kw_only=True)
class PathSettings:
    lean: float = 0.2
    """The market's shock is this much larger when it is a fall, and this much smaller when it is a rise.

    From 0 to 0.4 made little difference to the quantile loss of the market's mean change, in seven markets.
    """


@dataclass(frozen=True, kw_only=True)
class StressSettings:
    """Chosen by the error in regions' three-year changes given the market's, on seven markets."""

    memory_years: int = 30
    trust: float = 0.75
    prior_years: float = 4
    """A region's swing is shrunk toward the usual one by this many years' worth, and then by `trust`."""
    doubt: float = 0.3
    """The deviation of its real swing. With none, the 80% range held 71-82% of US metros in falls."""


@dataclass(frozen=True, kw_only=True)
class HomeSettings:
    """A home's own spread around its region's index, from repeat sales: `benchmarks/risk_accuracy.py spread`."""

    percent: float = HOME_SPREAD
    """The deviation of its log value, times 100, when it has just been bought."""
    doubling_years: float = 16
    """Its variance has doubled after this long. Homes held for 3 to 10 years showed deviations of 12-16%."""

    def __post_init__(self) -> None:
        if not 1 <= self.percent <= 50:
            raise DwellcastError(f"a home's spread is {self.percent:g}; it is a percentage, from 1 to 50.")

    def spread(self, years: np.ndarray) -> np.ndarray:
        """As Case and Shiller have it: the variance is that of the sales themselves, plus a random walk's."""
        return self.percent / 100 * (1 + years.clip(0) / self.doubling_years) ** 0.5


def checked_falls(falls: Sequence[float]) -> tuple[float, ...]:
    """The usual falls and these, in order."""
    for fall in falls:
        if not 1 <= fall <= 99:
            raise DwellcastError(f"the fall is {fall:g}; it is a percentage, from 1 to 99.")
    return tuple(sorted({*FALLS, *map(float, falls)}))


def check_draws(paths: int, seed: int) -> None:
    if not 1 <= paths <= MOST_PATHS:
        raise DwellcastError(f"the number of paths is {paths:,}; it must be from 1 to {MOST_PATHS:,}.")
    if seed < 0:
        raise DwellcastError(f"the seed is {seed}; it must be zero or more.")
