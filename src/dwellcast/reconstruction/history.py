"""Sales keyed by unit and month: the input of every method."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int
from numpy.typing import ArrayLike, NDArray

from dwellcast.data.calendar import Frequency
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError

UnitGrid = Float[np.ndarray, "unit month"]
MOST_UNIT_MONTHS = 50_000_000


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class History:
    """The sales of each unit. Sales are sorted by unit and month, and units by region, building and area."""

    start: date
    months: int
    units: pl.DataFrame
    """A row for each unit: the labels `unit` and `region`, a `building` number and an `area`, which may be null."""
    unit: Int[np.ndarray, " sale"]
    month: Int[np.ndarray, " sale"]
    price: Float[np.ndarray, " sale"]
    floor: Float[np.ndarray, " sale"] | None = None
    unkeyed: int = 0
    """The sales that were left out for having no unit or building."""

    @classmethod
    def from_sales(cls, sales: Sales) -> History:
        """Key the sales, leaving out those with no key. A unit's building and area are those of its first sale."""
        first, last = span(sales)
        known = {"building": pl.String, "area": pl.Float64, "floor": pl.Float64}
        table = sales.table.select(
            "date",
            "price",
            pl.col("region").cast(pl.String),
            *(column(sales.table, name, kind) for name, kind in known.items()),
            unit=unit_key(sales.table),
        ).drop_nulls("unit")
        if table.is_empty():
            raise DwellcastError(
                "no sale says which home it is, so there are no units to follow. Add a `unit` column, "
                "or `building` and `area`; or ask for regions with --by region."
            )
        home = pl.col("region"), pl.col("unit")
        table = table.sort("date", "price", maintain_order=True).with_columns(
            pl.col("building", "area").first().over(home)
        )
        table = table.sort("region", "building", "area", "unit", maintain_order=True)
        number = table.select(pl.struct(home).rle_id()).to_series().to_numpy().astype(np.int64)
        alone = pl.when(pl.col("building").is_null()).then("unit")
        units = table[np.flatnonzero(starts(number))].select(
            "unit", "region", building=pl.struct("region", "building", alone).rle_id(), area="area"
        )
        return cls(
            start=Frequency.MONTHLY.first_day([first]).tolist()[0],
            months=int(last - first) + 1,
            units=units,
            unit=number,
            month=Frequency.MONTHLY.number(table["date"].to_numpy()) - first,
            price=table["price"].to_numpy(),
            floor=None if table["floor"].is_null().all() else table["floor"].to_numpy(),
            unkeyed=len(sales.table) - len(table),
        )

    @classmethod
    def from_grid(
        cls, price: ArrayLike, *, regions: ArrayLike | None = None, start: date = date(2000, 1, 1)
    ) -> History:
        """From units by months, NaN where there was no sale. Rows keep their order; each is a building of its own."""
        grid = np.asarray(price, dtype=np.float64)
        if grid.ndim != 2 or np.isnan(grid).all(axis=1).any() or (grid <= 0).any() or np.isinf(grid).any():
            raise DwellcastError("prices must be units by months, finite and above zero, with a sale in every row.")
        rows = np.arange(len(grid))
        names = np.full(len(grid), "all") if regions is None else np.asarray(regions).astype(str)
        if names.shape != rows.shape:
            raise DwellcastError(f"{len(grid)} units need {len(grid)} regions, one for each row.")
        units = pl.DataFrame({"unit": rows.astype(str), "region": names, "building": rows})
        unit, month = np.nonzero(~np.isnan(grid))
        units = units.with_columns(area=pl.lit(None, pl.Float64))
        return cls(start=start, months=grid.shape[1], units=units, unit=unit, month=month, price=grid[unit, month])

    @cached_property
    def regions(self) -> tuple[str, ...]:
        return tuple(self.units["region"].unique().sort())

    @cached_property
    def region(self) -> Int[np.ndarray, " unit"]:
        """Each unit's place in `regions`."""
        return self.units["region"].cast(pl.Enum(self.regions)).to_physical().to_numpy().astype(np.int64)

    @cached_property
    def opens_month(self) -> Bool[np.ndarray, " sale"]:
        """Marks the first sale of each unit in each month."""
        return starts(self.unit) | starts(self.month)

    @property
    def observed_months(self) -> Int[np.ndarray, " unit"]:
        """The number of months in which each unit sold."""
        return np.bincount(self.unit[self.opens_month], minlength=len(self.units))

    def dates(self, months: ArrayLike) -> NDArray[np.datetime64]:
        """The first days of these months, which may lie past the end."""
        return Frequency.MONTHLY.first_day(Frequency.MONTHLY.number(self.start) + np.asarray(months))

    def counts(self) -> Int[np.ndarray, "unit month"]:
        """The number of sales."""
        return self._totals(None)

    def grid(self) -> UnitGrid:
        """The mean price, NaN where there was no sale."""
        with np.errstate(invalid="ignore"):
            return self._totals(self.price) / self.counts()

    def _totals(self, values: NDArray[np.float64] | None) -> np.ndarray:
        check_size(len(self.units), self.months)
        totals = np.bincount(self.unit * self.months + self.month, values, len(self.units) * self.months)
        return totals.reshape(-1, self.months)

    def where(self, keep: Bool[np.ndarray, " sale"]) -> History:
        """These sales, and the units that still have one, over the same months."""
        unit = self.unit[keep]
        return replace(
            self,
            units=self.units[unit[starts(unit)]],
            unit=np.cumsum(starts(unit)) - 1,
            month=self.month[keep],
            price=self.price[keep],
            floor=None if self.floor is None else self.floor[keep],
        )

    def head(self, months: int) -> History:
        """All that was known at the end of the first `months` months."""
        return replace(self.where(self.month < months), months=months)

    def __repr__(self) -> str:
        return f"History({len(self.price):,} sales of {len(self.units):,} units over {self.months} months)"


