from datetime import date

import polars as pl
import pytest

import dwellcast

TABLE = dwellcast.simulate(regions=3, months=60).panel.to_polars().select(unique_id="region", ds="period", y="price")
QUARTERS = TABLE.filter(pl.col("ds").dt.month() % 3 == 0)


@pytest.mark.parametrize(
    ("table", "ends", "days"),
    [
        (TABLE, False, [(1, 1), (2, 1)]),
        (TABLE, True, [(1, 31), (2, 28)]),
        (QUARTERS, True, [(3, 31), (6, 30)]),
    ],
)
def test_a_forecast_goes_back_dated_as_its_table_came(table, ends, days):
    result = dwellcast.forecast(table.with_columns(pl.col("ds").dt.month_end()) if ends else table, horizon=2)
    made = result.to_nixtla()
    assert made["ds"].to_list() == [date(table["ds"].max().year + 1, *day) for day in days] * 3
    assert made["unique_id"].unique().sort().equals(table["unique_id"].unique().sort())


def test_bands_are_named_as_nixtla_names_them():
    result = dwellcast.forecast(TABLE, model="naive", levels=[50])
    made = result.to_nixtla()
    bands = {f"naive-{side}-{level}" for side in ("lo", "hi") for level in (50, 80, 95)}
    assert set(made.columns) == {"unique_id", "ds", "naive", *bands}
    assert made["naive-lo-50"].to_list() == result.to_polars()["price_lo50"].to_list()
    with pytest.raises(dwellcast.DwellcastError, match="no forecast of 'volume'"):
        result.to_nixtla("volume")
