"""What people call the columns of a housing table, and its totals. Names are in the form that `text.fold` gives."""

import re

from dwellcast.reading.cells.text import fold, words

_ALIASES = {
    "date": """period date ds saledate dateofsale solddate datesold closedate closingdate deeddate dateoftransfer
        transactiondate contractdate settlementdate dateoftransaction yearmonth yyyymm monthyear periodbegin periodstart
        periodend month quarter yearquarter timeperiod refdate observationdate timestamp datetime time sold soldon datum
        fecha periods perioden periode tid datemutation 取引時期 交易年月日
        날짜 일자 계약일자 거래일 년월 연월 기간 시점""",
    "price": """price saleprice salesprice soldprice pricepaid closeprice closingprice purchaseprice transactionprice
        resaleprice mediansaleprice mediansalesprice medianprice averageprice avgprice meanprice averagesaleprice
        avgsaleprice houseprice homeprice homevalue median saleamount consideration amount priceindex housepriceindex
        hpi zhvi preis kaufpreis prix precio prijs 가격 매매가 매매가격 거래금액 거래가격 평균가격
        valeurfonciere pris 取引価格 總價元 y""",
    "volume": """volume sales salesvolume salescount salecount numberofsales numsales nsales noofsales homessold
        unitssold closedsales transactions transactioncount numberoftransactions transactionvolume transfers count n
        거래량 거래건수""",
    "region": """region uniqueid regionname areaname area localauthority lad ladname lga borough district municipality
        suburb city town townorcity towncity cityname metro metroarea msa cbsa market county countyname neighborhood
        neighbourhood location locality place placename geography geo zip zipcode postalcode province state
        statename postcode country regionid regioncode areacode ort stadt regio regios regions
        gemeente gemeinde commune kommune municipio 市区町村名 鄉鎮市區 지역 시군구 구 지역명 name""",
    "building": "building buildingid buildingname complex project projectname 단지명 단지",
    "unit": "unit unitid propertyid parcelid parcel parcelnumber apn uprn homeid pin pinx idparcelle",
    "area": """area floorarea floorareasqm livingarea sqft sqftliving squarefeet sqm areasqm areasqft aream2
        totalfloorarea totsf livingsqft sizesqm wohnfläche
        surfacereellebati 面積 建物移轉總面積平方公尺 전용면적 면적""",
    "floor": "floor storey floorlevel 층",
    "lat": "lat latitude intptlat centroidlat 위도",
    "lon": "lon long lng longitude intptlong centroidlon 경도",
}
ALIASES = {role: names.split() for role, names in _ALIASES.items()}
"""For each role, the names that suggest it, the likeliest first."""
ROLES = tuple(ALIASES)
YEAR = ("year", "yr", "saleyear", "yrsold", "y", "jaar", "jahr", "année", "annee", "año", "anno", "år", "년", "年")
QUARTER = ("quarter", "qtr", "q", "kwartaal", "quartal", "kvartal", "trimestre", "분기")
WITHIN_YEAR = ("month", "salemonth", "mosold", "m", "maand", "monat", "mois", "mes", "월", "月", "period", *QUARTER)
DAY = ("day", "saleday", "일", "日")
PARCEL = ("parcelid", "parcel", "parcelnumber", "apn", "uprn", "pin", "pinx", "idparcelle")
DEAL = ("saleid", "transactionid", "dealid", "deedid", "transferid", "idmutation", "mutationid", "documentnumber", "id")
"""Rows that share one of these, a date and a price are parts of one sale."""
INDICATORS = {
    "inventory": "inventory",
    "daystopending": "days_to_pending",
    "heat": "heat",
    "newlistings": "new_listings",
}
KNOWN = {name for names in ALIASES.values() for name in names} | {"year", "value", "address"}

NOT_A_LEVEL = {"per", "sqft", "sqm", "psf", "m", "change", "growth", "yoy", "mom", "pct", "percent", "ratio", "id"}
"""Words that make a column with `price` in its name something other than the price."""
_PRICE_WORDS = {"price", "prices", "value", "values", "index", "hpi", "zhvi", "median", "average", "가격"}
_COUNT_WORDS = {"sales", "volume", "volumes", "count", "counts", "transactions", "transfers", "sold", "거래량"}
_OTHER_WORDS = {
    "inventory",
    "listings",
    "rent",
    "rents",
    "rate",
    "rates",
    "salary",
    "salaries",
    "population",
    "income",
    "incomes",
    "heat",
    "pending",
}

TOTAL = (
    r"(?i)^\s*((sub|grand )?totals?( all)?|sum|all|all (regions|areas|cities|markets|districts|boroughs|metros)"
    r"|overall|average|national|nation|nationwide|national (total|average)|.+ total|aggregate\b.*|total [-:(].*"
    r"|전국|전체|합계|총계|계)\W*$"
)
_NATIONS = """unitedstates us usa unitedstatesofamerica unitedkingdom uk greatbritain australia canada ireland
    newzealand singapore korea southkorea japan china india germany deutschland france spain italy netherlands belgium
    austria switzerland sweden norway denmark finland poland portugal greece brazil southafrica"""
NATIONS = set(_NATIONS.split())
"""Countries that no town or county is named after. One of these among smaller places is their total."""


def measure(title: str) -> str | None:
    """`price`, `volume` or `other`, if the name of a file, a sheet or a series says what its numbers are."""
    said = words(title)
    if said & (NOT_A_LEVEL - {"m", "id"} | _OTHER_WORDS):
        return "other"
    return "price" if said & _PRICE_WORDS else "volume" if said & _COUNT_WORDS else None


def place_in(title: str) -> str:
    """What is left of a title without digits and the words for measures: `Austin prices 2021` is about Austin."""
    ignored = _PRICE_WORDS | _COUNT_WORDS | {"sale", "sheet", "house", "data"}
    return " ".join(word for word in re.findall(r"[^\W\d_]+", title) if fold(word) not in ignored)


def index_unit(said: str) -> str:
    """`index`, with its base if the text gives one."""
    base = re.search(r"((?:19|20)\d\d) ?= ?100\b", said)
    return f"index, {base[1]} = 100" if base else "index"
