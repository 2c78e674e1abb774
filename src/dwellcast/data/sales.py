"""One row a sale."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from dwellcast.data.calendar import Frequency
from dwellcast.data.coverage import Coverage, silent
from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.result import Result

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

COLUMNS = ("date", "price", "region", "building", "unit", "area", "floor", "lat", "lon")
MOST_CELLS = 50_000_000


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Sales(Result):
    """Market sales.

    `table` has `date` (Date), `price` (Float64, above zero) and `region`, none of them null, and any of `building`,
    `unit`, `area`, `floor`, `lat`, `lon` and the `traits`, which may hold nulls. Text is String or Categorical.
    """

    table: pl.DataFrame
    traits: tuple[str, ...] = ()
    """The further columns that describe a home, such as its kind or year built: Float64 if numeric, or else text."""
    frequency: Frequency = Frequency.MONTHLY
    """Quarterly if the dates give only the quarter."""
    currency: str | None = None
    coverage: tuple[Coverage, ...] = ()
    """What the files covered. Regions that it leaves out are judged by `table` alone."""
    places: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """Regions' latitudes and longitudes. Others lie amid the sales of their first month."""
    surroundings: Panel | None = None
    """A panel whose groups, covariates and scenario those made from these sales take on."""

    def __post_init__(self) -> None:
        schema = self.table.schema
        if schema.get("date") != pl.Date or "region" not in schema or not schema.get("price", pl.Null()).is_numeric():
            raise DwellcastError("sales need a Date `date`, a numeric `price` and a `region`. See dwellcast.read.")
        gaps = any(self.table[name].has_nulls() for name in COLUMNS[:3])
        if gaps or not self.table.select((pl.col("price").is_finite() & (pl.col("price") > 0)).all()).item():
            raise DwellcastError("every sale needs a date, a region and a price above zero. See dwellcast.read.")
        for name in self.traits:
            if name in COLUMNS or schema.get(name) not in (pl.Float64, pl.String, pl.Categorical):
                raise DwellcastError(
                    f"the trait {name} must be a further column of Float64 or text. See dwellcast.read."
                )

    def before(self, day: date) -> Sales:
        """The sales that were known on the eve of `day`."""
        coverage = tuple(each.before(day) for each in self.coverage)
        return replace(self, table=self.table.filter(pl.col("date") < day), coverage=coverage)

    def to_panel(self) -> Panel:
        """Each region's median price and number of sales, by month or by quarter.

        A period that was not published has no count. The count of a partial or under-reported one is provisional.
        """
        return self._panel.with_surroundings_of(self.surroundings) if self.surroundings else self._panel

    def to_polars(self) -> pl.DataFrame:
        """The table, with its text as String."""
        return self.table.cast({pl.Categorical: pl.String})

    def plot(self, *regions: str, target: str = "price") -> Figure:
        return self.to_panel().plot(*regions, target=target)

    @cached_property
    def _panel(self) -> Panel:
        if self.table.is_empty():
            raise DwellcastError("there are no sales.")
        frequency = self.frequency
        regions = self.table["region"].unique().cast(pl.String).sort()
        first, last = frequency.number(self.table.select(pl.min("date").alias("first"), pl.max("date")).row(0))
        numbers = np.arange(first, last + 1)
        check_cells(len(regions), len(numbers))

        row = pl.col("region").cast(pl.Enum(regions)).to_physical().cast(pl.Int32)
        month = (pl.col("date").dt.year() - 1970) * 12 + pl.col("date").dt.month() - 1
        column = month // frequency.value - int(first)
        cells = self.table.lazy().select("price", cell=row * len(numbers) + column).collect(engine="streaming")
        found = cells.lazy().group_by("cell").agg(pl.col("price").median(), count=pl.len()).collect(engine="in-memory")
        price, count = np.full((len(regions), len(numbers)), np.nan), np.zeros((len(regions), len(numbers)))
        price.flat[found["cell"].to_numpy()] = found["price"].to_numpy()
        count.flat[found["cell"].to_numpy()] = found["count"].to_numpy()

        published, complete = np.zeros((2, *count.shape), bool)
        for each in self._covering(set(regions)):
            rows = regions.is_in(list(each.regions)).to_numpy()
            published[rows], complete[rows] = each.periods(numbers, frequency)
        published &= ~silent(count, 20)
        return Panel(
            regions=tuple(regions),
            start=frequency.day(first),
            frequency=frequency,
            price=price,
            volume=np.where(published & complete, count, np.nan),
            provisional_volume=np.where(published & ~complete, count, np.nan),
            coordinates=self._coordinates(regions),
            currency=self.currency,
        )

    def _covering(self, regions: set[str]) -> list[Coverage]:
        coverage = [each for each in self.coverage if each.regions & regions]
        if rest := regions.difference(*(each.regions for each in coverage)):
            days = self.table["date"].filter(self.table["region"].cast(pl.String).is_in(list(rest)))
            coverage.append(Coverage(regions=frozenset(rest), days=days.value_counts().sort("date")))
        return coverage

    def _coordinates(self, regions: pl.Series) -> np.ndarray:
        points = {}
        if {"lat", "lon"} <= set(self.table.columns):
            month = pl.col("date").dt.month_start()
            located = self.table.select("region", "date", "lat", "lon").drop_nulls()
            first = located.filter(month == month.min().over("region")).group_by("region")
            points = {str(region): point for region, *point in first.agg(pl.col("lat", "lon").median()).rows()}
        return np.array([self.places.get(region) or points.get(region, (np.nan, np.nan)) for region in regions])

    def __repr__(self) -> str:
        days = self.table["date"]
        return f"Sales({len(days):,} sales, {days.min()!s} to {days.max()!s})"


def check_cells(regions: int, periods: int) -> None:
    """Refuse a panel that is too large, before it is made."""
    if regions * periods > MOST_CELLS:
        raise DwellcastError(
            f"{regions:,} regions by {periods:,} periods is more than the limit of {MOST_CELLS:,} cells. "
            "Choose larger regions with --columns region=NAME, or fewer with --where."
        )