def unit_key(table: pl.DataFrame) -> pl.Expr:
    """The supplied `unit`, or else region, building and area joined; null for a sale with no unit and no building."""
    area = column(table, "area", pl.Float64).round(4).cast(pl.String).str.strip_suffix(".0")
    building = column(table, "building", pl.String)
    derived = pl.concat_str(pl.col("region").cast(pl.String), building, area, separator=" | ", ignore_nulls=True)
    return pl.coalesce(column(table, "unit", pl.String), pl.when(building.is_not_null()).then(derived))


def place_key(table: pl.DataFrame) -> pl.Expr:
    """A hash of the building, or of the unit where there is none; null for a sale with neither."""
    names = [name for name in ("building", "unit") if name in table.columns]
    hashes = [pl.when(pl.col(name).is_not_null()).then(pl.col(name).cast(pl.String).hash()) for name in names]
    return pl.coalesce(*hashes, pl.repeat(None, pl.len(), dtype=pl.UInt64))


def column(table: pl.DataFrame, name: str, kind: type[pl.DataType]) -> pl.Expr:
    column = (pl.col(name) if name in table.columns else pl.lit(None)).cast(kind).alias(name)
    if kind is pl.String:
        return column
    return pl.when(column.is_finite() & ((column > 0) | (name != "area"))).then(column)


def span(sales: Sales) -> tuple[int, int]:
    """The numbers of the first and last months with a sale."""
    if sales.table.is_empty():
        raise DwellcastError("there are no sales in this period.")
    days = sales.table["date"].to_numpy()
    return int(Frequency.MONTHLY.number(days.min())), int(Frequency.MONTHLY.number(days.max()))


def starts(values: np.ndarray) -> NDArray[np.bool_]:
    """Marks the first of each run of equal values."""
    marks = np.ones(len(values), dtype=bool)
    marks[1:] = values[1:] != values[:-1]
    return marks


def check_size(units: int, months: int) -> None:
    """Refuse a table of units by months that would not fit in memory."""
    if units * months > MOST_UNIT_MONTHS:
        raise DwellcastError(
            f"{units:,} units over {months:,} months make {units * months:,} rows; the limit is {MOST_UNIT_MONTHS:,}. "
            "Ask for regions with --by region, or give fewer sales."
        )


def deal(costs: np.ndarray, budget: float) -> list[np.ndarray]:
    """Deal items into as few like hands as keeps their average cost within the budget."""
    hands = min(len(costs), int(np.ceil(costs.sum() / budget)))
    order = np.argsort(-costs, kind="stable")
    return [order[hand::hands] for hand in range(hands)]
