"""Regions by periods."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int
from numpy.typing import NDArray

from dwellcast.data.calendar import Frequency
from dwellcast.errors import DwellcastError
from dwellcast.result import Result, check_choice

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Grid = Float[np.ndarray, "region period"]
TARGETS = ("price", "volume")
_GRIDS = (*TARGETS, "provisional_volume")


class Correction(NamedTuple):
    """A `value` that was set aside, or a step by `factor` that was spliced. With no region, all took the step."""

    target: str
    region: str | None
    period: int
    """As `Frequency.number` counts it."""
    value: float | None = None
    factor: float | None = None


def _frozen(name: str, values: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    values = np.array(values, dtype=np.float64)
    if values.shape != shape:
        raise DwellcastError(f"the panel's {name} has shape {values.shape}; it should be {shape}.")
    values.flags.writeable = False
    return values


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Panel(Result):
    """Prices, and optionally numbers of sales, for regions over consecutive periods. NaN is missing, not zero."""

    regions: tuple[str, ...]
    start: date
    price: Grid
    volume: Grid | None = None
    frequency: Frequency = Frequency.MONTHLY
    coordinates: Float[np.ndarray, "region 2"] | None = None
    """Latitude and longitude in degrees, NaN for a region that has none."""
    covariates: Mapping[str, Grid] = field(default_factory=dict)
    """Other measures of each region, such as its schools, for the models that take them."""
    scenario: Mapping[str, Grid] = field(default_factory=dict)
    """Values that covariates are supposed to take in the periods after the last."""
    provisional_volume: Grid | None = None
    """Counts known to be incomplete. They are shown, but `volume` is NaN there, so no model sees them."""
    names: tuple[str, ...] | None = None
    """Names to show, where `regions` are codes."""
    groups: tuple[str, ...] | None = None
    """The larger area that each region lies in, such as its state."""
    currency: str | None = None
    """The unit of `price` as it should be printed: "USD", "10,000 KRW"."""
    weights: Float[np.ndarray, " region"] | None = None
    """What each region counts for in a total, such as its housing stock."""
    month_ends: bool = False
    """Whether the source dated each period by its last day."""
    corrections: tuple[Correction, ...] | None = None
    """What `screening` changed. None for a panel that is still as it was read."""

    def __post_init__(self) -> None:
        if np.ndim(self.price) != 2 or not np.size(self.price):
            raise DwellcastError("a panel needs prices with one row for each region and one column for each period.")
        if len(set(self.regions)) != len(self.regions):
            raise DwellcastError("a panel's regions must differ from each other.")
        object.__setattr__(self, "start", self.frequency.day(self.frequency.number(self.start)))
        grid = (len(self.regions), np.shape(self.price)[1])
        for name, shape in (dict.fromkeys(_GRIDS, grid) | {"coordinates": (len(self.regions), 2)}).items():
            if getattr(self, name) is not None:
                values = _frozen(name, getattr(self, name), shape)
                object.__setattr__(self, name, values if name == "price" or not np.isnan(values).all() else None)
        object.__setattr__(self, "covariates", {name: _frozen(name, g, grid) for name, g in self.covariates.items()})
        if unknown := set(self.scenario) - set(self.covariates):
            raise DwellcastError(f"the scenario's {', '.join(sorted(unknown))} is not among the covariates.")
        scenario = {name: _frozen(name, g, (grid[0], np.shape(g)[-1])) for name, g in self.scenario.items()}
        object.__setattr__(self, "scenario", scenario)
        self._refuse("price", self.price, self.price <= 0, "above zero")
        if self.volume is not None:
            self._refuse("volume", self.volume, self.volume < 0, "zero or more")

    def _refuse(self, name: str, values: Grid, too_low: NDArray[np.bool_], rule: str) -> None:
        for region, period in np.argwhere(too_low | np.isinf(values))[:1]:
            raise DwellcastError(
                f"{self.regions[region]}, {self.label(period)}: the {name} is {values[region, period]:g}. "
                f"It must be finite and {rule}; leave it empty if it is unknown."
            )

    @classmethod
    def from_table(
        cls, table: pl.DataFrame, *, frequency: Frequency = Frequency.MONTHLY, currency: str | None = None
    ) -> Panel:
        """From typed columns `region, period, price`, and any of `volume, provisional_volume, lat, lon, name`.

        Regions are sorted, and empty periods before the first value and after the last are left off.
        `dwellcast.read` takes tables in any other form.
        """
        grids = [name for name in _GRIDS if name in table.columns]
        table = table.with_columns(pl.col("region").cast(pl.String), pl.col(grids).cast(pl.Float64).fill_nan(None))
        table = table.filter(pl.any_horizontal(pl.col(grids).is_not_null()))
        if table["price"].is_null().all():
            raise DwellcastError("the table holds no prices.")
        extras = [name for name in ("lat", "lon", "name") if name in table.columns]
        places = table.group_by("region").agg(pl.col(extras).drop_nulls().first()).sort("region")
        row = table["region"].cast(pl.Enum(places["region"])).to_physical().to_numpy().astype(np.int64)
        number = frequency.number(table["period"].to_numpy())
        column, length = number - number.min(), int(np.ptp(number)) + 1
        if np.bincount(row * length + column).max() > 1:
            raise DwellcastError(f"the table has several rows for one region and {frequency.noun}.")
        values = {name: np.full((len(places), length), np.nan) for name in grids}
        for name, grid in values.items():
            grid[row, column] = table[name].to_numpy()
        return cls(
            regions=tuple(places["region"]),
            start=frequency.day(number.min()),
            price=values["price"],
            volume=values.get("volume"),
            provisional_volume=values.get("provisional_volume"),
            frequency=frequency,
            coordinates=places.select("lat", "lon").to_numpy() if {"lat", "lon"} <= set(extras) else None,
            names=tuple(places["name"].cast(pl.String).fill_null(places["region"])) if "name" in extras else None,
            currency=currency,
        )

    @property
    def length(self) -> int:
        """The number of periods."""
        return self.price.shape[1]

    @property
    def periods(self) -> NDArray[np.datetime64]:
        """The first day of each period."""
        return self.dates(np.arange(self.length))

    @property
    def targets(self) -> tuple[str, ...]:
        """What can be forecast: `price`, then `volume` if there is any."""
        return TARGETS[:1] if self.volume is None else TARGETS

    @property
    def values(self) -> Float[np.ndarray, "target region period"]:
        """The targets' grids, stacked."""
        return np.stack([getattr(self, target) for target in self.targets])

    def dates(self, columns: NDArray[np.integer] | int) -> NDArray[np.datetime64]:
        """The first days of the periods at these columns, which may lie past the end."""
        return self.frequency.first_day(self.frequency.number(self.start) + columns)

    def day(self, column: int) -> date:
        """The first day of the period at this column."""
        return self.frequency.day(self.frequency.number(self.start) + column)

    def label(self, column: int) -> str:
        """The period at this column, as it is printed."""
        return self.frequency.label(self.day(column))

    def head(self, length: int) -> Panel:
        """The first `length` periods: all that was known then."""
        return self.span(0, length)

    def span(self, first: int, end: int) -> Panel:
        """The periods from column `first` up to `end`. A scenario, which follows the last period, is left off."""
        return replace(self, start=self.day(first), scenario={}, **self._grids_at(np.s_[:, first:end]))

    @cached_property
    def prices_alone(self) -> Panel:
        return replace(self, volume=None, covariates={}, scenario={}, coordinates=None)

    def select(self, rows: NDArray[np.integer]) -> Panel:
        """The regions at these rows."""
        return replace(
            self,
            regions=tuple(self.regions[row] for row in rows),
            names=self.names and tuple(self.names[row] for row in rows),
            coordinates=None if self.coordinates is None else self.coordinates[rows],
            scenario={name: grid[rows] for name, grid in self.scenario.items()},
            weights=None if self.weights is None else self.weights[rows],
            groups=self.groups and tuple(self.groups[row] for row in rows),
            **self._grids_at(rows),
        )

    def with_surroundings_of(self, other: Panel) -> Panel:
        """Take on another panel's groups, weights and covariates, and its scenario if both end together."""
        known = {region: row for row, region in enumerate(other.regions)}
        rows = np.array([known.get(region, -1) for region in self.regions])
        _, own, columns = np.intersect1d(self.periods, other.periods, return_indices=True)

        def moved(grid: Grid) -> Grid:
            return np.where(rows[:, None] < 0, np.nan, grid[rows])

        covariates = {name: np.full(self.price.shape, np.nan) for name in other.covariates}
        for name, grid in covariates.items():
            grid[:, own] = moved(other.covariates[name][:, columns])
        scenario = other.scenario if self.day(self.length) == other.day(other.length) else {}
        return replace(
            self,
            covariates={**self.covariates, **covariates},
            scenario={**self.scenario, **{name: moved(grid) for name, grid in scenario.items()}},
            groups=tuple((*other.groups, "no group")[row] for row in rows) if other.groups else self.groups,
            weights=self.weights if other.weights is None else np.append(other.weights, 0)[rows],
        )

    def _grids_at(self, index: Any) -> dict[str, Any]:
        grids = {name: grid[index] for name in _GRIDS if (grid := getattr(self, name)) is not None}
        return grids | {"covariates": {name: grid[index] for name, grid in self.covariates.items()}}

    @property
    def shown_names(self) -> tuple[str, ...]:
        return self.names or self.regions

    @property
    def placed(self) -> Bool[np.ndarray, " region"]:
        """The regions that have coordinates."""
        return np.zeros(len(self.regions), bool) if self.coordinates is None else np.isfinite(self.coordinates).all(1)

    def recent_sales(self, years: int = 3) -> Float[np.ndarray, " region"]:
        """Each region's mean count in the last few years; zero where it has none."""
        if self.volume is None:
            return np.zeros(len(self.regions))
        return np.ma.masked_invalid(self.volume[:, -years * self.frequency.per_year :]).mean(1).filled(0)

    def by_size(self) -> Int[np.ndarray, " region"]:
        """Rows, from the most sales to the fewest, then by the number of prices. Stale ones are last."""
        priced = np.isfinite(self.price)
        return np.lexsort((-priced.sum(1), -self.recent_sales(), ~priced[:, -self.frequency.per_year :].any(1)))

    def rows_of(self, regions: Iterable[str]) -> NDArray[np.int64]:
        """The rows of these regions. One that is not found exactly may be a shown name, in any letter case."""
        exact = {region: row for row, region in enumerate(self.regions)}
        return np.array([exact[region] if region in exact else self._row_like(region) for region in regions])

    def _row_like(self, text: str) -> int:
        wanted, names = text.strip().casefold(), list(zip(self.regions, self.shown_names, strict=True))
        rows = [row for row, pair in enumerate(names) if wanted in (name.strip().casefold() for name in pair)]
        if len(rows) == 1:
            return rows[0]
        close = [region for region, name in names if wanted in name.casefold()] or get_close_matches(text, self.regions)
        advice = "Did you mean" if close else "The first are"
        examples = "; ".join((close or self.regions)[:5])
        raise DwellcastError(f'there is no single region called "{text}". {advice}: {examples}')

    def as_dated(self) -> pl.Expr:
        """A table's `period` as the source dated it: by its first day, or by its last."""
        last_month = pl.col("period").dt.offset_by(f"{self.frequency.value - 1}mo")
        return last_month.dt.month_end() if self.month_ends else pl.col("period")

    def region_columns(self, rows: NDArray[np.integer]) -> dict[str, pl.Series]:
        """The `region` column of a table about these rows, and `name` where regions are codes."""
        labels = {"region": self.regions, "name": self.names}
        return {key: pl.Series(text, dtype=pl.String).gather(rows) for key, text in labels.items() if text}

    def to_polars(self) -> pl.DataFrame:
        """The long table, with a row for every region and period. `from_table` reverses it."""
        rows, columns = np.indices(self.price.shape).reshape(2, -1)
        numbers = {name: grid.ravel() for name in _GRIDS if (grid := getattr(self, name)) is not None}
        if self.coordinates is not None:
            numbers |= {"lat": self.coordinates[rows, 0], "lon": self.coordinates[rows, 1]}
        return pl.DataFrame(self.region_columns(rows) | {"period": self.dates(columns)} | numbers, nan_to_null=True)

    def plot(self, *regions: str, target: str = "price") -> Figure:
        """These regions, or the largest five."""
        from dwellcast.charts.over_time import measure_title, series_chart
        from dwellcast.charts.style import titled

        check_choice("target", target, self.targets)
        rows = self.rows_of(regions) if regions else self.by_size()[:5]
        series = [(self.shown_names[row], getattr(self, target)[row]) for row in rows]
        return titled(series_chart(series, target, self.periods, self.currency), measure_title(target, self.currency))

    def __repr__(self) -> str:
        span = f"{self.label(0)} to {self.label(self.length - 1)}"
        return f"Panel({len(self.regions)} regions, {span}, {' and '.join(self.targets)})"
