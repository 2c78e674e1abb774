"""A book of homes and the loans on them, for `--book`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.reading.cells.text import bare
from dwellcast.reading.layouts import column_roles, vocabulary
from dwellcast.reading.options import ReadOptions, TableSource
from dwellcast.reading.result import Reading
from dwellcast.reading.side_tables import Field, SideTable, read_table
from dwellcast.reading.surroundings.matching import match_regions, regions_in

_FIELDS = {
    "purchase_date": Field(
        "date",
        (
            *("date of purchase", "purchased", "purchased on", "bought", "bought on", "date bought", "acquired"),
            *("acquisition date", "origination date", "originated", "completion date", "sale date", "date of sale"),
            *("closing date", "date"),
        ),
    ),
    "purchase_price": Field(
        "number",
        (
            *("price paid", "paid", "acquisition price", "sale price", "original value", "original valuation"),
            *("value at origination", "original property value", "price", "cost"),
        ),
    ),
    "balance": Field(
        "number",
        (
            *("loan balance", "current balance", "outstanding balance", "balance outstanding", "mortgage balance"),
            *("outstanding", "current upb", "upb", "principal", "exposure", "debt", "loan amount", "mortgage"),
        ),
        required=False,
    ),
    "region": Field("text", required=False),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Book:
    side: SideTable
    """Its table has `row`, `purchase_date`, `purchase_price` and perhaps `balance`."""
    heading: str | None
    """Of the column of regions. Data with one region need none."""
    labels: pl.Series
    """Each row's region as it was written."""
    regions: pl.Series
    """The region of the data that it means; null if there is none."""


def read_book(
    source: TableSource,
    like: Reading,
    columns: Mapping[str, str] | Sequence[str] | str | None = None,
    options: ReadOptions | None = None,
) -> Book:
    """`columns` names those that are not found. Of the options, `dates`, `decimal` and `encoding` apply."""
    options = options or {}
    try:
        asked = column_roles.requested(columns, _FIELDS)
    except DwellcastError:
        raise DwellcastError(f"--book-columns takes ROLE=NAME, and the roles are {', '.join(_FIELDS)}.") from None
    side = read_table(
        source,
        {role: field for role, field in _FIELDS.items() if role != "region" or role in asked},
        name="the book",
        flag="--book-columns",
        headings=vocabulary.ALIASES["region"],
        columns=asked,
        dates=options.get("dates"),
        decimal=options.get("decimal"),
        encoding=options.get("encoding"),
    )
    if side.table.is_empty():
        side.refuse_unreadable()
        raise DwellcastError(f"{side.name} has no homes under its header.")
    if "region" in asked:
        return Book(
            side=side,
            heading=side.headings["region"],
            labels=side.table["region"],
            regions=match_regions(side.table["region"], like),
        )
    rest, data = side.given.drop(side.headings.values(), strict=False), like.data
    placed = any(bare(name) in vocabulary.ALIASES["region"] for name in rest.columns)
    if isinstance(data, Panel) and len(data.regions) == 1 and not placed:
        only = pl.repeat(data.regions[0], len(side.table), eager=True)
        return Book(side=side, heading=None, labels=only, regions=only)
    labels, regions = regions_in(rest, like, side.name)
    return Book(side=side, heading=labels.name, labels=labels, regions=regions)
