"""What was read, chosen, dropped and missing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.data.sales import COLUMNS, Sales
from dwellcast.data.screening import correction_lines
from dwellcast.errors import DwellcastError
from dwellcast.result import Result
from dwellcast.wording import counted, listed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from dwellcast.reading.layouts.declaration import Layout


class SetAside(str):
    """A note or a caution about a file that was not used."""


@dataclass(frozen=True, kw_only=True)
class Entry:
    """The account of one table: a file, a sheet or a frame."""

    name: str
    kind: str
    noun: str
    """What is counted: `row`, or in a wide table each `value`."""
    read: int
    kept: int
    dropped: Mapping[str, int]
    notes: tuple[str, ...] = ()
    encoding: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Reading(Result):
    """The data, and an account of how it came out of its sources."""

    found: Panel | Sales | None
    """None if the sources hold no price, as a file of counts does not."""
    paths: tuple[Path, ...] = ()
    entries: tuple[Entry, ...] = ()
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    codes: Mapping[str, str] = field(default_factory=dict)
    """The publisher's code for each region that has one."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """The columns of a table of sales that are not used as traits, with the reasons."""
    layouts: tuple[Layout, ...] = ()
    """How the tables of sales were read, so that homes can be read alike."""

    @property
    def data(self) -> Panel | Sales:
        if self.found is None:
            names = listed(entry.name for entry in self.entries)
            raise DwellcastError(
                f"no prices in {names}. Add a file that has them, or name their column with --columns price=NAME."
            )
        return self.found

    def used(self) -> Reading:
        """The same, with no word of the files and sheets that gave nothing: for a page that is passed on."""
        return replace(
            self,
            entries=tuple(entry for entry in self.entries if entry.kept),
            notes=tuple(line for line in self.notes if not isinstance(line, SetAside)),
            cautions=tuple(line for line in self.cautions if not isinstance(line, SetAside)),
        )

    def plot(self, *regions: str, target: str = "price") -> Figure:
        return self.data.plot(*regions, target=target)

    def lines(self) -> list[str]:
        """The whole account, as plain text."""
        lines = []
        for entry in self.entries:
            encoding = "" if entry.encoding in (None, "utf-8") else f", in {entry.encoding}"
            lines += [f"{entry.name}: {entry.kind}{encoding}"]
            lines += [f"  {counted(entry.read, entry.noun)} read, {entry.kept:,} kept"]
            lines += [f"  {count:,} dropped: {reason}" for reason, count in entry.dropped.items()]
            lines += [f"  {note}" for note in entry.notes]
        if isinstance(self.found, Sales):
            lines += _about_sales(self.found, self.left_out)
        if self.found is None:
            lines.append("No prices: a file of them is needed beside this for a forecast")
        else:
            lines += _about_panel(self.found if isinstance(self.found, Panel) else self.found.to_panel())
        return lines + self._corrections() + list(self.notes) + [f"Note: {caution}" for caution in self.cautions]

    def warnings(self) -> list[str]:
        """The few lines that every verb prints: what was dropped, guessed or set aside."""
        lines = []
        for noun in ("row", "value"):
            entries = [entry for entry in self.entries if entry.noun == noun]
            dropped = sum((Counter(entry.dropped) for entry in entries), Counter[str]())
            if dropped:
                reasons = itemised(dropped)
                read = counted(sum(entry.read for entry in entries), noun)
                lines.append(f"left out {dropped.total():,} of {read}: {reasons}")
        lines += self._corrections()
        more = len(self.cautions) - 6
        return lines + list(self.cautions[:6]) + [f"{more:,} more notes, which `dwellcast inspect` lists"] * (more > 0)

    def _corrections(self) -> list[str]:
        return correction_lines(self.found) if isinstance(self.found, Panel) else []

    def to_polars(self) -> pl.DataFrame:
        """A row for each table: `file, kind, counted, read, kept, dropped`, then a column for each reason."""
        reasons = dict.fromkeys(reason for entry in self.entries for reason in entry.dropped)
        schema = dict.fromkeys(("file", "kind", "counted"), pl.String())
        counts = dict.fromkeys(("read", "kept", "dropped", *(f"dropped: {reason}" for reason in reasons)), pl.Int64())
        rows = [
            (
                e.name,
                e.kind,
                f"{e.noun}s",
                e.read,
                e.kept,
                sum(e.dropped.values()),
                *(e.dropped.get(r, 0) for r in reasons),
            )
            for e in self.entries
        ]
        return pl.DataFrame(rows, schema={**schema, **counts}, orient="row")

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def itemised(dropped: Counter[str]) -> str:
    """The reasons, the commonest first, each with its count if there are several."""
    return "; ".join(reason + (f", {count:,}" if len(dropped) > 1 else "") for reason, count in dropped.most_common())


