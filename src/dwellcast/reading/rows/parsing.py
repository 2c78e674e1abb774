"""Reading one table, batch by batch, into typed columns, and counting the rows that are left out."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import NoReturn

import polars as pl

from dwellcast.errors import DwellcastError
from dwellcast.output import unguarded
from dwellcast.reading import limits
from dwellcast.reading.cells import dates, numbers
from dwellcast.reading.cells.numbers import NumberReader
from dwellcast.reading.cells.text import NO_LABEL, as_text, known_labels, tidied
from dwellcast.reading.formats.sheet import ROW
from dwellcast.reading.layouts import traits, vocabulary
from dwellcast.reading.layouts.declaration import FLAGS, INDICATOR, LABELS, NUMBERS, TRAIT, Layout, expression
from dwellcast.reading.layouts.table import Table
from dwellcast.reading.options import ReadOptions
from dwellcast.reading.rows.segments import Segment
from dwellcast.reading.rows.where import Condition
from dwellcast.wording import quoted

EMPTY, NOTES, TOTALS = "empty", "notes and headings", "totals"
IMPOSSIBLE = f"dated outside {limits.YEARS[0]}-{limits.YEARS[-1]}"
_RANGES = {
    "volume": (0, None),
    "provisional_volume": (0, None),
    "lat": (-90, 90),
    "lon": (-180, 360),
}
_BLANK = r"^[-.?:*\u2013\u2014]*$"
_NO_TRAIT = f"(?i)^({'|'.join(map(re.escape, NO_LABEL))})$"
_NO_CODE = rf"{_NO_TRAIT}|^(\W*|0+|9{{4,}}|-\d+|na|none)$"
_VALUES = ("price", "volume", "provisional_volume", "value")
AS_WRITTEN = {"region": "region_as_written", "unit": "unit_as_written"}
"""Where a user's own label is kept, if tidying changed it."""


@dataclass(kw_only=True, eq=False)
class Part:
    """One table among the sources, and the account of its rows."""

    table: Table
    layout: Layout
    numbers: NumberReader = field(default_factory=NumberReader)
    read: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)
    quarterly: bool = False
    """Its dates are all spelled as quarters."""
    incomplete_from: date | None = None
    """From this day on, it is known to hold only some of the sales."""
    days: list[pl.DataFrame] = field(default_factory=list)
    """How many rows have each `date`, kept or not: the time that the file covers. For a panel, rows with a count."""

    @property
    def name(self) -> str:
        return self.table.sheet.name

    def unused(self) -> list[str]:
        """The names of the columns that nothing is read from."""
        used = self.layout.keys
        return [" ".join(name.split()) for key, name in self.table.names.items() if name and key not in used]

    def provisional_from(self, days: pl.DataFrame) -> date | None:
        newest = days["date"].max()
        return self.layout.provisional(newest) if self.layout.provisional and isinstance(newest, date) else None


def rows(part: Part, where: list[Condition], options: ReadOptions, *, compared: bool) -> Iterator[pl.DataFrame]:
    """The kept rows, a column for each role. Rows that are `void` are dropped, but may take back others.

    If the rows will be `compared` with those of other files, `identity` is a hash of what else tells them apart.
    """
    layout, table = part.layout, part.table
    periods = layout.sales is False
    whole = ("price",) if layout.sales and not layout.own else ()
    part.numbers = NumberReader(options.get("decimal"), table.sheet.separator, whole)
    reader = _Reader(
        part,
        Segment(table, layout, where),
        dates.DateReader(options.get("dates") or layout.dates, periods, part.guesses),
        sorted(layout.identity) if compared and not periods else [],
    )
    part.notes += layout.notes
    part.guesses += [*layout.guesses, *table.sheet.cautions]
    for batch in table.batches():
        yield reader.read(batch)
        limits.check(part.name, part.dropped[EMPTY], limits.EMPTY_ROWS, "empty rows")


