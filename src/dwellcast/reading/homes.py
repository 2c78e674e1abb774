"""Homes to value: a table with no price or date, read as the sales were."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from dwellcast.data.sales import COLUMNS, Sales
from dwellcast.errors import DwellcastError
from dwellcast.reading import side_tables
from dwellcast.reading.cells import numbers
from dwellcast.reading.cells.text import MISSING, as_text, bare, comparable, fold, known_labels
from dwellcast.reading.formats.sheet import ROW
from dwellcast.reading.layouts import column_roles, headers, recognition, vocabulary
from dwellcast.reading.layouts.declaration import Layout, expression
from dwellcast.reading.layouts.table import Table
from dwellcast.reading.options import ReadOptions, TableSource
from dwellcast.reading.result import Reading
from dwellcast.reading.sources import opened
from dwellcast.reading.surroundings.matching import match_regions
from dwellcast.wording import counted, listed, quoted


@dataclass(frozen=True, kw_only=True, eq=False)
class Homes:
    name: str
    paths: tuple[Path, ...]
    given: pl.DataFrame
    """The user's own columns, untouched. Those of a CSV file or a workbook are text."""
    table: pl.DataFrame
    """Row for row with `given`, the columns of `Sales.table` but `date` and `price`: Float64 or String, null where
    unknown. A label that the sales have is spelled as they spell it."""
    rows: pl.Series
    """Each home's row in its file."""
    unused: tuple[str, ...]
    """The given columns that say nothing that the sales know of."""
    warnings: tuple[str, ...]


def read_homes(source: TableSource | Mapping[str, Any], like: Reading, **options: Unpack[ReadOptions]) -> Homes:
    """Read a file, a frame, or a mapping that describes one home.

    A column may have the name that it has in the sales' files, or in `Sales.table`. Of the options, `columns`,
    `decimal`, `sheet` and `encoding` apply. A home with no region takes that of its unit or building, if they sold.
    """
    sales = like.data
    if not isinstance(sales, Sales):
        raise DwellcastError("homes are valued from a table with one row a sale, and this one has regional figures.")
    wanted = [name for name in (*COLUMNS[2:], *sales.traits) if name in sales.table]
    single = isinstance(source, Mapping)
    if isinstance(source, Mapping):
        source = pl.DataFrame({key: [value] for key, value in source.items()})
    sheets, paths = opened(source, "the home" if single else "homes", options)
    asked = column_roles.requested(options.get("columns"), (*vocabulary.ROLES, *sales.traits))
    known = vocabulary.KNOWN.union(map(bare, [*wanted, *asked.values()]), *(each.keys for each in like.layouts))
    tables = [recognition.headless(sheet) or headers.plain(sheet, known) for sheet in sheets]
    layouts = like.layouts or (Layout(name="", roles={}),)
    pairs = [(table.with_aliases(layout.aliases), layout) for table in tables for layout in layouts]
    table, sources = max(
        ((t, _sources(t, layout, wanted, asked)) for t, layout in pairs), key=lambda pair: len(pair[1])
    )
    if not sources:
        raise DwellcastError(
            f"{table.sheet.name}: no column describes a home. Its columns are: {listed(table.headings, 25)}. "
            f"Name them as in the sales' file, or: {listed(wanted, 25)}."
        )
    cells = side_tables.whole(table)
    if cells.is_empty():
        raise DwellcastError(f"{table.sheet.name} has no homes under its header.")

    used = {key for each in sources.values() for key in each.meta.root_names()}
    texts = cells.select(ROW, *(as_text(key, cells.schema[key]) for key in used if key in cells))
    texts = texts.with_columns(pl.lit(None, pl.String).alias(key) for key in used if key not in cells)
    texts = texts.with_columns(sources.get(name, pl.lit(None)).cast(pl.String).alias(f"={name}") for name in wanted)
    reader = numbers.NumberReader(options.get("decimal"), table.sheet.separator)
    columns, warnings = {}, []
    for name in wanted:
        written = texts[f"={name}"].alias(name)
        if not sales.table.schema[name].is_numeric():
            columns[name] = _as_the_sales_have(written, like, sales)
            continue
        columns[name] = _possible(reader.leniently(written))
        lost = columns[name].is_null() & ~written.str.strip_chars().str.to_lowercase().is_in(MISSING)
        if lost.any():
            first = f"{quoted(written.filter(lost)[0])} in row {cells[ROW].filter(lost)[0]}"
            warnings.append(f"{table.sheet.name}: the {name} of {counted(int(lost.sum()), 'home')} is unknown: {first}")
    unused = tuple(heading for key, heading in table.names.items() if heading and key not in used)
    if single and unused:
        warnings.append(f"the sales know nothing of {listed(unused)}. They have: {listed(wanted, 25)}")
    elif not single and (absent := [name for name in wanted[1:] if name not in sources]):
        warnings.append(f"{table.sheet.name} has no column for {listed(absent)}")
    return Homes(
        name=table.sheet.name,
        paths=paths,
        given=side_tables.as_given(table, cells),
        table=_with_regions(pl.DataFrame(columns), sales),
        rows=cells[ROW].cast(pl.Int64).alias("row"),
        unused=unused,
        warnings=tuple(warnings),
    )


