"""The larger areas that regions lie in, for `--group`."""

from __future__ import annotations

import re
from dataclasses import replace

import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.reading.cells.text import fold
from dwellcast.reading.rows.ledger import Ledger
from dwellcast.reading.rows.parsing import Part
from dwellcast.wording import listed


def ask_for(column: str, parts: list[Part]) -> None:
    """Have every table that has the column read it as the role `group`."""
    for part in parts:
        found = part.layout.segments.get(fold(column), part.table.find(column))
        if found is not None:
            part.layout = replace(part.layout, roles={**part.layout.roles, "group": found})


def collect(ledger: Ledger) -> dict[str, str]:
    """Each region's commonest group."""
    if "group" not in ledger.rows:
        return {}
    counts = ledger.rows.group_by("region", "group").len().drop_nulls().cast({pl.Categorical: pl.String})
    ledger.forget("group")
    return dict(counts.sort("len", "group").select("region", "group").rows())


def with_groups(panel: Panel, column: str, known: dict[str, str], parts: list[Part]) -> Panel:
    """Where no table has a `state`, names like "Austin, TX" give it."""
    if not known and fold(column) == "state":
        known = {region: end[1] for region in panel.regions if (end := re.search(r", ([A-Z]{2})\b[-A-Z]*$", region))}
    if not known:
        names = dict.fromkeys(name for part in parts for name in part.table.names.values() if name)
        raise DwellcastError(f"--group {column}: no table has such a column. There are: {listed(names, 30)}.")
    return replace(panel, groups=tuple(known.get(region, f"no {column}") for region in panel.regions))
