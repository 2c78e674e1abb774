"""Dates and periods, however they are spelled. A column has few distinct ones, so each is parsed once."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import lru_cache

import polars as pl

from dwellcast.reading.cells.text import as_text
from dwellcast.reading.conventions import DateOrder
from dwellcast.reading.limits import YEARS
from dwellcast.wording import quoted

_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTHS = {spelling: n for n, name in enumerate(_NAMES, 1) for spelling in (name, name[:3])} | {"sept": 9}
_FILLER = {"m", "st", "nd", "rd", "th", "of", "년", "월", "일", "年", "月", "日"} | {
    day[:end]
    for day in ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
    for end in (3, None)
}
_QUARTER = {"q", "qtr", "quarter", "분기"}
_TIME = r"(?i)(?:[T ]|, | at )\s*\d{1,2}:\d\d.*$"


class Ambiguous(Exception):
    """No date in the column says whether the day or the month comes first."""

    def __init__(self, text: str, day_first: date, month_first: date) -> None:
        super().__init__(
            f"{quoted(text)} could be {day_first.day} {day_first:%B} or {month_first.day} {month_first:%B}, and no "
            "other row settles it. Pass --dates day-first or --dates month-first"
        )
        self.text = text


@lru_cache(maxsize=2**16)
def parse(text: str, order: DateOrder = "day-first") -> date | None:
    """The day, or the first day of the month or quarter; None if the text is not one."""
    text = re.sub(_TIME, "", unicodedata.normalize("NFKC", text[:80]).strip()).casefold()
    try:
        if re.fullmatch(r"\d{5}(\.\d+)?", text):  # A spreadsheet's count of days.
            return date(1899, 12, 30) + timedelta(int(float(text)))
        text = re.sub(r"^(\d{6,})\.0+$", r"\1", text)
        if re.fullmatch(r"\d{9,10}|\d{12,13}", text):  # Seconds or milliseconds since 1970.
            return date(1970, 1, 1) + timedelta(seconds=int(text) // (1000 if len(text) > 10 else 1))
        if packed := re.fullmatch(r"(\d{4})(\d\d)(\d\d)?(?:t\d{6}z?)?", text):
            return date(int(packed[1]), int(packed[2]), int(packed[3] or 1))
        return _from_parts(re.findall(r"\d+", text), set(re.findall(r"[^\W\d_]+", text)) - _FILLER, text, order)
    except (ValueError, OverflowError):
        return None


def is_date(text: str) -> bool:
    day = parse(text) or parse(text, "month-first")
    return day is not None and day.year in YEARS


def _from_parts(numbers: list[str], names: set[str], text: str, order: DateOrder) -> date | None:
    year_first = bool(numbers) and len(numbers[0]) == 4
    if len(names) == 1 and names <= _QUARTER and len(numbers) == 2:
        quarter, year = sorted(numbers, key=len)
        return date(_year(year), 3 * int(quarter) - 2, 1)
    if len(names) == 1 and names <= _MONTHS.keys() and len(numbers) in (1, 2):
        year, *day = numbers if year_first else numbers[::-1]
        return date(_year(year), _MONTHS[names.pop()], int(day[0]) if day else 1)
    if names or re.search(r"[$£€%]|\d,\d", text):
        return None
    if len(numbers) == 2 and sorted(map(len, numbers)) in ([1, 4], [2, 4]):
        month, year = sorted(numbers, key=len)
        return date(int(year), int(month), 1)
    if len(numbers) == 3:
        if year_first or order == "year-first" or "년" in text:
            return date(_year(numbers[0]), int(numbers[1]), int(numbers[2]))
        first, second = int(numbers[0]), int(numbers[1])
        return date(_year(numbers[2]), *((second, first) if order == "day-first" else (first, second)))
    return None


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    return int(digits) + (0 if len(digits) == 4 else 2000 if int(digits) < 50 else 1900)


@dataclass
class DateReader:
    """Reads one column, batch after batch, holding to the order of day and month that it first finds."""

    order: DateOrder | None = None
    periods: bool = False
    """The dates are known to name months or quarters, so 01/02, 01/03 and 01/04 are not consecutive days."""
    notes: list[str] = field(default_factory=list)
    _seen: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema={"text": pl.String, "date": pl.Date}))

    def __call__(self, column: pl.Series) -> pl.Series:
        """The dates, null where a cell is not one."""
        if column.dtype in (pl.Date, pl.Datetime):
            return column.dt.date()
        column = column.to_frame("date").select(as_text("date", column.dtype)).to_series()
        dates = self._known(column)
        if dates.null_count() == column.null_count():
            return dates
        spellings = column.filter(dates.is_null()).drop_nulls().unique()
        days = spellings.str.replace(_TIME, "")
        texts = days.unique().sort().to_list()
        self.order = self.order or self._settle(texts)
        found = {text: parse(text, self.order or "day-first") for text in texts}
        if any(re.fullmatch(r"\d{4}\.0\d", text) for text in texts):
            # As a number, 2020.10 loses its zero.
            found |= {text: parse(text + "0") for text in texts if re.fullmatch(r"\d{4}\.1", text)}
        new = pl.DataFrame({"text": spellings, "date": days.replace_strict(found, default=None, return_dtype=pl.Date)})
        self._seen = pl.concat([self._seen.tail(100_000), new.drop_nulls()])
        return dates.fill_null(column.replace_strict(spellings, new["date"], default=None, return_dtype=pl.Date))

    def _known(self, column: pl.Series) -> pl.Series:
        return column.replace_strict(self._seen["text"], self._seen["date"], default=None, return_dtype=pl.Date)

    def _settle(self, texts: list[str]) -> DateOrder | None:
        texts = [text for text in texts if not re.match(r"\d{4}", text)]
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


def _span(texts: list[str], order: DateOrder) -> float:
    """Days from the first date to the last. Read day first, 21.03.05 and 21.03.28 lie 23 years apart."""
    days = [parse(text, order) for text in texts if parse(text) or parse(text, "month-first")]
    known = [day for day in days if day]
    return (max(known) - min(known)).days if len(known) == len(days) else float("inf")
