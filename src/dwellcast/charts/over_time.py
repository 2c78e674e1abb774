"""Charts over time: series, a forecast's fan, a unit's sales and a region's gap from its neighbours.

Each takes its lines by name and marks each trace with that name, so that a page can redraw it for another region.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import numpy as np

from dwellcast.charts.chart import Chart, Spec, merged
from dwellcast.charts.style import COLOURS, DASHES, FAINT, INK, NOUNS, UNUSUAL, plain, styled, tint
from dwellcast.wording import symbol

Lines = Mapping[str, np.ndarray]
COMPACT: dict[str, Any] = {"showlegend": False, "margin": {"l": 74, "r": 16, "t": 8, "b": 24}}
"""For charts that stand one over another with their dates in line."""


def series_chart(
    series: Iterable[tuple[str, np.ndarray]], target: str, dates: np.ndarray, currency: str | None
) -> Chart:
    """A named line for each of a few regions."""
    traces = [
        observed({target: values}, target, days(dates), name=plain(name), showlegend=True, line_dash=dash)
        for (name, values), dash in zip(series, cycle(DASHES))
    ]
    return over_time(traces, dates, axis_of(target, currency))


def fan_chart(lines: Lines, target: str, dates: np.ndarray, currency: str | None) -> Chart:
    """One region's history, its forecast and the bands. `dates` runs through both, and they share the origin."""
    colour, known = COLOURS[0], len(lines[f"{target}_past"])
    past, future = days(dates[:known]), days(dates[known - 1 :])
    traces = [
        observed(lines, f"{target}_past", past, name="Observed", line_color=INK, legendrank=0),
        *band(lines, target, 95, future, tint(colour, 0.13), hoverinfo="skip", hovertemplate=None),
        *band(lines, target, 80, future, tint(colour, 0.24)),
        trace(lines, target, future, name="Forecast", line={"color": colour, "width": 2.4}, legendrank=1),
    ]
    if "underlying" in lines:
        dashes = {"color": COLOURS[1], "width": 1.6, "dash": "dot"}
        ends = {"color": COLOURS[1], "size": [7, *[0] * (len(future) - 2), 7], "opacity": 1, "line_width": 0}
        style = {"name": "Underlying", "mode": "lines+markers", "cliponaxis": False}
        traces.append(trace(lines, "underlying", future, line=dashes, marker=ends, **style))
    if "provisional" in lines:
        hollow = {"symbol": "circle-open", "size": 5, "color": FAINT}
        traces.append(trace(lines, "provisional", past, name="Incomplete count", mode="markers", marker=hollow))
    # Plotly would make room beyond the last marker, and the dates of price and sales would no longer line up.
    return over_time(traces, dates, axis_of(target, currency)).update_layout(xaxis_autorangeoptions_clipmax=future[-1])


def bad_path_chart(lines: Lines, dates: np.ndarray, currency: str | None) -> Chart:
    """The `past`, then the underlying price's `median` path and its 1-in-20, `bad`, path. Both start at today's."""
    known = len(lines["past"])
    past, future = days(dates[:known]), days(dates[known - 1 :])
    today = {"today": np.full(len(future), lines["bad"][0])}
    traces = [
        observed(lines, "past", past, name="Observed", line_color=INK),
        trace(today, "today", future, name="Today", line={"color": FAINT, "width": 1}, showlegend=False),
        trace(lines, "median", future, name="Median", line={"color": COLOURS[0], "width": 2.4}),
        trace(lines, "bad", future, name="1 in 20", line={"color": COLOURS[1], "width": 2.4, "dash": "dash"}),
    ]
    return over_time(traces, dates, amounts(currency)).update_layout(height=280)


def bands_chart(lines: Lines, dates: np.ndarray, currency: str | None) -> Chart:
    """A forecast price and its bands, without a history."""
    edges = [
        edge for percent in (95, 80) for edge in band(lines, "price", percent, days(dates), tint(COLOURS[0], 0.15))
    ]
    line = trace(lines, "price", days(dates), name="Forecast", mode="lines+markers", line_color=COLOURS[0])
    return over_time([*edges, line], dates, amounts(currency))


