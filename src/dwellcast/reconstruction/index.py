"""A constant-quality price index for each region."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from jaxtyping import Float

from dwellcast import progress
from dwellcast.data.panel import Grid, Panel
from dwellcast.data.sales import Sales
from dwellcast.reconstruction import state_space
from dwellcast.reconstruction.history import History, place_key, span
from dwellcast.reconstruction.variances import Variances

LEAST_LINKED = 0.2
"""A region needs this share of its sales in buildings or homes that sold in two months or more."""
MOST_SALES = 1_000_000
"""The most sales that are keyed at once. A region with more is sampled by whole buildings."""
_BASE_MONTHS = 12
# Widening the lasting levels' variances makes them all but fixed effects, so the mix of homes cannot move the index.
_WIDENING = np.array([[100, 1, 1, 1], [10, 1, 1, 1], [10, 1, 1, 1]])
_MONTHLY_DEPARTURE = 0.05


def regional_panel(sales: Sales, *, as_of: bool = False) -> Panel:
    """Each region's price index and number of sales. The price is NaN in a month when the region had no sale.

    The index averages the region's median price over its first twelve months with sales. With `as_of`, each month's
    value is the one that would have been found at its end.
    """
    if not as_of:
        return _panel(sales, None)[0]
    frequency = sales.to_panel().frequency
    first, last = (month // frequency.value for month in span(sales))
    vintages, variances, estimated_on = [], None, 0
    for month in progress.track(range(first, last + 1), "Indexing each month"):
        period, end = frequency.first_day([month, month + 1]).tolist()
        known = sales.before(end)
        if len(known.table) >= state_space.REESTIMATE_AT * estimated_on:
            variances, estimated_on = None, len(known.table)
        panel, variances = _panel(known, variances)
        vintages.append(panel.to_polars().filter(period=period))
    return Panel.from_table(pl.concat(vintages, how="diagonal"), frequency=frequency, currency=sales.currency)


def chain(panel: Panel, onto: Panel) -> Float[np.ndarray, " region"]:
    """The factors that bring the regions of `panel`, and forecasts made from it, to the level of a later index.

    Later sales revise an index. Matching the last twelve months that the two share leaves only a forecast's own error.
    """
    rows = {region: row for row, region in enumerate(onto.regions)}
    _, own, other = np.intersect1d(panel.periods, onto.periods, return_indices=True)
    gap = np.log(onto.price[[rows[region] for region in panel.regions]][:, other] / panel.price[:, own])
    return np.exp(mean_of_first(gap[:, ::-1], _BASE_MONTHS))


def describe(sales: Sales) -> str:
    """One sentence on how `regional_panel` measures these sales' prices."""
    regions = pl.concat(_survey(table) for table in _portions(sales))
    indexed = regions.filter("indexed")
    why = "no unit key" if regions["keyed"].sum() == 0 else "too few repeat sales"
    if indexed.is_empty():
        return (
            f"Prices are robust monthly medians, which move with the mix of homes sold, because the sales have {why}."
        )
    parts = ["Prices are a constant-quality index, at the level of each region's median home in its first year"]
    if others := len(regions) - len(indexed):
        parts.append(f"{others:,} of {len(regions):,} regions have {why} and fall back to a robust monthly median")
    if unkeyed := (indexed["sales"] - indexed["keyed"]).sum():
        parts.append(f"{unkeyed:,} sales with no unit key count toward volume only")
    if sampled := (indexed["keyed"] > MOST_SALES).sum():
        parts.append(f"{sampled:,} of the regions are indexed on a sample of about {MOST_SALES:,} sales each")
    return "; ".join(parts) + "."


def mean_of_first(values: Grid, count: int) -> Float[np.ndarray, " region"]:
    """The mean of each row's first `count` values that are not NaN; 0 for a row with none."""
    used = ~np.isnan(values) & (np.cumsum(~np.isnan(values), axis=1) <= count)
    return np.sum(values, axis=1, where=used) / np.maximum(used.sum(axis=1), 1)


def _panel(sales: Sales, variances: Variances | None) -> tuple[Panel, Variances | None]:
    medians = sales.to_panel()
    rows = {region: row for row, region in enumerate(medians.regions)}
    index = np.full(medians.price.shape, np.nan)
    for table in _portions(sales):
        if (regions := _survey(table).filter("indexed")).is_empty():
            continue
        table = _sample(table, regions).with_columns(pl.col("date").dt.truncate(f"{medians.frequency.value}mo"))
        history = History.from_sales(Sales(table=table))
        _, own, columns = np.intersect1d(history.dates(range(history.months)), medians.periods, return_indices=True)
        for _, fit in state_space.fit_in_batches(history, variances=variances, drifting=False):
            variances = fit.variances
            index[np.array([[rows[region]] for region in fit.history.regions]), columns] = _log_index(fit)[:, own]
    index += mean_of_first(np.log(medians.price) - index, _BASE_MONTHS)[:, None]
    fallback = np.isnan(index).all(axis=1, keepdims=True) | np.isnan(medians.price)
    return replace(medians, price=np.where(fallback, medians.price, np.exp(index))), variances


def _log_index(fit: state_space.Fit) -> Grid:
    """The region's path, moved most of the way to what each month's own sales say.

    A smoothed path would have turned before the market did, and would teach a forecaster momentum that is not there.
    """
    fit = state_space.refit(fit, replace(fit.variances, local=fit.variances.local * _WIDENING))
    level = fit.paths.design.parts[0]
    information = fit.paths.information.diagonal(axis1=1, axis2=2)[:, level]
    departure = fit.paths.pull[:, level] / (information + _MONTHLY_DEPARTURE**-2)
    return np.where(information > 0, fit.level + departure, np.nan)


def _portions(sales: Sales) -> Iterator[pl.DataFrame]:
    """The sales, in whole regions and about `MOST_SALES` at a time."""
    counts = sales.table["region"].value_counts().cast({"region": pl.String}).sort("region")
    for hand in progress.track(state_space.deal(counts["count"].to_numpy(), MOST_SALES), "Indexing"):
        yield sales.table.filter(pl.col("region").is_in(counts["region"][hand].to_list()))


def _survey(table: pl.DataFrame) -> pl.DataFrame:
    """For each region: its `sales`, how many are `keyed`, and whether enough are linked for it to be `indexed`."""
    month = pl.col("date").dt.month_start()
    groups = table.lazy().group_by("region", place=place_key(table))
    places = groups.agg(n=pl.len().cast(pl.Int64), repeated=pl.col("date").min() < month.max())
    keyed = pl.col("n") * pl.col("place").is_not_null()
    regions = places.group_by(pl.col("region").cast(pl.String)).agg(
        sales=pl.col("n").sum(), keyed=keyed.sum(), linked=(keyed * pl.col("repeated")).sum()
    )
    return regions.with_columns(indexed=pl.col("linked") >= LEAST_LINKED * pl.col("sales")).sort("region").collect()


def _sample(table: pl.DataFrame, regions: pl.DataFrame) -> pl.DataFrame:
    """The sales of these regions; of one with more than `MOST_SALES`, those of a fixed choice of its buildings."""
    table = table.filter(pl.col("region").is_in(regions["region"].to_list()))
    if not (regions["keyed"] > MOST_SALES).any():
        return table
    share = pl.col("region").cast(pl.String).replace_strict(regions["region"], MOST_SALES / regions["keyed"])
    return table.filter(place_key(table) / 2.0**64 < share)
