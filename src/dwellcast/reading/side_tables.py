"""Any small table that goes with the data, such as a book of loans or a list of weights, as typed columns."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, Unpack

import polars as pl

from dwellcast.errors import DwellcastError
from dwellcast.output import unguarded
from dwellcast.reading import limits
from dwellcast.reading.cells import dates, numbers
from dwellcast.reading.cells.text import MISSING, as_text, bare, tidied
from dwellcast.reading.formats import files
from dwellcast.reading.formats.sheet import ROW
from dwellcast.reading.layouts import column_roles, headers
from dwellcast.reading.layouts.table import Table
from dwellcast.reading.options import ReadOptions, TableSource
from dwellcast.reading.sources import opened
from dwellcast.wording import counted, listed, quoted

Kind: TypeAlias = Literal["text", "number", "date"]


@dataclass(frozen=True)
class Field:
    """What one role's column holds, and what it may be called beside the role's own name, the likeliest first."""

    kind: Kind
    names: Sequence[str] = ()
    required: bool = True
    """The column must be there, and a row without a value in it is unreadable."""


@dataclass(frozen=True, kw_only=True, eq=False)
class SideTable:
    name: str
    paths: tuple[Path, ...]
    table: pl.DataFrame
    """The rows that could be read: `row`, as a spreadsheet numbers it, and each role that has a column."""
    given: pl.DataFrame
    """The same rows, with all of the user's columns as they were written."""
    unreadable: pl.DataFrame
    """`row` and `problem` of each of the others. Empty rows are in neither."""
    headings: Mapping[str, str]
    """The name of each role's column."""
    percents: frozenset[str]
    """The roles whose numbers were written with a percent sign. `5%` is read as 0.05."""

    def refuse_unreadable(self) -> SideTable:
        """This table, if all of it could be read."""
        for row, problem in self.unreadable.head(1).rows():
            more = f" ({counted(len(self.unreadable), 'row')} cannot be read)" if len(self.unreadable) > 1 else ""
            raise DwellcastError(f"{self.name}, row {row}: {problem}{more}. Correct or remove it.")
        return self


def read_table(
    source: TableSource,
    fields: Mapping[str, Field],
    *,
    name: str = "table",
    others: Kind | None = None,
    flag: str | None = None,
    headings: Collection[str] = (),
    **options: Unpack[ReadOptions],
) -> SideTable:
    """Read a file or a frame, which messages call `name`. With `others`, every further column is read as that kind.

    Of the options, `columns` names the roles' columns, and `dates`, `decimal`, `sheet` and `encoding` apply. `flag` is
    the command's own option for `columns`, if it has one. `headings` are further names by which the header is known.
    """
    asked = column_roles.requested(options.get("columns"), fields)
    accepted = {role: [asked[role]] if role in asked else [role, *field.names] for role, field in fields.items()}
    sheets, paths = opened(source, name, options)
    known = {bare(each) for names in (*accepted.values(), headings) for each in names}
    tables = [headers.plain(sheet, known) for sheet in sheets]
    table, keys = max(((table, _keys(table, accepted)) for table in tables), key=lambda found: len(found[1]))
    for role in (role for role, field in fields.items() if role not in keys and (field.required or role in asked)):
        advice = f", or name it with {flag} {shlex.quote(f'{role}=NAME')}" if flag else ""
        raise DwellcastError(
            f"{table.sheet.name} has no column for the {role}. Its columns are: {listed(table.headings, 25)}. "
            f"Head one {' or '.join(accepted[role][:3])}{advice}."
        )
    if others:
        rest = {heading: key for key, heading in table.names.items() if heading and key not in keys.values()}
        rest = {heading: key for heading, key in rest.items() if heading not in (*fields, "row")}
        keys, fields = keys | rest, {**fields, **dict.fromkeys(rest, Field(others, required=False))}

    cells = whole(table)
    reader = numbers.NumberReader(options.get("decimal"), table.sheet.separator)
    columns, problems, percents = {"row": cells[ROW].cast(pl.Int64)}, [], set()
    for role, key in keys.items():
        column, kind = cells[key], fields[role].kind
        if kind == "number" and column.dtype == pl.String and (signed := column.str.contains("%", literal=True)).any():
            percents.add(role)
            column = _typed(column.str.replace(r"\s*%", ""), kind, cells, table, reader, options) / (
                1 + 99 * signed.cast(pl.Int64)
            )
        else:
            column = _typed(column, kind, cells, table, reader, options)
        columns[role] = column
        problems.append(_problems(cells[key], column, table.names[key], fields[role]))
    problem = pl.select(pl.coalesce(pl.lit(None, pl.String), *problems).alias("problem")).to_series()
    typed = pl.DataFrame(columns).with_columns(problem)
    sound = typed["problem"].is_null()
    return SideTable(
        name=table.sheet.name,
        paths=paths,
        table=typed.filter(sound).drop("problem"),
        given=as_given(table, cells.filter(sound)),
        unreadable=typed.filter(~sound).select("row", "problem"),
        headings={role: table.names[key] for role, key in keys.items()},
        percents=frozenset(percents),
    )


