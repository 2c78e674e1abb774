"""Coordinates for regions: from the user's table of places, or from the bundled US towns."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

import polars as pl

from dwellcast.data.texas import BUNDLED
from dwellcast.errors import DwellcastError
from dwellcast.reading.cells import numbers
from dwellcast.reading.cells.text import as_text, fold
from dwellcast.reading.formats.sheet import ROW, Sheet
from dwellcast.reading.layouts import headers, vocabulary
from dwellcast.reading.surroundings.matching import each_code, matched, town, town_key
from dwellcast.wording import listed, quoted

Point = tuple[float, float]
_KEY_COLUMN = re.compile(r"name|code|id$|fips|cd$|title|slug|zcta|코드|명$|#")


def from_sheets(sheets: Iterable[Sheet], regions: pl.DataFrame) -> dict[str, Point]:
    """Join by whichever columns match the regions' codes or names, the best first."""
    sheet, places = _read(list(sheets))
    matches = []
    for column in places.drop("lat", "lon"):
        offered = _offered(column, places)
        for own in ("code", "region"):
            labels = dict(regions.select("region", key=own).drop_nulls().rows())
            pairs = each_code(labels) if own == "code" else [(label, region) for region, label in labels.items()]
            meant = matched((label for label, _ in pairs), offered)
            found = {region: meant[label] for label, region in pairs if label in meant}
            # Unrelated lists of numbers have a few in common.
            if own != "code" or 2 * len(found) >= min(len(dict(offered)), len(labels)):
                matches.append(found)
    points: dict[str, Point] = {}
    for found in sorted(matches, key=len):
        points |= found
    if not points:
        raise DwellcastError(
            f"{sheet.name}: no column holds the code or the name of any region, "
            f"such as {listed(regions['region'], 3, '; ')}."
        )
    return points


def us_towns(regions: Iterable[str]) -> dict[str, Point]:
    """For names like `Austin, TX`. A metropolitan area lies at its first town."""
    keys = {region: [town_key(region, whole=True), town_key(region)] for region in regions if "," in region}
    towns = _towns() if any(whole for whole, _ in keys.values()) else {}
    found = {region: next((towns[key] for key in each if key in towns), None) for region, each in keys.items()}
    return {region: point for region, point in found.items() if point}


def _read(sheets: list[Sheet]) -> tuple[Sheet, pl.DataFrame]:
    """`lat`, `lon`, and as text the columns that could hold a code or a name."""
    for sheet in sheets:
        found = headers.locate(sheet, vocabulary.KNOWN)
        axes = {role: next((k for k in vocabulary.ALIASES[role] if k in found.names), None) for role in ("lat", "lon")}
        if not all(axes.values()):
            continue
        cells = pl.concat(batch.collect() for batch in found.batches())
        points = numbers.NumberReader(separator=sheet.separator)(cells.select(**axes))
        usable = (points["lat"].is_not_nan() & points["lon"].is_not_nan()).fill_null(False)
        for row in cells.filter(usable & ((points["lat"].abs() > 90) | (points["lon"].abs() > 360))).head(1).to_dicts():
            point = quoted(", ".join(str(row[key]) for key in axes.values() if key))
            raise DwellcastError(f"{sheet.name}, row {row[ROW]}: {point} is not a latitude and a longitude in degrees.")
        rest = [key for key in found.names if key not in axes.values()]
        likely = [
            key for key in rest if len(rest) < 4 or key in vocabulary.ALIASES["region"] or _KEY_COLUMN.search(key)
        ]
        texts = cells.select(ROW, *(as_text(key, cells.schema[key]) for key in likely or rest)).drop(ROW)
        if (
            name := next((key for key in ("city", "town", "name", "county") if key in texts), None)
        ) and "state" in texts:
            texts = texts.with_columns(_within=pl.format("{}, {}", name, "state"))
        return sheet, points.hstack(texts).filter(usable)
    raise DwellcastError(f"{sheets[0].name} has no columns of latitude and longitude. Name them lat and lon.")


def _offered(column: pl.Series, places: pl.DataFrame) -> list[tuple[str, Point]]:
    """Each label with its point. A column of `names` or `codes` lists several in a cell."""
    several = column.name.endswith(("names", "codes"))
    rows = [row for row in zip(column, places["lat"], places["lon"], strict=True) if row[0]]
    return [(each, (lat, lon)) for text, lat, lon in rows for each in {text, *(text.split(",") if several else ())}]


@cache
def _towns() -> dict[str | None, Point]:
    """By the state's code and by its name. Winston-Salem also answers to Winston, if no other town does."""
    towns = pl.read_parquet((BUNDLED / "us_towns.parquet").read_bytes())
    shortened = towns.filter(pl.col("town").str.contains("-")).with_columns(pl.col("town").str.extract("^([^-]*)"))
    states = {name: fold(name) for name in towns["state_name"].unique()}
    points: dict[str | None, Point] = {}
    for state, state_name, name, lat, lon in pl.concat([shortened, towns]).rows():
        key = town(name)
        points[f"{key}|{state.lower()}"] = points[f"{key}|{states[state_name]}"] = lat, lon
    return points
