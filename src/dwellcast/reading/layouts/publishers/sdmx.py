"""SDMX-CSV, long or wide, in which Eurostat, the OECD and the BIS publish; and the OECD's older export."""

import re

import polars as pl

from dwellcast.reading.cells import countries
from dwellcast.reading.cells.text import fold
from dwellcast.reading.layouts.declaration import Layout, Publisher, text
from dwellcast.reading.layouts.table import PERIOD, VALUE, Table

_AREAS = ("refarea", "geo", "cou", "location")
_UNITS = ("unitmeasure", "unit", "unitcode")
_MEASURE = ("HPI|Nominal house price.*|NOMINAL", "RHP|Real house price.*|REAL")
_UNIT = (r"I[0-4]\d(_[QMA])?", "628|IX|IDX.*|INX.*|.*index.*")
# By code or by label: the nominal index of all dwellings, by quarter, on the newest base.
_DEFAULTS = {
    "freq": ("Q|Quarterly", "M|Monthly"),
    "purchase": ("TOTAL",),
    "coicop": ("CP00|All-items.*",),
    "value": ("N|Nominal",),
    **dict.fromkeys(("measure", "ind", "subject"), _MEASURE),
    **dict.fromkeys(_UNITS, _UNIT),
}
_TOTAL = (
    r"^(\d[A-Z]|X[MW]|W|WLD|G\d+|(EU|EA|EEA|EFTA|OECD)[\d_]*)$"
    r"|(?i:^(euro area|european union|world|oecd)\b|aggregate|economies)"
)
_RATE = r"(?i)^(RCH|PCH)|^771\b|^(PC|PA)$|change|growth|per ?cent"
_EUROSTAT_WIDE = r"^(freq,.*geo)\\time"


def _layout(table: Table) -> Layout | None:
    columns = _dimensions(table)
    area = next((key for key in _AREAS if key in columns), None)
    date, value = (
        (PERIOD, VALUE)
        if table.wide
        else ("timeperiod", "obsvalue")
        if "obsvalue" in table.names
        else ("time", "value")
    )
    if table.wide == "down" or not area or not {date, value} <= table.names.keys():
        return None
    if value != "obsvalue" and not columns.keys() & {"freq", "flagcodes"}:
        return None
    labelled = {key: _label(table, key) for key in columns}
    code = columns[area].str.replace(r":.*", "")
    region = text(labelled[area]) if labelled[area] != area else columns[area].str.replace(r"^\w+: ?", "")
    said = pl.concat_str(
        [
            pl.lit(""),
            *(text(labelled[key]) if labelled[key] != key else columns[key] for key in _UNITS if key in columns),
        ],
        ignore_nulls=True,
    )
    base = pl.coalesce(said.str.extract(r"(\d{4}) ?= ?100"), "20" + said.str.extract(r"^I([0-4]\d)"))
    index = said.str.contains(f"(?i)^({'|'.join(_UNIT)})")
    return Layout(
        name=" ".join(["SDMX", *_agency(table)]),
        roles={
            "date": date,
            "region": region,
            "code": code,
            "name": region.replace({"UK": "GB", "EL": "GR"}).replace_strict(countries.names(), default=region),
            "total": code.str.contains(_TOTAL) | region.str.contains(_TOTAL),
            "price": value if _is_plain(table) else pl.col(value).str.replace(r"\s*[a-z]+\s*$", ""),
            "currency": pl.when(index).then(pl.coalesce("index, " + base + " = 100", pl.lit("index"))).otherwise(said),
        },
        segments={} if _is_plain(table) else columns,
        defaults={labelled[key]: each for key, each in _DEFAULTS.items() if key in columns and key != value},
        drops={"rates of change, not prices": said.str.contains(_RATE) & ~index},
        series=table.sheet.title or "covariate",
    )


def _is_plain(table: Table) -> bool:
    """False for Eurostat's wide files, whose first column holds every dimension, and whose figures carry flags."""
    return not re.match(_EUROSTAT_WIDE, next(iter(table.names.values())), re.IGNORECASE)


def _dimensions(table: Table) -> dict[str, pl.Expr]:
    if _is_plain(table):
        return {key: text(key) for key in table.names}
    key, heading = next(iter(table.names.items()))
    names = heading.partition("\\")[0].split(",")
    return {fold(name): text(key).str.split(",").list.get(n, null_on_oob=True) for n, name in enumerate(names)}


def _label(table: Table, key: str) -> str:
    """The column that spells out this one's codes, which follows it; or else this one."""
    keys = list(table.names)
    if key not in keys[:-1]:
        return key
    following = keys[keys.index(key) + 1]
    return (
        following if re.fullmatch(r"[A-Z][a-z].*", table.names[following]) and not table.names[key].istitle() else key
    )


def _agency(table: Table) -> list[str]:
    flows = [table.values(key) for key in ("dataflow", "structureid") if key in table.names]
    return [f"from {flow[0].partition(':')[0].replace('ESTAT', 'Eurostat')}" for flow in flows if len(flow)][:1]


DATA = Publisher(signature="", layout=_layout)
