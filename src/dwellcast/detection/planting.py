"""Episodes planted in a panel, so that a detector can be judged against a known truth."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError

_LEAST_YEARS = 4


class Shape(NamedTuple):
    """An episode's path in logs is `size * path(age)`, where age runs from 0 at its onset to 1 after `months`."""

    target: str
    months: tuple[int, int]
    size: tuple[float, float]
    path: Callable[[np.ndarray], np.ndarray]
    noisy: bool = False
    """Whether the path multiplies fresh noise, with `size` in units of the region's usual change."""


def _ramp(age: np.ndarray) -> np.ndarray:
    return np.clip(age, 0, 1)


def _box(age: np.ndarray) -> np.ndarray:
    return ((age > 0) & (age <= 1)).astype(float)


def _arch(age: np.ndarray) -> np.ndarray:
    return np.sin(np.pi * _ramp(age)) ** 2


SHAPES = {
    "swell": Shape("price", (18, 40), (0.15, 0.35), _arch),
    "slide": Shape("price", (9, 30), (-0.4, -0.2), _ramp),
    "drift": Shape("price", (36, 72), (0.25, 0.45), _ramp),
    "jump": Shape("price", (1, 6), (0.12, 0.25), _ramp),
    "dip": Shape("price", (3, 14), (-0.25, -0.1), _box),
    "swings": Shape("price", (18, 30), (0.08, 0.14), lambda age: np.sin(6 * np.pi * _ramp(age))),
    "jitter": Shape("price", (12, 30), (2.0, 4.0), _box, noisy=True),
    "rush": Shape("volume", (4, 18), (0.5, 1.0), _box),
    "drought": Shape("volume", (10, 24), (-1.3, -0.7), _arch),
    "exodus": Shape("volume", (1, 9), (-1.0, -0.5), _ramp),
    "churn": Shape("volume", (12, 30), (2.0, 4.0), _box, noisy=True),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Planted:
    """A changed panel, with the row, first period and shape of each episode."""

    panel: Panel
    rows: Int[np.ndarray, " episode"]
    onsets: Int[np.ndarray, " episode"]
    shapes: tuple[str, ...]

    @property
    def truth(self) -> Bool[np.ndarray, " region"]:
        return np.isin(np.arange(len(self.panel.regions)), self.rows)

    def average_precision(self, score: Float[np.ndarray, " region"]) -> float:
        """Ties count against the detector, so a constant score earns the share of regions that were planted."""
        at_least = score >= score[self.rows, None]
        return float(((at_least & self.truth).sum(1) / at_least.sum(1)).mean())


def plant(panel: Panel, *, share: float = 1 / 16, seed: int = 0, shapes: Sequence[str] = tuple(SHAPES)) -> Planted:
    """Give a share of the regions one episode each, of a random length and size, taking the shapes in turn."""
    rng, year = np.random.default_rng(seed), panel.frequency.per_year
    seen = np.isfinite(panel.price)
    eligible = np.flatnonzero(seen.sum(1) >= _LEAST_YEARS * year)
    if not len(eligible):
        raise DwellcastError(f"planting episodes needs a region with {_LEAST_YEARS} years of prices. Add earlier data.")
    rows = rng.choice(eligible, int(np.clip(round(share * len(seen)), 1, len(eligible))), replace=False)
    grids = dict(zip(panel.targets, panel.values, strict=True))
    names = rng.permutation([name for name in shapes if SHAPES[name].target in grids])
    # A region without sales counts would show nothing of an episode in them, and so takes one in its prices.
    in_price = cycle([name for name in names if SHAPES[name].target == "price"] or names)
    chosen = tuple(
        str(name if np.isfinite(grids[SHAPES[name].target][row]).any() else next(in_price))
        for row, name in zip(rows, cycle(names))
    )
    onsets = []
    for row, name in zip(rows, chosen, strict=True):
        shape = SHAPES[name]
        series = grids[shape.target][row]
        observed = np.flatnonzero(series > 0) if (series > 0).sum() > 3 * year else np.flatnonzero(seen[row])
        onsets.append(rng.choice(observed[year : -2 * year]))
        months = (np.arange(panel.length) - onsets[-1] + 1) * panel.frequency.value
        effect = rng.uniform(*shape.size) * shape.path(months / rng.integers(*shape.months, endpoint=True))
        if shape.noisy:
            effect *= rng.normal(0, np.diff(np.log1p(np.nan_to_num(series[observed]))).std(), panel.length)
        series *= np.exp(effect)
    volume = grids["volume"].round() if "volume" in grids else None
    changed = replace(panel, price=grids["price"], volume=volume)
    return Planted(panel=changed, rows=rows, onsets=np.array(onsets), shapes=chosen)
