"""Charts of a model: what it responds to, what its forecast is made of, and its errors."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import plotly.graph_objects as go
import polars as pl
from plotly.subplots import make_subplots

from dwellcast.charts.style import COLOURS, DASHES, FAINT, figure, plain, tint

_COLUMNS = 4


def direction_title(direction: str) -> str:
    """`P<-V` in words."""
    effect, cause = direction.split("<-", 1)
    return f"{'Price' if effect == 'P' else 'Sales'}, from past { {'P': 'prices', 'V': 'sales'}.get(cause, cause) }"


def response_chart(rows: pl.DataFrame, noun: str) -> go.Figure:
    """One direction's headline response by horizon: the median and the quartiles."""
    edge = {"x": rows["horizon"].to_list(), "mode": "lines", "line": {"width": 0, "color": COLOURS[0]}}
    shade = {"fill": "tonexty", "fillcolor": tint(COLOURS[0], 0.16)}
    return figure(
        go.Scatter(y=rows["lower_quartile"].to_list(), name="lower quartile", **edge),
        go.Scatter(y=rows["upper_quartile"].to_list(), name="upper quartile", **edge, **shade),
        go.Scatter(x=edge["x"], y=rows["median"].to_list(), name="median", line_color=COLOURS[0], mode="lines+markers"),
        x=f"{noun}s ahead",
        y="% for 1%",
        height=270,
        showlegend=False,
        hovermode="x unified",
        margin_t=8,
        xaxis=_whole_numbers(rows["horizon"]),
        yaxis={"rangemode": "tozero", "hoverformat": ".4f"},
    )


def lag_chart(rows: pl.DataFrame, noun: str) -> go.Figure:
    """One direction's median elasticity by lag, a line for each horizon."""
    named = rows.with_columns(line=pl.format("{} ahead", "horizon"))
    chart = lines_chart(
        named, "lag", "median", x_title=f"{noun}s back; 1 is the latest", y_title="% for 1%", height=270
    )
    return chart.update_xaxes(_whole_numbers(rows["lag"]))


def regime_chart(rows: pl.DataFrame) -> go.Figure:
    """One direction's response at one horizon in each state of the market: the median, and the middle half."""
    states = [
        f"{regime.capitalize()} {by.split()[0].replace('price', 'prices')}"
        for by, regime in rows["by", "regime"].rows()
    ]
    above, below = (
        (rows["upper_quartile"] - rows["median"]).to_list(),
        (rows["median"] - rows["lower_quartile"]).to_list(),
    )
    spread = {"array": above, "arrayminus": below, "color": tint(COLOURS[0], 0.3), "thickness": 7, "width": 0}
    dots = go.Scatter(x=rows["median"].to_list(), y=states, mode="markers", marker_size=9, error_x=spread, name="")
    dots.update(customdata=rows["count"].to_list(), hovertemplate="%{y}: %{x:.3f}, from %{customdata} cases")
    axes: dict[str, Any] = {
        "xaxis": {"rangemode": "tozero", "showgrid": True},
        "yaxis": {"autorange": "reversed", "showgrid": False},
    }
    return figure(dots, x="% for 1%", height=270, margin_t=8, **axes)


def contribution_chart(parts: pl.DataFrame, causes: Iterable[str], noun: str) -> go.Figure:
    """One region's price change at each horizon, with its causes stacked."""
    x = parts["horizon"].to_list()
    bars = [go.Bar(x=x, y=parts[cause].to_list(), name=cause) for cause in causes if cause in parts]
    total = go.Scatter(x=x, y=parts["change"].to_list(), name="forecast", mode="lines+markers", line_color=COLOURS[-1])
    axis = {"tickformat": "+.1%", "hoverformat": "+.2%"}
    return figure(*bars, total, x=f"{noun}s ahead", y="from the last price", barmode="relative", yaxis=axis)


def curves_chart(names: list[str], points: np.ndarray, lines: list[list[list[float]]]) -> go.Figure:
    """`lines` is [line, input, point]."""
    rows = -(-len(names) // _COLUMNS)
    grid = make_subplots(
        rows,
        _COLUMNS,
        shared_yaxes="all",
        subplot_titles=[plain(name) for name in names],
        figure=figure(),
        vertical_spacing=0.35 / rows,
    )
    cells = [(number, place) for number in range(len(lines)) for place in range(len(names))]
    traces = [
        go.Scatter(
            x=points.round(2).tolist(), y=lines[n][p], mode="lines", line_color=COLOURS[n % len(COLOURS)], name=""
        )
        for n, p in cells
    ]
    grid.add_traces(traces, rows=[p // _COLUMNS + 1 for _, p in cells], cols=[p % _COLUMNS + 1 for _, p in cells])
    return grid.update_layout(height=150 * rows + 40, showlegend=False, margin_t=32).update_annotations(font_size=12)


def error_chart(scores: pl.DataFrame, noun: str) -> go.Figure:
    """One target's MAPE by horizon, a line for each model."""
    rows = scores.drop_nulls("horizon").with_columns(line="model")
    chart = lines_chart(rows, "horizon", "mape", x_title=f"{noun}s ahead", y_title="average miss", height=290)
    chart.update_traces(line_width=1.5).update_traces(line_width=3.2, selector=0)
    chart.update_traces(line_color=FAINT, selector={"name": "naive"})
    return chart.update_yaxes(rangemode="tozero", ticksuffix="%").update_xaxes(_whole_numbers(rows["horizon"]))


def lines_chart(rows: pl.DataFrame, x: str, y: str, *, x_title: str, y_title: str, height: int = 320) -> go.Figure:
    """A line for each value of the column `line`, told apart by dash as well as colour."""
    traces = [
        go.Scatter(
            x=part[x].to_list(),
            y=part[y].to_list(),
            name=plain(str(part["line"][0])),
            mode="lines" if len(part) > 1 else "markers",
            line_dash=DASHES[number % len(DASHES)],
        )
        for number, part in enumerate(rows.partition_by("line"))
    ]
    return figure(*traces, x=x_title, y=y_title, height=height, hovermode="x unified", yaxis_hoverformat=".4~r")


def _whole_numbers(values: pl.Series) -> dict[str, int]:
    """An axis of horizons or lags, which has no ticks at halves."""
    return {"tick0": 0, "dtick": next((step for step in (1, 3, 6) if values.n_unique() <= 6 * step), 12)}
