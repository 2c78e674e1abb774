"""How far the last periods of a list of sales can be relied on. They are often partial, and a few sales mislead."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Grid, Panel
from dwellcast.data.sales import Sales
from dwellcast.reconstruction.index.settings import INDEX


def sale_counts(panel: Panel) -> Grid:
    """Complete or not."""
    grids = [grid for grid in (panel.volume, panel.provisional_volume) if grid is not None]
    return np.nansum(grids, axis=0)


def dating(sales: Sales) -> Frequency | None:
    """The period that each date stands for, or None if the dates give days."""
    days = sales.table["date"].unique().to_numpy()
    whole = (
        each for each in (sales.frequency, Frequency.MONTHLY) if len(days) < 1.5 * len(np.unique(each.number(days)))
    )
    return next(whole, None)


def last_day(sales: Sales) -> date:
    """The last day that the sales cover."""
    last, period = sales.table.select(pl.max("date")).item(), dating(sales)
    return period.day(period.number(last) + 1) - timedelta(1) if period else last


def elapsed(panel: Panel, day: date) -> float:
    """The share of the panel's last period that has passed by the end of this day."""
    first, following = panel.day(panel.length - 1), panel.day(panel.length)
    return ((day - first).days + 1) / (following - first).days


def maturity(counts: Grid, elapsed: float) -> Grid:
    """The weight of each period's sales, from 0 to 1. It is 1 up to the last period that has about its usual sales.

    A period is as full as it is in the whole market or, if that is more, in the region itself. The last is no fuller
    than its `elapsed` share allows, since one deal for many homes can fill a day.
    """
    low, high = INDEX.thin_share
    least, most = INDEX.usual_sales
    market = counts.sum(axis=0)
    share, sold = np.zeros(counts.shape), np.flatnonzero(market)
    share[:, sold[0]] = 1
    for turn in range(len(sold) - 1, 0, -1):
        period, before = sold[turn], sold[max(turn - 3, 0) : turn]
        own = counts[:, period] / np.median(counts[:, before], axis=1).clip(least, most)
        share[:, period] = np.maximum(own, market[period] / min(np.median(market[before]), most))
        if period == len(market) - 1:
            share[:, period] = share[:, period].clip(max=elapsed * INDEX.days_allowance)
        if share[:, period].min() >= high:
            break
    return np.maximum.accumulate(((share - low) / (high - low)).clip(0, 1)[:, ::-1], axis=1)[:, ::-1]