def whole(table: Table) -> pl.DataFrame:
    """All of a table's cells under their keys, and ROW, less a file's empty rows."""
    pieces, rows = [], 0
    with files.failures(table.sheet.name):
        for batch in table.batches():
            pieces.append(batch.collect())
            limits.check(table.sheet.name, rows := rows + len(pieces[-1]), limits.ROWS, "rows")
    cells = pl.concat(pieces)
    if table.sheet.typed:
        return cells
    cells = cells.filter(pl.any_horizontal(pl.exclude(ROW).str.strip_chars() != ""))
    return cells.with_columns(unguarded(cells[key]) for key in table.names) if table.sheet.separator else cells


def as_given(table: Table, cells: pl.DataFrame) -> pl.DataFrame:
    """The cells under the user's own headings. A column with no heading, or a repeated one, is numbered."""
    given: dict[str, pl.Series] = {}
    for number, (key, heading) in enumerate(table.names.items(), 1):
        if heading or cells[key].cast(pl.String).fill_null("").ne("").any():
            given[heading if heading and heading not in given else f"{heading or 'column'} {number}"] = cells[key]
    return pl.DataFrame(given)


def _keys(table: Table, accepted: Mapping[str, Collection[str]]) -> dict[str, str]:
    keys: dict[str, str] = {}
    for role, names in accepted.items():
        if found := [key for key in map(table.find, names) if key and key not in keys.values()]:
            keys[role] = found[0]
    return keys


def _typed(
    column: pl.Series, kind: Kind, cells: pl.DataFrame, table: Table, reader: numbers.NumberReader, options: ReadOptions
) -> pl.Series:
    """Null where a cell is not of the kind."""
    if kind == "text":
        return tidied(column.to_frame().select(as_text(column.name, column.dtype)).to_series())
    try:
        if kind == "date":
            return dates.DateReader(options.get("dates"))(column)
        return reader(column.to_frame()).to_series().fill_nan(None)
    except (numbers.Ambiguous, dates.Ambiguous) as doubt:
        row = cells[ROW].filter(column.cast(pl.String).str.contains(doubt.text, literal=True))[0]
        offered = ("dates" if kind == "date" else "decimal") in options
        plainly = f"{quoted(doubt.text)} can be read in two ways. Write dates as 2021-03-01, and numbers as 1234.5"
        raise DwellcastError(f"{table.sheet.name}, row {row}: {doubt if offered else plainly}.") from None


def _problems(written: pl.Series, typed: pl.Series, heading: str, field: Field) -> pl.Series:
    """For each row, what is wrong with this cell; null if nothing is."""
    problems = pl.repeat(None, len(typed), dtype=pl.String, eager=True)
    rows = typed.is_null().arg_true()
    texts = written.gather(rows).cast(pl.String).fill_null("").str.strip_chars()
    blank = f"it has no {heading}" if field.required else None
    said = {
        text: blank if text.lower() in MISSING else f"{quoted(text)} is not a {field.kind}, under {heading}"
        for text in texts.unique()
    }
    return problems.scatter(rows, texts.replace_strict(said, return_dtype=pl.String)) if said else problems
