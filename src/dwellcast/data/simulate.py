"""A seeded market whose truth is known."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from jaxtyping import Float

from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.result import Result

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

ELASTICITY = 0.02
MOST_CELLS = 50_000_000
MOST_MONTHS = 2400
_BURN_IN = 60
_VOLUME_PERSISTENCE = 0.7
_GROWTH_PERSISTENCE = 0.4
_HUBS = 12


@dataclass(frozen=True, kw_only=True, eq=False)
class Simulation(Result):
    """A panel, with the parts that it was made from. All are in logs, as [target, month]."""

    panel: Panel
    cycle: Float[np.ndarray, "2 month"]
    """The market's path, without its season."""
    season: Float[np.ndarray, "2 month"]
    elasticity: float

    def to_polars(self) -> pl.DataFrame:
        return self.panel.to_polars()

    def plot(self, *regions: str, target: str = "price") -> Figure:
        return self.panel.plot(*regions, target=target)

    def true_response(self, horizon: int) -> Float[np.ndarray, " horizon"]:
        """The percent change in a region's future prices when its last three months' sales are 1% higher."""
        activity, growth, path = [1.0, 1.0, 1.0], np.zeros(()), []
        for _ in range(horizon):
            growth = _next_growth(growth, sum(activity[-3:]) / 3, self.elasticity)
            activity.append(_VOLUME_PERSISTENCE * activity[-1])
            path.append(growth)
        return np.cumsum(path)


def simulate_market(
    *, regions: int = 100, months: int = 180, elasticity: float = ELASTICITY, seed: int = 0
) -> Simulation:
    """Regions that share a cycle and a season, move with those near them, and whose sales lead their prices.

    When a region's sales have run 1% above their usual level for three months, its price grows `elasticity` percent
    more in the next, and that growth then fades.
    """
    _check_size(regions, months, seed)
    if not abs(elasticity) <= 1:
        raise DwellcastError(f"the elasticity is {elasticity}; it must be from -1 to 1.")
    rng, total = np.random.default_rng(seed), months + _BURN_IN
    coordinates = rng.uniform((30, -105), (42, -85), (regions, 2))
    hubs = rng.uniform((30, -105), (42, -85), (_HUBS, 2))
    closeness = np.exp(-((coordinates[:, None] - hubs) ** 2).sum(-1) / 18)
    closeness /= np.linalg.norm(closeness, axis=1, keepdims=True)
    noisiness = rng.uniform(0.6, 1.6, regions)

    swing, activity, growth = np.zeros(total), np.zeros((total, regions)), np.zeros((total, regions))
    for month in range(3, total):
        # An AR(2) with complex roots: booms and busts about eight years apart.
        swing[month] = 1.936 * swing[month - 1] - 0.941 * swing[month - 2] + rng.normal(0, 0.02)
        shock = 0.004 * closeness @ rng.normal(size=_HUBS) + 0.004 * noisiness * rng.normal(size=regions)
        growth[month] = _next_growth(growth[month - 1], activity[month - 3 : month].mean(0), elasticity) + shock
        activity[month] = _VOLUME_PERSISTENCE * activity[month - 1] + 0.08 * noisiness * rng.normal(size=regions)

    kept, angle = slice(_BURN_IN, None), np.arange(months) * np.pi / 6
    cycle = np.stack([np.cumsum(0.003 + 0.004 * swing[kept]), 0.15 * swing[kept]])
    season = np.stack([-0.015 * np.cos(angle), -0.2 * np.cos(angle) - 0.05 * np.cos(2 * angle)])
    market = (cycle + season)[:, None]
    price = rng.normal(12.3, 0.35, (regions, 1)) + market[0] + growth[kept].T.cumsum(1)
    price += 0.002 * noisiness[:, None] * rng.normal(size=price.shape)
    volume = rng.normal(5.5, 0.6, (regions, 1)) + market[1] + activity[kept].T
    panel = Panel(
        regions=tuple(f"Region {number + 1:0{len(str(regions))}}" for number in range(regions)),
        start=date(2005, 1, 1),
        price=np.exp(price).round(2).clip(0.01),
        volume=np.exp(volume).round(),
        coordinates=coordinates.round(4),
    )
    return Simulation(panel=panel, cycle=cycle, season=season, elasticity=elasticity)


def _check_size(regions: int, months: int, seed: int) -> None:
    if regions < 1 or not 1 <= months <= MOST_MONTHS or regions * months > MOST_CELLS:
        raise DwellcastError(
            f"cannot simulate {regions:,} regions by {months:,} months. Each must be at least 1, "
            f"the months at most {MOST_MONTHS:,}, and their product at most {MOST_CELLS:,}."
        )
    if seed < 0:
        raise DwellcastError(f"the seed is {seed}; it must be zero or more.")


def _next_growth(growth: np.ndarray, activity: np.ndarray | float, elasticity: float) -> np.ndarray:
    return np.asarray(_GROWTH_PERSISTENCE * growth + elasticity * activity)
