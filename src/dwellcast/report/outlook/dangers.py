"""The downside and the bubbles, as the report words and draws them."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from dwellcast.charts import over_time
from dwellcast.downside.result import Risk
from dwellcast.exuberance.result import Bubbles
from dwellcast.report.outlook.periods import last_period
from dwellcast.wording import chance, counted, in_prose

FALL = 10
"""In percent: the fall that sentences speak of, and by whose chance `Risk.ranked` sorts."""
_LISTED, _NAMED = 6, 2
_YEARS = 3


def chances_of_fall(risk: Risk) -> np.ndarray:
    """Each region's, of `FALL`."""
    return risk.of_regions.chances[:, risk.falls.index(FALL)]


def can_be_told(risk: Risk) -> bool:
    """Whether the history is long enough to speak of what happens one time in 20."""
    return risk.forecast.least_chance <= 0.05


def downside_sentence(risk: Risk) -> str:
    forecast, worst, chances = risk.forecast, risk.of_totals.worst_1_in_20[0], chances_of_fall(risk)
    least, end, rows = forecast.least_chance, last_period(forecast), risk.ranked()
    if not can_be_told(risk):
        return "The history is too short to show how far prices can fall."
    where = "the market" if len(risk.panel.regions) > 1 else "the price"
    depth = f"drops {worst:.1%} or more below today's level at some time by {end}"
    safe = f"In 19 cases of 20, {where} stays above today's level to {end}."
    sentence = f"In 1 case of 20, {where} {depth}." if round(worst, 3) else safe
    if len(rows) == 1:
        return f"{sentence} The chance of a {FALL}% drop is {chance(chances[rows[0]])}."
    named = [
        f"{risk.panel.shown_names[row]} ({chance(chances[row])})" for row in rows[:_NAMED] if chances[row] >= least
    ]
    likeliest = f"is likeliest in {in_prose(named)}" if named else "has a chance of under 1% in every region"
    return f"{sentence} A {FALL}% drop {likeliest}."


def downside_section(risk: Risk, market: np.ndarray) -> dict[str, Any]:
    """`market` is the whole market's past prices."""
    panel, least, totals = risk.panel, risk.forecast.least_chance, risk.of_totals

    def line(key: str | None, name: str, chances: np.ndarray, worst: float) -> dict[str, Any]:
        return {"key": key, "name": name, "chances": [chance(each, least) for each in chances], "worst": -worst}

    many, regions = len(panel.regions) > 1, risk.of_regions
    rows = [
        line(None, "The whole market" if many else panel.shown_names[0], totals.chances[0], totals.worst_1_in_20[0])
    ]
    rows += [
        line(panel.regions[row], panel.shown_names[row], regions.chances[row], regions.worst_1_in_20[row])
        for row in risk.ranked()[: _LISTED * many]
    ]
    past = market[-_YEARS * panel.frequency.per_year :]
    paths = {"median": totals.median_path[0], "bad": totals.bad_path[0]}
    lines = {"past": past} | {name: risk.totals.today[0] * (1 + np.append(0, path)) for name, path in paths.items()}
    dates = panel.dates(panel.length + np.arange(-len(past), risk.horizon))
    return {
        "falls": [f"{fall:g}%" for fall in risk.falls],
        "rows": rows,
        "paths": counted(risk.simulation.count, "path"),
        "chart": over_time.bad_path_chart(lines, dates, panel.currency),
    }


def bubbles_sentence(found: Bubbles) -> str:
    """`headline`, in short."""
    if np.isnan(found.dating.statistic[:, -found.panel.frequency.periods_in(3) :]).all():
        return ""
    count, whole = int(found.explosive.sum()), found.market()["explosive"]
    if len(found.panel.regions) == 1:
        return f"Prices are {'' if count else 'not '}rising explosively."
    places = [counted(count, "region")] * bool(count) + ["the market as a whole"] * whole
    return (
        f"Prices are rising explosively in {in_prose(places)}."
        if places
        else "No region's prices are rising explosively."
    )


def bubbles_section(found: Bubbles) -> dict[str, Any]:
    headline, *rest = found.lines()
    chart = found.timeline_chart()
    return {
        "headline": headline,
        "lines": [line for line in rest if "note column" not in line],
        "chart": chart if any(len(trace["y"]) for trace in chart.data) else None,
    }


def explosive_since(found: Bubbles | None, rows: np.ndarray) -> dict[int, int]:
    """For those of these regions that are rising explosively, by their place: the column at which that began."""
    if found is None or not found.explosive.any():
        return {}
    panel, now = found.panel, found.to_polars().filter(pl.col("explosive"))
    columns = panel.frequency.number(now["since"].to_numpy()) - panel.frequency.number(panel.start)
    began = dict(zip(panel.rows_of(now["region"]).tolist(), columns.tolist(), strict=True))
    return {place: began[row] for place, row in enumerate(rows.tolist()) if row in began}
