"""Sources to a Reading: gather the tables, read their rows, apply the rules that span them, and place the regions."""

from __future__ import annotations

import codecs
from dataclasses import replace
from typing import Unpack, get_args

import numpy as np
import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.reading import files, kind, limits, panels, part, places, regions, strays, transactions, where
from dwellcast.reading.account import Entry, Reading
from dwellcast.reading.gather import Gathered, gather, sheets
from dwellcast.reading.ledger import PART, Ledger
from dwellcast.reading.options import DateOrder, DecimalMark, ReadOptions, Source
from dwellcast.reading.part import Part
from dwellcast.reading.segment import Segment
from dwellcast.reading.sheet import Sheet
from dwellcast.reading.text import counted, listed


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
    ledger = Ledger(found.parts, _rows(found.parts, conditions, options), found.notes, found.warnings)
    for condition in conditions:
        condition.check()
    data = _data(ledger, conditions, options, gazetteer) if len(ledger.rows) else None
    entries = _entries(ledger)
    if data is None and any("price" in each.layout.roles for each in ledger.parts) and not len(ledger.rows):
        reasons = [f"{count:,} {reason}" for entry in entries for reason, count in entry.dropped.items()]
        left_out = f" Left out: {listed(reasons, separator='; ')}." if reasons else ""
        raise DwellcastError(f"no rows of data in {listed(entry.name for entry in entries)}.{left_out}")
    guesses: dict[str, list[str]] = {}
    for each in ledger.parts:
        for guess in each.guesses:
            guesses.setdefault(guess, []).append(each.name)
    cautions = [f"{listed(names, 2)}: {guess}" for guess, names in guesses.items()] + ledger.warnings
    return Reading(
        found=data, paths=tuple(found.paths), entries=entries, notes=tuple(ledger.notes), cautions=tuple(cautions)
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
    own = Gathered()
    opened = list(sheets(source, "places", {}, own))
    found.paths += own.paths
    if not (usable := [each for each in opened if isinstance(each, Sheet)]):
        raise DwellcastError(str(opened[0]))
    return usable


def _rows(parts: list[Part], conditions: list[where.Condition], options: ReadOptions) -> pl.DataFrame:
    pieces, read = [], 0
    for number, each in enumerate(parts):
        with files.failures(each.name):
            for piece in part.rows(each, conditions, options, compared=len(parts) > 1):
                pieces.append(piece.with_columns(pl.lit(number, pl.UInt16).alias(PART)).rechunk())
                limits.check(each.name, read + each.read, limits.ROWS, "rows")
        read += each.read
    schema = {name: kind for piece in pieces for name, kind in piece.schema.items()}
    absent = {name: pl.lit(False if kind == pl.Boolean else None, kind) for name, kind in schema.items()}
    # Stacked, not copied: the pieces stay the columns' chunks.
    rows = pl.DataFrame(schema=schema)
    for piece in pieces:
        filled = piece.with_columns(value.alias(name) for name, value in absent.items() if name not in piece)
        rows.vstack(filled[list(schema)].rechunk(), in_place=True)
    return rows


def _data(
    ledger: Ledger, conditions: list[where.Condition], options: ReadOptions, gazetteer: list[Sheet]
) -> Panel | Sales | None:
    _prefer_one_measure(ledger)
    strays.drop(ledger)
    sales = kind.are_sales(ledger)
    regions.drop_totals(ledger, sales=sales)
    named = regions.unify(ledger, sales=sales)
    currency = options.get("currency") or _currency(ledger)
    data: Panel | Sales | None
    if sales:
        data = transactions.build(ledger, currency, {each: _span(each, conditions) for each in ledger.parts})
    else:
        data = panels.build(ledger, currency)
    return data and _placed(data, named, gazetteer, ledger)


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


def _placed(data: Panel | Sales, named: pl.DataFrame, gazetteer: list[Sheet], ledger: Ledger) -> Panel | Sales:
    """The places file comes first, then the data's own coordinates, then the bundled US towns."""
    named = named.filter(pl.col("region").is_in(ledger.rows["region"].unique().cast(pl.String).implode())).sort(
        "region"
    )
    own: dict[str, places.Point] = {}
    if isinstance(data, Panel) and data.coordinates is not None:
        own = {
            region: (lat, lon)
            for region, (lat, lon) in zip(data.regions, data.coordinates, strict=True)
            if np.isfinite(lat + lon)
        }
    located = isinstance(data, Sales) and "lat" in data.table
    given = places.from_sheets(gazetteer, named) if gazetteer else {}
    towns = (
        {}
        if located
        else places.us_towns(region for region in named["region"] if region not in own and region not in given)
    )
    if towns:
        ledger.notes.append(f"Placed by their names, from GeoNames: {counted(len(towns), 'region')}")
    points = towns | own | given
    if gazetteer and (absent := [region for region in named["region"] if region not in given]):
        ledger.warnings.append(
            f"{counted(len(absent), 'region')} not in {gazetteer[0].name}: {listed(absent, 5, '; ')}"
        )
    if (gazetteer or towns) and (absent := [region for region in named["region"] if region not in points]):
        ledger.notes.append(f"Without coordinates: {listed(absent, 200, '; ')}")
    if not (given or towns):
        return data
    if isinstance(data, Sales):
        return replace(data, places=points)
    return replace(data, coordinates=np.array([points.get(region, (np.nan, np.nan)) for region in data.regions]))


def _entries(ledger: Ledger) -> tuple[Entry, ...]:
    kept = dict(ledger.rows[PART].value_counts().rows())
    return tuple(
        Entry(
            name=each.name,
            kind=each.layout.name + _encoding(each.table.sheet),
            noun="value" if each.table.wide else "row",
            read=each.read,
            kept=kept.get(number, 0),
            dropped=dict(each.dropped),
            notes=tuple(each.notes),
        )
        for number, each in enumerate(ledger.parts)
    )


def _encoding(sheet: Sheet) -> str:
    return "" if sheet.encoding in (None, "utf-8") else f", in {sheet.encoding}"
