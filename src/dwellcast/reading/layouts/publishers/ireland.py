"""Ireland's Residential Property Price Register. Addresses are free text, so they do not identify homes."""

import polars as pl

from dwellcast.reading.layouts.declaration import Layout, Publisher, among

_NEW = pl.col("descriptionofproperty").str.contains("(?i)^new|nua")

SALES = Publisher(
    signature="dateofsale county price notfullmarketprice",
    layout=Layout(
        name="Irish Property Price Register",
        sales=True,
        roles={"date": "dateofsale", "price": "price", "region": "county"},
        drops={"not full market price": among("notfullmarketprice", "Yes")},
        identity=("address",),
        segments={"newbuild": pl.when(_NEW).then(pl.lit("Y")).otherwise(pl.lit("N"))},
        currency="EUR",
        dates="day-first",
        notes=("new homes' prices exclude VAT, as the register gives them",),
    ),
)
