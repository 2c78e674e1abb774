"""Units by months, with the gaps filled."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
from jaxtyping import Bool

from dwellcast.reconstruction.history import History, UnitGrid
from dwellcast.result import Result


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Reconstruction(Result):
    """Rows are those of `history.units`. A month with no price is NaN."""

    history: History
    """The sales of the units that were kept."""
    price: UnitGrid
    observed: Bool[np.ndarray, "unit month"]
    bands: dict[str, UnitGrid]
    """Where a sale would fall, by column name; empty for a method without bands."""
    method: str
    too_sparse: int
    """The units left out for having too few observed months."""

    def lines(self) -> list[str]:
        """What was filled and what was left out."""
        (units, months), priced = self.price.shape, ~np.isnan(self.price)
        observed = (self.observed & priced).sum()
        lines = [
            f"{units:,} units over {months} months, by the {self.method} method: {observed:,} unit-months observed, "
            f"{priced.sum() - observed:,} filled, {priced.size - priced.sum():,} without a price."
        ]
        if self.too_sparse:
            lines.append(f"Left out {self.too_sparse:,} units that sold in too few months.")
        if self.history.unkeyed:
            lines.append(f"Left out {self.history.unkeyed:,} sales with no unit or building.")
        return lines

    def to_polars(self) -> pl.DataFrame:
        """`unit, region, period, price, observed, sales` and the bands, for each unit and month that has a price."""
        units, months = self.price.shape
        labels = self.history.units.select("unit", "region")
        periods = pl.Series(self.history.dates(np.arange(months)))
        table = labels[np.repeat(np.arange(units, dtype=np.uint32), months)].with_columns(
            period=periods.gather(np.tile(np.arange(months, dtype=np.uint32), units)),
            price=self.price.ravel(),
            observed=self.observed.ravel(),
            sales=self.history.counts().astype(np.int32).ravel(),
            **{name: grid.ravel() for name, grid in self.bands.items()},
        )
        return table.filter(pl.col("price").is_not_nan()) if np.isnan(self.price).any() else table

    def __repr__(self) -> str:
        units, months = self.price.shape
        return f"Reconstruction({units:,} units, {months} months, {self.observed.mean():.0%} observed)"
