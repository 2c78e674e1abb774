"""Made-up markets, which teach the KAN what fifty years of real ones hold too little of."""

from __future__ import annotations

from datetime import date

import numpy as np
from jaxtyping import Float
from scipy.signal import lfilter

from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Panel

_YEARS = 55


def steady_market(rng: np.random.Generator) -> Panel:
    """Growth that has not changed for decades, at any rate. It anchors the KAN where no real history reaches."""
    regions, months = rng.choice([1, 8]), np.arange(12 * _YEARS)
    growth, shocks = rng.choice([rng.normal(0.01, 0.05), rng.uniform(-0.1, 0.6)]), np.exp(rng.uniform(-9, -5.3))
    logs = growth * months / 12 + rng.normal(0, shocks, len(months)).cumsum()
    return _panel(logs + rng.normal(0, shocks * rng.uniform(0, 3), (regions, len(months))), Frequency.MONTHLY)


def cyclical_market(rng: np.random.Generator, regions: int = 20) -> Panel:
    """Booms and busts 12 to 22 years apart, which each region shares by its own beta. Prices are sticky downward."""
    period, quarters = rng.uniform(12, 22), 4 * _YEARS
    shared = rng.uniform(0.06, 0.2) * _cycles(rng, 1, period, rng.uniform(3, 9))
    cycle = shared * rng.lognormal(0, 0.4, (regions, 1)) + rng.uniform(0.02, 0.1) * _cycles(rng, regions, period, 4)
    growth = np.diff(cycle, prepend=cycle[:, :1]) + rng.normal(0.04, 0.015) / 4
    growth += rng.normal(0, 0.003, quarters) + rng.normal(0, 0.004, (regions, quarters))
    return _panel(np.where(growth < 0, growth * rng.uniform(0.5, 1.1), growth).cumsum(1), Frequency.QUARTERLY)


def _cycles(rng: np.random.Generator, count: int, period: float, fading: float) -> Float[np.ndarray, "count quarter"]:
    """An AR(2) with complex roots and heavy-tailed shocks, of deviation one. `period` and `fading` are in years."""
    root, shocks = np.exp(-1 / (4 * fading)), rng.standard_t(5, (count, 8 * _YEARS))
    cycles = lfilter([1], [1, -2 * root * np.cos(np.pi / (2 * period)), root**2], shocks)[:, 4 * _YEARS :]
    return cycles / cycles.std()


def _panel(logs: Float[np.ndarray, "region period"], frequency: Frequency) -> Panel:
    regions = tuple(map(str, range(len(logs))))
    return Panel(regions=regions, start=date(1970, 1, 1), price=np.exp(logs), frequency=frequency)
