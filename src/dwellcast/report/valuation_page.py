"""The page that `value` writes, for one home or a few."""

from __future__ import annotations

from typing import Any

import polars as pl

from dwellcast.charts.valuation import range_chart
from dwellcast.errors import DwellcastError
from dwellcast.report.page import render
from dwellcast.valuation.result import Valuation, stated
from dwellcast.wording import counted

MOST_HOMES = 50
_RECORD = {"median_error": "median error, %", "within_10": "within 10%, %", "in_80_band": "in the 80% range, %"}
_RECORD |= {"median_ratio": "value / price", "cod": "COD", "prd": "PRD", "prb": "PRB"}


def valuation_page(valuation: Valuation) -> str:
    if (count := len(valuation.given)) > MOST_HOMES:
        raise DwellcastError(
            f"a page holds up to {MOST_HOMES} homes, and there are {count:,}. Write a table, such as --out values.csv."
        )
    named = valuation.names[0] != "Home 1"
    return render(
        "valuation.html.j2",
        basic=True,
        title=f"Valuation of {counted(count, 'home') if count > 1 else valuation.names[0] if named else 'a home'}",
        lines=valuation.lines()[:2],
        warnings=valuation.warnings,
        unit=valuation.sales.currency,
        homes=[_home(valuation, row) for row in range(count)],
        record=None if valuation.held_out.is_empty() else _record(valuation),
    )


def _home(valuation: Valuation, row: int) -> dict[str, Any]:
    figures, comparables = valuation.figures.row(row, named=True), valuation.comparables_of(row)
    adjusted = comparables["adjusted"].to_list() if len(comparables) else []
    return {
        "name": valuation.names[row],
        "sentence": valuation.sentence(row),
        "note": figures["note"],
        "described": stated(valuation.appraisal.homes.table.drop("date")[row]),
        "parts": valuation.parts_chart(row),
        "range": range_chart(figures, adjusted, valuation.sales.currency),
        "comparables": comparables.rename({"rank": "", "price_today": "price on the day"}, strict=False),
    }


def _record(valuation: Valuation) -> pl.DataFrame:
    """Of the regions, only those of these homes. Ratios near 1 need three decimals."""
    regions = valuation.appraisal.homes.table["region"].drop_nulls().implode()
    record = valuation.track_record().filter((pl.col("by") != "region") | pl.col("group").is_in(regions))
    return record.with_columns(pl.col("median_ratio", "prd").cast(pl.Decimal(scale=3))).rename(_RECORD)
