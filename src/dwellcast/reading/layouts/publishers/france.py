"""France's Demandes de valeurs foncières (DVF), as the tax office gives it and as Etalab does, with coordinates.

A sale has a row for each building and each piece of land in it, and every row shows the whole price.
"""

import polars as pl

from dwellcast.reading.layouts.declaration import Layout, Publisher, among, joined, text

_ALIASES = {
    **{"commune": "nomcommune", "novoie": "adressenumero", "btq": "adressesuffixe", "voie": "adressenomvoie"},
    **{"1erlot": "lot1numero", "nodisposition": "numerodisposition"},
}
# The tax office numbers communes within their department, and gives a sale no id.
_NUMBER = text("codecommune")
_COMMUNE = (
    pl.when(_NUMBER.str.len_chars() > 3)
    .then(_NUMBER.str.zfill(5))
    .otherwise(text("codedepartement").str.zfill(2).str.head(2) + _NUMBER.str.zfill(3))
)
_DEAL = pl.coalesce(
    text("idmutation"), pl.concat_str(_COMMUNE, text("numerodisposition"), text("section"), ignore_nulls=True)
)
_SALE = (_DEAL, pl.col("datemutation"), pl.col("valeurfonciere"))
_HOME = among("typelocal", "Maison", "Appartement")
_PREMISES = pl.col("typelocal").str.contains("(?i)^local").fill_null(False)
_HOMES_IN_SALE = pl.struct("typelocal", "surfacereellebati", "lot1numero", "adressenumero").filter(_HOME).n_unique()
_STREET = pl.concat_str(text("typedevoie"), text("adressenomvoie"), separator=" ", ignore_nulls=True).replace("", None)
_BUILDING = joined(text("adressenumero"), text("adressesuffixe"), _STREET) + ", " + text("nomcommune")

SALES = Publisher(
    signature="datemutation naturemutation valeurfonciere typelocal nomcommune",
    aliases=_ALIASES,
    layout=Layout(
        name="Demandes de valeurs foncières",
        sales=True,
        roles={
            "date": "datemutation",
            "price": "valeurfonciere",
            "region": "nomcommune",
            "code": _COMMUNE,
            "building": _BUILDING,
            "unit": pl.when(among("typelocal", "Maison"))
            .then(_BUILDING)
            .otherwise(_BUILDING + ", lot " + text("lot1numero")),
            "area": "surfacereellebati",
            "lat": "latitude",
            "lon": "longitude",
            "deal": _DEAL,
        },
        traits={
            "kind": "typelocal",
            "new": pl.col("naturemutation")
            .str.contains("futur")
            .replace_strict({True: "Y", False: "N"}, return_dtype=pl.String),
            "rooms": "nombrepiecesprincipales",
            "lot": "surfaceterrain",
            "street": _STREET,
            "postcode": text("codepostal").str.zfill(5),
        },
        drops={
            "not sales (exchanges, auctions, expropriations)": ~text("naturemutation").str.contains("(?i)^vente"),
            "not homes (land, outbuildings, premises)": ~_HOME,
            "one price for several homes, or a home and premises": (_HOMES_IN_SALE.over(_SALE) > 1)
            | _PREMISES.any().over(_SALE),
        },
        identity=("idmutation",),
        nominal=100,
        currency="EUR",
        dates="day-first",
    ),
)
