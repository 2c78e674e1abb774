"""Tables that mix periods of several lengths, as statistics offices put years among their quarters."""

from __future__ import annotations

import polars as pl

from dwellcast.data.calendar import spacing
from dwellcast.errors import DwellcastError
from dwellcast.reading.formats.sheet import ROW
from dwellcast.reading.rows.ledger import PART, Ledger

COARSER = "years or quarters among shorter periods"


def keep_shortest(ledger: Ledger) -> None:
    """Of each table, keep the months if it has any, or else the quarters, and note which."""
    if "months" not in ledger.rows:
        return
    shortest = {}
    rows = ledger.rows.select(PART, ROW, "date", pl.col("months").fill_null(1)).unique(
        [PART, "date", "months"], keep="first"
    )
    for (number,), own in rows.group_by(PART):
        part, days = ledger.parts[number], own.filter(months=1)["date"]
        # A quarter may also be dated by one of its days.
        monthly = len(days) == len(own) or spacing(days) == 1
        shortest[number] = 1 if monthly else max(3, own["months"].to_numpy().min())
        if shortest[number] > 3:
            raise DwellcastError(
                f"{part.name}, row {own[ROW].sort()[0]}: years alone are too coarse to forecast, as are half-years. "
                "Give months or quarters, written like 2021-04 or 2021-Q2."
            )
        part.quarterly = not monthly and days.is_empty()
    ledger.drop(pl.col("months") > pl.col(PART).replace_strict(shortest, return_dtype=pl.UInt8), COARSER)
    ledger.forget("months")
