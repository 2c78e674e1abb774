"""HM Land Registry's Price Paid Data: the bulk files, which have no header, and the search tool's export."""

import re

import polars as pl

from dwellcast.reading.layouts.declaration import Layout, Publisher, among, joined, last_year, text

_COLUMNS = (
    "unique_id price_paid deed_date postcode property_type new_build estate_type paon saon street locality town "
    "district county transaction_category record_status"
)
_ALIASES = {
    "transactionuniqueidentifier": "uniqueid",
    "transactionid": "uniqueid",
    "price": "pricepaid",
    "dateoftransfer": "deeddate",
    "oldnew": "newbuild",
    "duration": "estatetype",
    "ppdcategorytype": "transactioncategory",
    "recordstatusmonthlyfileonly": "recordstatus",
}
# A postcode and a house's number or name are a whole address.
_BUILDING = text("postcode") + " " + text("paon")
_ADDRESS = joined(text("paon"), text("street")) + ", " + text("postcode")

SALES = Publisher(
    signature="uniqueid pricepaid deeddate propertytype district",
    aliases=_ALIASES,
    headless=(re.compile(r"\{?[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12}\}?", re.IGNORECASE), _COLUMNS),
    layout=Layout(
        name="Price Paid Data",
        sales=True,
        roles={
            "date": "deeddate",
            "price": "pricepaid",
            "region": "district",
            "building": _BUILDING,
            "unit": pl.coalesce(text("saon") + ", " + _ADDRESS, _ADDRESS),
            "id": pl.col("uniqueid").str.strip_chars("{} "),
            "amends": among("recordstatus", "C", "D"),
        },
        traits={"kind": "propertytype", "new": "newbuild", "tenure": "estatetype", "street": "street"},
        drops={
            "deleted by the publisher": among("recordstatus", "D"),
            "not market sales (category B)": among("transactioncategory", "B"),
            "not homes (type O)": among("propertytype", "O"),
        },
        withdrawn=among("recordstatus", "C", "D"),
        nominal=100,
        provisional=last_year,
        currency="GBP",
    ),
)
