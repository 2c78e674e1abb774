"""The map, the table of regions and the view of one region: what map.js, table.js and region.js work from."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from dwellcast.charts import map_classes, maps, over_time
from dwellcast.charts.chart import Chart
from dwellcast.data.panel import Panel
from dwellcast.explanation.result import Explanation
from dwellcast.forecasting.predictor import CAUSES
from dwellcast.forecasting.result import Forecast
from dwellcast.report.outlook import unusual
from dwellcast.report.outlook.packing import pack
from dwellcast.report.outlook.parts import Parts
from dwellcast.report.outlook.periods import when
from dwellcast.wording import symbol

NUMBERS = 1_400_000
"""The page draws as much of each region's history as keeps it within about this many numbers."""
LEAST_YEARS = 2
MOST_REGIONS = 25_000
"""Beyond this, only the largest regions are on the page."""


def regions_section(analysis: Parts) -> dict[str, Any]:
    forecast, panel = analysis.forecast, analysis.forecast.panel
    largest = panel.by_size()[:MOST_REGIONS]
    rows = np.sort(largest)
    periods = _periods_drawn(panel, len(rows), forecast.horizon)
    fans = compact_fans(forecast, largest[0], periods, (270, 160))
    growth = np.where(np.isin(np.arange(len(panel.regions)), forecast.by_growth()), forecast.yearly_growth, np.nan)
    grids = {"chance_of_fall": forecast.columns["chance_of_fall"][rows, -1:]}
    grids |= _drivers(analysis.explanation, rows)
    for target in fans:
        grids |= forecast.fan_lines(rows, target, periods)

    shown, latest = panel.select(rows), panel.length - 1 - np.isfinite(panel.price)[:, ::-1].argmax(1)
    views = {"Forecast growth": map_classes.growth_classes(growth[rows])}
    scores: dict[str, Any] = {}
    if found := analysis.compared:
        scores, gaps = unusual.region_parts(found, rows, periods)
        grids |= gaps
        views["Unusual regions"] = unusual.score_classes(found, rows)
    placed = shown.placed
    numbers = {"price": panel.price[rows, latest[rows]], "past": analysis.trends["regions"].past_price[rows]}
    columns = pl.DataFrame(numbers | {"growth": growth[rows]}, nan_to_null=True).select(
        pl.col("price").round(3), pl.exclude("price").round(5)
    )
    labels: dict[str, Any] = {"name": shown.shown_names, "code": shown.names and shown.regions, "group": shown.groups}
    labels |= {"note": tuple(forecast.notes[row] for row in rows)}
    return {
        "data": columns.to_dict(as_series=False)
        | scores
        | {key: texts for key, texts in labels.items() if texts}
        | {"latest": latest[rows].tolist(), "periods": [when(panel, column) for column in range(panel.length)]}
        | {"first": int(np.searchsorted(rows, largest[0])), "symbol": symbol(panel.currency)},
        "packed": pack(grids),
        "fans": fans,
        "gap": found and found.gap_chart(largest[0]),
        "causes": [(cause, words.capitalize()) for cause, words in CAUSES.items() if f"from_{cause}" in grids],
        "map": maps.map_chart(shown.coordinates, shown.shown_names, shown.recent_sales(), views)
        if shown.coordinates is not None and len(rows) > 1
        else None,
        "views": [(title, title) for title in views],
        "unplaced": int((~placed).sum()),
        "left_out": len(panel.regions) - len(rows),
        "drawn_from": when(panel, panel.length - periods) if periods < panel.length else None,
        "spans": [(years, f"{years} years") for years in (5, 10) if years * panel.frequency.per_year < periods]
        + [("", "All")],
    }


def compact_fans(forecast: Forecast, row: int, periods: int, heights: tuple[int, int]) -> dict[str, Chart]:
    """A fan for each target that has a forecast."""
    return {
        target: forecast.fan_chart(row, target, periods).update_layout(over_time.COMPACT, height=height, meta="fan")
        for target, height in zip(forecast.panel.targets, heights, strict=False)
        if np.isfinite(forecast.columns[target]).any()
    }


def _periods_drawn(panel: Panel, regions: int, horizon: int) -> int:
    lines = len(panel.targets) + 1 + (panel.provisional_volume is not None)
    spare = NUMBERS // regions - 5 * len(panel.targets) * (horizon + 1)
    return min(panel.length, max(spare // lines, LEAST_YEARS * panel.frequency.per_year))


def _drivers(explanation: Explanation | None, rows: np.ndarray) -> dict[str, np.ndarray]:
    """At the last horizon: the price's response to each target, and the parts of its change."""
    if explanation is None:
        return {}
    grids = {"response": explanation.elasticities.response[rows, 0, : len(explanation.fitted.targets), -1]}
    if explanation.contributions is not None:
        last = explanation.contributions.filter(horizon=explanation.fitted.horizon)
        regions = pl.DataFrame(explanation.panel.region_columns(rows)).select("region")
        parts = regions.join(last, on="region", how="left", maintain_order="left")
        grids |= {f"from_{cause}": parts.select(cause).to_numpy() for cause in ("change", *CAUSES) if cause in parts}
    return grids
