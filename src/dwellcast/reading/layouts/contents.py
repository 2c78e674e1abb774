"""What a column holds, by its first values. A role that a name suggests must agree with these."""

from __future__ import annotations

import re
from datetime import timedelta

import numpy as np
import polars as pl

from dwellcast.reading.cells import spellings
from dwellcast.reading.cells.numbers import CURRENCY, UNITS, NumberReader
from dwellcast.reading.layouts.table import Table

_UNIT_OF_MEASURE = rf"(?i)^({CURRENCY})\b|^[$£€]|index|dollar|euro|pound|number|per ?cent|= ?100|^count$|^%$"


def is_numeric(table: Table, key: str) -> bool:
    """Whether most of the first values are numbers. An empty column does."""
    values = table.values(key).str.replace_all(UNITS, "")
    return values.str.contains(r"^\W*\d[\d\W]*([eE][-+]?\d+|[kKmM])?\W*$").sum() * 2 >= len(values)


def numbers(table: Table, key: str) -> np.ndarray:
    """A number for each of the first rows, NaN where there is none."""
    return NumberReader(separator=table.sheet.separator).leniently(table.sample[key]).to_numpy()


def is_dated(table: Table, key: str) -> bool:
    values = table.values(key).head(10)
    return sum(map(spellings.is_date, values)) * 2 > len(values)


def is_spelled_date(table: Table, key: str) -> bool:
    """Dates that could not also be prices or codes."""
    plain = table.values(key).str.contains(r"^\d+\.?\d*$") & ~table.values(key).str.contains(
        r"^(19|20)\d\d[01]\d(\d\d)?$"
    )
    return plain.sum() * 2 < len(plain) and is_dated(table, key)


def is_year(table: Table, key: str) -> bool:
    return _mostly(table, key, r"^(19|20)\d\d(\.0)?$")


def counts_up_to(table: Table, key: str, most: int) -> bool:
    """Whether the values are whole numbers from 1, as those of quarters or months are."""
    return _mostly(table, key, rf"^0?({'|'.join(map(str, range(1, most + 1)))})(\.0)?$")


def is_merged(table: Table, key: str) -> bool:
    """Whether each value is written once, at the top of its run of rows, as merged cells and pivot tables leave it."""
    sample = table.sample.filter(pl.any_horizontal(pl.all() != ""))
    written = sample[key].filter(sample[key] != "")
    return not table.wide and 0 < 2 * len(written) <= len(sample) and sample[key][0] != "" and written.is_unique().all()


def names_homes(table: Table, key: str, dates: list[str]) -> bool:
    """False for a unit of measure, or for any few labels that run through a series of months or quarters."""
    values = table.values(key)
    if values.str.contains(_UNIT_OF_MEASURE).sum() * 2 > len(values):
        return False
    if len(values) < 12 or values.n_unique() > 3 or not values.str.contains(r"\pL").all() or not dates:
        return True
    days = [spellings.parse(text) for text in table.values(dates[0]).unique()]
    periods = all(day is None or day.day == 1 or (day + timedelta(1)).day == 1 for day in days)
    return not (
        periods
        and table.sample.select(key for key in table.names if not is_numeric(table, key) or key in dates)
        .is_unique()
        .all()
    )


def is_zone(table: Table, key: str, price: str | None, *, sized: bool) -> bool:
    """Whether a numeric `area` numbers districts: a few whole numbers that no home measures, that come beside another
    column of sizes, or that have nothing to do with the `price`."""
    area = numbers(table, key)
    known = area[np.isfinite(area)]
    if len(known) < 30 or (known % 1).any() or not 1 < len(np.unique(known)) <= len(known) / 3:
        return False
    if sized or np.quantile(known, 0.1) < 10:
        return True
    pairs = pl.DataFrame({"area": area, "price": numbers(table, price or key)}).drop_nans()
    return bool(pairs.select(pl.corr("area", "price", method="spearman") < 0.3).item())


def is_bookkeeping(key: str) -> bool:
    """Whether a column differs between two downloads of the same rows."""
    return bool(
        re.search(
            r"^(no|index|row|rownumber|unnamed\d*|file|filename|source)$|#|download|export|extract|updated|retrieved",
            key,
        )
    )


def _mostly(table: Table, key: str, pattern: str) -> bool:
    values = table.values(key)
    return values.str.contains(pattern).sum() >= 0.9 * len(values) > 0
