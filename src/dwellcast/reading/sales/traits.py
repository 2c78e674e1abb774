"""The traits of sold homes: those that a name allows, less those whose values show that they must not be used."""

from __future__ import annotations

import numpy as np
import polars as pl

from dwellcast.reading.cells import spellings
from dwellcast.reading.formats.sheet import ROW
from dwellcast.reading.layouts import traits
from dwellcast.reading.layouts.declaration import TRAIT
from dwellcast.reading.rows.ledger import Ledger

_LEAST_SALES, _MOST_SALES = 30, 20_000
"""Values are judged on this many sales."""
_IN_STEP = 0.97
"""Goodman and Kruskal's gamma. Against the price in Seattle, floor area reaches 0.47 and building grade 0.56."""


def chosen(ledger: Ledger) -> tuple[list[str], dict[str, str]]:
    """The names of the traits to keep; and each column that is left out, with the reason."""
    rows, parts = ledger.rows, ledger.live()
    names = list(dict.fromkeys(name for part in parts for name in part.layout.traits))
    reasons = {name: "empty" for name in names if rows[TRAIT + name].null_count() == len(rows)}
    unproven = {name for part in parts if part.layout.own for name in part.layout.traits} - reasons.keys()
    if unproven and len(rows) >= _LEAST_SALES:
        sample = rows.sample(min(len(rows), _MOST_SALES), seed=0)
        reasons |= {name: reason for name in unproven if (reason := _objection(sample, TRAIT + name))}
    left_out: dict[str, str] = {}
    for part in parts:
        headings = {name: part.table.names.get(str(key), name) for name, key in part.layout.traits.items()}
        left_out |= {headings[name]: reasons[name] for name in headings if name in reasons and part.layout.own}
        for heading in part.unused():
            left_out[heading] = (part.layout.own and traits.objection(heading)) or "not needed"
    return [name for name in names if name not in reasons], left_out


def _objection(sample: pl.DataFrame, name: str) -> str | None:
    sample = sample.drop_nulls(name)
    if len(sample) < _LEAST_SALES or (distinct := sample[name].n_unique()) == 1:
        return None
    column, price = sample[name], sample["price"].to_numpy()
    if column.dtype != pl.Float64:
        if np.mean([spellings.is_date(text) for text in column.head(50)]) > 0.9 and not traits.is_code(name):
            return traits.OF_THE_DEAL
        if distinct > 0.9 * len(sample) and not traits.is_code(name) and "street" not in name:
            return traits.IDENTIFIER
        # A band of prices, such as "400-500k", puts the sales in the order of its own median price.
        band = sample.select(pl.col("price").median().over(name)).to_series().to_numpy()
        return traits.FROM_PRICE if distinct < len(sample) / 5 and _in_step(band, price) else None
    values = column.to_numpy()
    if distinct == len(sample) > 100 and (values % 1 == 0).all() and np.ptp(values) < 0.5 * np.abs(values).max():
        return traits.IDENTIFIER
    if _is_priced(sample, name):
        return traits.FROM_PRICE
    by_date = sample.group_by("date").agg(distinct=pl.col(name).n_unique())["distinct"]
    if _in_step(values, sample["date"].cast(pl.Float64).to_numpy()) or (
        by_date.max() == 1 < len(sample) / len(by_date) - 1
    ):
        return "follows the date of the sale"
    return traits.IDENTIFIER if distinct == len(sample) and _in_step(values, sample[ROW].to_numpy()) else None


def _is_priced(sample: pl.DataFrame, name: str) -> bool:
    """Whether a number is about the price, rises with it as a duty does, or is the price over a measure of size."""
    values, price = sample[name].to_numpy(), sample["price"].to_numpy()
    if np.median(np.abs(values / price - 1)) < 0.1 or _in_step(values, price):
        return True
    sizes = [each for each in sample.select(pl.col(pl.Float64)).columns if each == "area" or each.startswith(TRAIT)]
    for size in (sample[each].to_numpy() for each in sizes if each != name):
        # Of price per room and rooms, only the first is to blame: it is the one that has more different values.
        finer = "area" in sample and np.array_equal(size, sample["area"].to_numpy(), equal_nan=True)
        finer = finer or len(np.unique(values)) > len(np.unique(size))
        if finer and _in_step(values * size, price) and not _in_step(size, price):
            return True
    return False


def _in_step(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether nearly every pair of sales is in the same order by both, or in the opposite one. Ties do not count."""
    if len(np.unique(one[np.isfinite(one)])) < 4:
        return False
    shifts = range(1, 1 + min(len(one) - 1, 1 + _MOST_SALES // len(one)))
    signs = np.concatenate([np.sign(one - np.roll(one, n)) * np.sign(1.0 * other - np.roll(other, n)) for n in shifts])
    return bool(abs(np.nansum(signs)) > _IN_STEP * np.nansum(np.abs(signs)) > _LEAST_SALES)
