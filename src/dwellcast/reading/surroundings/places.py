"""Coordinates for regions: from the user's table of places, or from the bundled US towns."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache

import polars as pl

from dwellcast.data.texas import BUNDLED
from dwellcast.errors import DwellcastError
from dwellcast.reading.cells import numbers
from dwellcast.reading.cells.text import as_text, fold, tidy
from dwellcast.reading.formats.raw_sheets import ROW, Sheet
from dwellcast.reading.layouts import headers, vocabulary
from dwellcast.wording import listed, quoted

Point = tuple[float, float]
_ALSO_CALLED = {
    "new york city": "new york",
    "boise city": "boise",
    "barnstable town": "barnstable",
    "heber city": "heber",
    "middlesborough": "middlesboro",
}
_KEY_COLUMN = re.compile(r"name|code|id$|fips|cd$|title|slug|zcta|코드|명$|#")
_US_NAME = re.compile(
    r"(.+?), ?([A-Za-z]{2}|[A-Za-z ]+?)(-[-A-Z]+)?( metro(politan)? area| micro area| msa)?( \(\w+\))?", re.I
)


def from_sheets(sheets: Iterable[Sheet], regions: pl.DataFrame) -> dict[str, Point]:
    """Join by whichever columns match the regions' codes or names, the best first."""
    sheet, places = _read(list(sheets))
    keys: list[tuple[str, Callable[[str], str | None]]] = [("code", fold), ("region", fold), ("region", _town_key)]
    matches = []
    for column in places.drop("lat", "lon"):
        for own, form in keys:
            index = _index(column, places, form)
            found = {
                region: index[form(text)]
                for region, text in regions.select("region", key=own).rows()
                if text and form(text) in index
            }
            # Unrelated lists of numbers have a few in common.
            if own != "code" or 2 * len(found) >= min(len(index), regions["code"].count()):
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
    keys = {region: [_town_key(region, whole=True), _town_key(region)] for region in regions if "," in region}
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
            town := next((key for key in ("city", "town", "name", "county") if key in texts), None)
        ) and "state" in texts:
            texts = texts.with_columns(_within=pl.format("{}, {}", town, "state"))
        return sheet, points.hstack(texts).filter(usable)
    raise DwellcastError(f"{sheets[0].name} has no columns of latitude and longitude. Name them lat and lon.")


def _index(column: pl.Series, places: pl.DataFrame, form: Callable[[str], str | None]) -> dict[str | None, Point]:
    """The point for each key that has only one. A column of `names` or `codes` lists several in a cell."""
    points: dict[str | None, set[Point]] = {}
    for text, lat, lon in zip(column, places["lat"], places["lon"], strict=True):
        for each in (
            () if not text else (text, *text.split(",")) if column.name.endswith(("names", "codes")) else (text,)
        ):
            points.setdefault(form(tidy(each)), set()).add((lat, lon))
    return {key: each.pop() for key, each in points.items() if key and len(each) == 1}


def _town_key(name: str, *, whole: bool = False) -> str | None:
    """`St. Louis, MO-IL Metro Area` is `saintlouis|mo`. Unless `whole`, a list of towns is cut to its first."""
    parts = _US_NAME.fullmatch(name)
    return parts and f"{_town(parts[1] if whole else re.split('[-/]', parts[1])[0])}|{fold(parts[2])}"


def _town(name: str) -> str:
    name = name.casefold().replace("st. ", "saint ").replace("ft. ", "fort ").replace("mt. ", "mount ")
    name = re.sub(r"^st ", "saint ", name.removeprefix("urban ").replace("ñ", "n"))
    return fold(_ALSO_CALLED.get(name, name))


@cache
def _towns() -> dict[str | None, Point]:
    """By the state's code and by its name. Winston-Salem also answers to Winston, if no other town does."""
    towns = pl.read_parquet((BUNDLED / "us_towns.parquet").read_bytes())
    shortened = towns.filter(pl.col("town").str.contains("-")).with_columns(pl.col("town").str.extract("^([^-]*)"))
    states = {name: fold(name) for name in towns["state_name"].unique()}
    points: dict[str | None, Point] = {}
    for state, state_name, name, lat, lon in pl.concat([shortened, towns]).rows():
        town = _town(name)
        points[f"{town}|{state.lower()}"] = points[f"{town}|{states[state_name]}"] = lat, lon
    return points
