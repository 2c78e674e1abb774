"""The layout of anyone's own table."""

from __future__ import annotations

import re
import shlex
from dataclasses import replace

import numpy as np
import polars as pl

from dwellcast.reading.cells.numbers import CURRENCY
from dwellcast.reading.cells.text import words
from dwellcast.reading.conventions import DateOrder
from dwellcast.reading.layouts import advice, column_roles, contents, traits, vocabulary
from dwellcast.reading.layouts.column_roles import Chosen
from dwellcast.reading.layouts.declaration import Layout, among, expression, text
from dwellcast.reading.layouts.table import SERIES, SUBHEADING, VALUE, Table
from dwellcast.reading.refusals import OtherMeasure

_MEASURES = {"price", "volume"}
_MEASURE_COLUMNS = ("measure", "metric", "variable", "indicator", "statistic", "type", SUBHEADING)
_MEASURE_IN_NAME = r"(?i)(^|[ _:-]+)(prices?|sales|volume)([ _:-]+|$)"
_STATUS_COLUMNS = ("status", "salestatus", "transactionstatus")
_CANCELLED = ("cancelled", "canceled", "withdrawn", "deleted", "void", "fell through")
_SYMBOLS = {"£": "GBP", "€": "EUR", "₩": "KRW", "원": "KRW", "만원": "10,000 KRW", "₹": "INR"}


def layout(table: Table, given: Chosen, measure: str | None, *, alone: bool, last_resort: bool = False) -> Layout:
    """`given` holds the columns that the user has named, and `measure` what the user says a wide table holds.

    As a `last_resort`, a table's only number is its price.
    """
    chosen, guesses = column_roles.choose(table, given)
    if last_resort and (lone := _lone_columns(table, chosen)):
        chosen |= lone
        guesses.append(f"the price is from {table.names[lone['price'][0]]}, the only column of numbers")
    roles = {role: column_roles.expression(table, role, keys) for role, keys in chosen.items() if keys}
    cells = VALUE if table.wide else "value" if "value" in column_roles.spare(table, chosen) else None
    if cells and "price" not in roles and "date" in roles:
        measured = _measured(table, chosen, cells, measure)
        roles = roles | measured if table.wide else measured | roles
    if "date" not in roles or not roles.keys() & _MEASURES:
        raise advice.unclear(table, chosen, "date" if "date" not in roles else "price")
    guesses += advice.without_prices(table, chosen) if alone and not (table.wide or "price" in roles) else []
    left = column_roles.spare(table, chosen)
    if "area" in left and "region" not in chosen and not table.wide and len(table.values("area")):
        raise advice.unclear(
            table, chosen, "region", "Its area looks like a district's number; if it is a size, head it `floor area`. "
        )

    sized = any("area" in key or not key.isascii() for key in chosen.get("area", ())) or bool(given.get("area"))
    homes = roles.keys() & {"unit", "building"} or (sized and "volume" not in roles)
    sales = False if table.wide else True if homes else False if "volume" in roles else None
    unused = ["volume"] if sales else ["unit", "building", "area", "floor"] if sales is False else []
    unused += [] if roles.keys() >= {"lat", "lon"} else ["lat", "lon"]
    roles = {role: column for role, column in roles.items() if role not in unused}

    labels = [key for key in left if not contents.is_numeric(table, key)]
    if table.wide == "across" and "region" not in chosen and left:
        roles["region"] = (labels or left)[0]
    doubtful = "region" not in roles and "region" not in chosen and (labels or "volume" in roles) and not homes
    roles.setdefault("region", pl.lit("all" if alone else vocabulary.place_in(table.sheet.title) or "all"))
    shown = {role: " + ".join(table.names[key] for key in keys) for role, keys in chosen.items() if role in roles}
    renamed = [f"{role} = {name}" for role, name in shown.items() if name not in ("", role, "period")]
    found = Layout(
        name="a wide table" if table.wide else "a table",
        roles=roles,
        indicators={} if sales or table.wide else _indicators(table, chosen, left),
        sales=sales,
        currency=_currency(table, chosen["price"][0] if chosen.get("price") else cells),
        dates=_order(table.names[chosen["date"][0]]),
        notes=(f"columns: {', '.join(renamed)}",) if renamed else (),
        guesses=tuple(guesses),
        own=True,
        unknown_region=str(advice.unclear(table, chosen, "region", "If all of it is one region, that is `none`. "))
        if doubtful
        else None,
    )
    return found if sales is False else _of_sales(found, table, chosen, left)


def _lone_columns(table: Table, chosen: Chosen) -> Chosen:
    """The price of a table with one date and one number; and if it has no header, the region of its one label."""
    left = [key for key in column_roles.spare(table, chosen) if table.names[key] and len(table.values(key))]
    numeric = [key for key in left if contents.is_numeric(table, key)]
    labels = [key for key in left if key not in numeric]
    if chosen.keys() != {"date"} or len(numeric) != 1 or len(labels) > (not table.headed):
        return {}
    if vocabulary.measure(table.names[numeric[0]]) in ("other", "volume"):
        return {}
    return {"price": numeric} | ({"region": labels} if labels else {})


def _indicators(table: Table, chosen: Chosen, left: list[str]) -> dict[str, str]:
    """The further numbers of a table in Nixtla's form; of any other, the indicators that go by their usual names."""
    if (chosen["date"], chosen.get("price")) == (["ds"], ["y"]):
        numeric = [key for key in left if len(table.values(key)) and contents.is_numeric(table, key)]
        return {table.names[key]: key for key in numeric if not contents.is_bookkeeping(key)}
    return {name: key for key, name in vocabulary.INDICATORS.items() if key in left}


