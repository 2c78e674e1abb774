"""The layout of anyone's own table."""

from __future__ import annotations

import re
import shlex

import polars as pl

from dwellcast.reading.cells.numbers import CURRENCY
from dwellcast.reading.conventions import DateOrder
from dwellcast.reading.formats.raw_sheets import Unrecognised
from dwellcast.reading.layouts import column_roles, traits, vocabulary
from dwellcast.reading.layouts.column_roles import Chosen
from dwellcast.reading.layouts.declaration import Layout, among, expression, text
from dwellcast.reading.layouts.headers import SERIES, SUBHEADING, VALUE, Table

_MEASURES = {"price", "volume"}
_MEASURE_COLUMNS = ("measure", "metric", "variable", "indicator", "statistic", "type", SUBHEADING)
_MEASURE_IN_NAME = r"(?i)(^|[ _:-]+)(prices?|sales|volume)([ _:-]+|$)"
_STATUS_COLUMNS = ("status", "salestatus", "transactionstatus")
_CANCELLED = ("cancelled", "canceled", "withdrawn", "deleted", "void", "fell through")
# These differ between two downloads of the same sale.
_BOOKKEEPING = r"^(no|index|row|rownumber|unnamed\d*|file|filename|source)$|#|download|export|extract|updated|retrieved"
_SYMBOLS = {"£": "GBP", "€": "EUR", "₩": "KRW", "원": "KRW", "만원": "10,000 KRW", "₹": "INR"}


def layout(table: Table, given: Chosen, measure: str | None, *, alone: bool) -> Layout:
    """`given` holds the columns that the user has named, and `measure` what the user says a wide table holds."""
    chosen, guesses = column_roles.choose(table, given)
    roles = {role: column_roles.expression(table, role, keys) for role, keys in chosen.items() if keys}
    cells = VALUE if table.wide else "value" if "value" in column_roles.spare(table, chosen) else None
    if cells and "price" not in roles and "date" in roles:
        measured = _measured(table, chosen, cells, measure)
        roles = roles | measured if table.wide else measured | roles
    if "date" not in roles or not roles.keys() & _MEASURES:
        raise Unrecognised(column_roles.advice(table, chosen, "date" if "date" not in roles else "price"))

    sized = any("area" in key or key == "전용면적" for key in chosen.get("area", ())) or bool(given.get("area"))
    homes = roles.keys() & {"unit", "building"} or (sized and "volume" not in roles)
    sales = False if table.wide else True if homes else False if "volume" in roles else None
    unused = ["volume"] if sales else ["unit", "building", "area", "floor"] if sales is False else []
    unused += [] if roles.keys() >= {"lat", "lon"} else ["lat", "lon"]
    roles = {role: column for role, column in roles.items() if role not in unused}

    if roles.keys() >= {"unit", "building"} and _recurs(table, chosen["unit"][0], chosen["building"][0]):
        unit, building = (expression(roles[role]).str.strip_chars() for role in ("unit", "building"))
        roles["unit"] = pl.when(unit != "").then(pl.concat_str(building, unit, separator=", ", ignore_nulls=True))

    left = column_roles.spare(table, chosen)
    labels = [key for key in left if not column_roles.is_numeric(table, key)]
    if table.wide == "across" and "region" not in chosen and left:
        roles["region"] = (labels or left)[0]
    doubtful = "region" not in roles and "region" not in chosen and (labels or "volume" in roles) and not homes
    roles.setdefault("region", pl.lit("all" if alone else vocabulary.place_in(table.sheet.title) or "all"))
    flags = [among(key, *_CANCELLED) for key in _STATUS_COLUMNS if key in left]
    flags += [among(key, "y", "yes", "true", "1") for key in _CANCELLED if key in left]
    cancelled = pl.any_horizontal(pl.lit(False), *flags) if sales is not False else pl.lit(False)
    shown = {role: " + ".join(table.names[key] for key in keys) for role, keys in chosen.items() if role in roles}
    renamed = [f"{role} = {name}" for role, name in shown.items() if name not in ("", role, "period")]
    return Layout(
        name="a wide table" if table.wide else "a table",
        roles=roles,
        traits={} if sales is False else traits.candidates(table, left),
        sales=sales,
        drops={"cancelled": cancelled},
        withdrawn=cancelled,
        identity=tuple(
            key for key in left if not re.search(_BOOKKEEPING, key) and key not in _STATUS_COLUMNS + _CANCELLED
        ),
        currency=_currency(table, chosen["price"][0] if chosen.get("price") else cells),
        dates=_order(table.names[chosen["date"][0]]),
        notes=(f"columns: {', '.join(renamed)}",) if renamed else (),
        guesses=tuple(guesses),
        own=True,
        unknown_region=column_roles.advice(table, chosen, "region") + " (region=none if all is one)"
        if doubtful
        else None,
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
        raise Unrecognised(
            f"{table.sheet.name}: by its title, this holds neither prices nor numbers of sales. "
            f"If it holds prices, pass --columns {shlex.quote(f'price={table.sheet.title}')}"
        )
    return {role: cells}


def _split(label: pl.Expr, cells: str) -> dict[str, pl.Expr | str]:
    """The cells as prices or as counts, by what each row's label says."""
    kind = label.map_batches(_measures, pl.String, is_elementwise=True)
    return {role: pl.when(kind == role).then(cells) for role in sorted(_MEASURES)}


def _measures(labels: pl.Series) -> pl.Series:
    said = {label: vocabulary.measure(label) for label in labels.drop_nulls().unique()}
    return labels.replace_strict(said, default=None, return_dtype=pl.String)


def _currency(table: Table, price: str | None) -> str | None:
    """From a `currency` column, the price's heading, or the signs in its cells."""
    if price is None:
        return None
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
