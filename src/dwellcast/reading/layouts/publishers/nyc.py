"""New York City's Department of Finance: rolling and annual sales."""

import polars as pl

from dwellcast.reading.layouts.declaration import Layout, Publisher, joined, text

_BOROUGHS = {"1": "Manhattan", "2": "Bronx", "3": "Brooklyn", "4": "Queens", "5": "Staten Island"}
_CLASS = text("buildingclasscategory").str.extract(r"^(\d+)").cast(pl.Int32, strict=False)
_HOUSE = _CLASS.is_in([1, 2, 3])
_HOME = _HOUSE | _CLASS.is_in([4, 9, 10, 12, 13, 15, 16, 17])
_BUILDING = (
    text("address")
    .str.to_uppercase()
    .str.extract(r"^([^,]+)")
    .str.replace_all(r"(\d)(ST|ND|RD|TH)\b", "${1}")
    .str.replace(r"\bSTREET\b", "ST")
    .str.replace(r"\bAVENUE\b", "AVE")
    .str.replace_all(r"\s+", " ")
    .str.strip_chars()
)
_NUMBER = pl.coalesce(text("apartmentnumber"), text("address").str.extract(r",\s*(.+)$"))
# Each condominium has a tax lot of its own, numbered from 1001. A co-op's flats share their building's.
_OWN_LOT = pl.when(text("lot").str.contains(r"^[1-6]\d{3}$")).then("LOT " + text("lot"))
_FLAT = pl.coalesce(_NUMBER.str.to_uppercase().str.replace_all("[-# ]", ""), _OWN_LOT)
_STOREY = _FLAT.str.extract(r"^(\d{1,2})(?:[A-Z]|\d\d$)")
# A deal for several homes shows its whole price on each. Round prices also coincide, so those must share a block.
_BLOCK = pl.when(text("saleprice").str.ends_with("000")).then(text("block"))
_HOMES_IN_DEAL = pl.struct("block", "lot", "address", "apartmentnumber").n_unique()
_SHARED_PRICE = _HOMES_IN_DEAL.over("borough", "saledate", "saleprice", _BLOCK, _HOME) > 1
_NOMINAL = 10_000

SALES = Publisher(
    signature="borough neighborhood buildingclasscategory block lot saleprice saledate",
    layout=Layout(
        name="New York City sales",
        sales=True,
        roles={
            "date": "saledate",
            "price": "saleprice",
            "region": joined(text("neighborhood").str.to_titlecase(), text("borough").replace(_BOROUGHS), by=", "),
            "building": _BUILDING,
            "unit": pl.when(_HOUSE).then(_BUILDING).otherwise(_BUILDING + ", " + _FLAT),
            "area": pl.when(_HOUSE).then("grosssquarefeet"),
            "floor": pl.when(~_HOUSE).then(_STOREY),
        },
        traits={
            "kind": text("buildingclasscategory").str.replace(r"^\d+\s*", "").str.replace_all(r"\s+", " "),
            "built": text("yearbuilt").replace("0", None),
            "lot": pl.when(_HOUSE).then("landsquarefeet"),
            "street": _BUILDING.str.replace(r"^\d[-\dA-Z/]* ", ""),
            "postcode": text("zipcode").replace("0", None),
        },
        drops={
            "not homes (offices, shops, rental blocks, parking)": ~_HOME,
            "one price for several homes": _SHARED_PRICE & (pl.col("_price") > _NOMINAL),
        },
        identity=("block", "lot"),
        nominal=_NOMINAL,
        currency="USD",
        dates="month-first",
    ),
)
