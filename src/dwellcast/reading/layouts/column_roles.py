"""Which column plays each role: as the user says, or else by its name and its first values."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from dwellcast.errors import DwellcastError
from dwellcast.reading.cells.text import words
from dwellcast.reading.layouts import contents, vocabulary
from dwellcast.reading.layouts.declaration import joined, text
from dwellcast.reading.layouts.table import PERIOD, SERIES, VALUE, Table
from dwellcast.reading.refusals import Unrecognised
from dwellcast.wording import listed

Chosen = dict[str, list[str]]
"""For each role, the keys of its columns: several for a date or a region in parts, none for a role switched off."""

_SYNONYMS = {"period": "date", "latitude": "lat", "longitude": "lon", "sales": "volume"}
# Places of one name are told apart by what they lie in: Portland, OR and Portland, ME.
_WITHIN: dict[str, tuple[str, ...]] = dict.fromkeys(
    ("city", "town", "cityname", "county", "countyname"), ("state", "statename")
)
_WITHIN |= dict.fromkeys(("district", "borough", "suburb"), ("city", "town", "state"))


def requested(
    columns: Mapping[str, str] | Sequence[str] | None, roles: Collection[str] = vocabulary.ROLES
) -> dict[str, str]:
    """The `columns` option as a name for each role. Of two for one role, the later stands."""
    if columns is not None and not isinstance(columns, Mapping):
        text = columns if isinstance(columns, str) else ",".join(columns)
        pairs = [pair.partition("=") for pair in re.split(r",(?=\s*\w+\s*=)", text) if pair.strip()]
        if not all(sign for _, sign, _ in pairs):
            raise DwellcastError(f"--columns {text}: write ROLE=NAME, as in --columns price=Amount,region=Town.")
        columns = {role: name for role, _, name in pairs}
    names = {}
    for role, name in (columns or {}).items():
        role = role.strip().lower()
        role = role if role in roles else _SYNONYMS.get(role, role)
        if role not in roles:
            raise DwellcastError(f"--columns: {role} is not a role. The roles are {', '.join(roles)}.")
        names[role] = str(name or "none").strip()
    return names


def named(table: Table, names: Mapping[str, str]) -> Chosen:
    """The requested columns that this table has. `A+B` joins two, and `none` switches a role off."""
    chosen: Chosen = {}
    for role, name in names.items():
        keys = [table.find(name)] if table.find(name) else [table.find(part) for part in name.split("+")]
        if all(keys):
            chosen[role] = [key for key in keys if key]
        elif name.lower() == "none":
            chosen[role] = []
    return chosen


def expression(table: Table, role: str, keys: list[str]) -> pl.Expr | str:
    """One column, or several as one: year, month and day; or town and state."""
    merged = [key for key in keys if role in ("date", "region") and contents.is_merged(table, key)]
    cells = {key: text(key).forward_fill() if key in merged else text(key) for key in keys}
    if len(keys) == 1:
        return cells[keys[0]] if merged else keys[0]
    if role != "date":
        return joined(*cells.values(), by=", ")
    # Across years the numbers themselves show quarters. Within one, only the name can.
    quarters = [key for key in keys if key in vocabulary.QUARTER and contents.counts_up_to(table, key, 4)]
    parts = [
        pl.when(cell.str.contains(r"^\d")).then("Q" + cell).otherwise(cell) if key in quarters else cell
        for key, cell in cells.items()
    ]
    return pl.concat_str([parts[0], *(part.fill_null("") for part in parts[1:])], separator=" ").str.replace_all(
        r"\.0\b", ""
    )


def choose(table: Table, given: Chosen) -> tuple[Chosen, list[str]]:
    """The given roles and those that the names suggest, with a line for each choice that had rivals."""
    chosen, guesses = dict(given), []
    if table.wide == "down":
        return {"date": [PERIOD], "region": [SERIES]}, []
    if table.wide:
        chosen["date"] = [PERIOD]
    elif "date" not in chosen and (parts := _date_parts(table, spare(table, chosen))):
        chosen["date"] = parts
    for role in ("region", "lat", "lon") if table.wide else vocabulary.ROLES:
        if role in chosen or not (found := _candidates(table, role, chosen)):
            continue
        best = found[0]
        if any(key.startswith(f"{best}#") for key in table.names) and "#" not in best:
            raise Unrecognised(
                table.sheet.name, f"is unclear: two columns are named {table.names[best]}", "Rename one of them."
            )
        chosen[role] = [best, *[key for key in _WITHIN.get(best, ()) if key in found][:1]]
        rivals = [table.names[key] for key in found if key not in chosen[role] + _codes(best)]
        if rivals and role in ("date", "price", "volume", "region") and best not in (role, "period", "uniqueid"):
            guesses.append(f"the {role} is from {table.names[best]}, not {listed(rivals)}; --columns changes that")
    return chosen | _companions(table, chosen), guesses


def spare(table: Table, chosen: Chosen) -> list[str]:
    """The keys of the columns that have no role yet."""
    taken = {VALUE}.union(*chosen.values())
    return [key for key in table.names if key not in taken]


def _candidates(table: Table, role: str, chosen: Chosen) -> list[str]:
    """The spare columns whose names suggest the role and whose values allow it, the likeliest first."""
    left = spare(table, chosen)
    known = [key for key in vocabulary.ALIASES[role] if key in left]
    match role:
        case "date":
            if dated := [key for key in known if contents.is_dated(table, key)]:
                return dated
            spelled = [key for key in left if contents.is_spelled_date(table, key)]
            return spelled if len(spelled) == 1 else known
        case "price":  # Nixtla's `y` is a coordinate beside an x, and may be the year.
            known = [key for key in known if key != "y" or not ("x" in table.names or _is_the_year(table, chosen))]
            said = {key: words(table.names[key]) for key in left}
            priced = [key for key in left if "price" in said[key] and not said[key] & vocabulary.NOT_A_LEVEL]
            return known or (priced if len(priced) == 1 and contents.is_numeric(table, priced[0]) else [])
        case "volume":
            known = [key for key in known if key == role or contents.is_numeric(table, key)]
            if {"volume", "sales"} <= set(
                known
            ):  # In the trade, either may be a sum of money. The count is the smaller.
                return sorted(known[:2], key=lambda key: np.nan_to_num(contents.numbers(table, key)).max() or np.inf)
        case "region":
            return [key for key in known if key != "area" or not contents.is_numeric(table, key)]
        case "building" | "unit":
            return [
                key for key in known if "building" in chosen or contents.names_homes(table, key, chosen.get("date", []))
            ]
        case "area":
            known = [key for key in known if contents.is_numeric(table, key)]
            price = None if chosen.get("region") else next(iter(chosen.get("price", ())), None)
            return [
                key for key in known if key != "area" or not contents.is_zone(table, key, price, sized=len(known) > 1)
            ]
    return known


def _is_the_year(table: Table, chosen: Chosen) -> bool:
    """Whether `y` holds years, which are the date's if there is one."""
    if not contents.is_year(table, "y") or not (dates := chosen.get("date")):
        return contents.is_year(table, "y")
    return all(year[:4] in day for year, day in table.sample.select("y", dates[0]).rows())


