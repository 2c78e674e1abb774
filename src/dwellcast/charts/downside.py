"""Charts of sample paths."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go

from dwellcast.charts.over_time import amounts, days, observed, over_time, trace
from dwellcast.charts.style import COLOURS, FAINT, INK, UNUSUAL, tint

_LINES = {"median": ("Median", COLOURS[0]), "bad": ("1-in-20 path", COLOURS[1]), "stress": ("Under stress", UNUSUAL)}


def paths_chart(
    past: np.ndarray,
    today: float,
    sample: np.ndarray,
    lines: Mapping[str, np.ndarray],
    dates: np.ndarray,
    currency: str | None,
) -> go.Figure:
    """A history, then [path, period] changes from `today`'s price, and the `median`, `bad` and `stress` lines."""
    future = days(dates[len(past) - 1 :])

    def onward(key: str, changes: np.ndarray, **style: object) -> go.Scatter:
        return trace({key: today * (1 + np.append(0, changes))}, key, future[: len(changes) + 1], **style)

    thin = {"name": "Sample paths", "legendgroup": "sample", "line": {"color": tint(FAINT, 0.45), "width": 0.8}}
    traces = [onward("sample", path, showlegend=not row, hoverinfo="skip", **thin) for row, path in enumerate(sample)]
    traces += [
        observed({"past": past}, "past", days(dates[: len(past)]), name="Observed", line_color=INK, legendrank=0),
        onward("today", np.zeros(len(future) - 1), name="Today", line={"color": INK, "width": 1, "dash": "dot"}),
        *(
            onward(key, path, name=_LINES[key][0], line={"color": _LINES[key][1], "width": 2.4})
            for key, path in lines.items()
        ),
    ]
    return over_time(traces, dates, amounts(currency))
