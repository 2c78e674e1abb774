"""Charts of a home's value: its parts, and its bands beside comparable sales."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from dwellcast.charts.over_time import amounts
from dwellcast.charts.style import COLOURS, FAINT, INK, figure, tint
from dwellcast.wording import money, signed


def parts_chart(typical: float, parts: Mapping[str, float], currency: str | None) -> go.Figure:
    """From a typical home's value to this one's, each part a change in the running total."""
    totals = typical * np.cumprod([1, *(1 + part for part in parts.values())])
    bars = go.Bar(
        y=["A typical home", *parts, "This home"],
        base=[0, *totals[:-1].tolist(), 0],
        x=[typical, *np.diff(totals).tolist(), float(totals[-1])],
        text=[money(typical, currency), *map(signed, parts.values()), money(totals[-1], currency)],
        marker_color=[FAINT, *(COLOURS[part < 0] for part in parts.values()), INK],
        orientation="h",
        textposition="auto",
        cliponaxis=False,
        hoverinfo="skip",
    )
    across = amounts(currency) | {"range": [0, 1.2 * totals.max()]}
    return figure(bars, height=260, xaxis=across, yaxis={"autorange": "reversed", "showgrid": False})


def range_chart(value: Mapping[str, float], comparables: Sequence[float], currency: str | None) -> go.Figure:
    """The value and its bands, behind the comparables' adjusted prices, which are numbered from 1."""
    down = [0.4, max(len(comparables), 1) + 0.6]
    bands = [
        go.Scatter(
            x=np.repeat([value[f"value_lo{percent}"], value[f"value_hi{percent}"]], 2).tolist(),
            y=[*down, *down[::-1]],
            name=f"{percent}% range",
            fill="toself",
            fillcolor=tint(COLOURS[0], opacity),
            mode="none",
            hoverinfo="skip",
        )
        for percent, opacity in ((95, 0.13), (80, 0.24))
    ]
    line = go.Scatter(x=[value["value"]] * 2, y=down, name="Value", mode="lines", line_color=COLOURS[0], hoverinfo="x")
    numbers, marker = list(range(1, len(comparables) + 1)), {"color": INK, "size": 9}
    dots = go.Scatter(
        x=list(comparables), y=numbers, name="Adjusted price", mode="markers", marker=marker, hoverinfo="x"
    )
    rows = {"range": down[::-1], "dtick": 1, "title": "Comparable sale"}
    return figure(*bands, line, dots, height=260, xaxis=amounts(currency), yaxis=rows)
