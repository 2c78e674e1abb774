"""Regions as marks on a map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from dwellcast.charts.chart import Chart, Spec
from dwellcast.charts.map_classes import Class
from dwellcast.charts.outlines import Box, outlines
from dwellcast.charts.style import INK, MUTED, plain, styled

Points = Float[np.ndarray, "region lon_lat=2"]
_SEA, _LAND, _BORDER = "#e9eff3", "#fcfbf8", "#bfc6cd"
_LEAST_DEGREES = 0.3
_CITY_DEGREES = 1.0
"""In a smaller view Natural Earth's borders are visibly out of place, so a small map says where the view is."""
_FEW, _MANY = 100, 3000
_MOST_LABELS = 7


def map_chart(
    coordinates: Float[np.ndarray, "region 2"], names: Sequence[str], sales: np.ndarray, views: dict[str, list[Class]]
) -> Chart:
    """The first view is visible. Each trace's `meta` names its view, and its `customdata` holds the regions' rows."""
    points, shown = coordinates[:, ::-1], np.isfinite(coordinates).all(1)
    view = opening_view(points[shown])
    span, stretch = np.ptp(view, axis=0), 1 / max(np.cos(np.radians(view[:, 1].mean())), 0.1)
    city, reach = span.max() < _CITY_DEGREES, 1.2 * span.max() * np.array([[-1], [1]])
    traces = _ground(_padded(points[shown], 0.1) + reach, span.max() / 1000, borders=not city)

    names = [plain(name) for name in names]
    weight = np.minimum(sales / np.quantile(sales[sales > 0], 0.98), 1.2) if sales.any() else sales + 0.2
    sizes = np.clip(160 / np.sqrt(shown.sum()), 3, 19) * (0.7 + 0.7 * np.sqrt(weight))
    for number, (title, classes) in enumerate(views.items()):
        for rank, each in sorted(enumerate(classes), key=lambda pair: pair[1].symbol != "circle"):
            if len(rows := np.flatnonzero(each.members & shown)):
                rows = rows[np.argsort(-weight[rows])]
                size = sizes[rows] * (1 if each.symbol == "circle" else 1.2)
                marker = {"color": each.colour, "symbol": each.symbol, "size": size.round(1).tolist(), "opacity": 1}
                marks = _scatter(points[rows], mode="markers", name=each.name, meta=title, legendrank=rank)
                marks.update(marker=marker | {"line": {"color": MUTED, "width": 0.5 * (shown.sum() < _MANY)}})
                marks.update(text=[f"{names[row]}: {each.values[row]}" for row in rows.tolist()], hoverinfo="text")
                traces.append(marks | {"customdata": rows.tolist(), "visible": number == 0})
    chart = styled(
        *traces,
        height=380 if city else int(np.clip(520 * stretch * span[1] / span[0], 340, 520)),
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
    return _with_locator(chart, view.mean(0), stretch) if city else chart


def opening_view(points: Points) -> Box:
    """Round the regions, less any few that lie so far off that they would squeeze the rest, as Hawaii would."""
    low, high = np.quantile(points, [0.05, 0.95], axis=0)
    slack = 0.4 * np.maximum(high - low, (high - low).max() / 2) + _LEAST_DEGREES
    near = ((points >= low - slack) & (points <= high + slack)).all(1)
    bulk = points[near] if len(points) > _FEW and near.mean() > 0.97 else points
    return _padded(bulk, 0.06 if len(points) > 20 else 0.3)


def _padded(points: Points, share: float) -> Box:
    half = np.maximum(np.ptp(points, axis=0) * (0.5 + share), _LEAST_DEGREES / 2)
    return (points.min(0) + points.max(0)) / 2 + np.array([-half, half])


def _scatter(points: Points, **style: Any) -> Spec:
    x, y = points.round(4).T.tolist()
    return {"x": x, "y": y} | style


def _ground(box: Box, grain: float, *, borders: bool = True, **axes: Any) -> list[Spec]:
    line = {"color": _BORDER, "width": 0.6} if borders else {"color": _LAND, "width": 5}
    style = {"mode": "lines", "fill": "toself", "line": line, "hoverinfo": "skip", "showlegend": False}
    return [
        _scatter(outlines(box, lakes=lakes, grain=grain), fillcolor=fill, **style, **axes)
        for lakes, fill in ((False, _LAND), (True, _SEA))
    ]


def _with_locator(chart: Chart, centre: np.ndarray, stretch: float) -> Chart:
    around = centre + np.array([[-3], [3]])
    axes: dict[str, Any] = {"xaxis": "x2", "yaxis": "y2"}
    here = _scatter(centre[None], mode="markers", marker={"color": INK, "size": 7, "symbol": "square"}, **axes)
    inset = [*_ground(2 * around - centre, 0.04, **axes), here | {"hoverinfo": "skip", "showlegend": False}]
    fixed = {"showticklabels": False, "ticks": "", "showgrid": False, "zeroline": False, "fixedrange": True}
    fixed |= {"showline": True, "mirror": True, "linecolor": MUTED}
    return (
        Chart(chart.data + inset, chart.layout)
        .update_layout(
            xaxis2=fixed | {"domain": [0.02, 0.27], "anchor": "y2", "range": around[:, 0].tolist()},
            yaxis2=fixed | {"domain": [0.025, 0.32], "anchor": "x2", "range": (centre[1] + np.array([-1, 1])).tolist()},
        )
        .update_layout(yaxis2={"scaleanchor": "x2", "scaleratio": stretch})
    )


def _labelled(points: Points, weight: np.ndarray, view: Box) -> list[int]:
    """The largest regions whose names would not collide. Among many marks, names would only hide them."""
    if len(points) > _FEW:
        return []
    chosen: list[int] = []
    room = np.ptp(view, axis=0).max() * np.array([0.22, 0.07])
    for row in np.argsort(-weight, kind="stable"):
        if np.isfinite(points[row]).all() and not (np.abs(points[chosen] - points[row]) < room).all(1).any():
            chosen.append(int(row))
    return chosen[:_MOST_LABELS]
