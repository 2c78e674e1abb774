"""Known kinds of file, one publisher to a module. To add one, declare it and list it here."""

from dwellcast.reading.layouts.publishers import (
    australia,
    dallas_fed,
    hdb,
    ireland,
    molit,
    nyc,
    price_paid,
    realtor,
    redfin,
    uk_hpi,
    zillow,
)

PUBLISHERS = (
    zillow.WIDE,
    uk_hpi.LONG,
    uk_hpi.LONDON,
    redfin.TRACKER,
    redfin.DASHBOARD,
    realtor.HISTORY,
    australia.WORKBOOK,
    dallas_fed.WORKBOOK,
    price_paid.SALES,
    molit.SALES,
    hdb.SALES,
    ireland.SALES,
    nyc.SALES,
)
