"""Markets without a bubble, each with one trait that an explosiveness test can mistake for one."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date

import numpy as np
from jaxtyping import Float

from dwellcast.data.panel import Panel

Grid = Float[np.ndarray, "region month"]
_BURN_IN = 120


def _persistent(shocks: Grid, persistence: float) -> Grid:
    values = shocks.copy()
    for month in range(1, values.shape[1]):
        values[:, month] += persistence * values[:, month - 1]
    return values


def _averaged(changes: Grid, months: int) -> Grid:
    return np.mean([np.roll(changes, lag, 1) for lag in range(months)], axis=0)


MARKETS: dict[str, Callable[[Grid, Grid, np.ndarray], Grid]] = {
    "random walk": lambda shock, other, age: 0.01 * shock,
    "steady growth": lambda shock, other, age: 0.008 + 0.01 * shock,
    "rising inflation": lambda shock, other, age: 0.002 + 0.008 * age + 0.005 * shock,
    "wandering inflation": lambda shock, other, age: 0.005 + _persistent(0.0006 * other, 0.98) + 0.005 * shock,
    "season": lambda shock, other, age: 0.004 + 0.005 * shock + 0.02 * np.sin(np.arange(len(age)) * np.pi / 6),
    "smoothed index": lambda shock, other, age: _averaged(0.004 + 0.015 * shock, 12),
    "momentum": lambda shock, other, age: 0.004 + _persistent(0.004 * shock, 0.8),
    "noisy median": lambda shock, other, age: 0.004 + 0.005 * shock + 0.03 * np.diff(other, prepend=0),
    "changing volatility": lambda shock, other, age: 0.004 + shock * np.where(age > 2 / 3, 0.025, 0.005),
}
"""Monthly changes in log prices, from two standard normal grids and each month's place in the span, from 0 to 1."""


def without_bubbles(kind: str, *, regions: int, months: int = 300, seed: int = 0) -> Panel:
    """Independent regions of one of the `MARKETS`."""
    shock, other = np.random.default_rng(seed).normal(size=(2, regions, months + _BURN_IN))
    changes = MARKETS[kind](shock, other, np.arange(-_BURN_IN, months) / months)[:, _BURN_IN:]
    names = tuple(f"Region {number + 1}" for number in range(regions))
    return Panel(regions=names, start=date(2000, 1, 1), price=100 * np.exp(changes.cumsum(1)))
