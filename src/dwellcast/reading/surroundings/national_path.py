"""A path of national house prices, as a supervisor publishes one for a stress test."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from dwellcast.data.calendar import Frequency, spacing
from dwellcast.errors import DwellcastError
from dwellcast.reading.cells.text import fold, words
from dwellcast.reading.layouts import vocabulary
from dwellcast.reading.options import TableSource
from dwellcast.reading.side_tables import Field, SideTable, read_table
from dwellcast.reading.surroundings.series import split
from dwellcast.wording import listed

_DATE = Field("date", (*vocabulary.ALIASES["date"], *vocabulary.YEAR))
_HOUSES = re.compile(r"(?i)hous(e|ing)|home|residential|hpi|\brre\b")
_FROM_THE_START = {"cumulative", "since", "from", "deviation"}
_ON_A_YEAR_BEFORE = {"yoy", "annual", "yearly", "year"}
_ON_THE_ROW_BEFORE = {"growth", "qoq", "mom", "quarterly", "monthly"}


class NationalPath(NamedTuple):
    name: str
    heading: str
    months: Int[np.ndarray, " row"]
    """The month at whose end each level stands, as `Frequency.number` counts it."""
    logs: Float[np.ndarray, " row"]
    has_start: bool | None
    """Whether the first level is the one before the scenario begins. None if the file does not show."""


def read_national_path(source: TableSource) -> NationalPath:
    """A table of dates, and of levels or changes. `FILE:COLUMN` chooses among several columns."""
    source, column = split(source)
    dated = read_table(source, {"date": _DATE}, name="the shock")
    columns = {"path": column or _heading(dated)}
    numbered = read_table(source, {"path": Field("number")}, name="the shock", headings=_DATE.names, columns=columns)
    side = read_table(
        source, {"date": _DATE, "path": Field("number", required=False)}, name="the shock", columns=columns
    )
    # A footnote has neither a date nor a number.
    meant = pl.col("row").is_in([*dated.table["row"], *numbered.table["row"]])
    rows = replace(side, unreadable=side.unreadable.filter(meant)).refuse_unreadable().table.drop_nulls().sort("date")
    heading = side.headings["path"]
    if rows.is_empty():
        raise DwellcastError(f"{side.name} has no dated values under {heading}.")
    months = Frequency.MONTHLY.number(rows["date"].to_numpy())
    for at in np.flatnonzero(np.diff(months) == 0)[:1]:
        raise DwellcastError(
            f"{side.name}, rows {listed(sorted(rows['row'][int(at) : int(at) + 2]))}: two values for one period. "
            "Keep one scenario in the file, with a row for each month, quarter or year."
        )
    step = spacing(rows["date"].to_numpy()) or (12 if not (months % 12).any() else 3 if not (months % 3).any() else 1)
    # A quarter or a year is read as its first day, unless it is written as a later one.
    months = months + (step - 1 if not (months % step).any() else 0)
    values = rows["path"].to_numpy()
    if not _are_changes(side, values):
        return NationalPath(side.name, heading, months, np.log(values), _has_start(side, rows))
    months = np.append(months[0] - step, months)
    return NationalPath(side.name, heading, months, np.append(0, _cumulated(side, values, months)), True)


def _heading(side: SideTable) -> str:
    """The one column about house prices, or else the one column of numbers."""
    if side.table.is_empty():
        side.refuse_unreadable()
    given = side.given.drop(side.headings["date"])
    numeric = [each.name for each in given if each.cast(pl.String).str.contains(r"^\W*\d[\d\W]*$").any()]
    likely = [name for name in numeric if _HOUSES.search(name)] or numeric
    if len(likely) != 1:
        raise DwellcastError(
            f"{side.name} has no one column of house prices. "
            f"Choose one as in FILE:COLUMN, of: {listed(likely, 40) or 'none'}."
        )
    return likely[0]


def _has_start(side: SideTable, rows: pl.DataFrame) -> bool | None:
    """The Federal Reserve names each row's scenario, and keeps the `Actual` ones in another file."""
    if rows["path"][0] in (1, 100):
        return True
    first = side.given.filter(side.table["row"] == rows["row"][0]).row(0, named=True)
    names = [str(cell) for heading, cell in first.items() if fold(heading) in ("scenario", "scenarioname")]
    return bool(re.search("(?i)actual|histor|start", names[0])) if names else None


def _are_changes(side: SideTable, values: np.ndarray) -> bool:
    heading = side.headings["path"]
    said = words(heading) & {"change", "growth", "percent", "deviation", "yoy", "qoq", "mom"}
    return bool(said or "%" in heading or side.percents or (values <= 0).any())


def _cumulated(side: SideTable, values: np.ndarray, months: np.ndarray) -> np.ndarray:
    """Changes, to logs of the level over that before the first."""
    heading, apart = side.headings["path"], np.diff(months)
    said = words(heading)
    cumulative = bool(said & _FROM_THE_START) and not said & _ON_A_YEAR_BEFORE
    if len(values) > 1 and not (cumulative or said & (_ON_A_YEAR_BEFORE | _ON_THE_ROW_BEFORE)):
        raise DwellcastError(
            f"{side.name}: {heading} could be changes on the row before or since the start. "
            "Head the column `growth` or `cumulative change`, or give the level of an index."
        )
    if not side.percents and np.abs(values).max() >= 1:
        values = values / 100
    elif not side.percents and not cumulative and apart.max() < 12 and not said & _ON_A_YEAR_BEFORE:
        raise DwellcastError(
            f"{side.name}: {heading} could be percentages or fractions. Write -0.5% with its sign, or give levels."
        )
    if (values <= -1).any():
        raise DwellcastError(f"{side.name}: {heading} has a fall of 100% or more.")
    logs = np.log1p(values)
    if cumulative or not said & _ON_A_YEAR_BEFORE:
        return logs if cumulative else logs.cumsum()
    if (apart != 12).any():
        raise DwellcastError(
            f"{side.name}: changes on a year before need one row for each year. Give the level of an index instead."
        )
    return logs.cumsum()
