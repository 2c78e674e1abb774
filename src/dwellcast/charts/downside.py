"""Charts of sample paths, of a book's shortfall, and of a track record."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from dwellcast.charts.chart import Chart, Spec, merged
from dwellcast.charts.over_time import amounts, days, observed, over_time, trace
from dwellcast.charts.style import COLOURS, FAINT, INK, UNUSUAL, styled, tint

_LINES = {"median": ("Median", COLOURS[0]), "bad": ("1-in-20 path", COLOURS[1]), "stress": ("Under stress", UNUSUAL)}


def paths_chart(
    past: np.ndarray,
    today: float,
    sample: np.ndarray,
    lines: Mapping[str, np.ndarray],
    dates: np.ndarray,
    currency: str | None,
) -> Chart:
    """A history, then [path, period] changes from `today`'s price, and the `median`, `bad` and `stress` lines."""
    future = days(dates[len(past) - 1 :])

    def onward(key: str, changes: np.ndarray, **style: object) -> Spec:
        return trace({key: today * (1 + np.insert(changes, 0, 0))}, key, future[: len(changes) + 1], **style)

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


def shortfall_chart(totals: np.ndarray) -> Chart:
    """For each amount, the share of paths with a larger shortfall. On a log scale, since the tail is what matters."""
    beyond = np.geomspace(1, max(1 / len(totals), 0.002), 120)
    marks = np.array([0.05, 0.01])
    curve = {"type": "scatter", "hovertemplate": "%{y:.1%} of paths exceed %{x:,.4~s}<extra></extra>"}
    return styled(
        merged(curve, x=np.quantile(totals, 1 - beyond), y=beyond, mode="lines", line_color=COLOURS[0]),
        merged(
            curve,
            x=np.quantile(totals, 1 - marks),
            y=marks,
            mode="markers+text",
            text=["95th percentile", "99th percentile"],
            textposition="bottom left",
            marker={"color": COLOURS[1], "size": 8},
        ),
        x="Shortfall",
        y="Chance of a larger one",
        showlegend=False,
        xaxis_rangemode="tozero",
        yaxis={"type": "log", "tickformat": ".0%", "tickvals": [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1]},
    )


def reliability_chart(given: np.ndarray, came: np.ndarray, cases: np.ndarray) -> Chart:
    """Chances that are right lie on the diagonal."""
    top, dots = max(given.max(), came.max()), {"color": FAINT, "dash": "dot"}
    hover = "Given %{x:.1%}, came %{y:.1%}, of %{customdata:,} cases<extra></extra>"
    return styled(
        {"type": "scatter", "x": [0, top], "y": [0, top], "mode": "lines", "line": dots, "hoverinfo": "skip"},
        merged(type="scatter", x=given, y=came, customdata=cases, hovertemplate=hover, line_color=COLOURS[0]),
        x="Chance given",
        y="Share that came",
        showlegend=False,
        xaxis_tickformat=".0%",
        yaxis_tickformat=".0%",
    )
