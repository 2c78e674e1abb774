"""The UK House Price Index: HM Land Registry's full, price and sales files, and London's workbook of them."""

from dataclasses import replace

import polars as pl

from dwellcast.reading.layouts import vocabulary
from dwellcast.reading.layouts.declaration import Layout, Publisher, last_year, text
from dwellcast.reading.layouts.table import PERIOD, SERIES, SUBHEADING, VALUE, Table

_CODE = r"^[EWSNK]\d{8}$"


def _shared(name: str, date: str, region: str, code: str) -> Layout:
    northern_ireland = text(code).str.starts_with("N")
    return Layout(
        name=name,
        roles={
            "date": date,
            "region": region,
            "code": code,
            "total": ~text(code).str.contains("^(E0[6-9]|W06|S12|N09)"),
            "quarterly": northern_ireland & (text(code) != "N92000002"),
        },
        # Each month of a Northern Irish quarter repeats its figures, which are not known until its last.
        drops={"repeats of Northern Ireland's quarterly figures": northern_ireland & (pl.col("_month") % 3 != 0)},
        provisional=last_year,
        currency="GBP",
    )


def _long(table: Table) -> Layout | None:
    found = {"price": "averageprice", "volume": "salesvolume"}
    if "averageprice" not in table.names and "index" in table.names:
        found["price"] = "index"
    found = {role: key for role, key in found.items() if key in table.names}
    if not found or not table.sample["areacode"].str.contains(_CODE).any():
        return None
    shared = _shared("UK House Price Index", "date", "regionname", "areacode")
    return _measured(replace(shared, roles={**shared.roles, **found}), index=found.get("price") == "index")


def _london(table: Table) -> Layout | None:
    role = vocabulary.measure(table.sheet.title) or "price"
    if role == "other" or not table.sample[SUBHEADING].str.contains(_CODE).any():
        return None
    shared = _shared("UK House Price Index for London", PERIOD, SERIES, SUBHEADING)
    typical = table.sample.select(pl.col(VALUE).cast(pl.Float64, strict=False).median()).item() or 0
    return _measured(replace(shared, roles={**shared.roles, role: VALUE}), index=role == "price" and typical < 1000)


def _measured(layout: Layout, *, index: bool) -> Layout:
    if index:
        return replace(layout, measure=(9, "index"), currency="index")
    return replace(layout, measure=(1, "average price")) if "price" in layout.roles else layout


LONG = Publisher(signature="date regionname areacode", layout=_long)
LONDON = Publisher(signature=f"{SERIES} {SUBHEADING}", layout=_london)
