"""Sources to a Reading: gather the tables, read their rows, apply the rules that span them, and place the regions."""

from __future__ import annotations

import codecs
from collections import Counter
from dataclasses import replace
from typing import Unpack, get_args

import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.reading import limits
from dwellcast.reading.conventions import DateOrder, DecimalMark
from dwellcast.reading.discovery import Gathered, gather, opened
from dwellcast.reading.formats import files
from dwellcast.reading.formats.raw_sheets import Sheet
from dwellcast.reading.options import ReadOptions, Source
from dwellcast.reading.result import Entry, Reading, itemised
from dwellcast.reading.rows import panel_or_sales, parsing, regions, strays, to_panel, to_sales, traits, where
from dwellcast.reading.rows.ledger import PART, Ledger
from dwellcast.reading.rows.parsing import Part
from dwellcast.reading.rows.segments import Segment
from dwellcast.reading.surroundings import groups
from dwellcast.reading.surroundings.covariates import with_covariates
from dwellcast.reading.surroundings.placing import placed
from dwellcast.wording import listed


def load(*sources: Source, **options: Unpack[ReadOptions]) -> Reading:
    """Read the sources into one Panel or Sales."""
    sources = tuple(each for source in sources for each in (source if isinstance(source, list | tuple) else [source]))
    _check(sources, options)
    if len(sources) == 1 and all(value is None for value in options.values()):
        if isinstance(sources[0], Reading):
            return sources[0]
        if isinstance(sources[0], Panel | Sales):
            return Reading(found=sources[0])

    conditions = where.conditions(options.get("where"))
    found = gather(sources, options)
    gazetteer = _gazetteer(options, found)
    if column := options.get("group"):
        groups.ask_for(column, found.parts)
    ledger = Ledger(found.parts, _rows(found.parts, conditions, options), found.notes, found.warnings)
    for condition in conditions:
        condition.check()
    data, extras, codes = None, Gathered(), {}
    if len(ledger.rows):
        data, named = _data(ledger, conditions, options)
        codes = dict(named.select("region", "code").drop_nulls().rows())
        data = data and placed(data, named, gazetteer, found.places, ledger)
        data = data and _surrounded(data, named, options, found, extras)
    kept = dict(ledger.rows[PART].value_counts().rows())
    entries = tuple(_entry(each, kept.get(number, 0)) for number, each in enumerate(ledger.parts))
    entries += tuple(_entry(each, each.read - each.dropped.total()) for each in extras.parts)
    if data is None and any("price" in each.layout.roles for each in ledger.parts) and not len(ledger.rows):
        dropped = sum((each.dropped for each in ledger.parts), Counter[str]())
        left_out = f" Left out {dropped.total():,}: {itemised(dropped)}." if dropped else ""
        raise DwellcastError(f"no rows of data in {listed(entry.name for entry in entries)}.{left_out}")
    guesses: dict[str, list[str]] = {}
    for each in ledger.parts + extras.parts:
        for guess in each.guesses:
            guesses.setdefault(guess, []).append(each.name)
    cautions = [f"{listed(names, 2)}: {guess}" for guess, names in guesses.items()] + ledger.warnings + extras.warnings
    return Reading(
        found=data,
        paths=(*found.paths, *extras.paths),
        entries=entries,
        notes=tuple(ledger.notes),
        cautions=tuple(cautions),
        codes=codes,
        left_out=ledger.left_out,
        layouts=tuple(each.layout for each in ledger.parts if isinstance(data, Sales)),
    )


def _check(sources: tuple[Source, ...], options: ReadOptions) -> None:
    if not sources:
        raise DwellcastError("nothing to read. Give a file, a folder, a frame or a name such as texas.")
    for name in options.keys() - ReadOptions.__annotations__.keys():
        raise DwellcastError(
            f"there is no option {name}. The options for reading are {', '.join(ReadOptions.__annotations__)}."
        )
    for name, choices in (("dates", get_args(DateOrder)), ("decimal", get_args(DecimalMark))):
        if options.get(name) not in (None, *choices):
            raise DwellcastError(f"--{name} must be {' or '.join(choices)}.")
    try:
        b"a".decode(codecs.lookup(options.get("encoding") or "ascii").name, "ignore")
    except LookupError:
        raise DwellcastError(
            f"--encoding {options['encoding']} is unknown. Give one like cp1250 or shift-jis."
        ) from None


