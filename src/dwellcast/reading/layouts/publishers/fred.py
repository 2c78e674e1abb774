"""Downloads from the St. Louis Fed's FRED: a date, and a column for each series under its id."""

import polars as pl

from dwellcast.reading.layouts.declaration import Layout, Publisher
from dwellcast.reading.layouts.table import PERIOD, SERIES, VALUE, Table

# FHFA's, Case-Shiller's and the BIS's indices; then median and mean sale prices, list prices and Zillow's values.
_INDEX = pl.col(SERIES).str.contains(r"^[A-Z\d]*(HPI[A-Z\d]*|XR(NSA|SA)|628BIS)$|^SPCS\d\dR(NSA|SA)$")
_DOLLARS = pl.col(SERIES).str.contains(r"^(MSP|ASP|MEDLISPRI[A-Z]{2}$|MEDLISPRI\d|HOSMEDUS)|UCSFRCOND")
_NATION = r"^(USSTHPI|CSUSHPI(NSA|SA)|SPCS\d\dR(NSA|SA)|[MA]SPUS|MEDLISPRIUS)$"


def _layout(table: Table) -> Layout | None:
    index, dollars = table.sample.select(index=_INDEX.any(), dollars=_DOLLARS.any()).row(0)
    if not (index or dollars) or not {"observation_date", "DATE"} & set(table.sheet.top[table.skip - 1]):
        return None
    return Layout(
        name="FRED",
        roles={"date": PERIOD, "region": SERIES, "total": pl.col(SERIES).str.contains(_NATION), "price": VALUE},
        drops={"not a house price index" if index else "not a house price": ~(_INDEX if index else _DOLLARS)},
        currency="index" if index else "USD",
    )


DOWNLOAD = Publisher(signature=SERIES, layout=_layout)
