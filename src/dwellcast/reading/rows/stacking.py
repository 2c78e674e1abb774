"""All the tables' rows, read and put one under another."""

from __future__ import annotations

import polars as pl

from dwellcast.reading import limits
from dwellcast.reading.cells.text import as_text
from dwellcast.reading.formats import files
from dwellcast.reading.layouts import traits
from dwellcast.reading.layouts.declaration import TRAIT
from dwellcast.reading.options import ReadOptions
from dwellcast.reading.rows import parsing
from dwellcast.reading.rows.ledger import PART
from dwellcast.reading.rows.parsing import Part
from dwellcast.reading.rows.where import Condition

_LEAST_NUMERIC = 0.95
"""The share of a trait's cells that must be numbers. The rest are then unknown."""


def all_rows(parts: list[Part], conditions: list[Condition], options: ReadOptions) -> pl.DataFrame:
    """The kept rows of every part, with its position as PART. A trait is a number only if it is one in all of them."""
    tables, read = [], 0
    for number, part in enumerate(parts):
        pieces = []
        with files.failures(part.name):
            for piece in parsing.rows(part, conditions, options, compared=len(parts) > 1):
                pieces.append(piece.with_columns(pl.lit(number, pl.UInt16).alias(PART)).rechunk())
                limits.check(part.name, read + part.read, limits.ROWS, "rows")
        tables += [_with_numeric_traits(_stacked(pieces), part)] if pieces else []
        read += part.read
    labels = {name for table in tables for name, kind in table.schema.items() if kind == pl.Categorical}
    return _stacked([_as_labels(table, labels) for table in tables])


def _stacked(pieces: list[pl.DataFrame]) -> pl.DataFrame:
    """Stacked, not copied: the pieces stay the columns' chunks. A column that a piece lacks is null, or false."""
    schema = {name: kind for piece in pieces for name, kind in piece.schema.items()}
    absent = {name: pl.lit(False if kind == pl.Boolean else None, kind) for name, kind in schema.items()}
    rows = pl.DataFrame(schema=schema)
    for piece in pieces:
        if len(piece.columns) < len(schema):
            piece = piece.with_columns(value.alias(name) for name, value in absent.items() if name not in piece)
        rows.vstack(piece[list(schema)], in_place=True)
    return rows


def _with_numeric_traits(rows: pl.DataFrame, part: Part) -> pl.DataFrame:
    for name in part.layout.traits:
        column = rows[TRAIT + name]
        if column.dtype != pl.Categorical or traits.is_code(name):
            continue
        texts = column.unique().drop_nulls().cast(pl.String)
        found = part.numbers.leniently(texts)
        if texts.str.contains(r"^0\d").any() or not found.count():
            continue
        numbers = (
            column.cast(pl.String).replace_strict(texts, found, default=None, return_dtype=pl.Float64)
            if found.count() >= min(100, len(texts) / 2)
            else found.clear()
        )
        if numbers.count() >= _LEAST_NUMERIC * column.count():
            rows.replace_column(rows.get_column_index(column.name), numbers)
    return rows


def _as_labels(rows: pl.DataFrame, names: set[str]) -> pl.DataFrame:
    numeric = [name for name in names if rows.schema.get(name) == pl.Float64]
    return rows.with_columns(as_text(name, pl.Float64()).cast(pl.Categorical) for name in numeric) if numeric else rows
