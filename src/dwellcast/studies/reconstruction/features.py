"""Extra inputs of a unit or a region, such as its schools, from the user's files."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from dwellcast.data.calendar import Frequency
from dwellcast.errors import DwellcastError
from dwellcast.reading.side_tables import Field, read_table
from dwellcast.reconstruction.history import History
from dwellcast.reconstruction.methods import interpolate
from dwellcast.wording import listed

_OWNERS = ("unit", "region")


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
    fields = {owner: Field("text", required=False) for owner in _OWNERS} | {"period": Field("date", ["date"], False)}
    found = read_table(path, fields, others="number")
    table = found.table
    keys = [key for key in _OWNERS if key in table]
    names = [name for name in found.headings if name not in fields]
    if not (keys and names):
        raise DwellcastError(
            f"{path} is not a table of features. It needs a column called unit or region, "
            "optionally one called period, and a column of numbers for each feature."
        )
    found.refuse_unreadable()
    days = table["period"] if "period" in table else pl.Series([history.start] * len(table))
    for undated in table["row"].filter(days.is_null()).head(1):
        raise DwellcastError(f"{path}, row {undated}: it has no {found.headings['period']}. Correct or remove it.")
    month = Frequency.MONTHLY.number(days.to_numpy()) - Frequency.MONTHLY.number(history.start)

    owners = history.units.select(keys).unique(maintain_order=True).with_row_index("owner")
    row, owner = (
        frame.join(owners, on=keys, how="left", maintain_order="left")["owner"]
        for frame in (table.select(keys), history.units)
    )
    known = row.is_not_null().to_numpy()
    if not known.any():
        example = listed(owners[keys[0]], 2, "; ")
        raise DwellcastError(f"{path} names no {keys[0]} of these sales. Spell them as the sales do: {example}.")
    first = max(0, -int(month[known].min()))
    places = row.drop_nulls().to_numpy(), first + month[known]
    for repeat in table["row"].filter(known).filter(~pl.DataFrame(places).to_struct().is_first_distinct()).head(1):
        raise DwellcastError(f"{path}, row {repeat}: a second row for one {keys[0]} and month. Keep one of them.")
    grids = np.full((len(names), len(owners), places[1].max() + 1), np.nan)
    grids[:, *places] = table.select(names).to_numpy()[known].T
    return [
        Feature(name=name, values=grid, owner=owner.to_numpy(), first=first)
        for name, grid in zip(names, grids, strict=True)
    ]