@dataclass
class _Reader:
    part: Part
    segment: Segment
    dates: dates.DateReader
    identity: list[str]

    def read(self, batch: pl.LazyFrame) -> pl.DataFrame:
        layout = self.part.layout
        raw = self._select(batch)
        typed = self._typed(raw)
        cells = raw.with_columns(typed.select(pl.all().name.prefix("_")), _month=typed["date"].dt.month())
        unusable = self._unusable(raw, typed)
        reasons = unusable | self.segment.reasons(cells) | dict(layout.drops) | self._incomplete(typed)
        verdict = cells.select(
            reason=pl.coalesce(pl.when(rule).then(pl.lit(n, pl.UInt8)) for n, rule in enumerate(reasons.values())),
            withdrawn=layout.withdrawn,
        )
        reason = verdict["reason"]
        self._check(raw, typed, reason.is_null())

        self.part.read += len(raw)
        for number, count in reason.drop_nulls().value_counts().sort("reason").iter_rows():
            self.part.dropped[list(reasons)[number]] += count
        covered = (reason >= len(unusable)).fill_null(True)
        if layout.sales is False and "volume" in typed:
            covered &= typed["volume"].is_not_null()
        self.part.days.append(typed["date"].filter(covered).drop_nulls().value_counts())

        void = reason.is_not_null()
        typed = typed.with_columns(raw[ROW], void=void)
        if self.identity:
            typed = typed.with_columns(raw.select(identity=pl.struct(map(_canonical, self.identity)).hash()))
        return typed.filter(~void | (verdict["withdrawn"] & covered))

    def _select(self, batch: pl.LazyFrame) -> pl.DataFrame:
        """Each role's cells as `=role`, and as text the columns that the rules look at."""
        layout, schema = self.part.layout, batch.collect_schema()
        declared = {**layout.roles, **{TRAIT + name: each for name, each in layout.traits.items()}}
        declared |= {INDICATOR + name: each for name, each in layout.indicators.items()}
        roles = {role: expression(each) for role, each in declared.items()}
        rules = [*layout.drops.values(), *self.segment.expressions, layout.withdrawn]
        ruled = {key for rule in rules for key in rule.meta.root_names()} - {"_month", "_price"} | {*self.identity}
        keys = ruled.union(*(each.meta.root_names() for each in roles.values()))
        texts = [as_text(key, schema[key]) if key in schema else pl.lit(None, pl.String).alias(key) for key in keys]
        native = {
            role: pl.col(key)
            for role, key in declared.items()
            if isinstance(key, str) and key in schema and _is_native(role, schema[key])
        }
        batch = batch.select(ROW, *texts, *(each.alias(f"={role}") for role, each in native.items()))
        batch = batch.with_columns(each.alias(f"={role}") for role, each in roles.items() if role not in native)
        return batch.select(ROW, *ruled, *(f"={role}" for role in roles)).collect()

    def _typed(self, raw: pl.DataFrame) -> pl.DataFrame:
        cells = {role: raw[f"={role}"].alias(role) for role in self.part.layout.roles}
        if self.part.table.sheet.separator and self.part.layout.own:
            cells |= {role: unguarded(cells[role]) for role in (*LABELS, "building", "unit") if role in cells}
        try:
            typed = {"date": self.dates(cells["date"]).alias("date")}
            typed |= self.part.numbers(pl.DataFrame([cells[role] for role in NUMBERS if role in cells])).to_dict()
        except (dates.Ambiguous, numbers.Ambiguous) as doubt:
            found = pl.any_horizontal(pl.col("^=.*$").cast(pl.String).str.contains(doubt.text, literal=True))
            self._refuse(raw.filter(found), str(doubt))
        typed |= {TRAIT + name: _trait(raw[f"={TRAIT}{name}"]) for name in self.part.layout.traits}
        typed |= {
            INDICATOR + name: self.part.numbers.leniently(raw[f"={INDICATOR}{name}"])
            for name in self.part.layout.indicators
        }
        typed |= {
            role: _labels(cells[role], _NO_CODE if role == "code" else _BLANK) for role in LABELS if role in cells
        }
        if (months := self.dates.months(cells["date"])) is not None:
            typed["months"] = months
        typed |= {role: cells[role].fill_null(False) for role in FLAGS if role in cells}
        # A publisher's declaration has tidied its own.
        typed |= {
            role: known_labels(cells[role]) if self.part.layout.own else cells[role]
            for role in ("building", "unit")
            if role in cells
        }
        for role, column in AS_WRITTEN.items():
            if self.part.layout.own and role in cells and (changed := cells[role] != typed[role].cast(pl.String)).any():
                typed[column] = cells[role].set(~changed.fill_null(False), None)
        ids = {"id": cells.get("id"), "deal": known_labels(cells["deal"]) if "deal" in cells else None}
        typed |= {role: each.hash().set(each.is_null(), None) for role, each in ids.items() if each is not None}
        # A floor such as "ground" or an area of 0 or "over 2000" is unknown, and the sale is none the worse.
        unknown = {
            "floor": pl.col("floor").fill_nan(None),
            "area": pl.when(pl.col("area").fill_nan(None) > 0).then("area"),
        }
        return pl.DataFrame(typed).with_columns(each for role, each in unknown.items() if role in typed)

    def _unusable(self, raw: pl.DataFrame, typed: pl.DataFrame) -> dict[str, pl.Expr]:
        """The rows that are not data at all."""
        undated = pl.col("_date").is_null()
        impossible = ~pl.col("_date").dt.year().is_between(limits.YEARS[0], limits.YEARS[-1])
        if not typed["date"].has_nulls():
            return {IMPOSSIBLE: impossible}
        written = pl.col("=date").cast(pl.String).str.strip_chars().fill_null("")
        region = pl.col("_region").cast(pl.String).fill_null("")
        values = [role for role in _VALUES if role in typed]
        figures = pl.any_horizontal(
            pl.lit(False), *(pl.col(f"_{role}").is_not_nan().fill_null(False) for role in values)
        )
        blank = pl.all_horizontal(pl.lit(True), *(pl.col(f"_{role}").is_null() for role in values))
        named = ~region.is_in(["", "all"])
        total = written.str.contains(vocabulary.TOTAL) | region.str.contains(vocabulary.TOTAL) & named
        return {
            EMPTY: undated & (written == "") & blank & ~named,
            NOTES: undated & ~figures,
            TOTALS: undated & total,
            "no date": undated & ~written.str.contains(r"\d"),
            IMPOSSIBLE: impossible,
        }

    def _incomplete(self, typed: pl.DataFrame) -> dict[str, pl.Expr]:
        values = [pl.col(f"_{role}").is_null() for role in _VALUES if role in typed]
        nouns = {"price": "price", "volume": "count", "value": "value"}
        wanted = " or ".join(noun for role, noun in nouns.items() if role in typed)
        return {"no region": pl.col("_region").is_null(), f"no {wanted}": pl.all_horizontal(pl.lit(True), *values)}

    def _check(self, raw: pl.DataFrame, typed: pl.DataFrame, wanted: pl.Series) -> None:
        """Refuse the first wanted row whose date or number cannot be right."""
        if len(bad := raw.filter(wanted & typed["date"].is_null())):
            read = f" (read {self.dates.order})" if self.dates.order else ""
            self._refuse(bad, f"{quoted(bad['=date'][0])} is not a date{read}. Write it like 2021-04-03")
        for role in NUMBERS:
            if role not in typed:
                continue
            if len(bad := raw.filter(wanted & typed[role].is_nan())):
                self._refuse(
                    bad, f"the {role} {quoted(bad[f'={role}'][0])} is not a number. Correct it or leave it empty"
                )
            low, high = _RANGES.get(role, (None, None))
            if low is not None and len(bad := raw.filter(wanted & ~typed[role].is_between(low, high or float("inf")))):
                rule = f"between {low} and {high}" if high else "negative"
                verb = "is not" if high else "is"
                self._refuse(bad, f"the {role} {bad[f'={role}'][0]} {verb} {rule}. Correct it or leave it empty")

    def _refuse(self, bad: pl.DataFrame, problem: str) -> NoReturn:
        row = f", row {bad[ROW][0]}" if len(bad) else ""
        raise DwellcastError(f"{self.part.name}{row}: {problem}.") from None


