"""Which column plays each role: as the user says, or else by its name and its first values."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Mapping

import polars as pl

from dwellcast.errors import DwellcastError
from dwellcast.reading.cells import dates
from dwellcast.reading.cells.numbers import CURRENCY, UNITS
from dwellcast.reading.cells.text import words
from dwellcast.reading.formats.raw_sheets import Unrecognised
from dwellcast.reading.layouts import vocabulary
from dwellcast.reading.layouts.declaration import joined, text
from dwellcast.reading.layouts.headers import PERIOD, SERIES, VALUE, Table
from dwellcast.wording import listed

Chosen = dict[str, list[str]]
"""For each role, the keys of its columns: several for a date or a region in parts, none for a role switched off."""

_SYNONYMS = {"period": "date", "latitude": "lat", "longitude": "lon", "sales": "volume"}
_DATE_PARTS = [
    *((year, within, "day") for year in ("year", "yr") for within in ("month", "period", "quarter", "qtr")),
    *(("saleyear", "salemonth", "saleday"), ("yrsold", "mosold", ""), ("년", "월", "일")),
]
# Places of one name are told apart by what they lie in: Portland, OR and Portland, ME.
_WITHIN: dict[str, tuple[str, ...]] = dict.fromkeys(
    ("city", "town", "cityname", "county", "countyname"), ("state", "statename")
)
_WITHIN |= dict.fromkeys(("district", "borough", "suburb"), ("city", "town", "state"))
_UNIT_OF_MEASURE = rf"(?i)^({CURRENCY})\b|^[$£€]|index|dollar|euro|pound|number|percent|=100|^count$"


def requested(columns: Mapping[str, str] | str | None, roles: Collection[str] = vocabulary.ROLES) -> dict[str, str]:
    """The `columns` option as a name for each role."""
    if isinstance(columns, str):
        pairs = [pair.partition("=") for pair in re.split(r",(?=\s*\w+\s*=)", columns) if pair.strip()]
        if not all(sign for _, sign, _ in pairs):
            raise DwellcastError(f"--columns {columns}: write ROLE=NAME, as in --columns price=Amount,region=Town.")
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
    merged = [key for key in keys if role in ("date", "region") and _is_merged(table, key)]
    cells = {key: text(key).forward_fill() if key in merged else text(key) for key in keys}
    if len(keys) == 1:
        return cells[keys[0]] if merged else keys[0]
    if role != "date":
        return joined(*cells.values(), by=", ")
    parts = ["Q" + cell.str.strip_chars("Qq") if key in ("quarter", "qtr") else cell for key, cell in cells.items()]
    return pl.concat_str([part.str.strip_suffix(".0") for part in parts], separator=" ")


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
        if role in chosen or not (found := _candidates(table, role, spare(table, chosen))):
            continue
        best = found[0]
        if any(key.startswith(f"{best}#") for key in table.names) and "#" not in best:
            raise Unrecognised(f"{table.sheet.name}: two columns are named {table.names[best]}. Rename one of them.")
        chosen[role] = [best, *[key for key in _WITHIN.get(best, ()) if key in found][:1]]
        rivals = [table.names[key] for key in found if key not in chosen[role] + _codes(best)]
        if rivals and role in ("date", "price", "volume", "region") and best not in (role, "period", "uniqueid"):
            guesses.append(f"the {role} is from {table.names[best]}, not {listed(rivals)}; --columns changes that")
    return chosen | _companions(table, chosen), guesses


def advice(table: Table, chosen: Chosen, missing: str) -> str:
    """The message that shows `--columns` filled in as far as it can be."""
    left = [key for key in spare(table, chosen) if table.names[key]]
    likely = {
        "date": [],
        "price": [key for key in left if is_numeric(table, key)],
        "region": [key for key in left if not is_numeric(table, key)],
    }
    flag = []
    for role, keys in likely.items():
        if keys or role in ("date", "price", missing) or chosen.get(role):
            keys = chosen.get(role) or (keys if len(keys) == 1 else [])
            flag.append(f"{role}={'+'.join(table.names[key] for key in keys) or 'NAME'}")
    names = [" ".join(name.split())[:40] for name in table.names.values() if name]
    return (
        f"{table.sheet.name}: cannot tell which column holds the {missing}. Its columns are: {listed(names, 25)}. "
        f"Name them with --columns {shlex.quote(','.join(flag))}"
    )


def spare(table: Table, chosen: Chosen) -> list[str]:
    """The keys of the columns that have no role yet."""
    taken = {VALUE}.union(*chosen.values())
    return [key for key in table.names if key not in taken]


def is_numeric(table: Table, key: str) -> bool:
    """Whether most of the first values are numbers. An empty column does."""
    values = table.values(key).str.replace_all(UNITS, "")
    return values.str.contains(r"^\W*\d[\d\W]*([eE][-+]?\d+|[kKmM])?\W*$").sum() * 2 >= len(values)


def _candidates(table: Table, role: str, left: list[str]) -> list[str]:
    known = [key for key in vocabulary.ALIASES[role] if key in left]
    numeric = [key for key in known if (role in ("volume", "area") or key == "area") and is_numeric(table, key)]
    if role == "date":
        dated = [key for key in left if _is_dated(table, key)] if len(known) != 1 else []
        spelled = [key for key in dated if not table.values(key).str.contains(r"^\d+\.?\d*$").any()]
        return [key for key in known if key in dated] or known or (spelled if len(spelled) == 1 else [])
    if role == "price" and "x" in table.names:  # Beside an x, y is a coordinate and not Nixtla's value.
        known = [key for key in known if key != "y"]
    if role == "price" and not known:
        said = {key: words(table.names[key]) for key in left}
        priced = [key for key in left if "price" in said[key] and not said[key] & vocabulary.NOT_A_LEVEL]
        return priced if len(priced) == 1 and is_numeric(table, priced[0]) else []
    if role == "volume" and {"volume", "sales"} <= set(numeric):
        # In the trade, either may be a sum of money. The count is the smaller.
        digits = {key: table.values(key).str.extract(r"([\d,]+)").str.len_chars().to_list() for key in numeric[:2]}
        return sorted(digits, key=lambda key: max(filter(None, digits[key]), default=99))
    if role == "region":
        known = [key for key in known if key != "area" or key not in numeric]
    if role == "unit":
        return [key for key in known if not table.values(key).str.contains(_UNIT_OF_MEASURE).any()]
    return [key for key in known if key in numeric or key == role] if role in ("volume", "area") else known


def _is_merged(table: Table, key: str) -> bool:
    """Whether each value is written once, at the top of its run of rows, as merged cells and pivot tables leave it."""
    sample = table.sample.filter(pl.any_horizontal(pl.all() != ""))
    written = sample[key].filter(sample[key] != "")
    return not table.wide and 0 < 2 * len(written) <= len(sample) and sample[key][0] != "" and written.is_unique().all()


def _is_dated(table: Table, key: str) -> bool:
    values = table.values(key).head(10)
    return sum(map(dates.is_date, values)) * 2 > len(values)


def _date_parts(table: Table, left: list[str]) -> list[str]:
    """Year and month or quarter, where they stand apart and no column gives the whole day."""
    if any(table.values(key).str.contains(r"\d\D+\d+\D+\d").any() for key in vocabulary.ALIASES["date"] if key in left):
        return []
    for year, within, day in _DATE_PARTS:
        if year in left and within in left and not _is_dated(table, within):
            return [year, within, *([day] if day in left else [])]
    return []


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