def _about_sales(sales: Sales, left_out: Mapping[str, str]) -> list[str]:
    table = sales.table

    def shares(names: Iterable[str]) -> str:
        return ", ".join(f"{name} ({table[name].count() / len(table):.0%})" for name in names)

    first, last = table.select(first=pl.col("date").min(), last=pl.col("date").max()).row(0)
    extras = shares(name for name in COLUMNS[3:] if name in table)
    lines = [f"Sales: {len(table):,}, from {first} to {last}" + (f"; with {extras}" if extras else "")]
    lines += [f"  Traits: {shares(sales.traits) or 'none'}"]
    for reason in dict.fromkeys(left_out.values()):
        lines += [f"  Left out, {reason}: {listed((name for name in left_out if left_out[name] == reason), 20)}"]
    return lines


def _about_panel(panel: Panel) -> list[str]:
    regions, noun = np.array(panel.regions, dtype=object), panel.frequency.noun
    span = f"{counted(panel.length, noun)}, {panel.label(0)} to {panel.label(panel.length - 1)}"
    priced = ~np.isnan(panel.price)
    unit = f" ({panel.currency})" if panel.currency else ""
    median = round(np.nanmedian(panel.price), 2)
    lines = [
        f"Panel: {counted(len(regions), 'region')} by {span}",
        f"  Regions: {listed(regions, 5, '; ')}",
        f"  Prices: {priced.sum():,}, with a median of {median:,.12g}{unit}; {_gaps(priced)}",
    ]
    if panel.volume is None:
        lines.append("  Numbers of sales: none")
    else:
        known = ~np.isnan(panel.volume)
        lines.append(f"  Numbers of sales: {known.sum():,}, in {counted(known.any(1).sum(), 'region')}; {_gaps(known)}")
    if panel.provisional_volume is not None:
        periods = np.flatnonzero(~np.isnan(panel.provisional_volume).all(0))
        lines.append(f"  Incomplete counts, which no model sees: {_runs(panel, periods)}")
    if len(empty := np.flatnonzero(~priced.any(0))):
        lines.append(f"  No price in any region: {_runs(panel, empty)}")
    stale = regions[~priced[:, np.flatnonzero(priced.any(0))[-1:]].any(1)]
    if len(stale):
        lines.append(f"  No price in the last {noun}: {listed(stale, 5, '; ')}")
    if panel.covariates:
        counts = {name: int((~np.isnan(grid)).any(1).sum()) for name, grid in panel.covariates.items()}
        lines.append("  Covariates: " + ", ".join(f"{name} ({counted(n, 'region')})" for name, n in counts.items()))
    placed = 0 if panel.coordinates is None else int((~np.isnan(panel.coordinates).any(1)).sum())
    return [*lines, f"  Coordinates: {f'{placed:,} of {len(regions):,} regions' if placed else 'none (see --places)'}"]


def _gaps(known: np.ndarray) -> str:
    """Missing values between a region's first and last, and outside them."""
    known = known[known.any(1)]
    inside = np.maximum.accumulate(known, 1) & np.maximum.accumulate(known[:, ::-1], 1)[:, ::-1]
    return f"{(inside & ~known).sum():,} missing in gaps, {(~inside).sum():,} before a start or after an end"


def _runs(panel: Panel, periods: np.ndarray) -> str:
    runs = np.split(periods, np.flatnonzero(np.diff(periods) > 1) + 1)
    return listed(panel.label(run[0]) + (f" to {panel.label(run[-1])}" if len(run) > 1 else "") for run in runs)
