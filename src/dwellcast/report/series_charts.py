"""Charts over time: a forecast's fan, and a unit's sales.

Each takes its lines by name and marks each trace with that name, so that the page can redraw it for another region.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go

from dwellcast.data.panel import Panel
from dwellcast.forecasting.result import SUFFIXES, Forecast
from dwellcast.reconstruction.result import Reconstruction
from dwellcast.report.style import COLOURS, FAINT, INK, figure, tint
from dwellcast.wording import symbol

Lines = Mapping[str, np.ndarray]
COMPACT: dict[str, Any] = {"showlegend": False, "margin": {"l": 74, "r": 16, "t": 8, "b": 24}}
"""For charts that stand one over another with their dates in line."""


def fan_lines(forecast: Forecast, rows: np.ndarray, target: str, periods: int) -> dict[str, np.ndarray]:
    """[row, period] for each line of a fan: the last `periods` of history, and the forecast from the last of them."""
    panel = forecast.panel
    past = getattr(panel, target)[rows, -periods:]
    lines = {f"{target}_past": past}
    if target == "volume" and panel.provisional_volume is not None:
        lines["provisional"] = panel.provisional_volume[rows, -periods:]
    return lines | {target + end: np.hstack([past[:, -1:], forecast.columns[target + end][rows]]) for end in SUFFIXES}


def fan_chart(forecast: Forecast, row: int, target: str, periods: int, **layout: Any) -> go.Figure:
    """One region's history, its forecast and the bands."""
    panel, colour = forecast.panel, COLOURS[0]
    lines = {name: grid[0] for name, grid in fan_lines(forecast, np.array([row]), target, periods).items()}
    past, future = days(panel.periods[-periods:]), days(panel.dates(panel.length + np.arange(-1, forecast.horizon)))
    traces = [
        observed(lines, f"{target}_past", past, name="Observed", line_color=INK, legendrank=0),
        *band(lines, target, 95, future, tint(colour, 0.13), hoverinfo="skip", hovertemplate=None),
        *band(lines, target, 80, future, tint(colour, 0.24)),
        trace(lines, target, future, name="Forecast", line={"color": colour, "width": 2.4}, legendrank=1),
    ]
    if "provisional" in lines:
        hollow = {"symbol": "circle-open", "size": 5, "color": FAINT}
        traces.append(trace(lines, "provisional", past, name="Incomplete count", mode="markers", marker=hollow))
    return over_time(traces, panel, target).update_layout(**layout)


def unit_lines(found: Reconstruction) -> dict[str, np.ndarray]:
    """[unit, month] for the price and its 80% band. A month with a sale has no band, so the chart bridges it."""
    edges = {name: np.where(found.observed, np.nan, grid) for name, grid in found.bands.items() if name.endswith("80")}
    return {"price": found.price} | edges


def typical_unit(found: Reconstruction) -> int:
    """The row of the unit with the median number of months with a sale."""
    return int(np.argsort(found.history.observed_months)[len(found.price) // 2])


def unit_chart(found: Reconstruction, row: int, currency: str | None = None, **layout: Any) -> go.Figure:
    """One unit's real sales over its reconstructed line."""
    history = found.history
    lines, own = {name: grid[row] for name, grid in unit_lines(found).items()}, history.unit == row
    months = days(history.dates(np.arange(history.months)))
    dots = {"color": tint(INK, 0.55), "size": 5}
    return figure(
        *(band(lines, "price", 80, months, tint(COLOURS[0], 0.16), connectgaps=True) if found.bands else ()),
        trace(lines, "price", months, name="Reconstructed", line={"color": COLOURS[0], "width": 1.8}, legendrank=1),
        trace({"sales": history.price[own]}, "sales", days(history.dates(history.month[own])), mode="markers").update(
            name="A real sale", marker=dots, legendrank=0
        ),
        xaxis={"type": "date", "hoverformat": "%b %Y"},
        yaxis=amounts(currency),
    ).update_layout(**layout)


def compact_fans(forecast: Forecast, row: int, periods: int, heights: tuple[int, int]) -> dict[str, go.Figure]:
    """A fan for each target that has a forecast."""
    return {
        target: fan_chart(forecast, row, target, periods, height=height, meta="fan", **COMPACT)
        for target, height in zip(forecast.panel.targets, heights, strict=False)
        if np.isfinite(forecast.columns[target]).any()
    }


def over_time(traces: list[go.Scatter], panel: Panel, target: str) -> go.Figure:
    """A figure of a panel's prices or numbers of sales."""
    when = "%b %Y" if panel.frequency.value == 1 else "Q%q %Y"
    yaxis = amounts(panel.currency) if target == "price" else amounts(None) | {"rangemode": "tozero"}
    return figure(
        *traces,
        hovermode="x unified",
        xaxis={"type": "date", "hoverformat": when, "spikethickness": 1, "spikecolor": FAINT},
        yaxis=yaxis,
    )


def amounts(currency: str | None) -> dict[str, str]:
    """An axis of prices."""
    return {"tickprefix": symbol(currency), "tickformat": ",~r", "hoverformat": ",.4~r"}


def trace(lines: Lines, key: str, x: list[str], **style: Any) -> go.Scatter:
    return go.Scatter(x=x, y=lines[key].tolist(), meta=key, **{"mode": "lines"} | style)


def observed(lines: Lines, key: str, x: list[str], **style: Any) -> go.Scatter:
    """A line with small dots, so that a value between two gaps still shows."""
    return trace(lines, key, x, mode="lines+markers", marker_size=2, line_width=1.3, **style)


def band(lines: Lines, target: str, percent: int, x: list[str], colour: str, **style: Any) -> list[go.Scatter]:
    low, high = (
        trace(lines, f"{target}_{side[:2]}{percent}", x, name=f"{percent}% range", line={"width": 0, "color": colour})
        .update(hovertemplate=f"{percent}% {side} : %{{y}}<extra></extra>")
        .update(**style)
        for side in ("low", "high")
    )
    return [low.update(showlegend=False), high.update(fill="tonexty", fillcolor=colour, legendrank=percent)]


def days(dates: np.ndarray) -> list[str]:
    return dates.astype(str).tolist()
