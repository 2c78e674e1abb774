"""Which region a label means: its code, its name in any spelling, its town and state, or its country."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.reading.cells import countries
from dwellcast.reading.cells.text import as_text, bare, fold, tidy
from dwellcast.reading.layouts.vocabulary import ALIASES
from dwellcast.reading.result import Reading
from dwellcast.wording import listed

T = TypeVar("T")
_SAMPLE = 1000
_ALSO_CALLED = {
    "new york city": "new york",
    "boise city": "boise",
    "barnstable town": "barnstable",
    "heber city": "heber",
    "middlesborough": "middlesboro",
}
_US_NAME = re.compile(
    r"(.+?), ?([A-Za-z]{2}|[A-Za-z ]+?)(-[-A-Z]+)?( metro(politan)? area| micro area| msa)?( \(\w+\))?", re.I
)


def match_regions(labels: pl.Series, data: Panel | Sales | Reading) -> pl.Series:
    """For each label, the region that it means; null if there is none, or several. A Reading also knows their codes."""
    codes = data.codes if isinstance(data, Reading) else {}
    data = data.data if isinstance(data, Reading) else data
    regions = _regions(data)
    shown = zip(data.shown_names, regions, strict=True) if isinstance(data, Panel) else ()
    texts = _as_text(labels)
    distinct = texts.drop_nulls().unique().to_list()
    found = matched(distinct, [*each_code(codes), *shown])
    found |= matched(distinct, [(region, region) for region in regions])
    return texts.replace_strict(found, default=None, return_dtype=pl.String)


def regions_in(table: pl.DataFrame, data: Panel | Sales | Reading, name: str) -> tuple[pl.Series, pl.Series]:
    """The column of a user's table that names the most regions, as text, and `match_regions` of it."""
    sample = table.gather_every(len(table) // _SAMPLE + 1)

    def fit(column: pl.Series) -> tuple[float, int]:
        regions = match_regions(column, data)
        # A column of serial numbers can match a publisher's codes by chance, so a region's usual heading goes first.
        return regions.count() * (1 if bare(column.name) in ALIASES["region"] else 0.5), regions.n_unique()

    fits = {column.name: fit(column) for column in sample}
    best = max(fits, key=lambda heading: fits[heading], default="")
    if not best or not fits[best][0]:
        known = _regions(data.data if isinstance(data, Reading) else data)
        raise DwellcastError(
            f"{name}: no column holds the code or the name of any region, such as {listed(known, 3, '; ')}."
        )
    return _as_text(table[best]).alias(best), match_regions(table[best], data)


def each_code(codes: Mapping[str, str]) -> list[tuple[str, str]]:
    """Each code with its region. One that has had several has them all, joined by slashes."""
    return [(code, region) for region, joined in codes.items() for code in joined.split("/")]


def matched(labels: Iterable[str], offered: Iterable[tuple[str, T]]) -> dict[str, T]:
    """What each label stands for among the offered names, by the strictest comparison that finds just one."""
    left, offered = set(labels), list(offered)
    found: dict[str, T] = {}
    forms: tuple[Callable[[str], str | None], ...] = (str, fold, _without_zeros, town_key, countries.code_of)
    for form in forms:
        if form is countries.code_of and not (left and _all_countries({*left, *found}, {name for name, _ in offered})):
            break
        index: dict[str | None, set[T]] = {}
        for name, meaning in offered if left else ():
            index.setdefault(form(name), set()).add(meaning)
        for label in list(left):
            if (key := form(label)) and key in index:
                left.remove(label)
                if len(index[key]) == 1:
                    (found[label],) = index[key]
    return found


def town_key(name: str, *, whole: bool = False) -> str | None:
    """`St. Louis, MO-IL Metro Area` is `saintlouis|mo`. Unless `whole`, a list of towns is cut to its first."""
    parts = _US_NAME.fullmatch(tidy(name))
    return parts and f"{town(parts[1] if whole else re.split('[-/]', parts[1])[0])}|{fold(parts[2])}"


def town(name: str) -> str:
    """A town's name, however it is shortened."""
    name = name.casefold().replace("st. ", "saint ").replace("ft. ", "fort ").replace("mt. ", "mount ")
    name = re.sub(r"^st ", "saint ", name.removeprefix("urban ").replace("ñ", "n"))
    return fold(_ALSO_CALLED.get(name, name))


def _as_text(labels: pl.Series) -> pl.Series:
    return labels.to_frame("region").select(as_text("region", labels.dtype)).to_series()


def _regions(data: Panel | Sales) -> Sequence[str]:
    return data.regions if isinstance(data, Panel) else data.table["region"].unique().cast(pl.String).to_list()


def _all_countries(*sides: set[str]) -> bool:
    return all(len(side) < 300 for side in sides) and all(map(countries.are_countries, sides))


def _without_zeros(code: str) -> str | None:
    """A spreadsheet saves the code 06520 as 6520."""
    return code.strip().lstrip("0") if code.strip().isdigit() else None
