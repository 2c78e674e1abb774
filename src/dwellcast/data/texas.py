"""The embedded sample: 46 Texas markets, 2000 to 2015."""

from pathlib import Path

import polars as pl

BUNDLED = Path(__file__).with_name("bundled")
CREDIT = "Real Estate Center at Texas A&M University, through plotnine's txhousing; coordinates from GeoNames"


def table() -> pl.DataFrame:
    """`region, period, price, volume, lat, lon`: the median price in dollars, and the number of sales."""
    return pl.read_parquet((BUNDLED / "texas.parquet").read_bytes())