def _of_sales(found: Layout, table: Table, chosen: Chosen, left: list[str]) -> Layout:
    """The layout with what applies if its rows are sales."""
    roles = dict(found.roles)
    if roles.keys() >= {"unit", "building"} and _recurs(table, chosen["unit"][0], chosen["building"][0]):
        unit, building = (expression(roles[role]).str.strip_chars() for role in ("unit", "building"))
        roles["unit"] = pl.when(unit != "").then(pl.concat_str(building, unit, separator=", ", ignore_nulls=True))
    ids = [key for key in vocabulary.DEAL if key in left and 4 * table.values(key).n_unique() > len(table.sample)]
    if ids := ids or [key for key in vocabulary.PARCEL if key in table.names]:
        roles["deal"] = ids[0]
    flags = [among(key, *_CANCELLED) for key in _STATUS_COLUMNS if key in left]
    flags += [among(key, "y", "yes", "true", "1") for key in _CANCELLED if key in left]
    cancelled = pl.any_horizontal(pl.lit(False), *flags)
    return replace(
        found,
        roles=roles,
        traits=traits.candidates(table, [key for key in left if key not in _STATUS_COLUMNS + _CANCELLED]),
        drops={"cancelled": cancelled},
        withdrawn=cancelled,
        identity=tuple(
            key for key in left if not contents.is_bookkeeping(key) and key not in _STATUS_COLUMNS + _CANCELLED
        ),
        blocks=True,
    )


def _recurs(table: Table, unit: str, building: str) -> bool:
    """Whether units are numbered within their buildings, so that several have a flat 2A."""
    pairs = table.sample.select(_unit=unit, _building=building).filter(pl.all_horizontal(pl.all() != "")).unique()
    return pairs["_unit"].n_unique() < 0.95 * len(pairs)


def _measured(table: Table, chosen: Chosen, cells: str, measure: str | None) -> dict[str, pl.Expr | str]:
    """The roles of a column of values: by a column that names each row's measure, or else by the table's title."""
    if measure:
        return {measure: cells}
    for key in column_roles.spare(table, chosen):
        said = [vocabulary.measure(value) for value in table.values(key).unique()]
        if key != cells and any(said) and (key in _MEASURE_COLUMNS or (all(said) and len(said) > 1)):
            chosen["measure"] = [key]
            return _split(text(key), cells)
    if table.wide == "down":
        names = table.values(SERIES).unique()
        if len(names) > 1 and names.str.contains(_MEASURE_IN_NAME).all():
            place = pl.col(SERIES).str.replace(_MEASURE_IN_NAME, "")
            return {"region": place, **_split(pl.col(SERIES).str.extract(_MEASURE_IN_NAME, 2), cells)}
        if len(names) < 2 or sum(vocabulary.measure(name) is not None for name in names) * 2 >= len(names):
            return {}
    role = vocabulary.measure(table.sheet.title) or vocabulary.measure(table.preamble) or "price"
    if role == "other":
        flag = shlex.quote(f"price={table.sheet.title}")
        problem = "by its title holds neither prices nor numbers of sales"
        raise OtherMeasure(table.sheet.name, problem, f"If it holds prices, pass --columns {flag}")
    return {role: cells}


def _split(label: pl.Expr, cells: str) -> dict[str, pl.Expr | str]:
    """The cells as prices or as counts, by what each row's label says."""
    kind = label.map_batches(_measures, pl.String, is_elementwise=True)
    return {role: pl.when(kind == role).then(cells) for role in sorted(_MEASURES)}


def _measures(labels: pl.Series) -> pl.Series:
    said = {label: vocabulary.measure(label) for label in labels.drop_nulls().unique()}
    return labels.replace_strict(said, default=None, return_dtype=pl.String)


def _currency(table: Table, price: str | None) -> str | None:
    """From a `currency` column, the price's heading, or the signs in its cells. An index has no currency."""
    if price is None:
        return None
    said = table.names[price] if price not in (VALUE, "value") else f"{table.sheet.title} {table.preamble}"
    indexed = words(said) & {"index", "indices", "hpi"} or re.search(r"= ?100\b|(?i:hpi|[a-z]index)", said)
    if indexed and np.nan_to_num(contents.numbers(table, price)).max(initial=0) < 20_000:  # Zillow's is in dollars.
        return vocabulary.index_unit(said)
    stated = table.values("currency").unique().to_list() if "currency" in table.names else []
    if len(stated) == 1:
        return str(stated[0])
    heading = table.names[price].replace("_", " ")
    scale = re.search(r"(?i)\b(?:(000s?|thousands?|k)|(millions?|m))\b", heading)
    signs = table.values(price).str.extract(f"({CURRENCY})").drop_nulls().unique().to_list()
    signs = re.findall(rf"(?<![A-Z])({CURRENCY})(?![A-Z]{{2}})", heading.upper()) or signs
    if len(signs) != 1:
        return None
    return ("" if not scale else "1,000 " if scale[1] else "1,000,000 ") + str(_SYMBOLS.get(signs[0], signs[0]))


def _order(heading: str) -> DateOrder | None:
    if re.search(r"(?i)dd\W?mm\W?yy", heading):
        return "day-first"
    return "month-first" if re.search(r"(?i)mm\W?dd\W?yy", heading) else None