def _is_native(role: str, kind: pl.DataType) -> bool:
    if role.startswith(INDICATOR):
        return kind.is_numeric()
    if role.startswith(TRAIT):
        return kind.is_numeric() and not traits.is_code(role.removeprefix(TRAIT))
    return kind in (pl.Date, pl.Datetime) if role == "date" else role in NUMBERS and kind.is_numeric()


def _labels(cells: pl.Series, missing: str) -> pl.Series:
    """Tidied, each different one once."""
    labels = cells.cast(pl.String).cast(pl.Categorical)
    written = labels.unique().drop_nulls().cast(pl.String)
    meant = tidied(written.str.replace_all("\0", "", literal=True))
    meant = meant.set(meant.str.contains(missing).fill_null(False), None)
    if (changed := written.ne_missing(meant)).any():
        return labels.cast(pl.String).replace(written.filter(changed), meant.filter(changed)).cast(pl.Categorical)
    return labels


def _trait(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64).replace([float("inf"), float("-inf")], None).fill_nan(None)
    return _labels(cells, _NO_TRAIT)


def _canonical(key: str) -> pl.Expr:
    """A cell in a form that does not depend on the program that saved it."""
    cell = pl.col(key).str.strip_chars().str.to_lowercase().fill_null("").str.strip_suffix(" 00:00:00")
    return pl.coalesce(cell.cast(pl.Float64, strict=False).round(6).cast(pl.String), cell).alias(key)
