"""report.html."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from dwellcast.evaluation.backtest import Backtest
from dwellcast.explanation.result import CAUTION, Explanation
from dwellcast.forecasting.result import SUFFIXES, Forecast
from dwellcast.report import charts
from dwellcast.report.analysis import Analysis
from dwellcast.report.page import render
from dwellcast.wording import cell

MOST_FANS = 2000
_YEARS_DRAWN = 10
_EXTREMES = 5
_SCORE_HEADINGS = {
    "target": "Target",
    "model": "Model",
    "mape": "MAPE %",
    "vs_naive": "Against naive",
    "smape": "SMAPE %",
    "mae": "MAE",
    "rmse": "RMSE",
    "mase": "MASE",
    "cover80": "In 80% band",
    "cover95": "In 95% band",
}


def market_page(analysis: Analysis) -> str:
    forecast, panel = analysis.forecast, analysis.forecast.panel
    noun, regions = panel.frequency.noun, len(panel.regions)
    span = f"{panel.label(0)} to {panel.label(panel.length - 1)}"
    return render(
        "market.html.j2",
        title=f"Housing outlook to {panel.label(panel.length + forecast.horizon - 1)}",
        subtitle=f"{regions:,} region{'s' * (regions > 1)}, observed {span}. Made by dwellcast with {forecast.model}.",
        lines=analysis.lines(),
        account=analysis.account,
        noun=noun,
        currency=panel.currency,
        has_volume=np.isfinite(forecast.columns["volume"]).any(),
        left_out=max(0, regions - MOST_FANS),
        fans=_fans(forecast),
        extremes=_extremes(forecast),
        **_elasticities(analysis.explanation, noun),
        **_trust(analysis.backtest, noun),
    )


def _fans(forecast: Forecast) -> dict[str, Any]:
    """What fans.js draws. The page opens on the region with the most sales."""
    panel = forecast.panel
    past = slice(-_YEARS_DRAWN * panel.frequency.per_year, None)
    sales = np.zeros(len(panel.regions)) if panel.volume is None else np.nansum(panel.volume[:, past], axis=1)
    largest = np.lexsort((-np.isfinite(panel.price[:, past]).sum(1), -sales))[:MOST_FANS]
    rows = sorted(largest, key=lambda row: panel.shown_names[row])

    def series(target: str, row: int) -> dict[str, Any] | None:
        if np.isnan(forecast.columns[target][row]).all():
            return None
        lines = {suffix[1:] or "forecast": forecast.columns[target + suffix][row] for suffix in SUFFIXES}
        lines["observed"] = getattr(panel, target)[row, past]
        if target == "volume" and panel.provisional_volume is not None:
            lines["provisional"] = panel.provisional_volume[row, past]
        return {name: _compact(values) for name, values in lines.items()}

    return {
        "past": panel.periods[past].astype(str).tolist(),
        "future": panel.dates(panel.length + np.arange(forecast.horizon)).astype(str).tolist(),
        "first": rows.index(largest[0]),
        "regions": [
            {"name": panel.shown_names[row], "outlook": _outlook(forecast, row)}
            | {target: series(target, row) for target in ("price", "volume")}
            for row in rows
        ],
    }


def _compact(values: np.ndarray) -> list[float | None]:
    return [None if v != v else round(v) if v >= 1000 or v.is_integer() else float(f"{v:.4g}") for v in values.tolist()]


def _outlook(forecast: Forecast, row: int) -> str:
    panel, last = forecast.panel, {name: float(grid[row, -1]) for name, grid in forecast.columns.items()}
    note = f" Note: {forecast.notes[row]}." if forecast.notes[row] else ""
    if np.isnan(last["price"]):
        return note.strip()
    return (
        f"{panel.shown_names[row]} in {panel.label(panel.length + forecast.horizon - 1)}: {cell(last['price'])} "
        f"(80% band {cell(last['price_lo80'])} to {cell(last['price_hi80'])}), {last['growth']:+.1%} on a year "
        f"earlier, with a {last['chance_of_fall']:.0%} chance of a fall.{note}"
    )


def _extremes(forecast: Forecast) -> dict[str, pl.DataFrame]:
    """The fastest and slowest of the regions whose prices are current."""
    rows = forecast.by_growth()
    if len(rows) < 2 * _EXTREMES:
        return {}
    return {
        f"{heading}, {forecast.last_year}": pl.DataFrame(
            {
                "Region": [forecast.panel.shown_names[row] for row in chosen],
                "Average price": forecast.columns["price"][chosen, -forecast.panel.frequency.per_year :].mean(1),
                "On a year earlier": [f"{growth:+.1%}" for growth in forecast.yearly_growth[chosen]],
            }
        )
        for heading, chosen in (("Fastest", rows[::-1][:_EXTREMES]), ("Slowest", rows[:_EXTREMES]))
    }


def _elasticities(explanation: Explanation | None, noun: str) -> dict[str, Any]:
    if explanation is None:
        return {"responses": {}}
    responses, lags = (
        {charts.direction_title(part["direction"][0]): chart(part, noun) for part in table.partition_by("direction")}
        for chart, table in ((charts.response_chart, explanation.summary()), (charts.lag_chart, explanation.by_lag()))
    )
    return {"caution": CAUTION, "responses": responses, "lags": lags}


def _trust(backtest: Backtest | None, noun: str) -> dict[str, Any]:
    if backtest is None:
        return {"backtest": None}
    headings = {"price": "Price error", "volume": "Error in the number of sales"}
    parts = backtest.to_polars().partition_by("target")
    return {
        "backtest": backtest,
        "errors": {headings[part["target"][0]]: charts.error_chart(part, noun) for part in parts},
        "scores": backtest.summary().select(list(_SCORE_HEADINGS)).rename(_SCORE_HEADINGS),
    }
