"""Mistyped dates: a few rows far from all the rest, which would move the start or the forecast's origin."""

from __future__ import annotations

import numpy as np
import polars as pl

from dwellcast.reading.rows.ledger import Ledger
from dwellcast.wording import listed

_LEAST_GAP = 45
"""Days. A stray lies beyond a whole month without a row, so a region with one month more than the rest is kept."""
_LEAST_MISSED = 10
"""The rows that the gap would have held at the usual rate. Fewer can be missing by chance, unless it lasts a year."""


def drop(ledger: Ledger) -> None:
    """Take stray dates out of the rows, and out of the time that their files cover."""
    covered = pl.concat(day for part in ledger.parts for day in part.days).group_by("date").agg(pl.sum("count"))
    days = pl.concat([covered, ledger.rows["date"].value_counts()], how="vertical_relaxed")
    days = days.group_by("date").agg(pl.max("count")).sort("date")
    numbers, counts = days["date"].cast(pl.Int64).to_numpy(), days["count"].to_numpy().astype(np.int64)
    stray = pl.concat([days.head(_strays(numbers, counts)), days.tail(_strays(-numbers[::-1], counts[::-1]))])["date"]
    if len(stray):
        is_stray = pl.col("date").is_in(stray.implode())
        ledger.drop(is_stray, f"dated far from all the rest ({listed(stray, 3)})")
        for part in ledger.parts:
            part.days = [day.filter(~is_stray) for day in part.days]


def _strays(days: np.ndarray, counts: np.ndarray) -> int:
    """How many of the first days hold only a few rows, and are cut off by a gap that the rest could not have."""
    few = min(max(3, counts.sum() / 1000), counts.sum() / 20)
    before = np.cumsum(counts)
    body = np.flatnonzero((before > few) & (before - counts < counts.sum() - few))
    if len(body) < 2 or not body[0]:
        return 0
    step = np.quantile(np.diff(days[body]), 0.99, method="lower")
    year = body[days[body] < days[body[0]] + 365]
    rate = counts[year].sum() / (np.ptp(days[year]) + step)
    gaps = np.diff(days[: body[0] + 1])
    missed = rate * (gaps - step)
    unlikely = (gaps > max(_LEAST_GAP, 1.9 * step)) & (missed >= np.maximum(_LEAST_MISSED, 3 * before[: body[0]]))
    return int(np.flatnonzero(unlikely | (gaps > max(300, 3.5 * step))).max(initial=-1)) + 1
