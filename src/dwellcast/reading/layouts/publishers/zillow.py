"""Zillow Research: a region to a row, a month to a column. Only the file's name says what the numbers are."""

import re
from dataclasses import replace

import polars as pl

from dwellcast.reading.cells.text import fold
from dwellcast.reading.layouts.declaration import NEW_HOMES, Layout, Publisher, among, joined, text
from dwellcast.reading.layouts.table import PERIOD, VALUE, Table

# The first pattern that the folded file name holds gives the role and the measure. Earlier prices are preferred.
_MEASURES = {
    "zhvf|growth|perc|pct|cut|ratio|tolist|income|payment|afford|zordi|totaltransaction|persqft|foreclos": (None, ""),
    "invt|inventory": ("indicator", "inventory"),
    "dozpending|daystopending": ("indicator", "days_to_pending"),
    "markettemp|heat": ("indicator", "heat"),
    "newlistings": ("indicator", "new_listings"),
    "doz|days|listings|pending": (None, ""),
    "salescount|salecount": ("volume", "sales count"),
    "mediansaleprice|saleprices": ("price", "median sale price"),
    "meansaleprice": ("price", "mean sale price"),
    "zhvi": ("price", "home value index"),
    "mlp|listingprice|listprice": ("price", "median list price"),
    "zori|zri|rental": ("price", "rent"),
}
_STOCKS = {"new_?con": NEW_HOMES, "_sfrcondo": "houses and condos", "_sfr_": "houses", "_condo_": "condos"}
_OTHER = {"neither prices nor numbers of sales": pl.lit(True)}
_NAME = text("regionname")
_STATE = pl.coalesce(text("state"), text("statename"))
_ZIP = _NAME.str.contains(r"^\d{3,5}$")
_WITHIN_STATE = text("state").is_not_null() & ~_NAME.str.contains(r", [A-Z]{2}$") & ~among("regiontype", "state")
_REGION = (
    pl.when(_ZIP)
    .then(_NAME.str.zfill(5))
    .when(_WITHIN_STATE)
    .then(joined(_NAME, text("city"), _STATE, by=", "))
    .otherwise(_NAME)
)
_SHARED = Layout(
    name="Zillow",
    roles={
        "date": PERIOD,
        "region": _REGION,
        "code": "regionid",
        "total": among("regiontype", "country") | among("regionname", "United States"),
    },
    segments={"state": _STATE},
    currency="USD",
)


def _layout(table: Table) -> Layout:
    title = table.sheet.title.lower()
    stock = next((stock for pattern, stock in _STOCKS.items() if re.search(pattern, title)), None)
    for rank, (pattern, (role, name)) in enumerate(_MEASURES.items()):
        if not re.search(pattern, fold(title)):
            continue
        if role is None:
            return replace(_SHARED, drops=_OTHER)
        if role == "indicator":
            return replace(_SHARED, indicators={name: VALUE})
        rank, name = (rank + len(_MEASURES), f"{name} of {stock}") if stock == NEW_HOMES else (rank, name)
        smoothed = "sm" in title.split("_")
        return replace(
            _SHARED,
            name=f"Zillow {name}",
            roles={**_SHARED.roles, role: VALUE},
            measure=(rank, name) if role == "price" else None,
            stock=stock,
            series="rent" if name == "rent" else None,
            notes=("the series is smoothed, so it looks easier to forecast than sales are",) if smoothed else (),
        )
    if "_uc_" in title:  # Zillow's own name, for a measure that is not known here.
        return replace(_SHARED, drops=_OTHER)
    typical = table.sample.select(pl.col(VALUE).cast(pl.Float64, strict=False).median()).item() or 0
    role, noun = ("price", "prices") if typical >= 20_000 else ("volume", "numbers of sales")
    guess = f"the name does not say what the file measures; by their size, the cells were read as {noun}"
    return replace(_SHARED, roles={**_SHARED.roles, role: VALUE}, guesses=(guess,))


WIDE = Publisher(signature=f"regionname sizerank {VALUE}", layout=_layout)
