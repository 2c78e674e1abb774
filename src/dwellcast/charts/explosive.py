"""Charts of explosive episodes. They use only lines and bars, which the report's build of Plotly can draw."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from dwellcast.charts import over_time
from dwellcast.charts.chart import Chart, merged
from dwellcast.charts.style import COLOURS, INK, MUTED, plain, styled, tint

MOST_ROWS = 150
_NAMED_ROWS = 30
_KINDS = {True: ("Explosive rise", COLOURS[1]), False: ("Explosive fall", COLOURS[0])}


def episode_timeline(spans: pl.DataFrame, names: Sequence[str], dates: np.ndarray) -> Chart:
    """A line of bars for each region with an episode, in the order of their first. The last name's is on top.

    `spans` has each episode's `row`, `start`, `end` and `rising`. `dates` ends with the day after the last period.
    Of more than `MOST_ROWS` regions, an even sample in that order is drawn.
    """
    top = len(names) - 1
    order = spans.filter(pl.col("row") != top).sort("start", "row")["row"].unique(maintain_order=True).to_numpy()
    shown = order[np.linspace(0, len(order) - 1, min(len(order), MOST_ROWS)).round().astype(int)]
    named = len(shown) <= _NAMED_ROWS
    # Among many thin lines, the top one is thicker and stands apart.
    thickness = 1 if named else len(shown) / 25
    places = {top: -1.0 if named else -1.5 * thickness} | {row: float(at) for at, row in enumerate(shown.tolist())}
    bars = []
    for rising, (kind, colour) in _KINDS.items():
        row, start, end = spans.filter(pl.col("row").is_in(list(places)), rising=rising)["row", "start", "end"]
        first, after = dates[start.to_numpy()], dates[end.to_numpy() + 1]
        last = after - np.timedelta64(1, "D")
        months = zip(row, first.astype("datetime64[M]"), last.astype("datetime64[M]"), strict=True)
        bars.append(
            merged(
                type="bar",
                name=kind,
                orientation="h",
                base=over_time.days(first),
                x=(after - first).astype("timedelta64[ms]").astype(int).tolist(),
                y=[places[each] for each in row],
                width=[0.7 if named else thickness if each == top else 1 for each in row],
                hovertext=[f"{plain(names[each])}: {begun} to {ended}" for each, begun, ended in months],
                hoverinfo="text",
                marker={"color": colour, "line_width": 0},
            )
        )
    ticked = [top, *shown.tolist()] if named else [top]
    sample = f"{len(shown)} of the " * (len(shown) < len(order))
    chart = styled(
        *bars,
        y="" if named else f"{sample}{len(order):,} regions with an episode",
        height=max(90 + 17 * len(places), 160) if named else 340,
        barmode="overlay",
        showlegend=True,
        xaxis={"type": "date", "range": over_time.days(dates[[0, -1]]), "showgrid": True},
        yaxis={
            "range": [len(shown), places[top] - thickness],
            "tickvals": [places[row] for row in ticked],
            "ticktext": [plain(names[row]) if row != top else "Market" for row in ticked],
            "zeroline": False,
        },
    )
    none = {"text": "No explosive episode", "showarrow": False, "xref": "paper", "yref": "paper", "x": 0.5, "y": 0.5}
    return chart.update_layout(annotations=[none] * spans.is_empty())


def sequence_chart(
    lines: over_time.Lines, spans: Iterable[tuple[int, int, bool]], dates: np.ndarray, measure: str
) -> Chart:
    """What was `tested`, over its `statistic` and `critical` value, with each (first, last, rising) span shaded."""
    x, dotted = over_time.days(dates), {"color": MUTED, "dash": "dot", "width": 1.2, "shape": "hv"}
    traces = [
        over_time.observed(lines, "tested", x[:-1], name=plain(measure), line_color=INK, yaxis="y2"),
        over_time.trace(lines, "statistic", x[:-1], name="Statistic", line_color=COLOURS[2], connectgaps=True),
        over_time.trace(lines, "critical", x[:-1], name="Critical value", line=dotted, connectgaps=True),
    ]
    return over_time.over_time(traces, dates, {"domain": [0, 0.42], "hoverformat": ".2f"}).update_layout(
        yaxis2={"domain": [0.5, 1], "anchor": "x"} | over_time.amounts(None),
        shapes=[
            over_time.shading(tint(_KINDS[rising][1], 0.16)) | {"x0": x[first], "x1": x[last + 1]}
            for first, last, rising in spans
        ],
    )
