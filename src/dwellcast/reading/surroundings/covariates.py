"""Other series that go with a panel, such as a mortgage rate or each region's inventory, and scenarios for them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from dwellcast.data.gaps import carried_forward
from dwellcast.data.panel import Grid, Panel
from dwellcast.errors import DwellcastError
from dwellcast.reading.cells.text import fold
from dwellcast.reading.discovery import Gathered, opened
from dwellcast.reading.formats import files
from dwellcast.reading.formats.raw_sheets import ROW, Sheet
from dwellcast.reading.layouts import column_roles, headers, vocabulary
from dwellcast.reading.layouts.declaration import Layout
from dwellcast.reading.layouts.headers import VALUE
from dwellcast.reading.layouts.recognition import published
from dwellcast.reading.options import ReadOptions, TableSource
from dwellcast.reading.rows import parsing
from dwellcast.reading.rows.parsing import Part
from dwellcast.wording import counted, listed

MOST_COVARIATES = 8
_MOST_SCENARIO_YEARS = 10
_KEYS = ("date", "region", "code", "total")


def with_covariates(panel: Panel, codes: dict[str, str], options: ReadOptions, found: Gathered) -> Panel:
    """The panel with the `covariates` and `scenario` of the options. Their tables and notes are added to `found`."""
    covariates, scenario = dict(panel.covariates), dict(panel.scenario)
    for name, source, rows in _series(options.get("covariates"), panel, codes, options, found):
        if name in covariates or len(covariates) == MOST_COVARIATES:
            raise DwellcastError(f"{source.name}: covariates need different names, and {MOST_COVARIATES} is the most.")
        covariates[name] = _past(name, source, rows, panel)
    for name, source, rows in _series(options.get("scenario"), panel, codes, options, found):
        alike = [known for known in covariates if fold(known) == fold(name) or len(covariates) == 1]
        if len(alike) != 1 or (alike[0] in scenario and alike[0] not in panel.scenario):
            raise DwellcastError(
                f"{source.name}: a scenario has one column for each covariate that it sets, under that one's name. "
                f"It has {name}, and the covariates from --with are: {listed(covariates) or 'none'}."
            )
        scenario[alike[0]] = _future(source, rows, panel)
        found.warnings.append(f"the forecast supposes the scenario for {alike[0]} in {source.name}")
    return replace(panel, covariates=covariates, scenario=scenario)


def _series(
    sources: object, panel: Panel, codes: dict[str, str], options: ReadOptions, found: Gathered
) -> Iterator[tuple[str, Part, pl.DataFrame]]:
    """Each series' name, its table, and its `date`, `value` and, unless it is national, the panel's `row`."""
    for source in sources if isinstance(sources, list | tuple) else [] if sources is None else [sources]:
        source, column = _split(source)
        usable, paths = opened(source, "covariates", {"encoding": options.get("encoding")})
        found.paths += paths
        for name, each in (pair for sheet in usable for pair in _parts(sheet, column, panel)):
            with files.failures(each.name):
                rows = pl.concat(parsing.rows(each, [], options, compared=False))
            found.parts.append(each)
            yield name, each, _matched(name, each, rows, panel, codes, found)


def _split(source: TableSource) -> tuple[TableSource, str | None]:
    """FILE:COLUMN chooses one column."""
    if isinstance(source, str | os.PathLike) and not Path(source).expanduser().exists():
        path, _, column = str(source).rpartition(":")
        if path and Path(path).expanduser().exists():
            return path, column
    return source, None


def _parts(sheet: Sheet, column: str | None, panel: Panel) -> Iterator[tuple[str, Part]]:
    cells = headers.locate(sheet, vocabulary.KNOWN)
    if len(set(map(fold, cells.names.values())) & set(map(fold, panel.shown_names))) > 1:
        cells = headers.down(sheet) or cells
    cells, layout = published(cells) or (cells, Layout(name="", roles={}, own=True))
    unwanted: column_roles.Chosen = {role: [] for role in ("price", "volume", "building", "unit", "area", "floor")}
    chosen, _ = column_roles.choose(cells, unwanted)
    roles = dict(layout.roles) or {
        role: column_roles.expression(cells, role, keys) for role, keys in chosen.items() if keys
    }
    if "date" not in roles:
        raise DwellcastError(f"{sheet.name}: cannot tell which column holds the date. Head it `date`.")
    roles = {"region": pl.lit("all")} | {role: each for role, each in roles.items() if role in _KEYS}

    spare = [
        key
        for key in column_roles.spare(cells, chosen)
        if len(cells.values(key)) and column_roles.is_numeric(cells, key)
    ]
    keys = [VALUE] if cells.wide else [key for key in spare if column is None or key == cells.find(column)]
    if not 0 < len(keys) <= 3:
        numeric = listed((cells.names[key] for key in spare), 40) or "none"
        raise DwellcastError(f"{sheet.name}: choose a column, as in FILE:COLUMN. Those with numbers are: {numeric}.")
    for key in keys:
        name = (column or sheet.title or "covariate") if cells.wide else cells.names[key]
        name = sheet.title or name if fold(name) == "value" else name
        own = Layout(
            name=f"the covariate {name}", roles=roles | {"value": key}, defaults=layout.defaults, own=layout.own
        )
        yield name, Part(table=cells, layout=replace(own, dates=layout.dates))


def _matched(
    name: str, source: Part, rows: pl.DataFrame, panel: Panel, codes: dict[str, str], found: Gathered
) -> pl.DataFrame:
    """A region takes the rows with its code, its name or its group's name. One series that names none is national."""
    rows = rows.with_columns(pl.col(pl.Categorical).cast(pl.String))
    if rows.is_empty():
        raise DwellcastError(f"{source.name} holds no dated values of {name}.")
    label = pl.coalesce(pl.col("^code$"), "region")
    clashes = rows.filter(pl.col("value").n_unique().over(label, "date") > 1)
    if len(clashes):
        first = clashes.filter(date=clashes["date"][0], region=clashes["region"][0])
        raise DwellcastError(
            f"{source.name}, rows {listed(first[ROW], 3)}: {name} has different values for {first['date'][0]}. "
            "Keep one, or add a `region` column that tells them apart."
        )
    rows = rows.with_columns(label=label)
    by_name = {fold(region): each for region, each in rows.select("region", "label").unique(maintain_order=True).rows()}
    labels, matches = set(rows["label"]), []
    for row, region in enumerate(panel.regions):
        names = (region, panel.shown_names[row], *(panel.groups or ())[row : row + 1])
        keys = [key for key in (codes.get(region), region) if key in labels]
        matches += [(key, row) for key in keys + [by_name[fold(n)] for n in names if fold(n) in by_name]][:1]
    if len(labels) == 1 and not matches:
        return rows.select("date", "value")
    if not matches:
        raise DwellcastError(
            f"{source.name}: none of its regions is in the data, such as {listed(panel.regions, 3, '; ')}."
        )
    pairs = pl.DataFrame(matches, schema=["label", "row"], orient="row")
    if unused := len(rows.join(pairs, on="label", how="anti")):
        source.dropped["regions that are not in the data"] += unused
    if absent := sorted(set(range(len(panel.regions))) - set(pairs["row"])):
        names_absent = listed((panel.regions[row] for row in absent), 5, "; ")
        found.warnings.append(f"{counted(len(absent), 'region')} without {name}: {names_absent}")
    return rows.join(pairs, on="label").select("row", "date", "value")


