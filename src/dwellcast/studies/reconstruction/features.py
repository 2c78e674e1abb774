"""Extra inputs of a unit or a region, such as its schools, from the user's files."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from dwellcast.data.calendar import Frequency
from dwellcast.errors import DwellcastError
from dwellcast.reading.cells import dates, numbers
from dwellcast.reading.cells.text import as_text, tidied
from dwellcast.reading.discovery import Gathered, sheets
from dwellcast.reading.formats.raw_sheets import ROW, Sheet
from dwellcast.reading.layouts import headers
from dwellcast.reconstruction.history import History
from dwellcast.reconstruction.methods import interpolate
from dwellcast.wording import listed, quoted

_OWNERS, _TIMES = ("unit", "region"), ("period", "date")


@dataclass(frozen=True, kw_only=True, eq=False)
class Feature:
    """A number for each owner, which is a unit or a region. NaN where it was not given."""

    name: str
    values: Float[np.ndarray, "owner month"]
    """One column if it never changes. Otherwise it may start before the sales do, and end after."""
    owner: Int[np.ndarray, " unit"]
    first: int = 0
    """The column of the sales' first month."""

    def at(self, unit: np.ndarray, month: np.ndarray, *, as_of: bool) -> np.ndarray:
        """Straight lines between the values given; or, `as_of`, the last one given by that month."""
        column = np.minimum(self.first + month, self.values.shape[1] - 1)
        return interpolate(self.values, as_of=as_of)[self.owner[unit], column]


def floor_area(history: History) -> list[Feature]:
    """The units' area, if the sales give it."""
    area = history.units["area"].to_numpy()
    return [] if np.isnan(area).all() else [Feature(name="area", values=area[:, None], owner=np.arange(len(area)))]


def read_features(path: Path, history: History) -> list[Feature]:
    """From a table of `unit` or `region`, optionally `period`, and a column for each feature."""
    sheet = next(sheets(path, "features", {}, Gathered()))
    if not isinstance(sheet, Sheet):
        raise DwellcastError(str(sheet))
    found = headers.locate(sheet, _OWNERS + _TIMES)
    keys = [key for key in _OWNERS if key in found.names]
    time = next((key for key in _TIMES if key in found.names), None)
    names = {key: name for key, name in found.names.items() if name and key not in _OWNERS + _TIMES}
    if not (keys and names):
        raise DwellcastError(
            f"{path} is not a table of features. It needs a column called unit or region, "
            "optionally one called period, and a column of numbers for each feature."
        )
    cells = pl.concat(batch.collect() for batch in found.batches())
    values, month = _parsed(path, sheet, cells, list(names), time, history)

    labels = cells.select(as_text(key, cells.schema[key]).str.strip_chars() for key in keys)
    owners = history.units.select(keys).unique(maintain_order=True).with_row_index("owner")
    row, owner = (
        frame.join(owners, on=keys, how="left", maintain_order="left")["owner"]
        for frame in (pl.DataFrame([tidied(column) for column in labels]), history.units)
    )
    known = row.is_not_null().to_numpy()
    if not known.any():
        example = listed(owners[keys[0]], 2, "; ")
        raise DwellcastError(f"{path} names no {keys[0]} of these sales. Spell them as the sales do: {example}.")
    first = max(0, -int(month[known].min()))
    places = row.drop_nulls().to_numpy(), first + month[known]
    for repeat in cells[ROW].filter(known).filter(~pl.DataFrame(places).to_struct().is_first_distinct()).head(1):
        raise DwellcastError(f"{path}, row {repeat}: a second row for one {keys[0]} and month. Keep one of them.")
    grids = np.full((len(names), len(owners), places[1].max() + 1), np.nan)
    grids[:, *places] = values.to_numpy()[known].T
    return [
        Feature(name=name, values=grid, owner=owner.to_numpy(), first=first)
        for name, grid in zip(names.values(), grids, strict=True)
    ]


def _parsed(
    path: Path, sheet: Sheet, cells: pl.DataFrame, columns: list[str], time: str | None, history: History
) -> tuple[pl.DataFrame, Int[np.ndarray, " row"]]:
    """The numbers, and each row's month from the first of the sales; zero if the table has no dates."""
    try:
        values = numbers.NumberReader(separator=sheet.separator)(cells.select(columns))
        days = dates.DateReader(periods=True)(cells[time]) if time else pl.Series([history.start] * len(cells))
    except (numbers.Ambiguous, dates.Ambiguous) as error:
        raise DwellcastError(
            f"{path}: {quoted(error.text)} can be read in two ways. Write dates as 2021-03-01, and numbers as 1234.5."
        ) from error
    faults = [(key, values[key].is_nan(), "number") for key in columns] + [(time or ROW, days.is_null(), "date")]
    for key, faulty, kind in faults:
        for number, text in cells.filter(faulty).select(ROW, text=key).head(1).rows():
            raise DwellcastError(f"{path}, row {number}: {quoted(text or '')} is not a {kind}. Correct or remove it.")
    return values, Frequency.MONTHLY.number(days.to_numpy()) - Frequency.MONTHLY.number(history.start)
