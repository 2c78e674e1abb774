"""Singapore's Housing & Development Board: resale flat prices."""

from datetime import date

import polars as pl

from dwellcast.reading.layouts.declaration import Layout, Publisher, joined, text

_KIND = text("flattype").str.replace("-", " ").str.to_uppercase()
_STREET = text("streetname").str.replace("\u2019", "'").str.to_uppercase()
_STOREYS = [pl.col("storeyrange").str.extract(pattern).cast(pl.Float64) for pattern in (r"^\s*(\d+)", r"(\d+)\s*$")]


def _provisional(newest: date) -> date | None:
    """The file that starts in 2017 grows daily, so its last month is still in progress. Earlier files are closed."""
    return newest.replace(day=1) if newest.year >= 2017 else None


SALES = Publisher(
    signature="month town block streetname resaleprice",
    layout=Layout(
        name="HDB resale prices",
        sales=True,
        roles={
            "date": "month",
            "price": "resaleprice",
            "region": text("town").str.to_uppercase(),
            "building": joined(text("block").str.to_uppercase(), _STREET),
            "area": "floorareasqm",
            "floor": (_STOREYS[0] + _STOREYS[1]) / 2,
        },
        # Every lease is for 99 years, so what is left of it follows from the year that it began.
        traits={
            "kind": _KIND,
            "design": text("flatmodel").str.to_uppercase(),
            "built": "leasecommencedate",
            "street": _STREET,
        },
        segments={"flattype": _KIND},
        provisional=_provisional,
        currency="SGD",
    ),
)
