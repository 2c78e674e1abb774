"""Homes' traits as numbers: a column of values for trees, and a sparse basis for a hedonic regression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from jaxtyping import Float
from scipy import sparse

Column = Float[np.ndarray, " home"]
MOST_KINDS = 40
"""Text with more values than this names places, such as streets, and not kinds of home."""
_FIRST_YEAR = 1500
_SALES_PER_KNOT, _MOST_KNOTS = 150, 7


@dataclass(frozen=True, kw_only=True, eq=False)
class Number:
    """A number whose effect is a broken line, level beyond its outer knots. Area's goes on at its mean slope."""

    name: str
    scale: str
    """`plain`; `log`, for sizes; or, for a year such as that of building, the `age` since then and the `cohort`."""
    knots: Float[np.ndarray, " knot"]

    @classmethod
    def of(cls, table: pl.DataFrame, name: str, scale: str) -> Number:
        """Ageing has one rate. Other knots are at quantiles: more for more sales, and then two more in the tails."""
        values = cls(name=name, scale=scale, knots=np.zeros(1)).values(table)
        values = values[~np.isnan(values)]
        if scale == "age":
            return cls(name=name, scale=scale, knots=np.array([values.min() - 10, values.max() + 30]))
        count = int(np.clip(len(values) // _SALES_PER_KNOT, 2, _MOST_KNOTS))
        shares = [0.001, *np.linspace(0, 1, count)[1:-1], 0.999, *[0.03, 0.97] * (count == _MOST_KNOTS)]
        return cls(name=name, scale=scale, knots=np.unique(np.quantile(values if len(values) else 0, shares).round(6)))

    def values(self, table: pl.DataFrame) -> Column:
        """NaN where it is unknown. Registers write an unknown size or year as 0."""
        given = table[self.name].cast(pl.Float64).to_numpy()
        least = {"plain": -np.inf, "log": 0}.get(self.scale, _FIRST_YEAR)
        given = np.where(np.isfinite(given) & (given > least), given, np.nan)
        return np.log(given) if self.scale == "log" else years(table) - given if self.scale == "age" else given

    def basis(self, table: pl.DataFrame) -> sparse.csr_array:
        return broken_line(self.values(table), self.knots)

    def effect(self, table: pl.DataFrame, coefficients: np.ndarray) -> Column:
        values, knots = self.values(table), self.knots
        effect = np.interp(values, knots, coefficients[:-1])
        if self.name == "area" and len(knots) > 1:
            effect += (values - values.clip(knots[0], knots[-1])) * (coefficients[-2] - coefficients[0]) / np.ptp(knots)
        return np.where(np.isnan(values), coefficients[-1], effect)


@dataclass(frozen=True, kw_only=True, eq=False)
class Kind:
    """Text with an effect for each of its values."""

    name: str
    labels: tuple[str, ...]

    @classmethod
    def of(cls, table: pl.DataFrame, name: str) -> Kind:
        return cls(name=name, labels=tuple(folded(table[name].drop_nulls().unique()).unique().sort()))

    def values(self, table: pl.DataFrame) -> Column:
        """The place in `labels`; NaN where the text is missing or is not among them."""
        text = table[self.name].cast(pl.String)
        spellings = text.unique().drop_nulls()
        codes = folded(spellings).cast(pl.Enum(self.labels), strict=False).to_physical().cast(pl.Float64)
        return text.replace_strict(spellings, codes, default=None, return_dtype=pl.Float64).to_numpy()

    def basis(self, table: pl.DataFrame) -> sparse.csr_array:
        """A column for each label, and one for a home with none."""
        return indicators(np.nan_to_num(self.values(table), nan=len(self.labels)).astype(int), len(self.labels) + 1)

    def effect(self, table: pl.DataFrame, coefficients: np.ndarray) -> Column:
        return self.basis(table) @ coefficients


Trait = Number | Kind


def learn_numbers(table: pl.DataFrame, names: Sequence[str]) -> tuple[Number, ...]:
    """Area, floor and those of these columns that are numbers, where they vary."""
    numeric = [table[name] for name in ("area", "floor", *names) if name in table and table.schema[name].is_numeric()]
    usable = [column.name for column in numeric if column.n_unique() > 1 and column.is_finite().any()]
    return tuple(Number.of(table, name, scale) for name in usable for scale in _scales(table, name))


def learn_kinds(table: pl.DataFrame, names: Sequence[str]) -> tuple[Kind, ...]:
    """Those of these columns that are text, where they vary and do not name places."""
    texts = [name for name in names if not table.schema[name].is_numeric()]
    return tuple(Kind.of(table, name) for name in texts if 1 < table[name].n_unique() <= MOST_KINDS)


def _scales(table: pl.DataFrame, name: str) -> tuple[str, ...]:
    if name == "area":
        return ("log",)
    given = table[name].filter(table[name].is_finite()).to_numpy()
    stated = given[given != 0]
    if len(stated) and np.mean((stated > _FIRST_YEAR) & (stated <= years(table).max() + 10)) > 0.98:
        return "age", "cohort"
    low, middle, high = np.quantile(given, [0.02, 0.5, 0.98])
    return ("log",) if low > 0 and high > 3 * middle else ("plain",)


def localities(table: pl.DataFrame, names: Sequence[str]) -> tuple[str, ...]:
    """The columns that name places, finest first."""
    counts = {name: table[name].n_unique() for name in names if not table.schema[name].is_numeric()}
    places = [name for name, count in counts.items() if count > MOST_KINDS]
    return tuple(sorted(places, key=lambda name: -counts[name]))


def folded(text: pl.Series) -> pl.Series:
    """Text as it is compared: without regard to case or to spaces at its ends."""
    return text.cast(pl.String).str.strip_chars().str.to_lowercase()


def years(table: pl.DataFrame) -> Column:
    """Each row's date as a year with a fraction."""
    return 1970 + table["date"].to_physical().to_numpy() / 365.25


def broken_line(values: Column, knots: Float[np.ndarray, " knot"]) -> sparse.csr_array:
    """Each value's shares in the two knots around it. A last column marks the NaNs."""
    missing = np.isnan(values)
    place = np.where(missing, len(knots), np.interp(values, knots, np.arange(len(knots))))
    left = np.minimum(place.astype(np.int32), len(knots) - 1)
    shares, columns = np.column_stack([left + 1 - place, place - left]), np.column_stack([left, left + 1])
    ends = np.arange(0, shares.size + 1, 2, dtype=np.int32)
    return sparse.csr_array((shares.ravel(), columns.ravel(), ends), (len(values), len(knots) + 1))


def indicators(codes: np.ndarray, count: int, values: np.ndarray | None = None) -> sparse.csr_array:
    """A row for each code, with 1 or its value in that column."""
    values = np.ones(len(codes)) if values is None else values
    return sparse.csr_array((values, codes, np.arange(len(codes) + 1)), (len(codes), count))
