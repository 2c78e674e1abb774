"""What was read, chosen, dropped and missing."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales


@dataclass(frozen=True, kw_only=True, eq=False)
class Reading:
    """The data, and an account of how it came out of its sources."""

    data: Panel | Sales
    paths: tuple[Path, ...] = ()
    counts: tuple[tuple[str, int], ...] = ()

    def lines(self) -> list[str]:
        return [f"{name}: {rows:,} rows" for name, rows in self.counts]

    def warnings(self) -> list[str]:
        return []

    def to_polars(self) -> pl.DataFrame:
        rows = [(name, rows, rows) for name, rows in self.counts]
        return pl.DataFrame(rows, schema=["file", "read", "kept"], orient="row")
