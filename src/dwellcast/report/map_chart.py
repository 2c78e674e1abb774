"""Regions as dots on a map, in classes that differ by shape or lightness as well as by hue."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go
from jaxtyping import Bool, Float
from plotly.colors import sample_colorscale

from dwellcast.data.panel import Panel
from dwellcast.report.outlines import Box, outlines
from dwellcast.report.style import INK, MUTED, figure, plain
from dwellcast.wording import MINUS, signed

PerRegion = Float[np.ndarray, " region"]
_SEA, _LAND, _BORDER = "#e9eff3", "#fcfbf8", "#bfc6cd"
_RISING, _FALLING = ["#d3e6f3", "#4a9bcb", "#073763"], ["#fbd9b4", "#e5822d", "#8f3400"]
_STEPS = np.outer(10.0 ** np.arange(-3, 4), [1, 2, 2.5, 5]).ravel()
_LEAST_DEGREES = 0.3
_MOST_LABELS = 7


class Class(NamedTuple):
    """Regions that are drawn alike, and what their hover says."""

    name: str
    members: Bool[np.ndarray, " region"]
    colour: str
    symbol: str
    values: list[str]


def growth_classes(growth: PerRegion) -> list[Class]:
    """Up to six even classes, with zero as an edge. The outer two are open, so one extreme cannot pale the rest."""
    known, values = np.isfinite(growth), [signed(value) for value in growth.tolist()]
    unknown = Class("No recent price", ~known, "#fff", "circle", values)
    if not known.any():
        return [unknown]
    low, high = np.quantile(growth[known], [0.03, 0.97])
    step = next((s for s in _STEPS if np.floor(high / s) - np.floor(low / s) < 6), _STEPS[-1])
    inner = step * np.arange(np.floor(low / step) + 1, np.floor(high / step) + 1)
    straddles = growth[known].min() < 0 <= growth[known].max()
    edges = [-np.inf, *np.union1d(inner, [0.0] * int(straddles)), np.inf]
    spans = [(a, b, members) for a, b in pairwise(edges) if (members := (growth >= a) & (growth < b)).any()]
    falling = sum(growth[members][0] < 0 for *_, members in spans)
    depth = max(falling, len(spans) - falling, 2)
    classes = []
    for place, (a, b, members) in enumerate(spans, -falling):
        colour = sample_colorscale(_RISING if place >= 0 else _FALLING, [max(place, ~place) / (depth - 1)])[0]
        classes.append(Class(_span_name(a, b), members, colour, "circle" if place >= 0 else "triangle-down", values))
    return [*classes, unknown]


def _span_name(low: float, high: float) -> str:
    a, b = (f"{100 * edge + 0:g}".replace("-", MINUS) for edge in (low, high))
    if np.isinf(low):
        return "Forecast" if np.isinf(high) else f"Under {b}%"
    return f"Over {a}%" if np.isinf(high) else f"{a} to {b}%"


def placed(panel: Panel) -> Bool[np.ndarray, " region"]:
    """The regions that have coordinates."""
    return np.zeros(len(panel.regions), bool) if panel.coordinates is None else np.isfinite(panel.coordinates).all(1)


def map_chart(panel: Panel, views: dict[str, list[Class]]) -> go.Figure:
    """The first view is visible. Each trace's `meta` names its view, and its `customdata` holds the regions' rows."""
    assert panel.coordinates is not None
    points, shown = panel.coordinates[:, ::-1], placed(panel)
    view, whole = opening_view(points[shown]), _padded(points[shown], 0.1)
    reach = 1.2 * np.ptp(view, axis=0).max()
    traces = [
        go.Scatter(x=x.tolist(), y=y.tolist(), mode="lines", fill="toself", fillcolor=fill, hoverinfo="skip").update(
            line={"color": _BORDER, "width": 0.7}, showlegend=False
        )
        for lakes, fill in ((False, _LAND), (True, _SEA))
        for x, y in [outlines(whole + np.array([[-reach], [reach]]), lakes=lakes, grain=reach / 1200).round(3).T]
    ]
    weight, names = _weights(panel), [plain(name) for name in panel.shown_names]
    sizes = np.clip(170 / np.sqrt(shown.sum()), 3, 19) * (0.55 + 0.9 * np.sqrt(weight))
    for number, (title, classes) in enumerate(views.items()):
        for each in classes:
            if len(rows := np.flatnonzero(each.members & shown)):
                rows = rows[np.argsort(-weight[rows])]
                edge = {"color": MUTED, "width": 0.5 if shown.sum() < 3000 else 0}
                size = (sizes[rows] * (1 if each.symbol == "circle" else 1.15)).round(1).tolist()
                dots = go.Scatter(
                    x=points[rows, 0].round(4).tolist(), y=points[rows, 1].round(4).tolist(), mode="markers"
                )
                dots.update(
                    marker={"color": each.colour, "symbol": each.symbol, "size": size, "line": edge, "opacity": 1}
                )
                dots.update(text=[f"{names[row]}: {each.values[row]}" for row in rows], hoverinfo="text")
                traces.append(dots.update(name=each.name, meta=title, customdata=rows.tolist(), visible=number == 0))
    stretch = 1 / max(np.cos(np.radians(view[:, 1].mean())), 0.1)
    width, height = np.ptp(view, axis=0) * [1, stretch]
    return figure(
        *traces,
        height=int(np.clip(520 * height / width, 340, 520)),
        xaxis={"visible": False, "range": view[:, 0].tolist()},
        yaxis={"visible": False, "range": view[:, 1].tolist(), "scaleanchor": "x", "scaleratio": stretch},
        plot_bgcolor=_SEA,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        annotations=[
            {"x": points[row, 0], "y": points[row, 1], "text": names[row], "name": str(row), "showarrow": False}
            | {"yanchor": "top", "yshift": -sizes[row] / 2, "font": {"size": 11, "color": INK, "shadow": "auto"}}
            for row in _labelled(points, weight, view)
        ],
    )


def opening_view(points: Float[np.ndarray, "region lon_lat=2"]) -> Box:
    """Round the regions, less any few that lie so far off that they would squeeze the rest, as Hawaii would."""
    low, high = np.quantile(points, [0.05, 0.95], axis=0)
    slack = 0.4 * np.maximum(high - low, (high - low).max() / 2) + _LEAST_DEGREES
    near = ((points >= low - slack) & (points <= high + slack)).all(1)
    return _padded(
        points[near] if len(points) > 100 and near.mean() > 0.97 else points, 0.08 if len(points) > 20 else 0.3
    )


def _padded(points: Float[np.ndarray, "region lon_lat=2"], share: float) -> Box:
    half = np.maximum(np.ptp(points, axis=0) * (0.5 + share), _LEAST_DEGREES / 2)
    return (points.min(0) + points.max(0)) / 2 + np.array([-half, half])


def _weights(panel: Panel) -> PerRegion:
    """From 0 to 1, by recent sales."""
    if panel.volume is None:
        return np.full(len(panel.regions), 0.2)
    sales = np.nansum(panel.volume[:, -2 * panel.frequency.per_year :], axis=1)
    return np.minimum(sales / max(np.quantile(sales, 0.99), 1), 1.5) / 1.2


def _labelled(points: Float[np.ndarray, "region lon_lat=2"], weight: PerRegion, view: Box) -> list[int]:
    """The largest regions whose names would not collide. Among many dots, names would only hide them."""
    if len(points) > 100:
        return []
    chosen: list[int] = []
    room = np.ptp(view, axis=0).max() * np.array([0.22, 0.07])
    for row in np.argsort(-weight, kind="stable"):
        if np.isfinite(points[row]).all() and not (np.abs(points[chosen] - points[row]) < room).all(1).any():
            chosen.append(int(row))
    return chosen[:_MOST_LABELS]
