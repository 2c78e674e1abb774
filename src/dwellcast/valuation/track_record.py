"""How the valuation would have done over the last year, by the ratio statistics that assessors and lenders use."""

from __future__ import annotations

import numpy as np
import polars as pl

from dwellcast import progress
from dwellcast.data.calendar import Frequency
from dwellcast.data.sales import Sales
from dwellcast.valuation.market import Market
from dwellcast.valuation.model import LEAST_SALES, Valuer

TIERS = ("cheapest fifth", "second fifth", "middle fifth", "fourth fifth", "dearest fifth")
_MOST_HOMES = 10_000
"""In a quarter."""
_LEAST_FOR_RATIOS = 5


def held_out(sales: Sales, market: Market) -> pl.DataFrame:
    """The last twelve months' sales, each valued with a model fitted before its quarter, but for those set aside."""
    end, tables = int(Frequency.MONTHLY.number(market.last_day)) + 1, []
    for first in progress.track(range(end - 12, end, 3), "Valuing the last year's sales"):
        start, stop = Frequency.MONTHLY.day(first), Frequency.MONTHLY.day(first + 3)
        sold = market.sales.filter(~pl.col("_wild"), pl.col("date").is_between(start, stop, closed="left"))
        if len(sold) and len((known := sales.before(start)).table) >= LEAST_SALES:
            tables.append(_valued(known, sold.sort("_draw").head(_MOST_HOMES)))
    return pl.concat(tables) if tables else pl.DataFrame()


def _valued(known: Sales, sold: pl.DataFrame) -> pl.DataFrame:
    valuer = Valuer.of(known)
    found = valuer.appraise(
        sold.drop("date", "price"), np.array([valuer.market.last_day], "datetime64[D]").astype(float)
    )
    low, high = np.exp(found.edges[:2, :, 0])
    return sold.select("region", "date", "price", value=np.exp(found.value[:, 0]), value_lo80=low, value_hi80=high)


def track_record(valued: pl.DataFrame) -> pl.DataFrame:
    """A row for all the sales, for each region and for each price tier. Errors and shares are in percent.

    Tiers go by the mean of price and value, since tiers by either alone would show a bias where there is none.
    """
    ratio, price = pl.col("value") / pl.col("price"), pl.col("price")
    worth = (pl.col("value") / ratio.median() + price) / 2
    enough = pl.when(pl.len() >= _LEAST_FOR_RATIOS)
    figures = {
        "sales": pl.len().cast(pl.Int64),
        "median_error": 100 * (ratio - 1).abs().median(),
        "within_10": 100 * ((ratio - 1).abs() <= 0.1).mean(),
        "in_80_band": 100 * price.is_between("value_lo80", "value_hi80").mean(),
        "median_ratio": ratio.median(),
        "cod": enough.then(100 * (ratio / ratio.median() - 1).abs().mean()),
        "prd": enough.then(ratio.mean() * price.sum() / pl.col("value").sum()),
        "prb": enough.then(pl.cov(ratio / ratio.median(), worth.log(2)) / worth.log(2).var()).fill_nan(None),
    }
    tier = ((worth.rank("ordinal") - 1) * len(TIERS) // pl.len()).replace_strict(range(len(TIERS)), TIERS)
    groups = {"all": pl.lit("all sales"), "price tier": tier.cast(pl.Enum(TIERS)), "region": pl.col("region")}
    tables = [
        valued.with_columns(group=group).group_by("group").agg(**figures).sort("group") for group in groups.values()
    ]
    return pl.concat(
        table.select(pl.lit(by).alias("by"), pl.col("group").cast(pl.String), *figures)
        for by, table in zip(groups, tables, strict=True)
    )
