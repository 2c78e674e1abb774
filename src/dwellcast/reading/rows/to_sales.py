"""The rows of tables of sales to one Sales."""

from __future__ import annotations

import numpy as np
import polars as pl

from dwellcast.data.calendar import Frequency, spacing
from dwellcast.data.coverage import Coverage
from dwellcast.data.sales import COLUMNS, Sales
from dwellcast.reading.layouts.declaration import TRAIT
from dwellcast.reading.rows import traits
from dwellcast.reading.rows.ledger import PART, Ledger
from dwellcast.reading.rows.parsing import Part

OVERLAP = "already in another file"


def build(ledger: Ledger, currency: str | None, spans: dict[Part, pl.DataFrame]) -> Sales | None:
    """`spans` holds the days that each part covers."""
    coverage = _coverage(ledger, spans)
    if "id" in ledger.rows:
        _keep_latest(ledger)
    ledger.forget("id", "amends")
    if len(ledger.live()) > 1:
        _drop_overlap(ledger)
    ledger.drop(pl.col("void"), None)
    _drop_nominal(ledger)
    if ledger.rows.is_empty():
        return None
    names, ledger.left_out = traits.chosen(ledger)
    rows = ledger.rows
    columns = [rows[name] for name in COLUMNS if name in rows and rows[name].null_count() < len(rows)]
    return Sales(
        table=pl.DataFrame(columns + [rows[TRAIT + name].alias(name) for name in names]),
        traits=tuple(names),
        frequency=_frequency(ledger),
        currency=currency,
        coverage=coverage,
    )


def _frequency(ledger: Ledger) -> Frequency:
    """Quarterly if any table has just one date a quarter, which its sales share."""
    for part in ledger.live():
        days = pl.concat(part.days)
        distinct = days["date"].unique()
        shared = days["count"].sum() > 2 * len(distinct) == 2 * distinct.dt.month_start().n_unique()
        if shared and spacing(distinct) in (3, 12):
            return Frequency.QUARTERLY
    return Frequency.MONTHLY


def _keep_latest(ledger: Ledger) -> None:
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


def _drop_overlap(ledger: Ledger) -> None:
    """Identical rows in one file are different sales. Across files, each keeps its largest count in any one."""
    parts = [part for part in ledger.live() if "id" not in part.layout.roles]
    if len(parts) < 2:
        return
    rows = ledger.rows
    shared = [name for name in COLUMNS if all(name in part.layout.roles for part in parts)]
    if "identity" in rows and len({frozenset(part.layout.identity) for part in parts}) == 1:
        shared.append("identity")
    same = [pl.col(name).round(4) if rows.schema[name].is_float() else pl.col(name) for name in shared]
    keyed = rows.select(PART, "void", key=pl.struct(same).hash(), judged=ledger.among(parts)).with_row_index()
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


def _drop_nominal(ledger: Ledger) -> None:
    """Gifts and transfers within families are recorded at 0, 1 or 10. A table's own prices may be in any unit."""
    limits = {}
    for number, part in enumerate(ledger.parts):
        limits[number] = part.layout.nominal or 0
    own = [number for number, part in enumerate(ledger.parts) if part.layout.nominal is None]
    if own and (ledger.rows.select(pl.col("price").filter(pl.col(PART).is_in(own)).median()).item() or 0) >= 50_000:
        limits |= dict.fromkeys(own, 100)
    for limit in sorted(set(limits.values())):
        parts = [ledger.parts[number] for number, each in limits.items() if each == limit]
        ledger.drop(
            (pl.col("price") <= limit) & ledger.among(parts),
            f"nominal prices (up to {limit:,})" if limit else "a price of 0",
        )


def _coverage(ledger: Ledger, spans: dict[Part, pl.DataFrame]) -> tuple[Coverage, ...]:
    """Files that share a region cover their regions together. Other regions' months say nothing about them."""
    groups: list[tuple[set[str], list[Part]]] = []
    found = ledger.rows.lazy().group_by(PART).agg(pl.col("region").unique()).collect()
    for number, regions in found.sort(PART).iter_rows():
        names, parts = set(regions), [ledger.parts[number]]
        for group in [group for group in groups if group[0] & names]:
            groups.remove(group)
            names, parts = names | group[0], group[1] + parts
        groups.append((names, parts))
    # A file in which no row is wanted still shows that its months were published.
    idle = list(set(ledger.parts) - set(ledger.live())) if len(groups) == 1 else []
    coverage = []
    for names, parts in groups:
        days = pl.concat(spans[part] for part in parts + idle).group_by("date").agg(pl.col("count").max()).sort("date")
        everything = pl.concat(day for part in parts + idle for day in part.days)
        starts = [start for part in parts if (start := part.provisional_from(everything))]
        coverage.append(Coverage(regions=frozenset(names), days=days, provisional_from=min(starts, default=None)))
    return tuple(coverage)
