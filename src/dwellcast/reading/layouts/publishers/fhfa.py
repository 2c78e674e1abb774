"""The US Federal Housing Finance Agency's House Price Index: the master file, and those of metros and of states."""

import polars as pl

from dwellcast.reading.layouts.declaration import Layout, Publisher, among, text

_QUARTER = r"\t(19|20)\d\d\t[1-4]\t(-|[\d.,]+)(\t|$)"
_PERIOD = pl.when(among("frequency", "monthly")).then(pl.lit("M")).otherwise(pl.lit("Q")) + text("period")

INDEX = Publisher(
    signature="placename yr period indexnsa",
    aliases={"metroname": "placename", "state": "placename", "cbsa": "placeid", "qtr": "period"},
    headless={
        r"[^\t]+, [A-Z]{2}[^\t]*\t\d{5}" + _QUARTER: "place_name place_id yr period index_nsa standard_error",
        r"([A-Z]{2}|USA|DV_[A-Z]+)" + _QUARTER + r"\t*$": "place_name yr period index_nsa",
    },
    layout=Layout(
        name="FHFA House Price Index",
        roles={
            "date": text("yr") + _PERIOD,
            "region": text("placename").str.replace_all(r"\s+", " "),
            "code": "placeid",
            "total": among("placename", "USA", "United States"),
            "price": "indexnsa",
        },
        defaults={
            "hpitype": ("traditional",),
            "hpiflavor": ("all-transactions", "purchase-only"),
            "frequency": ("quarterly",),
            "level": ("MSA", "State"),
        },
        currency="index",
        notes=("the index is not seasonally adjusted",),
    ),
)
