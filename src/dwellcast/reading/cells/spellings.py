"""One date or period, however a person or a statistics office spells it."""

from __future__ import annotations

import calendar
import re
import unicodedata
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import NamedTuple

from dwellcast.reading.conventions import DateOrder
from dwellcast.reading.limits import YEARS

TIME = r"(?i)(?:[T ]|, | at )\s*\d{1,2}:\d\d.*$"

_MARKERS = {
    1: "m mm maand mois mes monat",
    3: "q qtr quarter quartal k kv kw kwartaal kvartal t tr trim trimestre 분기 四半期 季 季度",
    6: "h s hj half semester semestre",
    12: "a jj",
}
"""By the months in a period, the words that number it within its year: 2021MM01, 2018K1, T1 2018, 2018年第1四半期."""
_ORDINALS = {1: "first i 一", 2: "second ii 二", 3: "third iii 三", 4: "fourth iv 四"}
_ERAS = {"民國": 1911, "民国": 1911, "令和": 2018, "平成": 1988}
"""The year before each era's first. A year of three digits is Taiwan's."""
_FILLER = "st nd rd th er e re ème o of the de del to 년 월 일 年 月 日 第"
_LANGUAGES = ("en", "fr", "de", "es", "it", "nl", "pt", "sv", "da", "nb")

_SPANS = {word: months for months, words in _MARKERS.items() for word in words.split()}
_NUMBERS = {word: str(number) for number, words in _ORDINALS.items() for word in words.split()}
_IGNORED = {*_FILLER.split(), *map(str.lower, (*calendar.day_name, *calendar.day_abbr))}
_TOKEN = re.compile(r"\d+|四半期|季度|[\u4e00-\u9fff]|[^\W\d_\u4e00-\u9fff]+")


class Period(NamedTuple):
    start: date
    months: int = 1
    """3, 6 or 12 if the text names a quarter, a half or a year."""


@lru_cache(maxsize=2**16)
def period(text: str, order: DateOrder = "day-first") -> Period | None:
    """The day or the period that the text names; None if it names neither."""
    text = re.sub(TIME, "", unicodedata.normalize("NFKC", text[:80]).strip()).casefold()
    try:
        if packed := re.fullmatch(r"(\d{4}|\d{6,})(?:\.0+|t\d{6}z?)?|(\d{5})(?:\.\d+)?", text):
            return _from_digits(packed[1] or packed[2])
        return None if re.search(r"[$£€%]|\d,\d", text) else _from_words(text, order)
    except (ValueError, OverflowError):
        return None


def parse(text: str, order: DateOrder = "day-first") -> date | None:
    """The day, or the first day of the month or quarter; None if the text is not one."""
    found = period(text, order)
    return found.start if found and found.months <= 3 else None


def is_date(text: str) -> bool:
    day = parse(text) or parse(text, "month-first")
    return day is not None and day.year in YEARS


def _from_digits(digits: str) -> Period | None:
    number, size = int(digits), len(digits)
    if size == 4:
        return Period(date(number, 1, 1), 12) if number in YEARS else None
    if size == 5:  # A spreadsheet's count of days.
        return Period(date(1899, 12, 30) + timedelta(number))
    if size == 6:
        return Period(date(number // 100, number % 100, 1))
    if size in (7, 8):
        return Period(date(_year(digits[:-4]), int(digits[-4:-2]), int(digits[-2:])))
    if size in (9, 10, 12, 13):  # Seconds or milliseconds since 1970.
        return Period(date(1970, 1, 1) + timedelta(seconds=number // (1000 if size > 10 else 1)))
    return None


def _from_words(text: str, order: DateOrder) -> Period | None:
    if era := re.match(rf"({'|'.join(_ERAS)})\s*(\d+|元)", text):
        text = str(_ERAS[era[1]] + int(era[2].replace("元", "1"))) + text[era.end() :]
    tokens = [token for token in _TOKEN.findall(text) if token not in _IGNORED]
    numbers = [_NUMBERS.get(token, token) for token in tokens if token.isdecimal() or token in _NUMBERS]
    words = [token for token in tokens if not token.isdecimal() and token not in _NUMBERS]
    if len(numbers) not in (1, 2, 3) or len(words) > 2:
        return None
    *rest, longest = sorted(numbers, key=len)
    roman = not words and any(token in _NUMBERS for token in tokens) and len(numbers) == 2 and len(longest) == 4
    if roman or (len(words) == 1 and words[0] in _SPANS and len(numbers) == 2):
        months = 3 if roman else _SPANS[words[0]]
        # Outside months and quarters, a letter and two short numbers are more likely a code.
        if len(longest) < 3 and words[0] not in ("q", "qtr", "quarter", "분기"):
            return None
        return Period(date(_year(longest), 1 if months == 12 else months * (int(rest[0]) - 1) + 1, 1), months)
    if words:
        return _with_month_names([_month(word, foreign=len(longest) == 4) for word in words], numbers)
    if len(numbers) == 2 and len(rest[0]) <= 2 and (len(longest) == 4 or (len(longest) == 3 and "年" in text)):
        return Period(date(_year(longest), int(rest[0]), 1))
    if len(numbers) == 3 and re.search(r"\d月?[-~]\d+月$", text):  # 2020年1-3月
        return _with_month_names([int(numbers[1]), int(numbers[2])], numbers[:1])
    if len(numbers) == 3:
        if len(numbers[0]) >= 3 or order == "year-first" or "년" in text:
            return Period(date(_year(numbers[0]), int(numbers[1]), int(numbers[2])))
        day, month = map(int, numbers[:2] if order == "day-first" else numbers[1::-1])
        return Period(date(_year(numbers[2]), month, day)) if len(numbers[2]) != 3 else None
    return Period(date(int(longest), 1, 1), 12) if re.fullmatch(r"\d{4} ?[년年]", text) else None


def _with_month_names(months: list[int], numbers: list[str]) -> Period | None:
    """One month, or the first and last of a quarter: `January to March 2020`. A month of 0 is no month."""
    year, *day = numbers if len(numbers[0]) == 4 else numbers[::-1]
    if len(months) == 1 and len(day) < 2 and len(year) != 3:
        return Period(date(_year(year), months[0], int(day[0]) if day else 1))
    if len(months) == 2 and not day and months[0] % 3 == 1 and months[1] == months[0] + 2:
        return Period(date(_year(year), months[0], 1), 3)
    return None


def _month(word: str, *, foreign: bool) -> int:
    """The month whose name starts with the word, in English or else in another Western European language."""
    found = {n for n, name in enumerate(calendar.month_name) if name.lower().startswith(word)}
    found = found or {n for name, n in (_foreign_months() if foreign else ()) if name.startswith(word)}
    return found.pop() if len(found) == 1 and len(word) >= 3 else 0


@cache
def _foreign_months() -> set[tuple[str, int]]:
    from babel.dates import get_month_names

    names = (get_month_names(width, locale=language) for language in _LANGUAGES for width in ("wide", "abbreviated"))
    return {(name.casefold(), number) for each in names for number, name in each.items()}


def _year(digits: str) -> int:
    number = int(digits)
    if len(digits) == 2:
        return number + (2000 if number < 50 else 1900)
    if len(digits) == 3 and 40 < number < 150:
        return number + _ERAS["民國"]
    if len(digits) != 4:
        raise ValueError(digits)
    return number
