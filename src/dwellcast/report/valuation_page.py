"""The page that `value` writes, for one home or a few."""

from __future__ import annotations

import polars as pl
import polars.selectors as cs

from dwellcast.charts.valuation import range_chart
from dwellcast.errors import DwellcastError
from dwellcast.report.page import render
from dwellcast.valuation.result import Valuation
from dwellcast.wording import counted

MOST_HOMES = 50
_RECORD = {"median_error": "median error, %", "within_10": "within 10%, %", "in_80_band": "in the 80% range, %"}
_RECORD |= {"median_ratio": "value / price", "cod": "COD", "prd": "PRD", "prb": "PRB"}


def valuation_page(valuation: Valuation) -> str:
    if (count := len(valuation.given)) > MOST_HOMES:
        raise DwellcastError(
            f"a page holds up to {MOST_HOMES} homes, and there are {count:,}. Write a table, such as --out values.csv."
        )
    comparables = valuation.comparables().drop("name", "id", strict=False)
    described, homes = _as_written(valuation.appraisal.homes.table.drop("date")), []
    for row, figures in enumerate(valuation.figures.iter_rows(named=True)):
        own = comparables.filter(home=row + 1).drop("home")
        shown = own[:, :6].rename({"rank": "", "price_today": "price on the day"}).hstack(_as_written(own[:, 6:]))
        homes.append(
            {
                "name": valuation.names[row],
                "sentence": valuation.sentence(row),
                "note": figures["note"],
                "described": _stated(described[row]),
                "parts": valuation.parts_chart(row),
                "range": range_chart(figures, own["adjusted"].to_list(), valuation.sales.currency),
                "comparables": _stated(shown),
            }
        )
    regions = valuation.appraisal.homes.table["region"].drop_nulls().implode()
    record = None if valuation.held_out.is_empty() else valuation.track_record()
    if record is not None:
        record = record.filter((pl.col("by") != "region") | pl.col("group").is_in(regions)).rename(_RECORD)
        record = record.with_columns(pl.col("value / price", "PRD").round(3).cast(pl.String))
    return render(
        "valuation.html.j2",
        basic=True,
        title=f"Valuation of {valuation.names[0] if count == 1 else counted(count, 'home')}",
        lines=valuation.lines()[:2],
        unit=valuation.sales.currency,
        homes=homes,
        record=record,
    )


def _as_written(table: pl.DataFrame) -> pl.DataFrame:
    """Traits as text, so that a year has no comma and a latitude keeps its decimals."""
    return table.with_columns(cs.float().round(5).cast(pl.String).str.strip_suffix(".0"))


def _stated(table: pl.DataFrame) -> pl.DataFrame:
    return table.select(column for column in table if column.count())
