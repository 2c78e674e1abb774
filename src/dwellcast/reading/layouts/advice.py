"""What to tell a user whose columns are unclear. The option that is shown works when it is pasted."""

from __future__ import annotations

import shlex

import numpy as np

from dwellcast.reading.layouts import contents, traits, vocabulary
from dwellcast.reading.layouts.column_roles import Chosen, spare
from dwellcast.reading.layouts.table import Table
from dwellcast.reading.refusals import UnclearColumns
from dwellcast.wording import listed


def unclear(table: Table, chosen: Chosen, missing: str, aside: str = "") -> UnclearColumns:
    """The refusal of a table with no column for the role `missing`, with `--columns` filled in by the values."""
    likely = dict(chosen)
    for role, guess in (("date", _date), ("price", _price), ("region", _region)):
        if role not in likely and (key := guess(table, [key for key in spare(table, likely) if table.names[key]])):
            likely[role] = [key]
    names = {role: "+".join(table.names[key] for key in likely.get(role, ())) for role in ("date", "price", "region")}
    names[missing] = names.get(missing) or ("none" if missing == "region" else "")
    if names[missing] and (table.wide or (names["date"] and (names["price"] or "volume" in chosen))):
        flag = ",".join(f"{role}={name}" for role, name in names.items() if name)
        remedy = f"{aside}Name them, as with --columns {shlex.quote(flag)}"
    else:
        absent = "date" if not names["date"] else "price"
        remedy = f"None looks like a {absent}. If one is, head it `{absent}`."
    columns = [name[:40] for name in table.headings]
    remedy = f"Its columns are: {listed(columns, 25)}. {remedy}"
    return UnclearColumns(
        table.sheet.name, f"does not show which column holds the {missing}", remedy, columns=len(columns)
    )


def without_prices(table: Table, chosen: Chosen) -> list[str]:
    """For a table that has counts and no price, the option that names the likeliest column, if there is one."""
    key = _price(table, [key for key in spare(table, chosen) if table.names[key]])
    flag = key and shlex.quote(f"price={table.names[key]}")
    return [f"no column is named as a price; if {table.names[key]} is one, pass --columns {flag}"] if key else []


def _date(table: Table, left: list[str]) -> str | None:
    dated = [key for key in left if contents.is_spelled_date(table, key)]
    return dated[0] if dated else None


def _price(table: Table, left: list[str]) -> str | None:
    """Of the numbers that are not years, codes or rates, the largest."""
    sizes = {}
    for key in (key for key in left if len(table.values(key)) and contents.is_numeric(table, key)):
        values, heading = contents.numbers(table, key), table.names[key]
        coded = table.values(key).str.contains(r"^0\d").any() or traits.is_code(heading)
        if coded or traits.objection(heading) == traits.IDENTIFIER or vocabulary.measure(heading) == "other":
            continue
        if (
            np.isfinite(values).any()
            and np.nanmin(values) >= 0
            and not (contents.is_spelled_date(table, key) or contents.is_year(table, key))
        ):
            varied = 2 * len(np.unique(values)) > len(values)
            sizes[key] = varied, np.nanmedian(values)
    return max(sizes, key=sizes.__getitem__, default=None)


def _region(table: Table, left: list[str]) -> str | None:
    """Of the labels, one that recurs; words before numbers."""
    ranks = {}
    for key in left:
        values, numeric = table.values(key), contents.is_numeric(table, key)
        recurs = 2 * values.n_unique() <= len(values)
        whole = values.str.contains(r"^\d+$").all() and not contents.is_year(table, key)
        if (
            len(values)
            and not contents.is_spelled_date(table, key)
            and (not numeric or (recurs and whole and key in ("area", "zone")))
        ):
            ranks[key] = recurs or len(values) < 20, values.n_unique() > 1, key == "area"
    return max(ranks, key=ranks.__getitem__, default=None)
