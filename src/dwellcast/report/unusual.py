"""Anomalies as the report words and draws them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
import polars as pl

from dwellcast.detection.episodes import TURBULENCE
from dwellcast.detection.result import Anomalies
from dwellcast.report import series_charts
from dwellcast.report.periods import when
from dwellcast.report.style import INK, MUTED, UNUSUAL, tint
from dwellcast.wording import signed

_MOST_LISTED = 8
_NOUNS = {"price": "Price", "volume": "Sales"}


class Episode(NamedTuple):
    row: int | None
    """The region's, or None for the whole market."""
    first: int
    last: int
    target: str
    what: str
    size: str
    dates: str
    score: float
    ongoing: bool


def episodes(found: Anomalies) -> list[Episode]:
    """Every episode above the threshold and every market-wide shock: those still going on, then by score."""
    panel = found.panel
    table = pl.concat([found.to_polars().filter("flagged"), found.episodes()], how="diagonal").drop_nulls("kind")
    rows, origin = {region: row for row, region in enumerate(panel.regions)}, panel.frequency.number(panel.start)

    def worded(each: dict[str, Any]) -> Episode:
        first, last = (int(panel.frequency.number(each[side]) - origin) for side in ("start", "end"))
        span = " to ".join(dict.fromkeys(when(panel, column) for column in (first, last)))
        dates = f"since {when(panel, first)}" if each["ongoing"] else span
        what = f"{_NOUNS[each['target']]} {each['kind'].removeprefix('volume ')}"
        swings = f"±{each['size']:.0f}% a {panel.frequency.noun}"
        size = swings if each["kind"] == TURBULENCE else signed(each["size"] / 100, 0)
        row = rows.get(each["region"])
        return Episode(row, first, last, each["target"], what, size, dates, each["score"], each["ongoing"])

    return [worded(each) for each in table.sort("ongoing", "score", descending=True).to_dicts()]


def unusual_section(found: Anomalies) -> dict[str, Any]:
    every = episodes(found)
    local, shocks = [each for each in every if each.row is not None], [each for each in every if each.row is None]
    return {
        "episodes": local[:_MOST_LISTED],
        "count": len(local),
        "shocks": sorted(shocks, key=lambda shock: shock.first),
        "names": found.panel.shown_names,
        "keys": found.panel.regions,
        "threshold": found.threshold,
        "unjudged": int((~found.scores.judged).sum()),
        "timeline": _timeline(found, local, shocks),
    }


def _timeline(found: Anomalies, local: list[Episode], shocks: list[Episode]) -> go.Figure:
    panel, inside = found.panel, np.zeros(found.panel.price.shape, bool)
    for each in local:
        inside[each.row, each.first : each.last + 1] = True
    count, days = inside.sum(0), series_charts.days(panel.dates(np.arange(panel.length + 1)))
    line = {"color": UNUSUAL, "width": 1.4, "shape": "hv"}
    steps = series_charts.trace({"count": count}, "count", days[:-1], name="Regions", line=line)
    chart = series_charts.over_time([steps.update(fill="tozeroy", fillcolor=tint(UNUSUAL, 0.25))], panel, "volume")
    shading = [_shading(tint(MUTED, 0.16)) | {"x0": days[each.first], "x1": days[each.last + 1]} for each in shocks]
    axis = {"range": [0, 1.08 * max(count.max(), 3)], "dtick": 1 if count.max() < 6 else None}
    return chart.update_layout(shapes=shading, yaxis=axis, height=220, margin_t=8)


def _shading(colour: str) -> dict[str, Any]:
    return {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "fillcolor": colour, "line": {"width": 0}}


def region_parts(found: Anomalies, rows: np.ndarray, periods: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """For the view of a region: its score and episodes, and `periods` of its gap from its neighbours.

    The gap is in the measure of the region's first episode, round that episode, and is zero just before it.
    """
    panel, own = found.panel, {int(row): list[Episode]() for row in rows}
    for each in episodes(found):
        if each.row in own:
            own[each.row].append(each)
    gaps, starts = np.full((len(rows), periods), np.nan), np.full(len(rows), panel.length - periods)
    for place, (row, listed) in enumerate(own.items()):
        if (grid := found.scores.gaps.get(listed[0].target if listed else "price")) is None:
            continue
        if listed:
            starts[place] = np.clip(listed[0].first - periods // 3, 0, starts[place])
        gap = grid[row, starts[place] :][:periods]
        before = grid[row, : listed[0].first] if listed else gap[:0]
        base = [*before[np.isfinite(before)][-3:]] or [*gap[np.isfinite(gap)]] or [0]
        gaps[place] = np.expm1(gap - np.mean(base))
    table = pl.DataFrame(panel.region_columns(rows)).select("region")
    data = {
        "score": pl.Series(
            np.where(found.scores.judged, found.scores.score, np.nan)[rows].round(2), nan_to_null=True
        ).to_list(),
        "peers": table.join(found.to_polars(), on="region", how="left", maintain_order="left")[
            "compared_with"
        ].to_list(),
        "episodes": {place: [each._asdict() for each in listed] for place, listed in enumerate(own.values()) if listed},
        "gapStart": starts.tolist(),
        "threshold": found.threshold,
        "days": series_charts.days(panel.dates(np.arange(panel.length + 1))),
    }
    return data, {"gap": gaps}


def gap_chart(found: Anomalies, row: int) -> go.Figure:
    """A region's gap from its neighbours, with its episodes shaded. region.js redraws it for other regions."""
    data, grids = region_parts(found, np.array([row]), found.panel.length)
    days, own = data["days"], data["episodes"].get(0, [])
    line = series_charts.observed({"gap": grids["gap"][0]}, "gap", days[:-1], name="Gap", line_color=INK)
    shown = [each for each in own if each["target"] == own[0]["target"]]
    shade = _shading(tint(UNUSUAL, 0.16))
    return series_charts.over_time([line], found.panel, "volume").update_layout(
        series_charts.COMPACT,
        yaxis={"tickformat": "+.0%", "hoverformat": "+.1%"},
        height=180,
        shapes=[shade | {"x0": days[max(each["first"] - 1, 0)], "x1": days[each["last"] + 1]} for each in shown],
        meta={"shade": shade, "target": own[0]["target"] if own else "price"},
    )
