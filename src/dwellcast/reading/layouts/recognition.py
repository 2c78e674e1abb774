"""Deciding what a sheet is: a publisher's file, or anyone's own table."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from dwellcast.reading.cells.text import bare, fold
from dwellcast.reading.formats.sheet import Sheet
from dwellcast.reading.layouts import column_roles, generic, headers, vocabulary, wide
from dwellcast.reading.layouts.declaration import Layout, text
from dwellcast.reading.layouts.publishers import PUBLISHERS
from dwellcast.reading.layouts.table import VALUE, Table, long
from dwellcast.reading.refusals import OtherMeasure, Unrecognised

_KNOWN = vocabulary.KNOWN.union(*({*each.signature.split(), *each.aliases} for each in PUBLISHERS))


def recognise(sheet: Sheet, names: Mapping[str, str], *, alone: bool) -> tuple[Table, Layout]:
    """The sheet's table and how to read it. `names` are the user's for some roles; `alone`, that it is the only one."""
    found = headless(sheet) or headers.locate(sheet, _KNOWN | set(map(bare, names.values())))
    if not found.wide and not published(found) and not column_roles.named(found, names):
        return _long_or_down(found, names, alone)
    return _laid_out(found, names, alone)


def _long_or_down(found: Table, names: Mapping[str, str], alone: bool) -> tuple[Table, Layout]:
    """With no publisher to go by, the table is long; or else wide, with time down; or else one date and one number."""
    try:
        return _laid_out(found, names, alone)
    except Unrecognised as error:
        refusal = error
    if turned := wide.down(found.sheet):
        try:
            return _laid_out(turned, names, alone)
        except OtherMeasure:
            raise
        except Unrecognised:
            pass
    if not alone:
        raise refusal
    return found, generic.layout(found, {}, None, alone=True, last_resort=True)


def titled(sheet: Sheet, names: Mapping[str, str]) -> str | None:
    """The role that the user has given to the whole of a wide table, by naming its file or its sheet."""
    titles = {fold(sheet.title), fold(sheet.name), fold(sheet.name.replace("\\", "/").rsplit("/")[-1])} - {""}
    return next((role for role in ("price", "volume") if fold(names.get(role, "")) in titles), None)


def headless(sheet: Sheet) -> Table | None:
    """The sheet under a publisher's names, if it is one of the files that have no header."""
    for pattern, names in (each for publisher in PUBLISHERS for each in publisher.headless.items()):
        header = names.split()
        first = next((n for n, row in enumerate(sheet.top) if sum(map(bool, row)) > len(header) / 2), None)
        if (
            first is not None
            and re.match(pattern, "\t".join(sheet.top[first]))
            and len(sheet.top[0]) >= len(header) - 1
        ):
            return long(sheet, header[: len(sheet.top[0])], first)
    return None


def published(found: Table) -> tuple[Table, Layout] | None:
    """The table under its publisher's keys, and its layout. None for anyone's own table."""
    for publisher in PUBLISHERS:
        renamed = found.with_aliases(publisher.aliases)
        if not renamed.names.keys() >= set(publisher.signature.split()):
            continue
        layout = publisher.layout(renamed) if callable(publisher.layout) else publisher.layout
        if layout is not None:
            return renamed, replace(layout, aliases=publisher.aliases)
    return None


def _laid_out(found: Table, names: Mapping[str, str], alone: bool) -> tuple[Table, Layout]:
    measure = titled(found.sheet, names)
    if known := published(found):
        return known[0], _overridden(known[1], known[0], names, measure if found.wide else None)
    return found, generic.layout(found, column_roles.named(found, names), measure, alone=alone)


def _overridden(layout: Layout, found: Table, names: Mapping[str, str], measure: str | None) -> Layout:
    """A publisher's layout, with the user's columns in place of its own."""
    given = column_roles.named(found, names)
    stale = set(given) | ({"code"} if "region" in given else set()) | ({"price", "volume"} if measure else set())
    roles = {role: column for role, column in layout.roles.items() if role not in stale}
    roles |= {role: column_roles.expression(found, role, keys) for role, keys in given.items() if keys}
    roles |= {role: text(keys[0]) for role, keys in given.items() if role in ("building", "unit") and len(keys) == 1}
    roles.setdefault("region", pl.lit("all"))
    if measure:
        return replace(layout, roles=roles | {measure: VALUE}, drops={}, indicators={}, guesses=(), measure=None)
    return replace(layout, roles=roles)
