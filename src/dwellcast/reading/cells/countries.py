"""Countries, by their English names and ISO codes. The names are those of the Unicode CLDR."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cache

from dwellcast.reading.cells.text import bare

# What statistics offices write, where the CLDR has something else.
_ALSO_CALLED = {
    "GB": ("UK", "Great Britain"),
    "US": ("United States of America",),
    "KR": ("Korea", "S. Korea", "Republic of Korea", "Korea, Rep."),
    "ZA": ("S. Africa",),
    "GR": ("EL",),
    "HK": ("Hong Kong", "Hong Kong SAR"),
    "SK": ("Slovak Republic",),
    "CZ": ("Czech Republic",),
    "TR": ("Turkey", "Turkiye"),
    "RU": ("Russian Federation",),
}
_NOT_A_COUNTRY = r"\d+|X[^K]|E[AUZ]|UN|QO|ZZ"


@cache
def names() -> dict[str, str]:
    """Each country's name, by its two-letter code."""
    from babel import Locale

    return {code: name for code, name in Locale("en").territories.items() if not re.fullmatch(_NOT_A_COUNTRY, code)}


def code_of(label: str) -> str | None:
    """The two-letter code of the country that a name or a code stands for."""
    return _codes().get(bare(label))


def are_countries(labels: Collection[str]) -> bool:
    """Whether most are. Half of the US states' codes are also a country's."""
    return sum(code_of(label) is not None for label in labels) > 0.7 * len(labels)


@cache
def _codes() -> dict[str, str]:
    from babel.core import get_global

    codes = {bare(label): code for code, name in names().items() for label in (code, name, *_ALSO_CALLED.get(code, ()))}
    longer = {
        old.lower(): new[0] for old, new in get_global("territory_aliases").items() if re.fullmatch("[A-Z]{3}", old)
    }
    return longer | codes
