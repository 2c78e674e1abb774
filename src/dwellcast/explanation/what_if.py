"""The forecast again, had recent prices or sales been different."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import FittedModel

_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_PHRASE = re.compile(
    r"(?P<what>sales|volumes?|prices?)\s*=?\s*(?P<before>up|down)?\s*(?P<sign>[-+])?(?P<size>\d+(?:\.\d+)?)\s*%"
    rf"\s*(?P<after>higher|lower)?(?:\s*(?:over|in|for)\s+(?:the\s+)?(?:last\s+|past\s+)?(?P<count>\d+|{'|'.join(_NUMBERS)})?"
    r"\s*(?P<unit>month|quarter|year)s?)?"
)


@dataclass(frozen=True, kw_only=True)
class WhatIf:
    """A target's last `months` of observations, changed by a fraction."""

    target: str
    change: float
    months: int = 3

    def __post_init__(self) -> None:
        if self.target not in ("price", "volume") or not -1 < self.change < 100 or self.months < 1:
            raise DwellcastError("a what-if changes price or volume, by more than -100%, over at least one month.")

    @classmethod
    def parse(cls, text: str) -> WhatIf:
        """From "sales 20% lower over the last three months", "prices up 5%" or "volume=-20%"."""
        found = _PHRASE.fullmatch(text.strip().lower())
        directions = [word for word in found.group("before", "sign", "after") if word] if found else []
        if not found or len(directions) != 1:
            raise DwellcastError(f'cannot follow "{text}". Write it like "sales 20% lower over the last three months".')
        count = found["count"] or "1"
        count = int(count) if count.isdigit() else _NUMBERS.index(count) + 1
        return cls(
            target="price" if found["what"].startswith("price") else "volume",
            change=float(found["size"]) / (-100 if directions[0] in ("down", "-", "lower") else 100),
            months=count * _MONTHS[found["unit"]] if found["unit"] else 3,
        )

    def __str__(self) -> str:
        what, way = "prices" if self.target == "price" else "sales", "lower" if self.change < 0 else "higher"
        span = "month" if self.months == 1 else f"{self.months} months"
        return f"{what} {100 * abs(self.change):g}% {way} over the last {span}"

    def compare(self, fitted: FittedModel, panel: Panel, rows: np.ndarray) -> pl.DataFrame:
        """The regions at `rows` are changed together, and forecast by the same fitted model before and after."""
        values = getattr(panel, self.target)
        if self.target not in fitted.targets or np.isnan(values[rows]).all():
            raise DwellcastError(f'there are no {self.target} figures here for "{self}" to change.')
        last = panel.length - 1 - np.isfinite(values[rows, ::-1]).argmax(1, keepdims=True)
        values = values.copy()
        values[rows] *= np.where(
            np.arange(panel.length) > last - panel.frequency.periods_in(self.months), 1 + self.change, 1
        )
        before, after = (
            fitted.forecast(known).select(rows).to_polars()
            for known in (panel, replace(panel, **{self.target: values}))
        )
        columns = [
            column
            for target in fitted.targets
            for column in (
                before[target],
                after[target].alias(f"{target}_what_if"),
                (after[target] / before[target] - 1).fill_nan(None).alias(f"{target}_change"),
            )
        ]
        return before.select(pl.selectors.by_name("region", "name", "period", "horizon", require_all=False), *columns)
