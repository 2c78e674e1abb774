"""Which of a table's other columns may describe a home, judged by their names. `sales.traits` judges their values."""

from __future__ import annotations

import re
import unicodedata

from dwellcast.data.sales import COLUMNS
from dwellcast.reading.cells.text import fold, words
from dwellcast.reading.layouts import vocabulary
from dwellcast.reading.layouts.table import Table

FROM_PRICE = "gives the price away"
OF_THE_DEAL = "not known before a sale"
IDENTIFIER = "names the row, not the home"

_WORDS = {
    FROM_PRICE: """price prices ppsf ppsm psf psm tax taxes duty vat fee fees commission amount value valuation
        appraisal appraised assessed assessment estimate zestimate asking loan mortgage ltv deposit downpayment profit
        gain yield discount cost consideration proceeds""",
    OF_THE_DEAL: """buyer buyers purchaser seller sellers vendor grantor grantee owner agent agency broker brokerage
        realtor lender notary solicitor financing cash bids offers dom days sale sold deal transaction deed closing
        contract registration registered recorded status cancelled canceled withdrawn currency""",
    IDENTIFIER: "id ids uid uuid guid key ref reference serial url uri link mls unnamed file filename source",
}
# Languages that join their words, or write no spaces.
_WITHIN_WORDS = {
    FROM_PRICE: r"preis|prijs|\bprix|precio|prezzo|valeur|steuer|belasting|가격|금액|단가|[價価价]",
    OF_THE_DEAL: r"käufer|makler|makelaar|koper|acheteur|vendeur|mutation|매수|매도|중개|등기|해제|거래유형",
    IDENTIFIER: r"^(no|nr|#|row|index)\.?$|編號|download|export|extract|updated|retrieved",
}
_OF_THE_DATE = {"year", "yr", "month", "quarter", "qtr", "week", "day", "weekday", *vocabulary.ALIASES["date"]}
_CODE_WORDS = {"zip", "zipcode", "postcode", "postal", "code", "fips", "tract", "zone", "ward", "district", "block"}


def candidates(table: Table, keys: list[str]) -> dict[str, str]:
    """Of these columns, the key of each whose name does not rule it out, under its name as a trait."""
    named = {trait_name(table.names[key]): key for key in reversed(keys) if not objection(table.names[key])}
    return {name: key for name, key in reversed(named.items()) if name and name not in COLUMNS}


def objection(heading: str) -> str | None:
    """Why a column of this name is not a trait."""
    said = words(heading)
    if fold(heading) in _OF_THE_DATE:
        return OF_THE_DEAL
    for reason, listing in _WORDS.items():
        if said.intersection(listing.split()) or re.search(_WITHIN_WORDS[reason], heading.casefold()):
            return reason
    return None


def trait_name(heading: str) -> str:
    """`Year Built` is `year_built`."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", heading).casefold()))


def is_code(name: str) -> bool:
    """Whether a trait's numbers are labels, as postcodes are."""
    return bool(words(name) & _CODE_WORDS) or name in vocabulary.ALIASES["region"]
