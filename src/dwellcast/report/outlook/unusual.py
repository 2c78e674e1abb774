"""Anomalies as the report words and draws them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
import polars as pl

from dwellcast.charts import over_time
from dwellcast.charts.map_classes import Class
from dwellcast.charts.style import MUTED, UNUSUAL, tint
from dwellcast.detection.episodes import TURBULENCE
from dwellcast.detection.result import Anomalies
from dwellcast.report.outlook.periods import when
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
    count, days = inside.sum(0), over_time.days(panel.dates(np.arange(panel.length + 1)))
    line = {"color": UNUSUAL, "width": 1.4, "shape": "hv"}
    steps = over_time.trace({"count": count}, "count", days[:-1], name="Regions", line=line)
    chart = over_time.over_time(
        [steps.update(fill="tozeroy", fillcolor=tint(UNUSUAL, 0.25))], panel.periods, over_time.axis_of("volume")
    )
    shading = [
        over_time.shading(tint(MUTED, 0.16)) | {"x0": days[each.first], "x1": days[each.last + 1]} for each in shocks
    ]
    axis = {"range": [0, 1.08 * max(count.max(), 3)], "dtick": 1 if count.max() < 6 else None}
    return chart.update_layout(shapes=shading, yaxis=axis, height=220, margin_t=8)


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
        if listed:
            starts[place] = np.clip(listed[0].first - periods // 3, 0, starts[place])
        gaps[place] = found.gap(row)[1][starts[place] :][:periods]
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
        "days": over_time.days(panel.dates(np.arange(panel.length + 1))),
    }
    return data, {"gap": gaps}


def score_classes(found: Anomalies, rows: np.ndarray) -> list[Class]:
    score, judged, flagged = found.scores.score[rows], found.scores.judged[rows], found.flagged[rows]
    now = np.isin(rows, [each.row for each in episodes(found) if each.ongoing and each.row is not None])
    values = [f"score {value:.1f}" if known else "not judged" for value, known in zip(score, judged, strict=True)]
    half = found.threshold / 2
    return [
        Class(f"Score under {half:.1f}", judged & (score < half), "#dfe3e8", "circle", values),
        Class(f"{half:.1f} to {found.threshold:.1f}", judged & (score >= half) & ~flagged, "#9aa4af", "circle", values),
        Class("Flagged in the past", flagged & ~now, "#c39bdc", "diamond", values),
        Class("Unusual now", now, "#45156b", "diamond", values),
        Class("Not judged", ~judged, "#fff", "circle", values),
    ]
