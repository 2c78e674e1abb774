"""Korea's Ministry of Land, Infrastructure and Transport: apartment sales, as downloads and as the API's answers."""

from dataclasses import replace
from datetime import date, timedelta

import polars as pl

from dwellcast.reading.layouts.declaration import Layout, Publisher, among, joined, text
from dwellcast.reading.layouts.publishers import korean_districts
from dwellcast.reading.layouts.table import Table

_ALIASES = {
    **{"dealamount": "거래금액", "excluusear": "전용면적", "floor": "층", "umdnm": "법정동", "sggcd": "지역코드"},
    **{"dealyear": "년", "dealmonth": "월", "dealday": "일", "계약일": "일", "법정동시군구코드": "지역코드"},
    **{"aptnm": "단지명", "아파트": "단지명", "건물명": "단지명", "offinm": "단지명", "mhousenm": "단지명"},
    **{"cdealday": "해제사유발생일", "cdealtype": "해제여부", "dealinggbn": "거래유형"},
    **{"buildyear": "건축년도", "roadnm": "도로명", "housetype": "주택유형"},
}
# An address reads: province, then a city, county or district, then a large city's district, then the locality.
_DISTRICT = r"^(\S+(?: \S+[시군구])?(?: \S+구)?)(?: |$)"
_ADDRESS = (
    text("시군구")
    .str.normalize("NFC")
    .str.replace_all(r"\s+", " ")
    .str.replace(r"^(\S+도 \S{2})시?(\S{2,}구) ", "${1}시 ${2} ")
)
_CANCELLED = pl.col("해제사유발생일").str.contains(r"\d").fill_null(False) | among("해제여부", "O", "Y")


def _provisional(newest: date) -> date | None:
    """A sale may be reported 30 days late, which matters if the download runs up to the day that it was made."""
    return newest - timedelta(30) if (newest + timedelta(3)).month == newest.month else None


_SHARED = Layout(
    name="MOLIT apartment sales",
    sales=True,
    roles={"price": "거래금액", "area": "전용면적", "floor": "층"},
    drops={"cancelled": _CANCELLED},
    withdrawn=_CANCELLED,
    provisional=_provisional,
    currency="10,000 KRW",
)


def _digits(key: str) -> pl.Expr:
    """Without the marks that a spreadsheet gives a number."""
    return text(key).str.replace(r"[.,]0$", "").str.replace_all(r"\D", "")


def _layout(table: Table) -> Layout:
    if "시군구" in table.names:
        region, locality = (
            korean_districts.undivided(_ADDRESS.str.extract(_DISTRICT)),
            _ADDRESS.str.replace(_DISTRICT, ""),
        )
    else:
        region, locality = korean_districts.named(text("지역코드")), text("법정동")
    month = _digits("계약년월") if "계약년월" in table.names else _digits("년") + _digits("월").str.zfill(2)
    # Early downloads give the day as a range, such as 11~20.
    day = text("일").str.extract(r"^(\d+)").fill_null("1").str.zfill(2)
    roles = {
        "date": month + day,
        "region": region,
        "code": korean_districts.codes(region),
        "building": pl.when(text("단지명").is_not_null()).then(joined(locality, text("단지명").str.normalize("NFC"))),
    }
    street = text("도로명").str.replace(r"\s+[\d-]+$", "")
    traits: dict[str, pl.Expr | str] = {
        "neighbourhood": locality,
        "street": street,
        "built": "건축년도",
        "kind": "주택유형",
    }
    query = tuple(table.sample[key][0] for key in ("지역코드", "년", "월") if table.sheet.page and key in table.names)
    return replace(_SHARED, roles={**_SHARED.roles, **roles}, traits=traits, query=query)


SALES = Publisher(signature="거래금액 전용면적 일", aliases=_ALIASES, layout=_layout)
