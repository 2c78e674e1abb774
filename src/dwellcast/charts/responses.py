"""Charts of a model: what it responds to, what its forecast is made of, and its errors."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl
from jaxtyping import Float

from dwellcast.charts.chart import Chart, merged
from dwellcast.charts.style import COLOURS, DASHES, FAINT, plain, styled, tint


def cause_name(direction: str) -> str:
    cause = direction.split("<-", 1)[1]
    return {"P": "prices", "V": "sales"}.get(cause, cause)


def direction_title(direction: str) -> str:
    """`P<-V` in words."""
    return f"{'Price' if direction[0] == 'P' else 'Sales'}, from past {cause_name(direction)}"


def state_names(rows: pl.DataFrame) -> list[str]:
    """`Low prices` or `Rising market`, for each row of a table of regimes."""
    pairs = rows["by", "regime"].rows()
    return [f"{regime.capitalize()} {by.split()[0].replace('price', 'prices')}" for by, regime in pairs]


def response_chart(rows: pl.DataFrame, noun: str) -> Chart:
    """One direction's headline response by horizon: the median and the quartiles."""
    edge = {"x": rows["horizon"].to_list(), "mode": "lines", "line": {"width": 0, "color": COLOURS[0]}}
    shade = {"fill": "tonexty", "fillcolor": tint(COLOURS[0], 0.16)}
    return styled(
        merged(y=rows["lower_quartile"].to_list(), name="lower quartile", **edge),
        merged(y=rows["upper_quartile"].to_list(), name="upper quartile", **edge, **shade),
        merged(x=edge["x"], y=rows["median"].to_list(), name="median", line_color=COLOURS[0], mode="lines+markers"),
        x=f"{noun}s ahead",
        y="% for 1%",
        height=270,
        showlegend=False,
        hovermode="x unified",
        margin_t=8,
        xaxis=_whole_numbers(rows["horizon"]),
        yaxis={"rangemode": "tozero", "hoverformat": ".4f"},
    )


def lag_chart(rows: pl.DataFrame, noun: str) -> Chart:
    """One direction's median elasticity by lag, a line for each horizon."""
    named = rows.with_columns(line=pl.format("{} ahead", "horizon"))
    chart = lines_chart(
        named, "lag", "median", x_title=f"{noun}s back; 1 is the latest", y_title="% for 1%", height=270
    )
    return chart.update_layout(xaxis=_whole_numbers(rows["lag"]))


def regime_chart(rows: pl.DataFrame) -> Chart:
    """One direction's response at one horizon in each state of the market: the median, and the middle half."""
    states = state_names(rows)
    above, below = (
        (rows["upper_quartile"] - rows["median"]).to_list(),
        (rows["median"] - rows["lower_quartile"]).to_list(),
    )
    spread = {"array": above, "arrayminus": below, "color": tint(COLOURS[0], 0.3), "thickness": 7, "width": 0}
    dots = merged(x=rows["median"].to_list(), y=states, mode="markers", marker_size=9, error_x=spread, name="")
    dots.update(customdata=rows["count"].to_list(), hovertemplate="%{y}: %{x:.3f}, from %{customdata} cases")
    axes: dict[str, Any] = {
        "xaxis": {"rangemode": "tozero", "showgrid": True},
        "yaxis": {"autorange": "reversed", "showgrid": False},
    }
    return styled(dots, x="% for 1%", height=270, margin_t=8, **axes)


def contribution_chart(parts: pl.DataFrame, causes: Iterable[str], noun: str) -> Chart:
    """One region's price change at each horizon, with its causes stacked."""
    x = parts["horizon"].to_list()
    bars = [merged(type="bar", x=x, y=parts[cause].to_list(), name=cause) for cause in causes if cause in parts]
    total = merged(x=x, y=parts["change"].to_list(), name="forecast", mode="lines+markers", line_color=COLOURS[-1])
    axis = {"tickformat": "+.1%", "hoverformat": "+.2%"}
    return styled(*bars, total, x=f"{noun}s ahead", y="from the last price", barmode="relative", yaxis=axis)


def curve_charts(points: np.ndarray, lines: Float[np.ndarray, "line input point"]) -> list[Chart]:
    """A small chart for each input, all on one scale."""
    x, reach = points.round(2).tolist(), 1.05 * float(np.abs(lines).max()) or 1
    layout = {"showlegend": False, "margin_t": 4, "yaxis": {"range": [-reach, reach], "hoverformat": ".3f"}}
    return [
        styled(*(merged(x=x, y=y, mode="lines", name="") for y in own), height=130).update_layout(layout)
        for own in lines.swapaxes(0, 1).tolist()
    ]


def lesson_chart(past: np.ndarray, growth: Mapping[str, np.ndarray]) -> Chart:
    """Forecast growth in each of some years, against past growth. Both are in percent a year."""
    rows = pl.concat(pl.DataFrame({"line": year, "past": past, "growth": line}) for year, line in growth.items())
    chart = lines_chart(rows, "past", "growth", x_title="growth a year, then", y_title="growth forecast", height=270)
    return chart.update_layout(xaxis_ticksuffix="%", yaxis={"ticksuffix": "%", "hoverformat": ".1f"})


def error_chart(scores: pl.DataFrame, noun: str) -> Chart:
    """One target's MAPE by horizon, a line for each model."""
    rows = scores.drop_nulls("horizon").with_columns(line="model")
    chart = lines_chart(rows, "horizon", "mape", x_title=f"{noun}s ahead", y_title="average miss", height=290)
    traces = [
        merged(trace, {"line_color": FAINT} if trace["name"] == "naive" else {}, line_width=1.5 if place else 3.2)
        for place, trace in enumerate(chart.data)
    ]
    axes = {"xaxis": _whole_numbers(rows["horizon"]), "yaxis": {"rangemode": "tozero", "ticksuffix": "%"}}
    return Chart(traces, chart.layout).update_layout(axes)


def lines_chart(rows: pl.DataFrame, x: str, y: str, *, x_title: str, y_title: str, height: int = 320) -> Chart:
    """A line for each value of the column `line`, told apart by dash as well as colour."""
    traces = [
        merged(
            x=part[x].to_list(),
            y=part[y].to_list(),
            name=plain(str(part["line"][0])),
            mode="lines" if len(part) > 1 else "markers",
            line_dash=DASHES[number % len(DASHES)],
        )
        for number, part in enumerate(rows.partition_by("line"))
    ]
    return styled(*traces, x=x_title, y=y_title, height=height, hovermode="x unified", yaxis_hoverformat=".4~r")


def _whole_numbers(values: pl.Series) -> dict[str, int]:
    """An axis of horizons or lags, which has no ticks at halves."""
    return {"tick0": 0, "dtick": next((step for step in (1, 3, 6) if values.n_unique() <= 6 * step), 12)}
