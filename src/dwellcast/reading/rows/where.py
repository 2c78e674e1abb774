"""The conditions of `--where`."""

from __future__ import annotations

import calendar
import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import polars as pl

from dwellcast.errors import DwellcastError
from dwellcast.reading.cells import spellings
from dwellcast.reading.cells.text import fold, tidy
from dwellcast.wording import listed

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_SAME = dict.fromkeys(("yes", "true"), "y") | dict.fromkeys(("no", "false"), "n")


@dataclass
class Condition:
    """A column, a sign and values. It remembers what it has seen, so that a value that matches nothing is an error."""

    column: str
    sign: str
    values: list[str]
    seen: set[str] = field(default_factory=set)
    met: set[str] = field(default_factory=set)

    def __str__(self) -> str:
        return f"{self.column}{self.sign}{','.join(self.values)}"

    def holds(self, *columns: pl.Series) -> pl.Series:
        """For each row, whether it meets the condition. A value may equal any of the columns: a name or a code."""
        column = columns[0]
        if column.dtype == pl.Date or self.sign in _COMPARISONS or column.dtype.is_numeric() or self._ranged:
            self.met.update(self.values)
            matches = [self._compared(column, value).fill_null(False) for value in self.values]
        else:
            matches = [self._equal(each.cast(pl.String).fill_null("")) for each in columns]
        found = pl.select(pl.any_horizontal(matches)).to_series()
        return ~found if self.sign == "!=" else found

    def check(self) -> None:
        """Refuse a value that no row had, which is likely to be mistyped."""
        if absent := [value for value in self.values if value not in self.met]:
            near = [text for text in self.seen if fold(absent[0]) in fold(text)]
            raise DwellcastError(
                f"--where {self}: no row has {absent[0]} as its {self.column}. "
                f"{'Near it are' if near else 'The values are'}: {listed(sorted(near or self.seen), 12, '; ')}."
            )

    @property
    def _ranged(self) -> bool:
        return all(re.fullmatch(r"[\d.]*\.\.[\d.]*", value) for value in self.values)

    def _equal(self, column: pl.Series) -> pl.Series:
        texts = {text: _comparable(text) for text in column.unique()}
        self.seen.update(text.strip() for text in list(texts)[:5000] if text and len(self.seen) < 50_000)
        kept = []
        for value in self.values:
            pattern = re.compile(re.escape(_comparable(value)).replace(r"\*", ".*"))
            if matching := [text for text, form in texts.items() if pattern.fullmatch(form)]:
                kept += matching
                self.met.add(value)
        return column.is_in(kept)

    def _compared(self, column: pl.Series, value: str) -> pl.Series:
        if column.dtype != pl.Date and not column.dtype.is_numeric():
            column = column.cast(pl.String).str.strip_chars().str.replace_all(",", "").cast(pl.Float64, strict=False)
        if self.sign in _COMPARISONS:
            low, high = self._bounds(value, column)
            return _COMPARISONS[self.sign](column, low if self.sign in (">=", "<") else high)
        first, dots, last = value.partition("..")
        inside = column.is_not_null()
        if first:
            inside &= column >= self._bounds(first, column)[0]
        if last or not dots:
            inside &= column <= self._bounds(last or first, column)[1]
        return inside

    def _bounds(self, value: str, column: pl.Series) -> tuple[Any, Any]:
        """The least and the greatest value that this one stands for: a year is all of its days."""
        value = value.strip()
        try:
            return _days(value) if column.dtype == pl.Date else (float(value), float(value))
        except ValueError:
            kind = "a date such as 2015, 2015-Q2, 2015-06 or 2015-06-30" if column.dtype == pl.Date else "a number"
            raise DwellcastError(f"--where {self}: {value} is not {kind}.") from None


def conditions(where: Mapping[str, Any] | Sequence[str] | str | None) -> list[Condition]:
    """All must hold, except that several values for one column, however given, are alternatives."""
    if isinstance(where, Mapping):
        lists = {k: v if isinstance(v, Iterable) and not isinstance(v, str) else [v] for k, v in where.items()}
        return [Condition(column, "=", list(map(str, values))) for column, values in lists.items()]
    found: dict[tuple[str, str], Condition] = {}
    for clause in [where] if isinstance(where, str) else where or ():
        # A comma followed by a space is part of a name, as in Austin, TX.
        for text in re.split(r",(?=\s*\w+\s*(?:[<>]|!?=))", clause):
            parts = re.fullmatch(r"\s*([^<>=!]+?)\s*(!=|>=|<=|==?|>|<)\s*(.*?)\s*", text, re.DOTALL)
            if not parts:
                raise DwellcastError(f"--where {clause}: write COLUMN=VALUES, as in type=F,T or date=2015..2020.")
            column, sign = parts[1], parts[2].replace("==", "=")
            values = [parts[3].replace(",", "")] if sign in _COMPARISONS else re.split(r",(?! )", parts[3])
            found.setdefault((fold(column), sign), Condition(column, sign, [])).values += values
    return list(found.values())


def _comparable(text: str) -> str:
    text = " ".join(tidy(text).casefold().split()).removesuffix(".0")
    return _SAME.get(text, text)


def _days(value: str) -> tuple[date, date]:
    if re.fullmatch(r"\d{4}", value):
        return date(int(value), 1, 1), date(int(value), 12, 31)
    first = spellings.parse(value)
    if first is None or first != spellings.parse(value, "month-first"):
        raise ValueError(value)
    quarter = spellings.period(value) == (first, 3)
    if not quarter and len(re.findall(r"\d+|[a-zA-Z]{3,}", value)) != 2 and len(value) != 6:
        return first, first
    month = first.month + 2 * quarter
    return first, date(first.year, month, calendar.monthrange(first.year, month)[1])
