"""The conditions of `--where`, and a publisher's default ones, tied to the columns of one table."""

from __future__ import annotations

import polars as pl

from dwellcast.errors import DwellcastError
from dwellcast.reading.cells.text import fold
from dwellcast.reading.layouts.declaration import NUMBERS, Layout
from dwellcast.reading.layouts.headers import Table
from dwellcast.reading.rows import where
from dwellcast.reading.rows.where import Condition
from dwellcast.wording import listed


class Segment:
    def __init__(self, table: Table, layout: Layout, conditions: list[Condition]) -> None:
        self._table, self._layout = table, layout
        self._chosen = [(condition, self._subject(condition)) for condition in conditions]
        asked = {self._key(condition.column) for condition in conditions}
        defaults = where.conditions([f"{key}={values}" for key, values in layout.defaults.items() if key not in asked])
        self._defaults = [(each, self._subject(each)) for each in defaults if self._key(each.column)]
        self._settled = False

    @property
    def expressions(self) -> list[pl.Expr]:
        """What the conditions need of the table's own columns."""
        return [subject for _, subject in self._chosen + self._defaults if not isinstance(subject, str)]

    @property
    def on_dates(self) -> list[Condition]:
        return [condition for condition, subject in self._chosen if isinstance(subject, str) and subject == "date"]

    def reasons(self, cells: pl.DataFrame) -> dict[str, pl.Expr]:
        """The rows that each condition leaves out. `cells` has each role's typed column as `_role`."""
        reasons = {f"outside --where {each}": ~self._holds(each, subject, cells) for each, subject in self._chosen}
        held = [(each, subject, self._holds(each, subject, cells)) for each, subject in self._defaults]
        if not self._settled:  # A file of one other segment is read as it is.
            held = [(each, subject, holds) for each, subject, holds in held if holds.any()]
            self._defaults, self._settled = [(each, subject) for each, subject, _ in held], True
        for each, _, holds in held:
            name = self._table.names.get(each.column) or each.column
            reasons[f"{name} is not {each.values[0]} (--where chooses another)"] = ~holds
        return {reason: pl.lit(rows) for reason, rows in reasons.items()}

    def _holds(self, condition: Condition, subject: pl.Expr | str, cells: pl.DataFrame) -> pl.Series:
        if not isinstance(subject, str):
            return condition.holds(cells.with_columns(_subject=subject)["_subject"])
        roles = ("region", "code", "name") if subject == "region" else (subject,)
        return condition.holds(*(cells[f"_{role}"] for role in roles if f"_{role}" in cells))

    def _key(self, name: str) -> str | None:
        if fold(name) in self._layout.segments or fold(name) in self._table.names:
            return fold(name)
        return self._table.find(name)

    def _subject(self, condition: Condition) -> pl.Expr | str:
        """A role, or an expression over the table's own columns."""
        name, key, roles = fold(condition.column), self._key(condition.column), self._layout.roles
        if name in roles and name not in ("id", "total"):
            return name
        if key and key in self._layout.segments:
            return self._layout.segments[key]
        if key is None and name in ("period", "year", "month"):
            return "date"
        if key is None:
            names = [" ".join(name.split()) for name in self._table.names.values() if name]
            offered = dict.fromkeys(["date", "region", *self._layout.segments, *names])
            raise DwellcastError(
                f"--where {condition}: {self._table.sheet.name} has no column {condition.column}. "
                f"It has: {listed(offered, 30)}."
            )
        played = [role for role in ("date", *NUMBERS) if isinstance(roles.get(role), str) and str(roles[role]) == key]
        return played[0] if played else pl.col(key)
