"""One sale in several rows or files: amendments, repeated downloads and cancellations."""

from __future__ import annotations

from collections import Counter

import numpy as np
import polars as pl

from dwellcast.data.sales import COLUMNS
from dwellcast.reading.rows.ledger import PART, Ledger

OVERLAP = "already in another file"


def keep_latest(ledger: Ledger) -> None:
    """Of rows with one id, the last amendment stands, or else the last row."""
    ids = np.concatenate([chunk.drop_nulls().to_numpy() for chunk in ledger.rows["id"].get_chunks()])
    ids.sort()
    twice = pl.Series(np.unique(ids[1:][ids[1:] == ids[:-1]]))
    del ids
    if twice.is_empty():
        return
    rows = ledger.rows.select("id", "amends").with_row_index().filter(pl.col("id").is_in(twice.implode()))
    rows = rows.sort("amends", "index").with_columns(amended=pl.col("amends").any().over("id"))
    reason = np.zeros(len(ledger.rows), np.uint8)
    stale = rows.filter(~pl.col("id").is_last_distinct())
    reason[stale["index"].to_numpy()] = 1 + stale["amended"].to_numpy()
    ledger.drop(pl.Series(reason == 2), "changed or deleted by a later row")
    ledger.drop(pl.Series(reason[reason != 2] == 1), "repeats of an id")


def drop_repeats(ledger: Ledger) -> None:
    """Identical rows in one file are different sales. Across files, each keeps its largest count in any one."""
    parts = [part for part in ledger.live() if "id" not in part.layout.roles]
    if len(parts) < 2:
        return
    rows = ledger.rows
    shared = [name for name in COLUMNS if all(name in part.layout.roles for part in parts)]
    if "identity" in rows and len({frozenset(part.layout.identity) for part in parts}) == 1:
        shared.append("identity")
    same = [pl.col(name).round(4) if rows.schema[name].is_float() else pl.col(name) for name in shared]
    keyed = rows.select(
        pl.col(PART).replace(_downloads(ledger)), "void", key=pl.struct(same).hash(), judged=ledger.among(parts)
    ).with_row_index()
    keyed = keyed.filter(pl.col("judged") & pl.col("key").is_duplicated())
    valid, in_file = ~pl.col("void"), ("key", PART)
    keyed = keyed.with_columns(
        nth=valid.cum_sum().over(in_file), all=pl.len().over(in_file), voids=pl.col("void").sum().over(in_file)
    )
    # A sale that a later download shows as cancelled is still there in an earlier one.
    keyed = keyed.with_columns(standing=(pl.col("all").max() - pl.col("voids").max()).over("key")).filter(valid)
    again = ~pl.struct("key", "nth").is_first_distinct()
    reason = np.zeros(len(rows), np.uint8)
    reason[keyed.filter(pl.col("nth") > pl.col("standing"))["index"].to_numpy()] = 2
    reason[keyed.filter(again)["index"].to_numpy()] = 1
    del rows
    ledger.drop(pl.Series(reason == 1), OVERLAP)
    ledger.drop(pl.Series(reason[reason != 1] == 2), "cancelled in another file")


def _downloads(ledger: Ledger) -> dict[int, int]:
    """For each page of an answer, the position of the answer's first: together they are one file."""
    seen, found = Counter[object](), {}
    first: dict[object, int] = {}
    for number, part in enumerate(ledger.parts):
        if page := part.table.sheet.page:
            seen[copy := (part.layout.query, page.total, page.number)] += 1
            found[number] = first.setdefault((part.layout.query, page.total, seen[copy]), number)
    return found