def _gazetteer(options: ReadOptions, found: Gathered) -> list[Sheet]:
    if (source := options.get("places")) is None:
        return []
    usable, paths = opened(source, "places", {})
    found.paths += paths
    return usable


def _rows(parts: list[Part], conditions: list[where.Condition], options: ReadOptions) -> pl.DataFrame:
    tables, read = [], 0
    for number, each in enumerate(parts):
        pieces = []
        with files.failures(each.name):
            for piece in parsing.rows(each, conditions, options, compared=len(parts) > 1):
                pieces.append(piece.with_columns(pl.lit(number, pl.UInt16).alias(PART)).rechunk())
                limits.check(each.name, read + each.read, limits.ROWS, "rows")
        tables += [traits.typed(_stacked(pieces), each)] if pieces else []
        read += each.read
    labels = {name for table in tables for name, kind in table.schema.items() if kind == pl.Categorical}
    return _stacked([traits.as_labels(table, labels) for table in tables])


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


def _data(
    ledger: Ledger, conditions: list[where.Condition], options: ReadOptions
) -> tuple[Panel | Sales | None, pl.DataFrame]:
    """The data, and each `region`'s `code` and `group`."""
    _prefer_one_measure(ledger)
    strays.drop(ledger)
    sales = panel_or_sales.are_sales(ledger)
    if not sales:
        ledger.drop(pl.col("void"), None)
    regions.drop_totals(ledger, sales=sales)
    named = regions.restore_spellings(ledger, regions.unify(ledger, sales=sales))
    member = pl.col("region").replace_strict(groups.collect(ledger), default=None, return_dtype=pl.String)
    named = named.with_columns(group=member)
    currency = options.get("currency") or _currency(ledger)
    if not sales:
        return to_panel.build(ledger, currency), named
    return to_sales.build(ledger, currency, {each: _span(each, conditions) for each in ledger.parts}), named


def _surrounded(
    data: Panel | Sales, named: pl.DataFrame, options: ReadOptions, found: Gathered, extras: Gathered
) -> Panel | Sales:
    """The data with its groups, covariates and scenario: those it came with, and those that were asked for."""
    if not found.surroundings and all(options.get(name) is None for name in ("group", "covariates", "scenario")):
        return data
    panel = data if isinstance(data, Panel) else data.to_panel()
    for earlier in found.surroundings:
        panel = panel.with_surroundings_of(earlier)
    if column := options.get("group"):
        panel = groups.with_groups(
            panel, column, dict(named.select("region", "group").drop_nulls().rows()), found.parts
        )
    panel = with_covariates(panel, dict(named.select("region", "code").drop_nulls().rows()), options, extras)
    return panel if isinstance(data, Panel) else replace(data, surroundings=panel)


def _prefer_one_measure(ledger: Ledger) -> None:
    """Of a folder's several kinds of price, such as an index and a median, read one."""
    measures = {each: each.layout.measure for each in ledger.live() if each.layout.measure}
    best = min(measures.values(), default=None)
    for each, measure in measures.items():
        if best and measure[1] != best[1]:
            ledger.warnings.append(
                f"set aside {each.name}: the {best[1]} is read, not the {measure[1]}; give it alone to use it"
            )
            ledger.drop(ledger.among([each]), "another kind of price")


def _currency(ledger: Ledger) -> str | None:
    priced = [each for each in ledger.live() if "price" in each.layout.roles and each.layout.currency]
    currencies = {each.layout.currency: each.name for each in priced}
    if len(currencies) > 1 and not all(str(each) in ("$", "USD") for each in currencies):
        stated = listed(f"{name} is in {currency}" for currency, name in currencies.items())
        raise DwellcastError(f"the prices are in different units: {stated}. Read them separately.")
    return next(iter(currencies), None)


def _span(each: Part, conditions: list[where.Condition]) -> pl.DataFrame:
    """The days that a table covers, within the dates that were asked for."""
    days = pl.concat(each.days).group_by("date").agg(pl.col("count").sum())
    for condition in Segment(each.table, each.layout, conditions).on_dates:
        days = days.filter(condition.holds(days["date"]))
    return days


def _entry(each: Part, kept: int) -> Entry:
    return Entry(
        name=each.name,
        kind=each.layout.name,
        encoding=each.table.sheet.encoding,
        noun="value" if each.table.wide else "row",
        read=each.read,
        kept=kept,
        dropped=dict(each.dropped),
        notes=tuple(each.notes),
    )
