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
from dwellcast.reading.conventions import DateOrder, DecimalMark
from dwellcast.reading.discovery import Gathered, gather
from dwellcast.reading.formats.sheet import Sheet
from dwellcast.reading.options import ReadOptions, Source
from dwellcast.reading.panels import assembly as panel_assembly
from dwellcast.reading.result import Entry, Reading, SetAside, itemised
from dwellcast.reading.rows import measures, panel_or_sales, periods, regions, stacking, strays, totals, where
from dwellcast.reading.rows.ledger import PART, Ledger
from dwellcast.reading.rows.parsing import Part
from dwellcast.reading.sales import assembly as sales_assembly
from dwellcast.reading.sources import opened
from dwellcast.reading.surroundings import covariates, groups, weights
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
    ledger = Ledger(found.parts, stacking.all_rows(found.parts, conditions, options), found.notes, found.warnings)
    for condition in conditions if found.parts else ():
        condition.check()
    data, extras, codes = None, Gathered(indicators=found.indicators), {}
    if len(ledger.rows):
        data, named = _data(ledger, conditions, options)
        codes = dict(named.select("region", "code").drop_nulls().rows())
        data = data and placed(data, named, gazetteer, found.places, ledger)
        data = data and _surrounded(data, named, options, found, extras)
    if data is None:
        covariates.set_aside(extras, options)
    kept = dict(ledger.rows[PART].value_counts().rows()) if found.parts else {}
    entries = tuple(_entry(each, kept.get(number, 0)) for number, each in enumerate(ledger.parts))
    entries += tuple(_entry(each, each.read - each.dropped.total()) for each in extras.parts)
    if data is None and any("price" in each.layout.roles for each in ledger.parts) and not len(ledger.rows):
        dropped = sum((each.dropped for each in ledger.parts), Counter[str]())
        left_out = f" Left out {dropped.total():,}: {itemised(dropped)}." if dropped else ""
        raise DwellcastError(f"no rows of data in {listed(entry.name for entry in entries)}.{left_out}")
    return Reading(
        found=data,
        paths=(*found.paths, *extras.paths),
        entries=entries,
        notes=tuple(ledger.notes),
        cautions=(*_guesses([*ledger.parts, *extras.parts], entries), *ledger.warnings, *extras.warnings),
        codes=codes,
        left_out=ledger.left_out,
        layouts=tuple(each.layout for each in ledger.parts if isinstance(data, Sales)),
    )


def _guesses(parts: list[Part], entries: tuple[Entry, ...]) -> list[str]:
    """Each guess once, with the files that it was made of."""
    guesses: dict[tuple[str, bool], list[str]] = {}
    for part, entry in zip(parts, entries, strict=True):
        for guess in part.guesses:
            guesses.setdefault((guess, entry.kept > 0), []).append(part.name)
    return [(str if used else SetAside)(f"{listed(names, 2)}: {guess}") for (guess, used), names in guesses.items()]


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


def _data(
    ledger: Ledger, conditions: list[where.Condition], options: ReadOptions
) -> tuple[Panel | Sales | None, pl.DataFrame]:
    """The data, and each `region`'s `code` and `group`."""
    measures.keep_one(ledger)
    periods.keep_shortest(ledger)
    strays.drop(ledger)
    sales = panel_or_sales.are_sales(ledger)
    if not sales:
        ledger.drop(pl.col("void"), None)
    totals.drop(ledger, sales=sales)
    named = regions.restore_spellings(ledger, regions.unify(ledger, sales=sales))
    member = pl.col("region").replace_strict(groups.collect(ledger), default=None, return_dtype=pl.String)
    named = named.with_columns(group=member)
    currency = options.get("currency") or measures.currency(ledger)
    if not sales:
        return panel_assembly.build(ledger, currency), named
    return sales_assembly.build(ledger, currency, conditions), named


def _surrounded(
    data: Panel | Sales, named: pl.DataFrame, options: ReadOptions, found: Gathered, extras: Gathered
) -> Panel | Sales:
    """The data with its groups, weights, covariates and scenario: those it came with, and those that were asked for."""
    asked = any(options.get(name) is not None for name in ("group", "weights", "covariates", "scenario"))
    if not (asked or found.surroundings or found.indicators):
        return data
    panel = data if isinstance(data, Panel) else data.to_panel()
    for earlier in found.surroundings:
        panel = panel.with_surroundings_of(earlier)
    if column := options.get("group"):
        panel = groups.with_groups(
            panel, column, dict(named.select("region", "group").drop_nulls().rows()), found.parts
        )
    codes = dict(named.select("region", "code").drop_nulls().rows())
    if (source := options.get("weights")) is not None:
        panel = weights.with_weights(panel, codes, source, options, extras)
    panel = covariates.with_covariates(panel, codes, options, extras)
    return panel if isinstance(data, Panel) else replace(data, surroundings=panel)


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
