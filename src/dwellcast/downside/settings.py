"""What a user may set, with its limits, and the constants that shape the paths."""

from collections.abc import Sequence
from dataclasses import dataclass

from dwellcast.errors import DwellcastError

YEARS = 3
PATHS = 1000
LEAST_DRAWS = 200
"""Chances rest on at least this many paths, however few are asked for."""
MOST_PATHS = 20_000
FALLS = (5.0, 10.0, 20.0)
"""In percent."""


@dataclass(frozen=True, kw_only=True)
class PathSettings:
    """Chosen by the quantile loss of the market's mean change, on the markets of `benchmarks/risk_settings.py`."""

    memory_years: int = 20
    """How much of the past shows which regions move together."""
    usual_share: float = 0.6
    prior_years: float = 4
    """The market's share of a surprise's variance is shrunk toward the usual one by this many years' worth."""
    lean: float = 0.2
    """The market's shock is this much larger when it is a fall, and this much smaller when it is a rise."""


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
