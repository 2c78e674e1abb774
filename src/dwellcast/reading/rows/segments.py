"""The conditions of `--where`, and a publisher's default ones, tied to the columns of one table."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import polars as pl

from dwellcast.errors import DwellcastError
from dwellcast.reading.cells.text import as_text, fold
from dwellcast.reading.formats.sheet import ROW
from dwellcast.reading.layouts.declaration import NUMBERS, Layout
from dwellcast.reading.layouts.table import Table
from dwellcast.reading.rows.where import Condition
from dwellcast.wording import listed


class Segment:
    def __init__(self, table: Table, layout: Layout, conditions: list[Condition]) -> None:
        self._table, self._layout = table, layout
        self._chosen = [(condition, self._subject(condition)) for condition in conditions]

    @cached_property
    def _defaults(self) -> dict[str, str]:
        """The value that is kept in each column of the layout's `defaults`. A file of one series is read as it is."""
        asked = {self._key(condition.column) for condition, _ in self._chosen}
        present = {
            key for key in self._layout.defaults if set(self._column(key).meta.root_names()) <= self._table.names.keys()
        }
        ranked = {key: each for key, each in self._layout.defaults.items() if key in present - asked}
        series, kept = self._series(ranked) if ranked else pl.DataFrame(), {}
        for key, patterns in ranked.items():
            values = series[key].unique().sort()
            matching = (values.filter(values.str.contains(_whole(pattern))) for pattern in patterns)
            if len(values) > 1 and (best := next((each for each in matching if len(each)), None)) is not None:
                kept[key] = best[-1]
                series = series.filter(pl.col(key) == best[-1])
        return kept

    def _series(self, ranked: Mapping[str, tuple[str, ...]]) -> pl.DataFrame:
        """The combinations of these columns that `where` leaves, as far as the first batch that has the best one."""
        columns = {key: self._column(key) for key in ranked}
        chosen = [(each, subject) for each, subject in self._chosen if not isinstance(subject, str)]
        found = []
        for batch in self._table.batches():
            schema = batch.collect_schema()
            batch = batch.with_columns(as_text(key, kind) for key, kind in schema.items() if key != ROW)
            subjects = {f"_{number}": subject for number, (_, subject) in enumerate(chosen)}
            series = batch.select(ROW, **columns, **subjects).drop(ROW).unique().collect()
            for number, (condition, _) in enumerate(chosen):
                series = series.filter(condition.holds(series[f"_{number}"]))
            found.append(series.select(*columns))
            if len(series.filter(pl.col(key).str.contains(_whole(each[0])) for key, each in ranked.items())):
                break
        return pl.concat(found)

    def _column(self, key: str) -> pl.Expr:
        return self._layout.segments.get(key, pl.col(key)).str.strip_chars().fill_null("")

    @property
    def expressions(self) -> list[pl.Expr]:
        """What the conditions need of the table's own columns."""
        chosen = [subject for _, subject in self._chosen if not isinstance(subject, str)]
        return chosen + [self._column(key) for key in self._defaults]

    @property
    def on_dates(self) -> list[Condition]:
        return [condition for condition, subject in self._chosen if isinstance(subject, str) and subject == "date"]

    def reasons(self, cells: pl.DataFrame) -> dict[str, pl.Expr]:
        """The rows that each condition leaves out. `cells` has each role's typed column as `_role`."""
        reasons = {
            f"outside --where {each}": pl.lit(~self._holds(each, subject, cells)) for each, subject in self._chosen
        }
        for key, value in self._defaults.items():
            name = self._table.names.get(key) or key
            reasons[f"{name} is not {value} (--where chooses another)"] = self._column(key) != value
        return reasons

    def _holds(self, condition: Condition, subject: pl.Expr | str, cells: pl.DataFrame) -> pl.Series:
        if not isinstance(subject, str):
            return condition.holds(cells.with_columns(_subject=subject)["_subject"])
        roles = ("region", "code", "name") if subject == "region" else (subject,)
        columns = [cells[f"_{role}"] for role in roles if f"_{role}" in cells]
        if "_code" in cells and subject == "region" and cells["_code"].unique().cast(pl.String).str.contains("/").any():
            each = cells["_code"].cast(pl.String).str.split("/")
            columns += [
                each.list.get(n, null_on_oob=True) for n in range(each.list.len().fill_null(0).to_numpy().max())
            ]
        return condition.holds(*columns)

    def _key(self, name: str) -> str | None:
        if fold(name) in self._layout.segments:
            return fold(name)
        return self._table.find(name) or (fold(name) if fold(name) in self._table.names else None)

    def _subject(self, condition: Condition) -> pl.Expr | str:
        """A role, or an expression over the table's own columns."""
        name, key, roles = fold(condition.column), self._key(condition.column), self._layout.roles
        if name in roles and name not in ("id", "total", "deal", "currency"):
            return name
        if key and key in self._layout.segments:
            return self._layout.segments[key]
        if key is None and name in ("period", "year", "month"):
            return "date"
        if key is None:
            offered = dict.fromkeys(["date", "region", *self._layout.segments, *self._table.headings])
            raise DwellcastError(
                f"--where {condition}: {self._table.sheet.name} has no column {condition.column}. "
                f"It has: {listed(offered, 30)}."
            )
        played = [role for role in ("date", *NUMBERS) if isinstance(roles.get(role), str) and str(roles[role]) == key]
        return played[0] if played else pl.col(key)


def _whole(pattern: str) -> str:
    """The pattern for a whole cell, in any letter case. SDMX may write a label after the code, as in `Q: Quarterly`."""
    return f"(?i)^({pattern})(:.*)?$"
