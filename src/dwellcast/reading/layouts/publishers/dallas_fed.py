"""The Dallas Fed's International House Price Database: a sheet each of prices and incomes, nominal and real."""

import polars as pl

from dwellcast.reading.layouts.declaration import Layout, Publisher
from dwellcast.reading.layouts.table import PERIOD, SERIES, VALUE, Table

_SHEETS = {"HPI": "nominal index", "RHPI": "real index", "PDI": "nominal income", "RPDI": "real income"}
_AGGREGATE = pl.col(SERIES).str.starts_with("Aggregate")


def _layout(table: Table) -> Layout | None:
    tab = table.sheet.tab or ""
    if tab not in _SHEETS:
        return None
    return Layout(
        name=f"Dallas Fed, {_SHEETS[tab]}",
        roles={"date": PERIOD, "region": SERIES, "total": _AGGREGATE, "price": VALUE},
        segments={"series": pl.lit(tab)},
        measure=(list(_SHEETS).index(tab), _SHEETS[tab]),
        series="income" if tab == "PDI" else None,
        currency="index, 2005 = 100",
        notes=("some countries' newest quarters are the publisher's forecasts, as its sheet of notes says",),
    )


WORKBOOK = Publisher(signature=SERIES, layout=_layout)
