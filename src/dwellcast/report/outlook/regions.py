"""The map, the table of regions and the view of one region: what map.js, table.js and region.js work from."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from dwellcast.charts import map_classes, maps, over_time
from dwellcast.charts.chart import Chart
from dwellcast.data.panel import Panel
from dwellcast.forecasting.predictor import CAUSES
from dwellcast.forecasting.result import Forecast
from dwellcast.report.outlook import dangers, unusual
from dwellcast.report.outlook.changes import before_newest
from dwellcast.report.outlook.packing import pack
from dwellcast.report.outlook.parts import Parts
from dwellcast.report.outlook.periods import when
from dwellcast.wording import symbol

NUMBERS = 1_400_000
"""The page draws as much of each region's history as keeps it within about this many numbers."""
LEAST_YEARS = 2
MOST_REGIONS = 25_000
"""Beyond this, only the largest regions are on the page."""
_CAUSES = {"market": "The market", "own": "Its own trend"} | {
    cause: CAUSES[cause].capitalize() for cause in ("volume", "neighbours", "covariates")
}


def regions_section(analysis: Parts) -> dict[str, Any]:
    forecast, panel = analysis.forecast, analysis.forecast.panel
    largest = _by_size(panel, analysis.reading.codes)[:MOST_REGIONS]
    rows = np.sort(largest)
    periods, shown = _periods_drawn(panel, len(rows), forecast.horizon), panel.select(rows)
    fans, drivers = compact_fans(forecast, largest[0], periods, (250, 150)), _drivers(analysis, rows)
    grids = _figures(analysis, rows) | drivers
    for target in fans:
        grids |= forecast.fan_lines(rows, target, periods)

    data, current = _columns(analysis, rows), np.isin(rows, forecast.by_change())
    views = {"Forecast": map_classes.growth_classes(np.where(current, forecast.year_ahead("change")[rows], np.nan))}
    gaps = None
    if found := analysis.compared:
        scores, gaps = unusual.region_parts(found, rows, periods)
        data |= scores
        views["Unusual regions"] = unusual.score_classes(found, rows)
    data |= {"rank": np.argsort(largest).tolist(), "explosive": dangers.explosive_since(analysis.bubbles, rows)}
    data |= {"periods": [when(panel, column) for column in range(panel.length)], "symbol": symbol(panel.currency)}
    data |= {"newest": before_newest(panel), "ahead": forecast.ahead, "least": forecast.least_chance}
    return {
        "data": data,
        "packed": pack(grids),
        "gaps": gaps and pack(gaps),
        "fans": fans,
        "gap": found and found.gap_chart(largest[0]),
        "causes": [(cause, words) for cause, words in _CAUSES.items() if f"from_{cause}" in drivers],
        "map": maps.map_chart(shown.coordinates, shown.shown_names, shown.recent_sales(), views)
        if shown.coordinates is not None and len(rows) > 1
        else None,
        "views": [(title, title) for title in views],
        "unplaced": int((~shown.placed).sum()),
        "left_out": len(panel.regions) - len(rows),
        "drawn_from": when(panel, panel.length - periods) if periods < panel.length else None,
        "spans": [(years, f"{years} years") for years in (5, 10) if years * panel.frequency.per_year < periods]
        + [("", "All")],
    }


def _by_size(panel: Panel, coded: Iterable[str]) -> np.ndarray:
    """Rows, from the largest region. Ties go by the publisher's order of its codes, which for Zillow is by size."""
    priced, places = np.isfinite(panel.price), {region: place for place, region in enumerate(coded)}
    size = panel.recent_sales() if panel.weights is None else panel.weights
    listed = np.array([places.get(region, len(places)) for region in panel.regions])
    return np.lexsort((-priced.sum(1), listed, -size, ~priced[:, -panel.frequency.per_year :].any(1)))


