"""Sales numbered by region, period and nested place: the input of every method of indexing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int

from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Grid, Panel
from dwellcast.reconstruction.history import column, starts
from dwellcast.reconstruction.index.effects import Groups, PerSale
from dwellcast.reconstruction.index.settings import INDEX


@dataclass(frozen=True, kw_only=True, eq=False)
class Keyed:
    """The sales of some regions of a panel, in order of region, locality, building and home."""

    table: pl.DataFrame
    order: Int[np.ndarray, " sale"]
    """Each sale's row in `table`."""
    rows: Int[np.ndarray, " region"]
    """Each region's row in the panel."""
    periods: int
    frequency: Frequency
    region: Groups
    period: Int[np.ndarray, " sale"]
    log_price: PerSale
    places: dict[str, Groups]
    """`home`, `building` and `locality`, where they are known. A sale without one is a group of its own."""

    @classmethod
    def of(cls, table: pl.DataFrame, panel: Panel, locality: str | None, *, ahead: int = 0) -> Keyed:
        """The periods are the panel's, and `ahead` more."""
        row = pl.col("region").cast(pl.Enum(panel.regions)).to_physical().cast(pl.Int32)
        keys = _keys(table, locality)
        coded = table.select(row.alias("row"), **keys).with_row_index().sort("row", *keys, maintain_order=True)
        order, opens = coded["index"].to_numpy(), starts(coded["row"].to_numpy())
        rows, region, places = coded["row"].to_numpy()[opens], np.cumsum(opens) - 1, {}
        for name in keys:
            opens = opens | starts(coded[name].to_numpy())
            places[name] = np.cumsum(opens) - 1
        days = table["date"].to_physical().to_numpy()
        calendar = panel.frequency.number(np.arange(days.min(), days.max() + 1).astype("datetime64[D]"))
        return cls(
            table=table,
            order=order,
            rows=rows,
            periods=panel.length + ahead,
            frequency=panel.frequency,
            region=region,
            period=calendar[days[order] - days.min()] - panel.frequency.number(panel.start),
            log_price=np.log(table["price"].to_numpy())[order],
            places=dict(reversed(places.items())),
        )

    @cached_property
    def cell(self) -> Int[np.ndarray, " sale"]:
        """Each sale's place in a flattened grid of regions by periods."""
        return self.region * self.periods + self.period

    def totals(self, values: PerSale | None = None) -> Grid:
        return np.bincount(self.cell, values, len(self.rows) * self.periods).reshape(-1, self.periods)

    @cached_property
    def levels(self) -> dict[str, Groups]:
        """The places that tell sales apart: not those that repeat a finer level, or that hold one sale each."""
        counts = [len(self.order), *(group[-1] + 1 for group in self.places.values())]
        steps = zip(self.places.items(), counts, counts[1:], strict=False)
        return {name: group for (name, group), finer, count in steps if count < finer}

    @cached_property
    def batches(self) -> Groups | None:
        """Numbers the sales of each building in each period."""
        if "building" not in self.places:
            return None
        return np.unique(self.places["building"] * self.periods + self.period, return_inverse=True)[1]

    @cached_property
    def linked(self) -> Bool[np.ndarray, " region"]:
        """The regions with enough sales in buildings or homes that sold in two periods or more."""
        group = self.places.get("building", self.places.get("home"))
        if group is None:
            return np.zeros(len(self.rows), bool)
        opens = starts(group)
        resold = np.bincount(group, self.period != self.period[opens][group]) > 0
        return np.bincount(self.region, resold[group]) >= INDEX.least_linked * np.bincount(self.region)


def _keys(table: pl.DataFrame, locality: str | None) -> dict[str, pl.Expr]:
    """Hashes of the places that the table has, coarsest first. A missing one falls back on the next finer."""

    def hashed(name: str) -> pl.Expr:
        text = column(table, name, pl.String)
        return pl.when(text.is_not_null()).then(text.hash())

    keys, finer = {}, pl.int_range(pl.len(), dtype=pl.UInt64)
    if "unit" in table.columns or {"building", "area"} <= set(table.columns):
        area = column(table, "area", pl.Float64).round(4)
        like = hashed("building") ^ pl.when(area.is_not_null()).then(area.hash())
        keys["home"] = finer = pl.coalesce(hashed("unit"), like, finer) if "unit" in table else like.fill_null(finer)
    if "building" in table.columns:
        keys["building"] = finer = hashed("building").fill_null(finer)
    if locality or {"lat", "lon"} <= set(table.columns):
        square = (pl.col("lat") // INDEX.cell_degrees) * 1e6 + pl.col("lon") // INDEX.cell_degrees
        place = hashed(locality) if locality else pl.when(square.is_not_null()).then(square.hash())
        # A building or home lies in one locality, whatever its later rows say.
        keys["locality"] = (place.first(ignore_nulls=True).over(finer) if keys else place).fill_null(finer)
    return dict(reversed(keys.items()))


def medians(values: PerSale, group: Groups, count: int) -> Float[np.ndarray, " group"]:
    """NaN for a group with no values."""
    found = pl.DataFrame({"value": values, "group": group}).group_by("group").agg(pl.median("value"))
    result = np.full(count, np.nan)
    result[found["group"].to_numpy()] = found["value"].to_numpy()
    return result
