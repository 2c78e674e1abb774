"""report.html. Each section is a template under templates/market, and is None here when it has no data."""

from __future__ import annotations

import os
from functools import reduce
from importlib.metadata import version
from typing import Any

import numpy as np
import polars as pl

from dwellcast.charts import responses
from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.detection.changes import LEAST_YEARS
from dwellcast.evaluation.backtest import Backtest
from dwellcast.explanation.regimes import STEADY
from dwellcast.explanation.result import CAUTION, Explanation
from dwellcast.forecasting.result import Forecast
from dwellcast.forecasting.trends import Trends
from dwellcast.reading.result import Reading
from dwellcast.reconstruction.result import Reconstruction
from dwellcast.report.outlook import findings
from dwellcast.report.outlook.packing import pack
from dwellcast.report.outlook.parts import RANKED_YEARS, TABLES, Parts
from dwellcast.report.outlook.periods import last_period, last_year, when
from dwellcast.report.outlook.regions import compact_fans, regions_section
from dwellcast.report.outlook.unusual import unusual_section
from dwellcast.report.page import render
from dwellcast.wording import counted, listed, symbol

_MARKET_YEARS = 6
_EXTREMES = 5
_MOST_GROUPS = 60


def market_page(analysis: Parts) -> str:
    forecast, panel, market = analysis.forecast, analysis.forecast.panel, analysis.totals
    past = _MARKET_YEARS * panel.frequency.per_year
    return render(
        "market.html.j2",
        basic=True,
        title=f"Housing outlook to {last_period(forecast)}",
        headline=findings.headline(analysis),
        findings=findings.findings(analysis),
        key_figures=findings.key_figures(analysis),
        size=counted(len(panel.regions), "region"),
        periods_ahead=forecast.horizon,
        per_year=panel.frequency.per_year,
        many=len(panel.regions) > 1,
        first=when(panel, 0),
        latest=when(panel, panel.length - 1),
        end=last_period(forecast),
        last_year=last_year(forecast),
        noun=panel.frequency.noun,
        currency=panel.currency,
        unit=None if symbol(panel.currency) else panel.currency,
        model=forecast.model,
        version=version("dwellcast"),
        files=TABLES,
        market=compact_fans(market, 0, past, (260, 160)),
        counted_in=int(np.isfinite(forecast.columns["volume"]).any(1).sum()),
        total=len(panel.regions),
        regions=regions_section(analysis),
        ranked_years=RANKED_YEARS if len(analysis.ranked) < len(forecast.by_growth()) else None,
        rankings=_rankings(analysis),
        unusual=analysis.compared and unusual_section(analysis.compared),
        least_years=LEAST_YEARS,
        units=analysis.units and _units(analysis.units, panel.currency),
        from_sales=isinstance(analysis.reading.found, Sales),
        responses=analysis.explanation and _responses(analysis.explanation),
        trust=analysis.backtest and _trust(analysis.backtest, panel),
        account=_account(analysis.reading),
        about_prices=analysis.about_prices,
    )


def _rankings(analysis: Parts) -> dict[str, list[dict[str, Any]]]:
    """Short tables that need no script, and so survive a mail preview: the extremes, and any groups."""

    def table(forecast: Forecast, trends: Trends, rows: np.ndarray) -> list[dict[str, Any]]:
        growth, panel = forecast.yearly_growth, forecast.panel
        return [
            {"key": panel.regions[row], "name": panel.shown_names[row]}
            | {"past": trends.past_price[row], "growth": growth[row]}
            for row in rows
        ]

    rows, groups, tables = analysis.ranked, analysis.totals.by_growth()[::-1], {}
    if len(rows) > 2 * _EXTREMES:
        for heading, chosen in (("Fastest", rows[:_EXTREMES]), ("Slowest", rows[::-1][:_EXTREMES])):
            tables[heading] = table(analysis.forecast, analysis.trends["regions"], chosen)
    if 1 < len(groups) <= _MOST_GROUPS + 1:
        tables["Groups"] = table(analysis.totals, analysis.trends["totals"], groups[groups > 0])
    return tables


def _units(found: Reconstruction, currency: str | None) -> dict[str, Any]:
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
        medians = dict(rows.select("horizon", "median").rows())
        directions.append(
            {
                "title": responses.direction_title(direction),
                "figures": figures,
                "medians": list(map(medians.get, horizons)),
            }
        )
    return {
        "caution": CAUTION,
        "steady": f"{STEADY:.0%}",
        "horizons": [counted(h, noun) for h in horizons],
        "directions": directions,
    }


def _trust(backtest: Backtest, panel: Panel) -> dict[str, Any]:
    noun = panel.frequency.noun
    scores = backtest.to_polars().filter(pl.col("mape").is_finite())
    return {
        "cutoffs": [when(panel, at) for at in range(panel.length) if panel.label(at) in backtest.cutoffs],
        "ahead": counted(backtest.horizon, noun),
        "targets": {
            part["target"][0]: {"chart": responses.error_chart(part, noun), "scores": overall.to_dicts()}
            for part in scores.partition_by("target")
            for overall in [part.filter(pl.col("horizon").is_null())]
        },
    }


def _account(reading: Reading) -> dict[str, Any]:
    """The page is made to be forwarded, so it names only the files that were used, without their folders."""
    reading = reading.used()
    folders = sorted({f"{path.parent}{os.sep}" for path in reading.paths if path.parent.name}, key=len, reverse=True)

    def short(text: str) -> str:
        return reduce(lambda rest, folder: rest.replace(folder, ""), folders, text)

    # A publisher's name has a capital; the kind of a user's own table does not, and says less than its name.
    sources = [entry.kind if entry.kind[:1].isupper() else short(entry.name) for entry in reading.entries]
    return {
        "sources": listed(dict.fromkeys(sources), 3, "; "),
        "entries": [(short(entry.name), entry) for entry in reading.entries],
        "cautions": [short(line) for line in reading.cautions],
        "lines": [short(line) for line in reading.lines()],
    }
