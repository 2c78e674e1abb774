"""HM Land Registry's Price Paid Data: the bulk files, which have no header, and the search tool's export."""

import re
from dataclasses import replace
from functools import partial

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
# The search tool's export has no line end between its header and its first sale.
_GLUED_HEADER = re.compile(rb'\A([^\n"]*,linked_data_uri)(?=")')
# A postcode and a house's number or name are a whole address.
_BUILDING = text("postcode") + " " + text("paon")
_ADDRESS = joined(text("paon"), text("street")) + ", " + text("postcode")

_LAYOUT = Layout(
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
)

SALES = Publisher(
    signature="uniqueid pricepaid deeddate propertytype district",
    aliases=_ALIASES,
    headless={r"(?i)\{?[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12}\}?\t": _COLUMNS},
    mend=partial(_GLUED_HEADER.sub, rb"\1\n", count=1),
    layout=lambda table: replace(_LAYOUT, changes="monthly" in table.sheet.title.lower()),
)
