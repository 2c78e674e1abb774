"""Statistics Netherlands (CBS): StatLine's tables of existing homes, in Dutch or English, with numbered columns."""

import re

import polars as pl

from dwellcast.reading.layouts.declaration import Layout, Publisher, text
from dwellcast.reading.layouts.table import Table

_COLUMNS = {
    "price": r"(priceindex|prijsindex)[a-z]*\d+",
    "volume": r"(numberof|aantal)?(solddwellings|verkochtewoningen)\d+",
}
_CODED = text("regions").str.extract(r"^(NL|LD|PV|CR|GM)\d")


def _layout(table: Table) -> Layout | None:
    found = {role: key for role, name in _COLUMNS.items() for key in reversed(table.names) if re.fullmatch(name, key)}
    if "price" not in found:
        return None
    region = text("regions") if "regions" in table.names else pl.lit("Netherlands")
    return Layout(
        name="Statistics Netherlands",
        roles={"date": "periods", "region": region, "total": region.str.contains("^(NL01|Nederland)$"), **found},
        segments={"level": _CODED} if "regions" in table.names else {},
        defaults={"level": ("CR", "PV", "GM", "LD"), "typeofdwelling": ("T.*",)},
        currency="index",
    )


TABLE = Publisher(
    signature="periods",
    aliases={"perioden": "periods", "regios": "regions", "typewoning": "typeofdwelling"},
    layout=_layout,
)
