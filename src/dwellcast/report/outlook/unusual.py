"""Anomalies as the report words and draws them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dwellcast.charts import over_time
from dwellcast.charts.chart import Chart
from dwellcast.charts.map_classes import Class
from dwellcast.charts.style import MUTED, UNUSUAL, tint
from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Panel
from dwellcast.detection.episodes import TURBULENCE, is_relative
from dwellcast.detection.result import Anomalies
from dwellcast.report.outlook.periods import when
from dwellcast.wording import in_prose, signed

_OPEN, _OPEN_GROUPS = 5, 3
"""The rows that show at first. The others are folded away beneath them."""
_MOST_LISTED = 1000
"""Beyond this, the page points to the tables."""
_NOUNS = {"price": "Price", "volume": "Sales"}


class Episode(NamedTuple):
    row: int | None
    """The region's, or None for a group or the whole market."""
    first: int
    last: int
    target: str
    what: str
    size: str
    dates: str
    detail: str
    """When it peaked, what its size is made of, and what came after."""
    score: float
    ongoing: bool


class Group(NamedTuple):
    name: str
    members: list[int]
    episode: Episode


def episodes(found: Anomalies) -> list[Episode]:
    """Every region's episode above the threshold and every market-wide shock: those still going on, then by score."""
    table = pl.concat([found.flagged_episodes, found.shocks]).sort(
        "ongoing", "score", descending=True, maintain_order=True
    )
    return [_worded(found.panel, each) for each in table.to_dicts()]


def groups(found: Anomalies) -> list[Group]:
    """The groups that moved together: those still moving, then the largest."""
    return [
        Group(found.group_name(each["members"]), each["members"], _worded(found.panel, each))
        for each in found.groups.to_dicts()
    ]


def _worded(panel: Panel, each: dict[str, Any]) -> Episode:
    first, last = each["first"], each["last"]
    span = " to ".join(dict.fromkeys(when(panel, column) for column in (first, last)))
    dates = f"since {when(panel, first)}" if each["ongoing"] else span
    what = f"{_NOUNS[each['target']]} {each['kind'].removeprefix('volume ')}"
    what = f"Relative {what.lower()}" if is_relative(each) else what
    swings = f"±{each['size']:.0f}% a {Frequency(each['months']).noun}"
    size = swings if each["kind"] == TURBULENCE else signed(each["size"] / 100, 0)
    detail = _detail(panel, each)
    return Episode(each["row"], first, last, each["target"], what, size, dates, detail, each["score"], each["ongoing"])


def _detail(panel: Panel, each: dict[str, Any]) -> str:
    others = "the rest" if each["members"] else "the market"
    if each["compared"]:
        others = in_prose([panel.shown_names[row] for row in each["compared"]])
    if each["kind"] == TURBULENCE:
        return f"Against {others}."
    extreme = f"{'Highest' if each['size'] > 0 else 'Lowest'} in {when(panel, each['peak'])}"
    if each["compared_change"] is None:
        sentences = [f"{extreme}."] * (each["first"] < each["last"])
    else:
        own, theirs = (signed(each[name] / 100, 0) for name in ("change", "compared_change"))
        sentences = [f"Furthest apart in {when(panel, each['peak'])}: {own}, against {theirs} in {others}."]
    if (reversal := each["reversal"]) is not None:
        against = " against them" * (each["compared_change"] is not None)
        move = f"{'rise' if reversal > 0 else 'fall'} of {abs(reversal):.0f}%"
        sentences.append(f"Then a {move}{against} by {when(panel, each['reversal_last'])}.")
    return " ".join(sentences)


def unusual_section(found: Anomalies) -> dict[str, Any]:
    every, together = episodes(found), groups(found)
    local, shocks = [each for each in every if each.row is not None], [each for each in every if each.row is None]
    return {
        "episodes": local[:_OPEN],
        "more_episodes": local[_OPEN:_MOST_LISTED],
        "unlisted": max(len(local) - _MOST_LISTED, 0),
        "groups": together[:_OPEN_GROUPS],
        "more_groups": together[_OPEN_GROUPS:],
        "shocks": sorted(shocks, key=lambda shock: shock.first),
        "names": found.panel.shown_names,
        "keys": found.panel.regions,
        "threshold": found.threshold,
        "unjudged": int((~found.scores.judged).sum()),
        "timeline": _timeline(found, local, together, shocks),
    }


def _timeline(found: Anomalies, local: list[Episode], together: list[Group], shocks: list[Episode]) -> Chart:
    panel, inside = found.panel, np.zeros(found.panel.price.shape, bool)
    for each in local:
        inside[each.row, each.first : each.last + 1] = True
    for _, members, each in together:
        inside[members, each.first : each.last + 1] = True
    count, days = inside.sum(0), over_time.days(panel.dates(np.arange(panel.length + 1)))
    line = {"color": UNUSUAL, "width": 1.4, "shape": "hv"}
    steps = over_time.trace({"count": count}, "count", days[:-1], name="Regions", line=line)
    steps.update(fill="tozeroy", fillcolor=tint(UNUSUAL, 0.25))
    chart = over_time.over_time([steps], panel.periods, over_time.axis_of("volume"))
    shading = [
        over_time.shading(tint(MUTED, 0.16)) | {"x0": days[each.first], "x1": days[each.last + 1]} for each in shocks
    ]
    axis = {"range": [0, 1.08 * max(int(count.max()), 3)], "dtick": 1 if count.max() < 6 else None}
    return chart.update_layout(shapes=shading, yaxis=axis, height=190, margin_t=8)


def region_parts(found: Anomalies, rows: np.ndarray, periods: int) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """For the view of a region: its score and episodes, and `periods` of its gap from the neighbours named.

    There is a gap for each region, which is that of its first episode, and then one for each further episode. It is in
    the episode's own measure, lies round it, and is zero just before it. An episode's `gap` is its row among these.
    """
    panel, places = found.panel, {row: place for place, row in enumerate(rows.tolist())}
    table = found.flagged_episodes.filter(pl.col("row").is_in(list(places)))
    own, firsts = dict[int, list[dict[str, Any]]](), [panel.length] * len(rows)
    for each in table.to_dicts():
        place, start = places[each["row"]], each["first"] - periods // 3
        if place in own:
            firsts.append(start)
        else:
            firsts[place] = start
        gap = len(firsts) - 1 if place in own else place
        own.setdefault(place, []).append(_worded(panel, each)._asdict() | {"gap": gap})
    further = table.filter(~pl.col("row").is_first_distinct())
    drawn = [found.gaps(rows), *([found.gaps_of(further)] if len(further) else [])]
    starts = np.clip(firsts, 0, panel.length - periods)
    gaps = np.take_along_axis(np.vstack([gap for *_, gap in drawn]), starts[:, None] + np.arange(periods), 1)
    compared = [named for _, part, _ in drawn for named in part]
    data = {
        "score": pl.Series(
            np.where(found.scores.judged, found.scores.score, np.nan)[rows].round(2), nan_to_null=True
        ).to_list(),
        "peers": ["; ".join(panel.shown_names[row] for row in named) or None for named in compared],
        "episodes": own,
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
