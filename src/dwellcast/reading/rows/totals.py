"""Nations and other sums of regions, which are not regions themselves."""

from __future__ import annotations

import numpy as np
import polars as pl
from jaxtyping import Bool, Float

from dwellcast.reading.cells import countries
from dwellcast.reading.cells.text import fold
from dwellcast.reading.layouts import vocabulary
from dwellcast.reading.rows.ledger import Ledger
from dwellcast.reading.rows.parsing import TOTALS
from dwellcast.wording import listed

_ROUNDING = 0.002
"""How far a published total may be from the sum of its parts."""
_MOST_LEVELS = 5
_MOST_CANDIDATES, _MOST_PERIODS = 1000, 120
"""Sums are sought among the largest regions, in the latest periods."""


def drop(ledger: Ledger, *, sales: bool) -> None:
    """Leave out the totals, unless there is nothing else. A publisher marks its own; a user's must be found."""
    own = ledger.among([part for part in ledger.parts if part.layout.own])
    regions = ledger.rows["region"].unique().cast(pl.String)
    totals = set(regions.filter(regions.str.contains(vocabulary.TOTAL)))
    if not sales and any(part.layout.own for part in ledger.parts):
        nations = [region for region in regions if fold(region) in vocabulary.NATIONS]
        if len(nations) == 1 and not countries.are_countries(set(regions) - totals):
            totals.update(nations)
        if "volume" in ledger.rows:
            totals.update(_sums(ledger.rows.filter(own & ~pl.col("region").is_in(totals))))
    is_total = pl.col("region").is_in(totals) & own if totals else pl.lit(False)
    if "total" in ledger.rows:
        is_total |= pl.col("total").fill_null(False)
    found = ledger.rows.select("region", is_total=is_total)
    names = found["region"].filter(found["is_total"]).unique().cast(pl.String).sort()
    if found["is_total"].all():
        if names.to_list() not in ([], ["all"]):
            ledger.notes.append(f"Totals, kept because there is no other region: {listed(names, separator='; ')}")
    elif len(names):
        ledger.notes.append(f"Totals, which are not regions: {listed(names, separator='; ')}")
        ledger.drop(found["is_total"], TOTALS)
    ledger.forget("total")


def _sums(rows: pl.DataFrame) -> list[str]:
    """The regions whose counts are sums of the others', level by level: the nation, its provinces, their districts."""
    rows = rows.select(pl.col("region").cast(pl.String), "date", "volume").drop_nulls()
    rows = rows.filter(pl.len().over("date") > 3).with_columns(period=pl.col("date").rank("dense", descending=True) - 1)
    rows = rows.filter(pl.col("period") < _MOST_PERIODS)
    if rows.is_empty():
        return []
    names, row = np.unique(rows["region"].to_numpy().astype(str), return_inverse=True)
    counts = np.zeros((rows["period"].n_unique(), len(names)))
    counts[rows["period"].to_numpy(), row] = rows["volume"].to_numpy()
    left = np.arange(len(names))
    while (level := _top_level(counts[:, left])) is not None:
        left = left[~level]
    return np.delete(names, left).tolist()


def _top_level(counts: Float[np.ndarray, "period region"]) -> Bool[np.ndarray, " region"] | None:
    """With k levels, each sums to a kth of all the counts. The top one is the fewest regions that do."""
    whole, sizes = counts.sum(1), counts.sum(0)
    if len(np.unique(whole)) < 6:
        return None
    for levels in range(_MOST_LEVELS, 1, -1):
        exact = whole % levels == 0
        trials = [sizes == sizes.max()]
        # By chance, only one period's counts in k would divide evenly.
        if exact.mean() > 0.9 and len(whole) >= 8:
            trials.append(_fewest_that_sum_to(whole[exact] / levels, counts[exact]))
        for chosen in trials:
            fits = np.abs(levels * counts[:, chosen].sum(1) - whole) <= _ROUNDING * whole
            if fits.mean() > 0.9 and (~chosen).sum() >= 3 and sizes[chosen].mean() > 1.4 * sizes[~chosen].mean():
                return chosen
    return None


def _fewest_that_sum_to(target: np.ndarray, counts: Float[np.ndarray, "period region"]) -> Bool[np.ndarray, " region"]:
    """Minimise sum(x) subject to counts @ x = target and 0 <= x <= 1, which is whole if the target is a true sum."""
    from scipy.optimize import linprog

    largest, chosen = np.argsort(-counts.sum(0))[:_MOST_CANDIDATES], np.zeros(counts.shape[1], bool)
    found = linprog(np.ones(len(largest)), A_eq=counts[:, largest], b_eq=target, bounds=(0, 1))
    if found.x is not None:
        chosen[largest] = found.x > 0.5
    return chosen
