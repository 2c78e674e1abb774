"""A column of dates or periods. What one cell leaves open, the others settle; each spelling is parsed once."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import date

import polars as pl

from dwellcast.reading.cells.spellings import TIME, parse, period
from dwellcast.reading.cells.text import as_text
from dwellcast.reading.conventions import DateOrder
from dwellcast.wording import quoted

_QUARTER = r"((?:19|20)\d\d)(?:[-./:]?| 0?)([1-4])"
_SEEN = {"text": pl.String, "date": pl.Date, "months": pl.UInt8}


class Ambiguous(Exception):
    """No date in the column says whether the day or the month comes first."""

    def __init__(self, text: str, day_first: date, month_first: date) -> None:
        super().__init__(
            f"{quoted(text)} could be {day_first.day} {day_first:%B} or {month_first.day} {month_first:%B}, and no "
            "other row settles it. Pass --dates day-first or --dates month-first"
        )
        self.text = text


@dataclass
class DateReader:
    """Reads one column, batch after batch, holding to the conventions that it first finds."""

    order: DateOrder | None = None
    periods: bool = False
    """The dates are known to name months or quarters, so 01/02, 01/03 and 01/04 are not consecutive days."""
    notes: list[str] = field(default_factory=list)
    _seen: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_SEEN))
    _respelling: tuple[str, str] | None = None
    _east_of_utc: bool | None = None

    def __call__(self, column: pl.Series) -> pl.Series:
        """The dates, null where a cell is not one. A period is dated by its first day."""
        if column.dtype == pl.Date:
            return column
        if self._east_of_utc is None:
            self._east_of_utc = _are_local_midnights(_as_text(column.head(5000)))
            self.notes += ["times were read as local midnights, written in UTC"] * self._east_of_utc
        if column.dtype == pl.Datetime:
            return (column.dt.offset_by("13h") if self._east_of_utc else column).dt.date()
        column = _as_text(column)
        dates = self._known(column, "date")
        if dates.null_count() > column.null_count():
            self._learn(column.filter(dates.is_null()).drop_nulls().unique())
            dates = self._known(column, "date")
        self._seen = self._seen.tail(max(100_000, len(column)))
        if self._east_of_utc:
            late = (_clock(column) >= 11 * 60).fill_null(False)
            dates = (dates.cast(pl.Int32) + late.cast(pl.Int32)).cast(pl.Date)
        return dates

    def months(self, column: pl.Series) -> pl.Series | None:
        """The length of each period in a column that has just been read; None if none is longer than a month."""
        return self._known(_as_text(column), "months") if (self._seen["months"] > 1).any() else None

    def _known(self, column: pl.Series, name: str) -> pl.Series:
        return column.replace_strict(self._seen["text"], self._seen[name], default=None, return_dtype=_SEEN[name])

    def _learn(self, spellings: pl.Series) -> None:
        days = spellings.str.replace(TIME, "").str.strip_chars()
        texts = days.unique().sort().to_list()
        if self._seen.is_empty():
            self._respelling = _respelling([text for text in texts if re.fullmatch(r"[\d\W]+", text)])
        self.order = self.order or self._settle(texts)
        pattern, form = self._respelling or ("^$", "")
        found = [(text, period(re.sub(f"^{pattern}$", form, text), self.order or "day-first")) for text in texts]
        known = pl.DataFrame([(text, *each) for text, each in found if each], _SEEN, orient="row")
        new = pl.DataFrame({"spelling": spellings, "text": days}).join(known, on="text")
        self._seen = pl.concat([self._seen, new.select("date", "months", text="spelling").select(*_SEEN)])

    def _settle(self, texts: list[str]) -> DateOrder | None:
        texts = [text for text in texts if not re.match(r"\d{3}", text)]
        both = [(text, parse(text, "day-first"), parse(text, "month-first")) for text in texts]
        differing = [(text, one, other) for text, one, other in both if one != other]
        if not differing:
            return None
        only_day_first = sum(other is None for _, _, other in differing)
        only_month_first = sum(one is None for _, one, _ in differing)
        if only_day_first or only_month_first:
            order: DateOrder = "day-first" if only_day_first >= only_month_first else "month-first"
            return "year-first" if _span(texts, "year-first") * 3 < _span(texts, order) else order
        orders: tuple[DateOrder, ...] = ("day-first", "month-first", "year-first")
        for order in orders:
            days = {day for text in texts if (day := parse(text, order))}
            several = len({day.year for day in days}) > 1 or self.periods
            if several and len({day.month for day in days}) > 1 and all(day.day == 1 for day in days):
                self.notes.append(f"dates were read {order}, which puts each on the 1st of a month")
                return order
        raise Ambiguous(*differing[0])  # type: ignore[arg-type]


def _respelling(texts: list[str]) -> tuple[str, str] | None:
    """A pattern and its replacement, where a column's numbers together mean what none does alone."""
    quarters = [found.groups() for text in texts if (found := re.fullmatch(_QUARTER, text))]
    years, within = ({each[part] for each in quarters} for part in (0, 1))
    if len(years) > 1 and len(within) > 2 and len(quarters) == sum(len(text) > 4 for text in texts):
        return _QUARTER, r"\1Q\2"
    if any(re.fullmatch(r"\d{4}\.0\d", text) for text in texts):  # As a number, 2020.10 loses its zero.
        return r"(\d{4}\.1)", r"\g<1>0"
    if any(re.fullmatch(r"1\d{6}", text) for text in texts):  # Taiwan's years had two digits until 2010.
        return r"(\d{6})", r"0\1"
    if len(texts) > 2 and all(re.fullmatch(r"1[0-2]\d(0\d|1[0-2])", text) for text in texts):  # Taiwan's months.
        return r"(\d{5})", r"\g<1>01"
    return None


def _are_local_midnights(texts: pl.Series) -> bool:
    """Whether the times are all one hour of the afternoon or evening in UTC, or two because of summer time."""
    clock = _clock(texts).drop_nulls().unique().sort().to_list()
    if not 0 < len(clock) < 3 or clock[-1] < 11 * 60 or any(minutes % 15 for minutes in clock):
        return False
    if len(clock) == 2:
        return clock[1] - clock[0] in (60, 23 * 60) and not texts.str.contains(r"[+-](?:0[1-9]|1\d):?\d\d$").any()
    return clock[0] > 12 * 60 and texts.str.contains(r"(?:Z|UTC|\+00:?00|^\d+)$").any()


def _clock(texts: pl.Series) -> pl.Series:
    """Minutes since midnight, in a time of day or in seconds or milliseconds since 1970."""
    hours, minutes, seconds = (
        pl.first().str.extract(pattern).cast(pl.Int64)
        for pattern in (r"[T ](\d\d):\d\d", r"[T ]\d\d:(\d\d)", r"^(\d{9,10})(?:000)?$")
    )
    return texts.to_frame().select(pl.coalesce(60 * hours + minutes, seconds % 86400 // 60)).to_series()


def _as_text(column: pl.Series) -> pl.Series:
    return column.to_frame("date").select(as_text("date", column.dtype)).to_series()


def _span(texts: list[str], order: DateOrder) -> float:
    """Days from the first date to the last. Read day first, 21.03.05 and 21.03.28 lie 23 years apart."""
    days = [parse(text, order) for text in texts if parse(text) or parse(text, "month-first")]
    known = [day for day in days if day]
    return (max(known) - min(known)).days if len(known) == len(days) else float("inf")
