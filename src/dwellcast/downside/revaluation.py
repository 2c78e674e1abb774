"""A book's homes, brought to today by their regions' indices; and the rows that cannot be."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from dwellcast.downside.past import Logs
from dwellcast.downside.paths import Paths
from dwellcast.errors import DwellcastError
from dwellcast.reading.surroundings.book import Book

_MOST_LOAN_TO_VALUE = 5
"""Beyond this, the price or the balance is in other units, or the price was a token."""


class Revalued(NamedTuple):
    homes: pl.DataFrame
    """`row`, `place` (the panel's row), `value`, `debt` (null without a loan), `years` held until today, and `note`."""
    given: pl.DataFrame
    """The user's own columns, row for row."""
    left_out: pl.DataFrame
    """`row`, `problem` and its `kind`, for each of the others."""


def revalued(book: Book, paths: Paths, past: Logs) -> Revalued:
    """Without a column of balances, each home's `debt` is its price."""
    panel, table = paths.forecast.panel, book.side.table
    year, last, seen = panel.frequency.per_year, panel.length - 1, paths.history.seen[:, 0]
    place = book.regions.cast(pl.Enum(panel.regions)).to_physical().fill_null(0).to_numpy().astype(np.int64)
    bought = panel.frequency.number(table["purchase_date"].to_numpy()) - panel.frequency.number(panel.start)
    column, today = bought.clip(0, last), np.log(paths.today)
    # Hindsight gives way to today's own estimate over the last half year, so that a home just bought keeps its price.
    index = past[place, column] + (today - past[:, -1])[place] * (1 - (last - column) / (year / 2)).clip(0)
    price = pl.col("purchase_price")
    table = table.with_columns(
        place=place,
        label=book.labels,
        matched=book.regions.is_not_null(),
        bought=bought,
        value=price * np.exp(today[place] - index),
        debt=pl.col("balance") if "balance" in table else price,
        years=(last - bought) / year,
    )
    rules = {
        "no region": (pl.col("label").str.strip_chars().fill_null("") == "", None),
        "a region that is not in the data": (~pl.col("matched"), pl.col("label").str.slice(0, 60)),
        "a region without prices": (pl.col("value").is_nan(), pl.col("label")),
        "a price of zero or less": (price <= 0, price),
        "a negative balance": (pl.col("debt") < 0, pl.col("debt")),
        f"bought before the data begin, in {panel.label(0)}": (pl.col("bought") < 0, pl.col("purchase_date")),
        f"bought over a year after the data end, in {panel.label(last)}": (
            pl.col("years") < -1,
            pl.col("purchase_date"),
        ),
        f"a balance over {_MOST_LOAN_TO_VALUE} times the home's value": (
            (pl.col("debt") > _MOST_LOAN_TO_VALUE * pl.col("value")) & ("balance" in table),
            pl.col("debt"),
        ),
    }
    verdict = table.select(
        "row",
        problem=pl.coalesce(
            pl.when(rule).then(pl.lit(kind) if cell is None else pl.concat_str(pl.lit(f"{kind}: "), cell))
            for kind, (rule, cell) in rules.items()
        ),
        kind=pl.coalesce(pl.when(rule).then(pl.lit(kind)) for kind, (rule, _) in rules.items()),
    )
    sound = verdict["kind"].is_null()
    unreadable = book.side.unreadable.with_columns(kind=pl.lit("a cell that is empty or cannot be read"))
    left_out = pl.concat([verdict.filter(~sound), unreadable]).sort("row")
    if not sound.any():
        row, problem, _ = left_out.row(0)
        raise DwellcastError(f"{book.side.name}: no row can be valued. The first, row {row}: {problem}.")
    notes = {
        "bought before its region's first price": bought < seen.argmax(1)[place],
        "its region has had no price for a year": ~seen[:, -year:].any(1)[place],
    }
    note = pl.coalesce(pl.when(pl.Series(rule)).then(pl.lit(text)) for text, rule in notes.items())
    homes = table.select("row", "place", "value", "debt", "years", note=note)
    return Revalued(homes.filter(sound), book.side.given.filter(sound), left_out)
