"""Other series that go with a panel, such as a mortgage rate or each region's inventory, and scenarios for them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from dwellcast.data.gaps import carried_forward, last_seen
from dwellcast.data.panel import Grid, Panel
from dwellcast.errors import DwellcastError
from dwellcast.reading import limits
from dwellcast.reading.cells.text import fold
from dwellcast.reading.discovery import Gathered
from dwellcast.reading.formats import files
from dwellcast.reading.options import ReadOptions
from dwellcast.reading.result import SetAside
from dwellcast.reading.rows import parsing
from dwellcast.reading.rows.parsing import Part
from dwellcast.reading.sources import opened
from dwellcast.reading.surroundings import series
from dwellcast.wording import listed

_MOST_SCENARIO_YEARS = 10


def with_covariates(panel: Panel, codes: dict[str, str], options: ReadOptions, found: Gathered) -> Panel:
    """The panel with the indicators that came with it, and the `covariates` and `scenario` of the options.

    What was asked for comes last, and takes an indicator's place. Their tables and notes are added to `found`.
    """
    given: dict[str, Grid] = {}
    for name, source, rows in _given(options.get("covariates"), panel, codes, options, found):
        if name in given or len(given) == limits.COVARIATES:
            raise DwellcastError(
                f"{source.name}: covariates need different names, and {limits.COVARIATES} is the most."
            )
        given[name] = _past(name, source, rows, panel)
    own = {name: grid for name, grid in panel.covariates.items() if name not in given}
    for part in found.indicators:
        for name, value in part.layout.indicators.items():
            if name in own or name in given:
                found.warnings.append(SetAside(f"set aside {part.name}: {name} is read from another file"))
            elif (
                grid := _indicator(
                    series.Request.of(name, part.table, part.layout, value), panel, codes, options, found
                )
            ) is not None:
                own[name] = grid
    if over := list(own)[limits.COVARIATES - len(given) :]:
        found.warnings.append(f"not used, since {limits.COVARIATES} covariates is the most: {listed(over)}")
    covariates = {name: grid for name, grid in own.items() if name not in over} | given
    scenario = {name: grid for name, grid in panel.scenario.items() if name in covariates}
    for name, source, rows in _given(options.get("scenario"), panel, codes, options, found):
        alike = [known for known in covariates if fold(known) == fold(name)] or list(given or covariates)
        if len(alike) != 1 or (alike[0] in scenario and alike[0] not in panel.scenario):
            raise DwellcastError(
                f"{source.name}: a scenario has one column for each covariate that it sets, under that one's name. "
                f"It has {name}, and the covariates from --with are: {listed(covariates) or 'none'}."
            )
        scenario[alike[0]] = _future(source, rows, panel)
        found.warnings.append(f"the forecast supposes the scenario for {alike[0]} in {source.name}")
    return replace(panel, covariates=covariates, scenario=scenario)


def set_aside(found: Gathered, options: ReadOptions) -> None:
    """Count the rows of the indicators, when there are no prices for them to go with."""
    for part in found.indicators:
        for name, value in part.layout.indicators.items():
            found.parts.append(alone := series.Request.of(name, part.table, part.layout, value).part)
            with files.failures(alone.name):
                alone.dropped["an indicator, with no prices beside it"] += sum(
                    map(len, parsing.rows(alone, [], options, compared=False))
                )


def _indicator(
    request: series.Request, panel: Panel, codes: dict[str, str], options: ReadOptions, found: Gathered
) -> Grid | None:
    """Nobody asked for an indicator, so one that does not fit the panel is set aside, and stops nothing."""
    try:
        rows, warnings = series.read(replace(request, national=False), panel, codes, options)
        grid = _past(request.name, request.part, rows, panel)
    except DwellcastError as error:
        found.warnings.append(SetAside(f"{request.name} is not used: {str(error).removesuffix('.')}"))
        return None
    found.parts.append(request.part)
    request.part.notes += warnings
    return grid


def _given(
    sources: object, panel: Panel, codes: dict[str, str], options: ReadOptions, found: Gathered
) -> Iterator[tuple[str, Part, pl.DataFrame]]:
    """Each series' name, its table and its rows."""
    for source in sources if isinstance(sources, list | tuple) else [] if sources is None else [sources]:
        source, column = series.split(source)
        sheets, paths = opened(source, "covariates", {"encoding": options.get("encoding")})
        found.paths += paths
        for request in series.requests(sheets, column, panel):
            rows, warnings = series.read(request, panel, codes, options)
            found.parts.append(request.part)
            found.warnings += warnings
            yield request.name, request.part, rows


def _past(name: str, source: Part, rows: pl.DataFrame, panel: Panel) -> Grid:
    """Each period has the latest value known at its end. A quarter's or a year's figure is known when that is over."""
    days = rows["date"].unique().sort()
    apart = days.diff().dt.total_days().drop_nulls().to_numpy()
    spans = [months for months in (1, 3, 12) if len(apart) and (np.abs(apart / 30.4 - months) < 0.12).mean() > 0.7]
    if spans:
        rows = rows.with_columns(
            pl.col("date").dt.truncate(f"{spans[0]}mo").dt.offset_by(f"{spans[0]}mo").dt.offset_by("-1d")
        )
    # A regular series' figure stands until the next is due. Anything else, like a bank's decision, until it comes.
    if spans:
        lasts = panel.frequency.periods_in(spans[0])
        grid = _grid(rows, panel, -lasts, panel.length, carry=False)
        age = np.arange(grid.shape[1]) - last_seen(~np.isnan(grid))
        grid = np.where(age < lasts, carried_forward(grid), np.nan)[:, lasts:]
    else:
        grid = _grid(rows, panel, 0, panel.length, carry=True)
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
