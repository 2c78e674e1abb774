"""Korea's districts, through their changes of name and code."""

from functools import cache

import polars as pl

from dwellcast.data.texas import BUNDLED

_MERGED = "전남광주통합특별시"
"""Gwangju and South Jeolla since July 2026. Their districts kept their names and borders."""
_MERGED_CODES = """
    46110:12110 46130:12130 46150:12150 46170:12170 46230:12190 29110:12210 29140:12240 29155:12270 29170:12300
    29200:12330 46710:12710 46720:12720 46730:12730 46770:12740 46780:12750 46790:12760 46800:12770 46810:12780
    46820:12790 46830:12800 46840:12810 46860:12820 46870:12830 46880:12840 46890:12850 46900:12860 46910:12870"""
_EARLIER_NAMES = {
    f"^{_MERGED} (동구|서구|남구|북구|광산구)$": "광주광역시 ${1}",
    f"^{_MERGED}": "전라남도",
    "^강원특별자치도": "강원도",
    "^전북특별자치도": "전라북도",
    "^대구광역시 군위군": "경상북도 군위군",
    "^인천광역시 미추홀구": "인천광역시 남구",
}
_UNDIVIDED = r"^(경기도 (부천|화성)시) \S+구$"
"""Bucheon had no districts from 2016 to 2023, nor Hwaseong before 2026, so each city is one region throughout."""
_CITY_CODES = r"^(41[15]9)\d$"


def named(code: pl.Expr) -> pl.Expr:
    """The district with this five-digit code. An unknown code stands for itself."""
    return code.str.replace(_CITY_CODES, "${1}0").replace(_districts()["code"], _districts()["name"])


def undivided(name: pl.Expr) -> pl.Expr:
    return name.str.replace(_UNDIVIDED, "${1}")


def codes(name: pl.Expr) -> pl.Expr:
    """Every code that the district has had, joined by slashes, which is the same under all its names."""
    districts = _districts().with_columns(codes=pl.col("code").sort().str.join("/").over(_earliest(pl.col("name"))))
    return name.replace_strict(dict(districts.select("name", "codes").rows()), default=None, return_dtype=pl.String)


def _earliest(name: pl.Expr) -> pl.Expr:
    for pattern, earlier in _EARLIER_NAMES.items():
        name = name.str.replace(pattern, earlier)
    return name


@cache
def _districts() -> pl.DataFrame:
    """`code` and `name`."""
    districts = pl.read_parquet((BUNDLED / "korean_districts.parquet").read_bytes())
    new = dict(pair.split(":") for pair in _MERGED_CODES.split())
    merged = districts.filter(pl.col("code").is_in(list(new)))
    return pl.concat(
        [districts, merged.select(pl.col("code").replace(new), pl.col("name").str.replace(r"^\S+", _MERGED))]
    )
