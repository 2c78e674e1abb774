"""Giving the regions their coordinates, and saying which have none."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.reading.formats.sheet import Sheet
from dwellcast.reading.rows.ledger import Ledger
from dwellcast.reading.surroundings import places
from dwellcast.reading.surroundings.places import Point
from dwellcast.wording import counted, listed

_NOWHERE = (np.nan, np.nan)


def placed(
    data: Panel | Sales, codes: pl.DataFrame, gazetteer: list[Sheet], known: dict[str, Point], ledger: Ledger
) -> Panel | Sales:
    """The places file comes first, then the data's own coordinates and those `known`, then the bundled US towns."""
    codes = codes.filter(pl.col("region").is_in(ledger.rows["region"].unique().cast(pl.String).implode()))
    regions, own = sorted(codes["region"]), dict(known)
    if isinstance(data, Panel) and data.coordinates is not None:
        pairs = zip(data.regions, data.coordinates, strict=True)
        own |= {region: (lat, lon) for region, (lat, lon) in pairs if np.isfinite(lat + lon)}
    given = places.from_sheets(gazetteer, codes) if gazetteer else {}
    located = isinstance(data, Sales) and "lat" in data.table
    towns = {} if located else places.us_towns(set(regions) - own.keys() - given.keys())
    points = towns | own | given

    if towns:
        ledger.notes.append(f"Placed by their names, from GeoNames: {counted(len(towns), 'region')}")
    if gazetteer and (absent := [region for region in regions if region not in given]):
        where = gazetteer[0].name
        ledger.warnings.append(f"{counted(len(absent), 'region')} not in {where}: {listed(absent, 5, '; ')}")
    if (gazetteer or towns) and (absent := [region for region in regions if region not in points]):
        ledger.notes.append(f"Without coordinates: {listed(absent, 200, '; ')}")
    if isinstance(data, Sales):
        return replace(data, places=points) if points else data
    return replace(data, coordinates=np.array([points.get(region, _NOWHERE) for region in data.regions]))
