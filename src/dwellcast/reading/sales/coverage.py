"""The time that the files of sales cover, and whether they hold all of it."""

from __future__ import annotations

from collections import defaultdict
from datetime import date

import polars as pl

from dwellcast.data.coverage import Coverage
from dwellcast.errors import DwellcastError
from dwellcast.reading.rows.ledger import PART, Ledger
from dwellcast.reading.rows.parsing import Part
from dwellcast.reading.rows.segments import Segment
from dwellcast.reading.rows.where import Condition
from dwellcast.wording import listed

_MONTH = pl.col("date").dt.month_start()


def check_pages(parts: list[Part]) -> None:
    """Refuse an answer that came in pages, unless they are all there."""
    answers: dict[object, dict[int, Part]] = defaultdict(dict)
    for part in parts:
        if page := part.table.sheet.page:
            answers[part.layout.query, page.total][page.number] = part
    for found in answers.values():
        pages = [page for part in found.values() if (page := part.table.sheet.page)]
        if (rows := sum(page.rows for page in pages)) < (total := pages[0].total):
            size = max(page.rows for page in pages)
            absent = sorted(set(range(1, -(-total // size) + 1)) - found.keys())
            raise DwellcastError(
                f"{listed((part.name for part in found.values()), 2)}: only {rows:,} of the {total:,} sales that the "
                f"service has. Add the other pages ({listed(absent, 5)}), or ask again with numOfRows={total}."
            )


def drop_late_entries(ledger: Ledger) -> None:
    """A file of changes has a few sales from every past year, and all of none.

    Those in months that the whole files pass over are dropped. After their end, or without any, counts are provisional.
    """
    amending = set(ledger.rows[PART].filter(ledger.rows["amends"])) if "amends" in ledger.rows else set()
    changes = [part for number, part in enumerate(ledger.parts) if part.layout.changes or number in amending]
    if not changes:
        return
    whole = [day for part in ledger.parts if part not in changes for day in part.days]
    months = pl.concat([changes[0].days[0].clear(), *whole]).select(_MONTH.unique().sort()).to_series()
    after = months.dt.offset_by("1mo")[-1] if len(months) else date.min
    passed_over = ~_MONTH.is_in(months.implode()) & (pl.col("date") < after)
    ledger.drop(
        passed_over & ledger.among(changes) & ~pl.col("void"), "late entries for months that no whole file covers"
    )
    for part in changes:
        part.days = [day.filter(~passed_over) for day in part.days]
        part.incomplete_from = after


def of(ledger: Ledger, conditions: list[Condition]) -> tuple[Coverage, ...]:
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
        days = (
            pl.concat(_span(part, conditions) for part in parts + idle)
            .group_by("date")
            .agg(pl.col("count").max())
            .sort("date")
        )
        everything = pl.concat(day for part in parts + idle for day in part.days)
        starts = [start for part in parts if (start := part.provisional_from(everything))]
        starts += [part.incomplete_from for part in parts if part.incomplete_from]
        coverage.append(Coverage(regions=frozenset(names), days=days, provisional_from=min(starts, default=None)))
    return tuple(coverage)


def _span(part: Part, conditions: list[Condition]) -> pl.DataFrame:
    """The days that a table covers, within the dates that were asked for."""
    days = pl.concat(part.days).group_by("date").agg(pl.col("count").sum())
    for condition in Segment(part.table, part.layout, conditions).on_dates:
        days = days.filter(condition.holds(days["date"]))
    return days
