"""The rows of all the tables together. A row leaves only through `drop`, which counts it."""

from __future__ import annotations

from dataclasses import dataclass, field

import polars as pl

from dwellcast.reading.rows.parsing import Part

PART = "_part"
"""The column that holds each row's position in `parts`."""


@dataclass(eq=False)
class Ledger:
    parts: list[Part]
    rows: pl.DataFrame
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """The columns of sales that are not traits, with the reasons."""

    def drop(self, which: pl.Expr | pl.Series, reason: str | None) -> None:
        """Take rows out. Without a reason they are not counted, because they have been already."""
        mask = self.rows.select(which).to_series().fill_null(False)
        if not mask.any():
            return
        if reason:
            for part, count in self.rows[PART].filter(mask & ~self.rows["void"]).value_counts().iter_rows():
                self.parts[part].dropped[reason] += count
        # One column at a time, so that thirty million rows are never held twice.
        self.rows = pl.DataFrame([self.rows.drop_in_place(name).filter(~mask) for name in self.rows.columns])

    def forget(self, *names: str) -> None:
        """Let go of these columns, if they are there. `DataFrame.drop` would copy the others."""
        self.rows = pl.DataFrame([column for column in self.rows if column.name not in names])

    def among(self, parts: list[Part]) -> pl.Expr:
        """Whether a row comes from one of these parts."""
        wanted = set(parts)
        return pl.col(PART).is_in([number for number, part in enumerate(self.parts) if part in wanted])

    def live(self) -> list[Part]:
        """The parts that still have rows."""
        return [self.parts[number] for number in self.rows[PART].unique().sort()]