def unit_chart(lines: Lines, dates: np.ndarray, sold: np.ndarray, paid: np.ndarray, currency: str | None) -> Chart:
    """One unit's real sales over its reconstructed line."""
    months, dots = days(dates), {"color": tint(INK, 0.55), "size": 5}
    return styled(
        *(band(lines, "price", 80, months, tint(COLOURS[0], 0.16), connectgaps=True) if "price_lo80" in lines else ()),
        trace(lines, "price", months, name="Reconstructed", line={"color": COLOURS[0], "width": 1.8}, legendrank=1),
        trace({"sales": paid}, "sales", days(sold), mode="markers", name="A real sale", marker=dots, legendrank=0),
        xaxis={"type": "date", "hoverformat": "%b %Y"},
        yaxis=amounts(currency),
    )


def gap_chart(gap: np.ndarray, dates: np.ndarray, spans: Iterable[tuple[int, int]], target: str) -> Chart:
    """A region's gap from its neighbours, with the periods from each span's first to its last shaded.

    `dates` has one more than `gap`: the day after the last period.
    """
    x, shade = days(dates), shading(tint(UNUSUAL, 0.16))
    line = observed({"gap": gap}, "gap", x[:-1], name="Gap", line_color=INK)
    return over_time([line], dates, {"rangemode": "tozero", "tickformat": "+.0%", "hoverformat": "+.1%"}).update_layout(
        COMPACT,
        height=180,
        shapes=[shade | {"x0": x[max(first - 1, 0)], "x1": x[last + 1]} for first, last in spans],
        meta={"shade": shade, "target": target},
    )


def over_time(traces: list[Spec], dates: np.ndarray, yaxis: dict[str, Any]) -> Chart:
    """A figure over these months or quarters."""
    when = "Q%q %Y" if np.diff(dates.astype("datetime64[M]").astype(int))[:1].sum() == 3 else "%b %Y"
    xaxis = {"type": "date", "hoverformat": when, "spikethickness": 1, "spikecolor": FAINT}
    return styled(*traces, hovermode="x unified", xaxis=xaxis, yaxis=yaxis)


def axis_of(target: str, currency: str | None = None) -> dict[str, str]:
    return amounts(currency) if target == "price" else amounts(None) | {"rangemode": "tozero"}


def measure_title(target: str, currency: str | None) -> str:
    return NOUNS[target] + (f" ({currency})" if target == "price" and currency else "")


def shading(colour: str) -> dict[str, Any]:
    """A band of a chart's whole height, which lacks its `x0` and `x1`."""
    return {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "fillcolor": colour, "line": {"width": 0}}


def amounts(currency: str | None) -> dict[str, str]:
    """An axis of prices."""
    return {"tickprefix": symbol(currency), "tickformat": ",~r", "hoverformat": ",.4~r"}


def trace(lines: Lines, key: str, x: list[str], **style: Any) -> Spec:
    return merged(style, x=x, y=lines[key].tolist(), meta=key, mode=style.get("mode", "lines"))


def observed(lines: Lines, key: str, x: list[str], **style: Any) -> Spec:
    """A line with small dots, so that a value between two gaps still shows.

    Where most values stand alone, as quarterly figures do among months, they are joined. charts.js has the same rule.
    """
    seen = np.isfinite(lines[key])
    joined = bool(2 * (seen[1:] & seen[:-1]).sum() < seen.sum())
    return trace(lines, key, x, mode="lines+markers", marker_size=2, line_width=1.3, connectgaps=joined, **style)


def band(lines: Lines, target: str, percent: int, x: list[str], colour: str, **style: Any) -> list[Spec]:
    shared = merged(style, name=f"{percent}% range", line={"width": 0, "color": colour})
    low, high = (
        trace(lines, f"{target}_{side[:2]}{percent}", x, hovertemplate=f"{percent}% {side} : %{{y}}<extra></extra>")
        | shared
        for side in ("low", "high")
    )
    return [low | {"showlegend": False}, high | {"fill": "tonexty", "fillcolor": colour, "legendrank": percent}]


def days(dates: np.ndarray) -> list[str]:
    return dates.astype(str).tolist()
