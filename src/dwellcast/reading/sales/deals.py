"""Rows that are not each a sale of one home: the flats of a block, and the parts of one sale."""

from __future__ import annotations

import polars as pl

from dwellcast.reading.rows.ledger import PART, Ledger

BLOCKS, PARTS = "blocks of flats at one price", "parts of a sale that another row gives"
_DEAL = ("region", "date", "price")
_TIMES_MEDIAN = 4
"""In Gwangju's 87,000 sales, three that share a day and a price by right cost at most 3.5 times the median."""
_MANY = 10
_LEAST_SALES = 5
"""The sales that it takes to know a region's prices in a year. With fewer, all regions' are used."""


def drop_blocks(ledger: Ledger) -> None:
    """Drop the k rows with one region, date and price, if that price is rare on other days and either

    - is the whole block's: at least four times the median, with (k - 1) * price at least four times the 90th centile;
    - or is a share of it: k is ten or more, and the price is not round or k is a usual month's sales in a day.
    """
    parts = [part for part in ledger.live() if part.layout.blocks]
    if not parts:
        return
    price, flats = pl.col("price"), pl.col("flats")
    counted = ledger.rows.lazy().filter(ledger.among(parts)).group_by(_DEAL).agg(flats=pl.len())
    deals = counted.with_columns(year=pl.col("date").dt.year()).collect()
    if (deals["flats"] == 1).all():
        return
    usual = {
        "median": price.median(),
        "high": price.quantile(0.9, "lower"),
        "monthly": pl.len() / pl.col("date").dt.month().n_unique(),
        "known": pl.len(),
    }
    shared = deals.filter((flats > 1) & (2 * flats > flats.sum().over("region", "year", "price")))
    local = deals.group_by("region", "year").agg(**usual).filter(pl.col("known") >= _LEAST_SALES)
    # A year that has just begun is judged by the one before.
    local = (
        pl.concat([local, local.with_columns(pl.col("year") + 1)])
        .sort("known", "median")
        .unique(["region", "year"], keep="last")
    )
    overall = deals.select(**usual).row(0, named=True)
    shared = shared.join(local, on=["region", "year"], how="left").with_columns(
        pl.col(name).fill_null(value) for name, value in overall.items()
    )
    by_day = deals["date"].n_unique() > deals["date"].dt.month_start().n_unique()
    whole = (price >= _TIMES_MEDIAN * pl.col("median")) & ((flats - 1) * price >= _TIMES_MEDIAN * pl.col("high"))
    share = (flats >= _MANY) & ((price.round_sig_figs(5) != price) | ((flats >= pl.col("monthly")) & by_day))
    blocks = shared.filter(whole | share, pl.col("known") >= _LEAST_SALES).select(*_DEAL, block=True)
    if len(blocks):
        found = ledger.rows.select(_DEAL).join(blocks, on=_DEAL, how="left", maintain_order="left")["block"]
        ledger.drop(pl.lit(found) & ledger.among(parts), BLOCKS)


def drop_parts(ledger: Ledger) -> None:
    """Of a table's rows with one `deal`, date and price, such as a house and its garage, the largest is the sale."""
    if "deal" not in ledger.rows:
        return
    size = pl.col("area").fill_null(0) if "area" in ledger.rows else pl.lit(0)
    rows = ledger.rows.select(
        "deal", key=pl.struct(PART, "deal", "date", "price", "void").hash(), size=size
    ).with_row_index()
    rows = rows.filter(pl.col("deal").is_not_null() & pl.col("key").is_duplicated())
    lesser = rows.sort("size", descending=True, maintain_order=True).filter(~pl.col("key").is_first_distinct())
    ledger.drop(pl.repeat(False, len(ledger.rows), eager=True).scatter(lesser["index"], True), PARTS)
    ledger.forget("deal")