def _sources(table: Table, layout: Layout, wanted: list[str], asked: Mapping[str, str]) -> dict[str, pl.Expr]:
    """Each column as the user names it; or else as the sales were read, by its own name, or by a usual one."""
    given, sources = column_roles.named(table, asked), {}
    declared = {name: expression(each) for name, each in {**layout.roles, **layout.traits}.items()}
    taken = {key for name in wanted if name in declared for key in declared[name].meta.root_names()}
    for name in wanted:
        roots = set(declared[name].meta.root_names()) if name in declared else set()
        usual = [key for key in vocabulary.ALIASES.get(name, ()) if key in table.names and key not in {*taken, *wanted}]
        own = table.find(name) if fold(name) not in taken - roots else None
        if name in given:
            if given[name]:
                sources[name] = expression(column_roles.expression(table, name, given[name]))
        elif roots and (roots <= table.names.keys() or (roots & table.names.keys() and not own)):
            sources[name] = declared[name]
        elif own or usual:
            sources[name] = pl.col(own or usual[0])
    return sources


def _possible(column: pl.Series) -> pl.Series:
    sound = {"area": column > 0, "lat": column.abs() <= 90, "lon": column.is_between(-180, 360)}.get(column.name)
    return column if sound is None else column.set(~sound.fill_null(False), None)


def _as_the_sales_have(written: pl.Series, like: Reading, sales: Sales) -> pl.Series:
    """The labels, in the sales' spelling where they differ from it only in letter case or spacing."""
    name = written.name
    labels = known_labels(written)
    if name == "region":
        return match_regions(written, like).fill_null(labels).alias(name)
    theirs = sales.table[name].unique().drop_nulls().cast(pl.String)
    strange = ~labels.is_in(theirs.implode()).fill_null(True)
    if not strange.any():
        return labels
    forms = theirs.sort().to_frame().with_columns(_form=comparable(pl.col(name))).unique("_form", keep="first")
    form = labels.to_frame().select(comparable(pl.col(name))).to_series()
    respelled = form.replace_strict(forms["_form"], forms[name], default=None, return_dtype=pl.String)
    return respelled.fill_null(labels).zip_with(strange, labels).alias(name)


def _with_regions(homes: pl.DataFrame, sales: Sales) -> pl.DataFrame:
    if not homes["region"].has_nulls():
        return homes
    for key in (key for key in ("unit", "building") if key in homes):
        sold = sales.table.select(pl.col(key, "region").cast(pl.String)).filter(pl.col(key).is_in(homes[key].implode()))
        sold = sold.unique().unique(key, keep="none")
        region = pl.col(key).replace_strict(sold[key], sold["region"], default=None, return_dtype=pl.String)
        homes = homes.with_columns(pl.col("region").fill_null(region))
    regions = sales.table["region"].unique()
    return homes.with_columns(pl.col("region").fill_null(regions[0])) if len(regions) == 1 else homes