def _columns(analysis: Parts, rows: np.ndarray) -> dict[str, Any]:
    """What the table shows, sorts and searches. A region with no price in the last year has no forecast there."""
    forecast, panel = analysis.forecast, analysis.forecast.panel
    latest = panel.length - 1 - np.isfinite(panel.price[rows])[:, ::-1].argmax(1)
    current = np.isin(rows, forecast.by_change())
    numbers = {"price": panel.price[rows, latest], "past": analysis.trends["regions"].past[rows]}
    for key, name in (("change", "change"), ("chance", "chance_below_today")):
        numbers[key] = np.where(current, forecast.year_ahead(name)[rows], np.nan)
    table = pl.DataFrame(numbers, nan_to_null=True).select(pl.col("price").round(3), pl.exclude("price").round(6))
    shown, codes = panel.select(rows), analysis.reading.codes
    labels: dict[str, Any] = {"name": shown.shown_names, "key": shown.names and shown.regions, "group": shown.groups}
    labels |= {"code": codes and [codes.get(region) for region in shown.regions]}
    labels |= {"note": [forecast.notes[row] for row in rows], "latest": latest.tolist()}
    return table.to_dict(as_series=False) | {key: texts for key, texts in labels.items() if texts}


def _figures(analysis: Parts, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Those that only the view of a region shows."""
    trend, risk = analysis.trends["regions"], analysis.risk
    figures = {name: analysis.forecast.year_ahead(name) for name in ("change", "chance_below_today")}
    figures |= {"low": trend.low, "high": trend.high}
    if dangers.can_be_told(risk):
        figures |= {"worst": risk.of_regions.worst_1_in_20, "drop": dangers.chances_of_fall(risk)}
    return {name: values[rows, None] for name, values in figures.items()}


def compact_fans(forecast: Forecast, row: int, periods: int, heights: tuple[int, int]) -> dict[str, Chart]:
    """A fan for each target that has a forecast."""
    return {
        target: forecast.fan_chart(row, target, periods).update_layout(over_time.COMPACT, height=height, meta="fan")
        for target, height in zip(forecast.panel.targets, heights, strict=False)
        if np.isfinite(forecast.columns[target]).any()
    }


def _periods_drawn(panel: Panel, regions: int, horizon: int) -> int:
    lines = len(panel.targets) + 1 + (panel.provisional_volume is not None)
    spare = NUMBERS // regions - (5 * len(panel.targets) + 1) * (horizon + 1)
    return min(panel.length, max(spare // lines, LEAST_YEARS * panel.frequency.per_year))


def _drivers(analysis: Parts, rows: np.ndarray) -> dict[str, np.ndarray]:
    """A year ahead: the price's response to each target, and the parts of the underlying price's change.

    The contributions start from the latest price. Without its season and noise, what is left of the change after the
    other causes is the region's own trend. The parts add up in logs, and are scaled alike to add up as fractions.
    """
    if (explanation := analysis.explanation) is None:
        return {}
    forecast, targets = analysis.forecast, len(explanation.fitted.targets)
    grids = {"response": explanation.elasticities.response[rows, 0, :targets, forecast.ahead - 1]}
    if explanation.contributions is None:
        return grids
    regions = pl.DataFrame(forecast.panel.region_columns(rows)).select("region")
    last = explanation.contributions.filter(horizon=forecast.ahead)
    table = regions.join(last, on="region", how="left", maintain_order="left")
    change, then = forecast.year_ahead("change")[rows], _per_log(table["change"].to_numpy())
    logs = {cause: table[cause].to_numpy() / then for cause in _CAUSES if cause in table and table[cause].abs().sum()}
    logs["own"] = np.log1p(change) - sum(logs.values(), 0 * then)
    return grids | {f"from_{cause}": (part * _per_log(change))[:, None] for cause, part in logs.items()}


def _per_log(change: np.ndarray) -> np.ndarray:
    return np.divide(change, np.log1p(change), out=np.ones(len(change)), where=change != 0)
