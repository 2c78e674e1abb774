"""Simulated sales, with the truth behind them."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.result import Result

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MOST_SALES = 50_000_000
_AREAS = np.array([39.0, 59.5, 84.98, 114.0])


@dataclass(frozen=True, kw_only=True, eq=False)
class SimulatedSales(Result):
    sales: Sales
    index: Panel
    """The true price of a home of constant quality, in each region and month."""

    def to_polars(self) -> pl.DataFrame:
        return self.sales.to_polars()

    def plot(self, *regions: str, target: str = "price") -> Figure:
        return self.sales.plot(*regions, target=target)


def simulate_sales(
    *,
    regions: int = 6,
    months: int = 96,
    seed: int = 0,
    buildings: int = 30,
    monthly_sales: float = 40,
    mix_shift: float = 0.0,
    outliers: float = 0.01,
    start: date = date(2015, 1, 1),
) -> SimulatedSales:
    """Sales of flats in four sizes, in regions that share a market cycle and a season.

    `buildings` and `monthly_sales` are for each region. `mix_shift` moves sales toward dearer homes: at 1, the
    typical home sold rises by about one standard deviation from the first month to the last. `outliers` is the share
    of sales made far below their value.
    """
    if min(regions, months, buildings) < 1 or monthly_sales <= 0 or seed < 0 or not 0 <= outliers <= 1:
        raise DwellcastError(
            "regions, months, buildings and monthly sales must be above zero, the seed zero or more, "
            "and the share of outliers from 0 to 1."
        )
    if regions * months * max(monthly_sales, buildings) > MOST_SALES:
        raise DwellcastError(f"that is over {MOST_SALES:,} sales or building-months. Ask for fewer regions or months.")
    rng, month = np.random.default_rng(seed), np.arange(months)
    cycle = np.sin(month / 14 + rng.uniform(0, 2 * np.pi))
    market = 0.003 * month + 0.06 * cycle + rng.normal(0, 0.003, months).cumsum()
    index = rng.normal(12.6, 0.3, (regions, 1)) + market + rng.normal(0, 0.004, (regions, months)).cumsum(axis=1)
    activity = monthly_sales * (1 + 0.15 * np.sin(month * np.pi / 6)) * (1 + 0.2 * cycle)
    tables = [_region(rng, path, activity, buildings, mix_shift, outliers) for path in index]
    names = tuple(f"Region {number:0{len(str(regions))}}" for number in range(1, regions + 1))
    table = pl.concat(table.with_columns(region=pl.lit(name)) for table, name in zip(tables, names, strict=True))

    first_days = Frequency.MONTHLY.first_day(Frequency.MONTHLY.number(start) + np.arange(months + 1))
    sold = table["month"].to_numpy()
    building = pl.format("{} Block {}", "region", "block")
    table = table.select(
        pl.Series("date", first_days[sold] + rng.integers(np.diff(first_days).astype(int)[sold]).astype("m8[D]")),
        "price",
        "region",
        building.alias("building"),
        pl.format("{} {}", building, "area").alias("unit"),
        "area",
        "floor",
    )
    return SimulatedSales(
        sales=Sales(table=table.sort("date", maintain_order=True)),
        index=Panel(regions=names, start=start, price=np.exp(index)),
    )


def _region(
    rng: np.random.Generator, path: np.ndarray, activity: np.ndarray, buildings: int, mix_shift: float, outliers: float
) -> pl.DataFrame:
    months = len(path)
    quality = rng.normal(0, 0.2, (buildings, 1)) + rng.normal(0, 0.02, (buildings, len(_AREAS)))
    quality = (quality + 0.8 * np.log(_AREAS)).ravel()
    quality -= quality.mean()
    drift = rng.normal(0, 0.003, (buildings, months)).cumsum(axis=1)
    drift -= drift.mean(axis=0)

    tilt = mix_shift * np.linspace(-0.5, 0.5, months)[:, None] * quality / quality.std()
    chance = rng.gamma(2, size=len(quality)) * np.exp(tilt - tilt.max(axis=1, keepdims=True))
    counts = rng.poisson(activity[:, None] * chance / chance.sum(axis=1, keepdims=True))
    month, unit = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(quality))
    block, size = np.divmod(unit, len(_AREAS))
    floor = rng.integers(1, 21, len(unit))
    price = (
        path[month] + quality[unit] + drift[block, month] + 0.03 * np.log(floor / 8) + rng.normal(0, 0.03, len(unit))
    )
    price -= (rng.random(len(unit)) < outliers) * rng.uniform(0.3, 1, len(unit))
    columns = {"month": month, "block": block + 1, "area": _AREAS[size], "floor": floor.astype(float)}
    return pl.DataFrame(columns | {"price": np.exp(price).round(-2)})
