"""The ways of writing dates and numbers that a user can name."""

from typing import Literal, TypeAlias

DateOrder: TypeAlias = Literal["day-first", "month-first", "year-first"]
DecimalMark: TypeAlias = Literal["point", "comma"]
