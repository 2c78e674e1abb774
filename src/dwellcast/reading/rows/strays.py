"""Mistyped years: a few dates far from all the rest, which would otherwise move the start or the forecast's origin."""

from __future__ import annotations

import numpy as np
import polars as pl

from dwellcast.reading.rows.ledger import Ledger
from dwellcast.wording import listed

_LEAST_GAP = {"before": 3653, "after": 366}


def drop(ledger: Ledger) -> None:
    """Take stray dates out of the rows, and out of the time that their files cover."""
    days = pl.concat(day for part in ledger.parts for day in part.days)
    days = (
        pl.concat([days, ledger.rows["date"].value_counts()]).group_by("date").agg(pl.col("count").sum()).sort("date")
    )
    numbers, counts = days["date"].cast(pl.Int64).to_numpy(), days["count"].to_numpy().astype(np.int64)
    early = _strays(numbers, counts, _LEAST_GAP["before"])
    late = _strays(-numbers[::-1], counts[::-1], _LEAST_GAP["after"])
    stray = pl.concat([days.head(early), days.tail(late)])["date"]
    if len(stray):
        is_stray = pl.col("date").is_in(stray.implode())
        ledger.drop(is_stray, f"dated far from all the rest ({listed(stray, 3)})")
        for part in ledger.parts:
            part.days = [day.filter(~is_stray) for day in part.days]


def _strays(days: np.ndarray, counts: np.ndarray, least: int) -> int:
    """How many of the first days are cut off by a gap far longer than any among the rest."""
    gaps = np.diff(days)
    # A kept row is counted twice: in its file's days, and among the rows.
    few = np.cumsum(counts)[:-1] <= min(max(6, counts.sum() / 1000), counts.sum() / 20)
    if not few.any() or few.all():
        return 0
    wide = few & (gaps > max(least, 4 * np.quantile(gaps[~few], 0.99)))
    return int(np.flatnonzero(wide)[-1]) + 1 if wide.any() else 0