def _past(name: str, source: Part, rows: pl.DataFrame, panel: Panel) -> Grid:
    """Each period has the latest value known at its end. A quarter's or a year's figure is known when that is over."""
    days = rows["date"].unique().sort()
    apart = days.diff().dt.total_days().drop_nulls().to_numpy()
    spans = [months for months in (1, 3, 12) if len(apart) and (np.abs(apart / 30.4 - months) < 0.12).mean() > 0.7]
    if spans:
        rows = rows.with_columns(
            pl.col("date").dt.truncate(f"{spans[0]}mo").dt.offset_by(f"{spans[0]}mo").dt.offset_by("-1d")
        )
    # A monthly series' holes are gaps. Anything else, like a bank's decision, stands until the next.
    grid = _grid(rows, panel, 0, panel.length, carry=spans != [1])
    if np.isnan(grid).all():
        raise DwellcastError(
            f"{source.name}: {name} has no value from {panel.label(0)} to {panel.label(panel.length - 1)}."
        )
    if later := (rows["date"] >= panel.day(panel.length)).sum():
        source.notes.append(f"{later:,} are dated after the last period, and are used only if given as --scenario")
    return grid


def _future(source: Part, rows: pl.DataFrame, panel: Panel) -> Grid:
    rows = rows.filter(pl.col("date") >= panel.day(panel.length))
    if rows.is_empty():
        raise DwellcastError(f"{source.name}: a scenario needs dates after {panel.label(panel.length - 1)}.")
    last = panel.frequency.number(rows["date"].to_numpy()).max() - panel.frequency.number(panel.start)
    end = min(int(last) + 1, panel.length + _MOST_SCENARIO_YEARS * panel.frequency.per_year)
    return _grid(rows, panel, panel.length, end, carry=True)


def _grid(rows: pl.DataFrame, panel: Panel, first: int, end: int, *, carry: bool) -> Grid:
    """The panel's regions by its columns from `first` up to `end`."""
    regional = "row" in rows
    column = panel.frequency.number(rows["date"].to_numpy()) - panel.frequency.number(panel.start) - first
    rows = rows.with_columns(column=np.maximum(column, 0) if carry else column, row=pl.col("row") if regional else 0)
    rows = (
        rows.filter(pl.col("column").is_between(0, end - first - 1)).sort("date").unique(["row", "column"], keep="last")
    )
    grid = np.full((len(panel.regions) if regional else 1, end - first), np.nan)
    grid[rows["row"].to_numpy(), rows["column"].to_numpy()] = rows["value"].to_numpy()
    return np.broadcast_to(carried_forward(grid) if carry else grid, (len(panel.regions), end - first))
