"""Ireland's Residential Property Price Register. Addresses are free text, so they do not identify homes."""

from datetime import date

import polars as pl

from dwellcast.reading.layouts.declaration import Layout, Publisher, among, text

_IS_NEW = pl.col("descriptionofproperty").str.contains("(?i)^new|nua")
_NEW = _IS_NEW.replace_strict({True: "Y", False: "N"}, return_dtype=pl.String)
_ADDRESS = text("address").str.to_uppercase().str.replace(r"(,\s*(CO\.? [^,]+|COUNTY [^,]+|DUBLIN( \d+W?)?))+$", "")
# An address starts with a flat, or with a number and a street, and ends with a town or a suburb.
_FLAT = r"^(APT|APARTMENT|FLAT|UNIT)\b"
_STREET = _ADDRESS.str.replace(rf"{_FLAT}[^,]*,", "").str.extract(r"^\s*(?:NO\.? ?)?(?:\d+[A-Z]?\b[ ,]*)?([^,]+)")
_TRAITS: dict[str, pl.Expr | str] = {
    "new": _NEW,
    "flat": _ADDRESS.str.contains(_FLAT).replace_strict({True: "Y", False: "N"}, return_dtype=pl.String),
    "size": "propertysizedescription",
    "street": _STREET,
    "locality": _ADDRESS.str.extract(r",\s*([^,]+)$"),
    "postcode": pl.coalesce(text("eircode").str.head(3), text("postalcode")),
}


def _provisional(newest: date) -> date:
    """Sales are filed up to three months late."""
    year, month = divmod(12 * newest.year + newest.month - 3, 12)
    return date(year, month + 1, 1)


SALES = Publisher(
    signature="dateofsale county price notfullmarketprice",
    layout=Layout(
        name="Irish Property Price Register",
        sales=True,
        roles={"date": "dateofsale", "price": "price", "region": "county"},
        traits=_TRAITS,
        drops={"not full market price": among("notfullmarketprice", "Yes")},
        identity=("address",),
        segments={"newbuild": _NEW.fill_null("N")},
        provisional=_provisional,
        blocks=True,
        currency="EUR",
        dates="day-first",
        notes=("new homes' prices exclude VAT, as the register gives them",),
    ),
)
