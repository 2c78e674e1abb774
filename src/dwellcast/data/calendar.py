"""Months and quarters."""

from datetime import date
from enum import Enum

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Frequency(Enum):
    """The length of a period. The value is its number of months."""

    MONTHLY = 1
    QUARTERLY = 3

    @property
    def per_year(self) -> int:
        return 12 // self.value

    @property
    def noun(self) -> str:
        return "month" if self is Frequency.MONTHLY else "quarter"

    def periods_in(self, months: int) -> int:
        """The periods that span this many months, at least one."""
        return max(1, months // self.value)

    def number(self, dates: ArrayLike | date) -> NDArray[np.int64]:
        """Each date's period, counted from the first of 1970."""
        return np.asarray(dates, "datetime64[M]").astype(np.int64) // self.value

    def first_day(self, numbers: ArrayLike) -> NDArray[np.datetime64]:
        """The inverse of `number`."""
        return (np.asarray(numbers) * self.value).astype("datetime64[M]").astype("datetime64[D]")

    def day(self, number: ArrayLike) -> date:
        """One period's first day."""
        return date.fromisoformat(str(self.first_day(number)))

    def label(self, day: date) -> str:
        """`2024-07` or `2024-Q3`."""
        return f"{day:%Y-%m}" if self is Frequency.MONTHLY else f"{day.year}-Q{(day.month + 2) // 3}"


def spacing(dates: ArrayLike) -> int | None:
    """12 or 3 if all the dates' months lie that far apart, or else 1. None if there are too few months to tell."""
    months = np.unique(Frequency.MONTHLY.number(dates))
    return None if len(months) < 3 else next(step for step in (12, 3, 1) if not (np.diff(months) % step).any())
