"""Realtor.com's inventory files: asking prices, and no sales."""

import polars as pl

from dwellcast.reading.layouts.declaration import Layout, Publisher, text

_COUNTY = text("countyname").str.to_titlecase()
_COUNTY_IN_STATE = _COUNTY.str.head(-2) + _COUNTY.str.tail(2).str.to_uppercase()

HISTORY = Publisher(
    signature="monthdateyyyymm medianlistingprice",
    layout=Layout(
        name="Realtor.com",
        roles={
            "date": "monthdateyyyymm",
            "region": pl.coalesce(
                text("postalcode").str.zfill(5), _COUNTY_IN_STATE, text("cbsatitle"), text("state"), text("country")
            ),
            "code": pl.coalesce(text("countyfips").str.zfill(5), text("cbsacode"), text("stateid")),
            "total": text("country").is_not_null(),
            "price": "medianlistingprice",
        },
        indicators={
            "inventory": "activelistingcount",
            "days_to_pending": "mediandaysonmarket",
            "new_listings": "newlistingcount",
        },
        measure=(8, "median list price"),
        currency="USD",
        notes=(
            "prices are median asking prices; the file has no sales",
            "days_to_pending is its median days on the market",
        ),
    ),
)
