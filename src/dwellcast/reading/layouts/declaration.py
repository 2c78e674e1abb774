"""How a table's columns become dates, prices and regions, and how a publisher declares that."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date

import polars as pl

from dwellcast.reading.conventions import DateOrder
from dwellcast.reading.layouts.table import Table

NUMBERS = ("price", "volume", "provisional_volume", "value", "area", "floor", "lat", "lon")
LABELS = ("region", "code", "name", "group", "currency")
FLAGS = ("total", "quarterly", "amends")
NEW_HOMES = "new homes"
TRAIT, INDICATOR = "trait ", "indicator "
"""What the name of a trait or an indicator follows among the roles' columns."""


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Expressions name columns by their keys (`Sale Price` is `saleprice`), and see them as text."""

    name: str
    roles: Mapping[str, pl.Expr | str]
    """`date`, and any of NUMBERS, LABELS, FLAGS, `building`, `unit`, `id` and `deal`.

    `code` identifies a region across files. `total` marks a sum of regions, `quarterly` a quarter's figure in a
    monthly file, and `amends` a row that replaces earlier ones with its `id`. Rows with one `deal`, date and
    price are parts of one sale.
    """
    traits: Mapping[str, pl.Expr | str] = field(default_factory=dict)
    """What else describes a sold home, by the name that it gets."""
    indicators: Mapping[str, pl.Expr | str] = field(default_factory=dict)
    """Other series of the same regions, which become covariates of these names."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Its publisher's other keys for the columns."""
    sales: bool | None = False
    """One row a sale. None leaves it to the data."""
    drops: Mapping[str, pl.Expr] = field(default_factory=dict)
    """The rows to leave out, by reason. The first that applies counts."""
    withdrawn: pl.Expr = field(default_factory=lambda: pl.lit(False))
    """The dropped rows that also take back a sale which an earlier download holds."""
    identity: tuple[str, ...] = ()
    """Columns that, beside the roles, tell one sale from another when files overlap."""
    defaults: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For columns that tell a file's series apart, patterns for the value to keep, the best first. They apply in
    order, to what `where` leaves, unless it names their column. Of several values that match, the last is kept."""
    segments: Mapping[str, pl.Expr] = field(default_factory=dict)
    """Further columns for `where`."""
    provisional: Callable[[date], date | None] | None = None
    """From the newest date with a count, the first day whose count is not yet complete."""
    changes: bool = False
    """A file of changes to earlier ones, as is any with a row that `amends`."""
    query: tuple[str, ...] = ()
    """What an API was asked for, which the pages of one answer share."""
    blocks: bool = False
    """Whether the flats of a block that was sold whole may each be listed."""
    nominal: float | None = None
    """A price up to this is a transfer, not a sale."""
    measure: tuple[int, str] | None = None
    """A rank and a name for the kind of price. Of several kinds, the lowest rank is read."""
    stock: str | None = None
    """The homes that it is about, where a publisher has files for several kinds."""
    series: str | None = None
    """The name of its values as a covariate. Of a workbook's sheets, one that has such a name is preferred."""
    currency: str | None = None
    dates: DateOrder | None = None
    notes: tuple[str, ...] = ()
    guesses: tuple[str, ...] = ()
    """Notes that every verb prints."""
    own: bool = False
    """The user's own table, whose totals are known only by their names."""
    unknown_region: str | None = None
    """The error to raise if months repeat in a table in which no column was taken for the region."""

    @property
    def keys(self) -> set[str]:
        """The columns that it reads."""
        read = [*self.roles.values(), *self.traits.values(), *self.indicators.values(), *self.drops.values()]
        return {key for each in read for key in expression(each).meta.root_names()}


@dataclass(frozen=True, kw_only=True)
class Publisher:
    """A known kind of file."""

    signature: str
    """The keys of the columns that mark it out, with spaces between."""
    layout: Layout | Callable[[Table], Layout | None]
    """A function may suit the layout to the table, or decline it."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Other keys for its columns. A column that the layout uses and the table lacks is empty."""
    headless: Mapping[str, str] = field(default_factory=dict)
    """For files with no header: a pattern for the start of a row, with tabs between cells, and the columns' names."""
    mend: Callable[[bytes], bytes] | None = None
    """Repairs the start of a text file that it writes wrongly, and leaves any other as it is."""


def expression(given: pl.Expr | str) -> pl.Expr:
    """A column, from its key; an expression as it is."""
    return pl.col(given) if isinstance(given, str) else given


def text(key: str) -> pl.Expr:
    """A column without padding, null where it is empty."""
    trimmed = pl.col(key).str.strip_chars()
    return pl.when(trimmed != "").then(trimmed)


def among(key: str, *values: str) -> pl.Expr:
    """Whether a column is one of the values, in any letter case."""
    return pl.col(key).str.contains(rf"(?i)^\s*({'|'.join(map(re.escape, values))})\s*$").fill_null(False)


def joined(*parts: pl.Expr, by: str = " ") -> pl.Expr:
    """The parts that are there, one after another; null without the first."""
    return pl.when(parts[0].is_not_null()).then(pl.concat_str(parts, separator=by, ignore_nulls=True))


def last_year(newest: date) -> date:
    """The start of the twelve months that end with `newest`."""
    return date(newest.year - (newest.month < 12), newest.month % 12 + 1, 1)
