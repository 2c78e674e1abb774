"""A change as people type it: "prices down 10% over two years", "volume=-20%", "rates +1 point"."""

import re
from collections.abc import Mapping
from typing import NamedTuple

_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_DOWN = ("down", "fall", "falls", "drop", "drops", "-", "\u2212", "lower")
_CHANGE = (
    r"\s*=?\s*(?P<before>up|down|(?:rise|fall|drop)s?)?\s*(?:by\s+)?(?P<sign>[-+\u2212])?(?P<size>\d+(?:\.\d+)?)\s*"
    r"(?:%|percent|(?P<points>(?:percentage )?points?|pp))\s*(?P<after>higher|lower)?"
    rf"(?:\s*(?:over|in|for)\s+(?:the\s+)?(?:last\s+|past\s+|next\s+|a\s+)?(?P<count>\d+|{'|'.join(_NUMBERS)})?"
    r"\s*(?P<unit>month|quarter|year)s?)?"
)


class Change(NamedTuple):
    subject: str
    size: float
    """A fraction, or a number of `points`."""
    points: bool
    months: int | None


def parse_change(text: str, subjects: Mapping[str, str]) -> Change | None:
    """`subjects` leads from a pattern to its meaning. None unless the text has one of them, and one direction."""
    for pattern, subject in subjects.items():
        found = re.fullmatch(f"(?:{pattern}){_CHANGE}", text.strip().lower())
        if found and len(directions := [word for word in found.group("before", "sign", "after") if word]) == 1:
            size = float(found["size"]) * (-1 if directions[0] in _DOWN else 1) / (1 if found["points"] else 100)
            count = found["count"] or "1"
            count = int(count) if count.isdigit() else _NUMBERS.index(count) + 1
            return Change(
                subject, size, bool(found["points"]), count * _MONTHS[found["unit"]] if found["unit"] else None
            )
    return None
