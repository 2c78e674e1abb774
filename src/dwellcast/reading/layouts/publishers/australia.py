"""The Australian Bureau of Statistics' time series workbooks, whose headings read `Measure ; Place ;`."""

import polars as pl

from dwellcast.reading.layouts.declaration import Layout, Publisher, text
from dwellcast.reading.layouts.table import PERIOD, SERIES, VALUE, Table

_MEASURE = pl.col(SERIES).str.extract(r"^([^;]*)")
_PLACE = pl.col(SERIES).str.extract(r"([^;]*);\s*$").str.strip_chars()
_PRICE = _MEASURE.str.contains(r"(?i)^(median|mean) price|price index") & ~_MEASURE.str.contains("(?i)change")
_COUNT = _MEASURE.str.contains(r"(?i)^number of .*transfers")


def _layout(table: Table) -> Layout:
    units = table.sample.filter(_PRICE)["unit"]
    return Layout(
        name="Australian Bureau of Statistics",
        roles={
            "date": PERIOD,
            "region": _PLACE,
            "total": _PLACE.str.contains("(?i)^australia$|weighted average"),
            "price": pl.when(_PRICE).then(VALUE),
            "volume": pl.when(_COUNT).then(VALUE),
        },
        segments={
            "dwelling": _MEASURE.str.extract(r"(?i)(house|attached|residential)").str.to_lowercase(),
            "seriestype": text("seriestype"),
        },
        defaults={"dwelling": ("house",), "seriestype": ("original",)},
        drops={"neither prices nor numbers of sales": ~(_PRICE | _COUNT)},
        provisional=lambda newest: newest.replace(day=1),
        notes=("the newest quarter is preliminary: its count is provisional, and its price will be revised",),
        currency="1,000 AUD" if units.str.contains("'000").any() else "AUD" if (units == "$").any() else "index",
    )


WORKBOOK = Publisher(signature=f"{SERIES} seriesid unit", layout=_layout)
