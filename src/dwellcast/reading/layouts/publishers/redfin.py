"""Redfin's Data Center: the market trackers, and exports from its dashboard."""

from dataclasses import replace
from functools import partial

import polars as pl

from dwellcast.reading.layouts.declaration import Layout, Publisher, among, text
from dwellcast.reading.layouts.table import Table

_NATIONAL = among("region", "National") | among("regiontype", "national", "country")
_WINDOW = among("periodduration", "90") | among("frequency", "Rolling 3 Months")
_INDICATORS = {"inventory": "inventory", "days_to_pending": "mediandom", "new_listings": "newlistings"}
# The names since June 2026, and the dashboard's.
_ALIASES = {
    **{"regionname": "region", "regionid": "tableid", "mediansalepricensa": "mediansaleprice"},
    **{"mediandaysonmarket": "mediandom", "daysonmarket": "mediandom"},
}
_TRACKER = Layout(
    name="Redfin market tracker",
    roles={
        "date": "periodend",
        "region": text("region").str.strip_prefix("Zip Code: "),
        "code": "tableid",
        "total": _NATIONAL,
        "quarterly": _WINDOW,
    },
    defaults={
        "propertytype": ("All Residential",),
        "isseasonallyadjusted": ("false|f",),
        "frequency": ("Monthly", "Rolling 3 Months"),
    },
    drops={"90-day windows that overlap the calendar quarters": _WINDOW & (pl.col("_month") % 3 != 0)},
    currency="USD",
)
_DASHBOARD = Layout(
    name="Redfin dashboard export",
    roles={"date": "monthofperiodend", "region": "region", "total": _NATIONAL},
    currency="USD",
)


def _measured(layout: Layout, table: Table) -> Layout | None:
    """The layout with the figures that this file has. Some have only indicators."""
    roles = {role: key for role, key in (("price", "mediansaleprice"), ("volume", "homessold")) if key in table.names}
    indicators = {name: key for name, key in _INDICATORS.items() if key in table.names}
    marked = table.names.keys() & {"periodduration", "regiontype", "monthofperiodend"}
    return (
        replace(layout, roles={**layout.roles, **roles}, indicators=indicators)
        if marked and (roles or indicators)
        else None
    )


TRACKER = Publisher(signature="periodbegin periodend region", aliases=_ALIASES, layout=partial(_measured, _TRACKER))
DASHBOARD = Publisher(signature="region monthofperiodend", aliases=_ALIASES, layout=partial(_measured, _DASHBOARD))
