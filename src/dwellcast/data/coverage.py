"""Which months a list of sales covers, and in which of them its counts are complete."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dwellcast.data.calendar import Frequency

_DAY = np.timedelta64(1, "D")
_MONTHS = Frequency.MONTHLY


@dataclass(frozen=True, kw_only=True, eq=False)
class Coverage:
    """What was published about some regions, before any sale was left out."""

    regions: frozenset[str]
    days: pl.DataFrame
    """`date` and `count`, in order: the number of rows on each day that has any."""
    provisional_from: date | None = None
    """Counts from this day on are known to be short."""

    def before(self, day: date) -> Coverage:
        return replace(self, days=self.days.filter(pl.col("date") < day))

    def periods(self, numbers: NDArray[np.int64], frequency: Frequency) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Of these consecutive periods, which were published, and which of those have complete counts."""
        days, counts = self.days["date"].to_numpy(), self.days["count"].to_numpy()
        if not len(days):
            return np.zeros(len(numbers), bool), np.zeros(len(numbers), bool)
        period = frequency.number(days)
        own = np.arange(period[0], period[-1] + 1)
        published = ~silent(np.bincount(period - period[0], counts)[None], 5)[0]
        complete = published.copy()
        if frequency is _MONTHS and _gives_days(days, period):
            edges = np.diff(published.astype(int), prepend=0, append=0)
            for at_start, positions in ((True, np.flatnonzero(edges > 0)), (False, np.flatnonzero(edges < 0) - 1)):
                for position in positions:
                    inside = period == own[position]
                    complete[position] &= not _cut_short(days[inside], counts[inside].sum(), at_start)
        if self.provisional_from:
            complete &= own < frequency.number(self.provisional_from)
        return np.isin(numbers, own[published]), np.isin(numbers, own[complete])


def silent(counts: NDArray[np.number], least: float) -> NDArray[np.bool_]:
    """For rows of monthly counts, the zeros that mean "not published": before the first sale, or where the months
    before lead one to expect `least` sales or more. No month's answer depends on a later one."""
    unpublished = np.zeros(counts.shape, bool)
    rate = np.full(len(counts), np.nan)
    for month, count in enumerate(counts.T):
        unpublished[:, month] = (count == 0) & ~(rate < least)
        rate = np.where(unpublished[:, month], rate, np.where(np.isnan(rate), count, 0.7 * rate + 0.3 * count))
    return unpublished


def _gives_days(days: NDArray[np.datetime64], month: NDArray[np.int64]) -> bool:
    """False if the dates stand for whole months: one in each, or always the first or the last day."""
    at_edge = (_MONTHS.number(days - _DAY) != month) | (_MONTHS.number(days + _DAY) != month)
    return not at_edge.all() and len(np.unique(month)) < len(days)


def _cut_short(days: NDArray[np.datetime64], count: float, at_start: bool) -> bool:
    """Whether the days without a sale at one end of a month are too many for chance, a weekend or a holiday."""
    if not len(days):
        return False
    first, following = _MONTHS.first_day(_MONTHS.number(days[0]) + np.arange(2))
    quiet = int((days[0] - first if at_start else following - _DAY - days[-1]).astype(int))
    longest = int(np.diff(days).astype(int).max(initial=1)) - 1
    expected = count * quiet / (int((following - first).astype(int)) - quiet)
    return quiet > (longest + 2 if longest else 0) and expected >= 3