def _date_parts(table: Table, left: list[str]) -> list[str]:
    """Year and month or quarter, where they stand apart and no column gives the whole day."""
    if any(table.values(key).str.contains(r"\d\D+\d+\D+\d").any() for key in vocabulary.ALIASES["date"] if key in left):
        return []
    years = [key for key in vocabulary.YEAR if key in left and (key != "y" or contents.is_year(table, key))]
    within = [key for key in vocabulary.WITHIN_YEAR if key in left and not contents.is_dated(table, key)]
    # Whatever they are called, a year and then a number up to twelve make a date, if the table has no other.
    pairs = (
        [
            [year, key]
            for year, key in pairwise(left)
            if contents.is_year(table, year) and contents.counts_up_to(table, key, 12)
        ]
        if not (years and within) and (years or not table.headed)
        else []
    )
    if pairs and not any(contents.is_spelled_date(table, key) for key in left):
        return pairs[0]
    return [years[0], within[0], *[key for key in vocabulary.DAY if key in left][:1]] if years and within else []


def _codes(key: str) -> list[str]:
    """The keys that a column of codes for these names could have."""
    return [key.removesuffix("name") + ending for ending in ("code", "id", "fips")]


def _companions(table: Table, chosen: Chosen) -> Chosen:
    """The roles that depend on the others."""
    left, more = spare(table, chosen), {}
    if "address" in left and not table.wide and "volume" not in chosen:
        more["building" if chosen.get("unit") == ["unit"] else "unit"] = ["address"]
    if "provisionalvolume" in left:
        more["provisional_volume"] = ["provisionalvolume"]
    if region := chosen.get("region"):
        more["code"] = [key for key in _codes(region[0]) if key in left][:1]
        more["name"] = ["name"] if region == ["region"] and "name" in left else []
    return {role: keys for role, keys in more.items() if keys and role not in chosen}
