"""The homes that have sold."""

from __future__ import annotations

import polars as pl

from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.reconstruction.history import unit_key


def known_homes(sales: Sales) -> pl.DataFrame:
    """A row for each unit, by region: its `_name`, `_last_sold` and `_last_price`, and its traits at that sale.

    A unit that stands for flats on several floors has none.
    """
    table = sales.table.cast({pl.Categorical: pl.String}).with_columns(_name=unit_key(sales.table)).drop_nulls("_name")
    if table.is_empty():
        raise DwellcastError(
            "no sale says which home it is, so there are no known homes. Add a `unit` column, "
            "or `building` and `area`; or describe homes to `dwellcast value` with --homes."
        )
    last = pl.exclude("floor").drop_nulls().last()
    floor = [pl.when(pl.col("floor").drop_nulls().n_unique() == 1).then(pl.max("floor"))] * ("floor" in table)
    homes = table.sort("date", "price").group_by("region", "_name").agg(last, *floor).sort("region", "_name")
    return homes.rename({"date": "_last_sold", "price": "_last_price"})
