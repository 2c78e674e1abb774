"""A market with known dynamics: its true forecast, and futures drawn from those dynamics by brute force."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pytest
from scipy.stats import norm

import dwellcast

REGIONS, QUARTERS, AHEAD, DRIFT = 24, 240, 12, 0.003
SWING = np.linspace(0.6, 1.4, REGIONS)
TOWN = np.arange(REGIONS) % 4


def walk(rng, paths, quarters):
    """[region, quarter, path] logs: a random walk, whose steps are the market's, the town's and the region's own."""
    market, town, own = (rng.normal(size=(count, quarters, paths)) for count in (1, 4, REGIONS))
    return (DRIFT + SWING[:, None, None] * (0.02 * market + 0.012 * town[TOWN] + 0.008 * own)).cumsum(1)


@dataclass(frozen=True)
class Known:
    forecast: dwellcast.Forecast
    futures: np.ndarray
    """[region, quarter, path] log changes from today."""

    @property
    def panel(self):
        return self.forecast.panel


@pytest.fixture(scope="session")
def known():
    rng = np.random.default_rng(1)
    logs = walk(rng, 1, QUARTERS)[..., 0]
    panel = dwellcast.Panel(
        regions=tuple(f"R{row:02}" for row in range(REGIONS)),
        start=date(1965, 1, 1),
        frequency=dwellcast.Frequency.QUARTERLY,
        price=200_000 * np.exp(logs - logs[:, -1:]),
        groups=tuple(f"Town {town}" for town in TOWN),
    )
    steps = np.arange(1, AHEAD + 1)
    centre = DRIFT * steps * np.ones((REGIONS, 1))
    deviation = SWING[:, None] * np.sqrt((0.02**2 + 0.012**2 + 0.008**2) * steps)
    levels = {"_lo95": 0.025, "_lo80": 0.1, "": 0.5, "_hi80": 0.9, "_hi95": 0.975}
    columns = {f"price{end}": 200_000 * np.exp(norm.ppf(level, centre, deviation)) for end, level in levels.items()}
    columns |= {
        "growth": np.expm1(DRIFT * np.minimum(steps, 4)) * np.ones((REGIONS, 1)),
        "underlying_price": np.full(centre.shape, 200_000.0),
        "change": np.expm1(centre),
        "chance_below_today": norm.cdf(0, centre, deviation),
    }
    fitted = dwellcast.forecast(panel, model="naive", horizon=AHEAD)
    return Known(replace(fitted, columns=fitted.columns | columns, totals=None), walk(rng, 20_000, AHEAD))
