"""Known kinds of file, one publisher to a module. To add one, declare it and list it here."""

from dwellcast.reading.layouts.publishers import (
    australia,
    dallas_fed,
    fhfa,
    france,
    fred,
    freddie_mac,
    hdb,
    ireland,
    molit,
    netherlands,
    nyc,
    price_paid,
    realtor,
    redfin,
    sdmx,
    uk_hpi,
    zillow,
)

_REGIONAL = (
    zillow.WIDE,
    uk_hpi.LONG,
    uk_hpi.LONDON,
    redfin.TRACKER,
    redfin.DASHBOARD,
    realtor.HISTORY,
    australia.WORKBOOK,
)
_INDICES = (dallas_fed.WORKBOOK, fhfa.INDEX, freddie_mac.INDEX, fred.DOWNLOAD, netherlands.TABLE, sdmx.DATA)
_SALES = (price_paid.SALES, molit.SALES, hdb.SALES, ireland.SALES, nyc.SALES, france.SALES)
PUBLISHERS = _REGIONAL + _INDICES + _SALES


def mended(start: bytes) -> bytes:
    """The start of a text file, less the faults that publishers are known to leave in it."""
    for publisher in PUBLISHERS:
        start = publisher.mend(start) if publisher.mend else start
    return start
