"""Redfin's Data Center: the market trackers, and exports from its dashboard."""

import polars as pl

from dwellcast.reading.layouts.declaration import Layout, Publisher, among, text

_NATIONAL = among("region", "National")
_MEASURES = {"price": "mediansaleprice", "volume": "homessold"}
_WINDOW = among("periodduration", "90")

TRACKER = Publisher(
    signature="periodbegin periodend periodduration region mediansaleprice",
    layout=Layout(
        name="Redfin market tracker",
        roles={
            "date": "periodend",
            "region": text("region").str.strip_prefix("Zip Code: "),
            "code": "tableid",
            "total": _NATIONAL,
            "quarterly": _WINDOW,
            **_MEASURES,
        },
        defaults={"propertytype": "All Residential", "isseasonallyadjusted": "false,f"},
        drops={"90-day windows that overlap the calendar quarters": _WINDOW & (pl.col("_month") % 3 != 0)},
        currency="USD",
    ),
)

DASHBOARD = Publisher(
    signature="region monthofperiodend mediansaleprice",
    layout=Layout(
        name="Redfin dashboard export",
        roles={"date": "monthofperiodend", "region": "region", "total": _NATIONAL, **_MEASURES},
        currency="USD",
    ),
)
