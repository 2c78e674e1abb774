"""report.html. Each section is a template under templates/market, and is None here when it has no data."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any

import numpy as np
import polars as pl

from dwellcast.charts import responses
from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.detection.changes import LEAST_YEARS
from dwellcast.explanation.regimes import STEADY
from dwellcast.explanation.result import CAUTION, Explanation
from dwellcast.exuberance import search
from dwellcast.forecasting.result import SETTLED_YEARS, Forecast
from dwellcast.forecasting.trends import Trends
from dwellcast.reconstruction.history import unit_key
from dwellcast.reconstruction.result import Reconstruction
from dwellcast.report import sensitivities
from dwellcast.report.outlook import dangers, findings, news
from dwellcast.report.outlook.account import account_section
from dwellcast.report.outlook.packing import pack
from dwellcast.report.outlook.parts import RANKED_YEARS, TABLES, Parts
from dwellcast.report.outlook.periods import last_period, when, year_end
from dwellcast.report.outlook.regions import compact_fans, regions_section
from dwellcast.report.outlook.track_record import track_record_section
from dwellcast.report.outlook.unusual import unusual_section
from dwellcast.report.page import render
from dwellcast.wording import chance, counted, symbol

_MARKET_YEARS = 6
_EXTREMES = 5
_MOST_GROUPS = 60


def market_page(analysis: Parts) -> str:
    forecast, panel, market = analysis.forecast, analysis.forecast.panel, analysis.totals
    return render(
        "market.html.j2",
        basic=True,
        title=f"Housing outlook to {year_end(forecast)}",
        headline=findings.headline(analysis),
        findings=findings.findings(analysis),
        key_figures=findings.key_figures(analysis),
        sales=findings.sales_outlook(analysis),
        size=counted(len(panel.regions), "region"),
        many=len(panel.regions) > 1,
        first=when(panel, 0),
        latest=when(panel, panel.length - 1),
        end=year_end(forecast),
        last=last_period(forecast),
        noun=panel.frequency.noun,
        currency=panel.currency,
        unit=None if symbol(panel.currency) else panel.currency,
        model=forecast.model,
        version=version("dwellcast"),
        files=TABLES,
        market=compact_fans(market, 0, _MARKET_YEARS * panel.frequency.per_year, (250, 130)),
        regions=regions_section(analysis),
        ranked_years=RANKED_YEARS if len(analysis.ranked) < len(forecast.by_change()) else None,
        rankings=_rankings(analysis),
        changes=news.changes_section(analysis),
        downside=dangers.can_be_told(analysis.risk) and dangers.downside_section(analysis.risk, market.panel.price[0]),
        fall=dangers.FALL,
        bubbles=analysis.bubbles and dangers.bubbles_section(analysis.bubbles),
        unusual=analysis.compared and unusual_section(analysis.compared),
        least_years={"unusual": LEAST_YEARS, "bubbles": search.LEAST_YEARS, "downside": SETTLED_YEARS},
        units=analysis.units and _units(analysis.units, analysis.reading.data, panel.currency),
        from_sales=isinstance(analysis.reading.found, Sales),
        responses=analysis.explanation and _responses(analysis.explanation),
        trust=track_record_section(analysis),
        account=account_section(analysis),
    )


def _rankings(analysis: Parts) -> dict[str, list[dict[str, Any]]]:
    """Short tables that need no script, and so survive a mail preview: the extremes, and any groups."""

    def table(forecast: Forecast, trends: Trends, rows: np.ndarray) -> list[dict[str, Any]]:
        panel, change, below = forecast.panel, forecast.year_ahead("change"), forecast.year_ahead("chance_below_today")
        return [
            {"name": panel.shown_names[row], "past": trends.past[row], "change": change[row]}
            | {"chance": chance(below[row], forecast.least_chance)}
            for row in rows
        ]

    rows, groups, tables = analysis.ranked, analysis.totals.by_change(), {}
    if len(rows) > 2 * _EXTREMES:
        for heading, chosen in (("Strongest", rows[:_EXTREMES]), ("Weakest", rows[::-1][:_EXTREMES])):
            tables[heading] = table(analysis.forecast, analysis.trends["regions"], chosen)
    if 1 < len(groups) <= _MOST_GROUPS + 1:
        tables["Groups"] = table(analysis.totals, analysis.trends["totals"], groups[groups > 0])
    return tables


def _units(found: Reconstruction, data: Panel | Sales, currency: str | None) -> dict[str, Any]:
    assert isinstance(data, Sales)
    history = found.history
    sales = pl.DataFrame({"unit": history.unit, "month": history.month, "price": history.price})
    each = sales.group_by("unit", maintain_order=True).agg("month", pl.col("price").round_sig_figs(6))
    first = found.typical_unit
    return {
        "data": history.units.select("unit", "region").hstack(each.drop("unit")).to_dict(as_series=False)
        | {"first": first},
        "packed": pack(found.unit_lines()),
        "chart": found.unit_chart(first, currency).update_layout(height=340),
        "count": len(history.units),
        "total": data.table.select("region", unit=unit_key(data.table)).drop_nulls().n_unique(),
    }


def _responses(explanation: Explanation) -> dict[str, Any]:
    noun, horizons = explanation.panel.frequency.noun, explanation.key_horizons
    summary, lags, regimes = explanation.summary(), explanation.by_lag(), explanation.regimes
    directions = []
    for direction in (name for name in explanation.directions if name in summary["direction"]):
        rows, states = summary.filter(direction=direction), regimes.filter(direction=direction, horizon=horizons[-1])
        figures = {
            "By horizon": responses.response_chart(rows, noun),
            f"By lag, one past {noun} at a time": responses.lag_chart(lags.filter(direction=direction), noun),
        }
        if len(states):
            figures[f"By state of the market, {counted(horizons[-1], noun)} ahead"] = responses.regime_chart(states)
        found = {row["horizon"]: row for row in rows.to_dicts()}
        directions.append(
            {
                "title": responses.direction_title(direction),
                "figures": figures,
                "cells": [
                    (sensitivities.percent(row["median"]), sensitivities.is_unsettled(row)) if row else ("", False)
                    for row in map(found.get, horizons)
                ],
            }
        )
    return {
        "finding": sensitivities.finding(explanation),
        "caution": CAUTION,
        "steady": f"{STEADY:.0%}",
        "horizons": [counted(h, noun) for h in horizons],
        "directions": directions,
    }
