"""Charts of elasticities and backtests."""

from __future__ import annotations

import plotly.graph_objects as go
import polars as pl

from dwellcast.report.style import COLOURS, figure

_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")


def direction_title(direction: str) -> str:
    """`P<-V` in words."""
    effect, cause = direction.split("<-", 1)
    return f"{'Price' if effect == 'P' else 'Sales'}, from past { {'P': 'prices', 'V': 'sales'}.get(cause, cause) }"


def response_chart(rows: pl.DataFrame, noun: str) -> go.Figure:
    """One direction's headline response by horizon: the median and the quartiles."""
    edge = {"x": rows["horizon"].to_list(), "mode": "lines", "line": {"width": 0, "color": COLOURS[0]}}
    shade = {"fill": "tonexty", "fillcolor": "rgba(0,114,178,0.18)"}
    return figure(
        go.Scatter(y=rows["lower_quartile"].to_list(), name="lower quartile", **edge),
        go.Scatter(y=rows["upper_quartile"].to_list(), name="upper quartile", **edge, **shade),
        go.Scatter(x=edge["x"], y=rows["median"].to_list(), name="median", line_color=COLOURS[0], mode="lines+markers"),
        x=f"{noun}s ahead",
        y="% for 1%",
        height=240,
        showlegend=False,
        hovermode="x unified",
        margin_t=8,
        yaxis={"rangemode": "tozero", "hoverformat": ".4f"},
    )


def lag_chart(rows: pl.DataFrame, noun: str) -> go.Figure:
    """One direction's median elasticity by lag, a line for each horizon."""
    named = rows.with_columns(line=pl.format("{} ahead", "horizon"))
    return lines_chart(named, "lag", "median", x_title=f"lag in {noun}s", y_title="% for 1%", height=270)


def error_chart(scores: pl.DataFrame, noun: str) -> go.Figure:
    """One target's MAPE by horizon, a line for each model."""
    rows = scores.drop_nulls("horizon").with_columns(line="model")
    chart = lines_chart(rows, "horizon", "mape", x_title=f"{noun}s ahead", y_title="mean error, %")
    return chart.update_yaxes(rangemode="tozero").update_traces(line_width=3.5, selector=0)


def lines_chart(rows: pl.DataFrame, x: str, y: str, *, x_title: str, y_title: str, height: int = 320) -> go.Figure:
    """A line for each value of the column `line`, told apart by dash as well as colour."""
    traces = [
        go.Scatter(
            x=part[x].to_list(),
            y=part[y].to_list(),
            name=part["line"][0],
            mode="lines" if len(part) > 1 else "markers",
            line_dash=_DASHES[number % len(_DASHES)],
        )
        for number, part in enumerate(rows.partition_by("line"))
    ]
    return figure(*traces, x=x_title, y=y_title, height=height, hovermode="x unified", yaxis_hoverformat=".4~r")
