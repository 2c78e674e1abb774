"""The page that `explain` writes."""

from __future__ import annotations

from collections.abc import Iterator

import plotly.graph_objects as go
import polars as pl
from plotly.subplots import make_subplots

from dwellcast.explanation.contributions import CAUSES
from dwellcast.explanation.curves import POINTS
from dwellcast.explanation.regimes import STEADY
from dwellcast.explanation.result import CAUTION, Explanation
from dwellcast.report import charts
from dwellcast.report.page import render
from dwellcast.report.study_page import Section
from dwellcast.report.style import COLOURS, figure, plain

_MOST_REGIONS = 5
_COLUMNS = 4


def explanation_page(explanation: Explanation) -> str:
    names = [explanation.panel.shown_names[row] for row in explanation.rows]
    subject = "; ".join(names) if len(names) <= _MOST_REGIONS else f"{len(names):,} regions"
    return render(
        "explanation.html.j2",
        basic=True,
        title=f"Behind the forecast: {subject}",
        sections=list(_sections(explanation)),
    )


def _sections(explanation: Explanation) -> Iterator[Section]:
    noun, horizons = explanation.panel.frequency.noun, explanation.key_horizons
    parts = explanation.contributions if len(explanation.rows) <= _MOST_REGIONS else None
    yield Section(
        title="In short",
        text="\n\n".join([*explanation.lines(), CAUTION]),
        figures=[] if parts is None else [contribution_chart(part, noun) for part in parts.partition_by("region")],
    )
    summary, lags = explanation.summary(), explanation.by_lag()
    for direction in summary["direction"].unique(maintain_order=True):
        rows = summary.filter(direction=direction)
        shown = rows.filter(pl.col("horizon").is_in(horizons)).drop("direction", "lower_quartile", "upper_quartile")
        yield Section(
            title=charts.direction_title(direction),
            figures=[charts.response_chart(rows, noun), charts.lag_chart(lags.filter(direction=direction), noun)],
            tables={f"Percent change for a 1% rise in the last three {noun}s": shown},
        )
    regimes = explanation.regimes.filter(direction=explanation.directions[min(1, len(explanation.fitted.targets) - 1)])
    if len(regimes):
        yield Section(
            title="By the state of the market",
            text="The response at past origins. Prices are low or high beyond the panel's 10th and 90th percentiles, "
            f"and the market is steady within {STEADY:.0%} of a year earlier.",
            tables={charts.direction_title(regimes["direction"][0]): regime_medians(regimes)},
        )
    if (curves := explanation.curves) is not None:
        straight = "Validation found no use for the splines, so only the linear path is at work. "
        yield Section(
            title="The learned curves",
            text=f"{straight * (curves.edges is None)}The percent change in the price forecast at the last horizon as "
            "one input moves, in standard deviations, and the others stay at zero.",
            figures=[_small_multiples(curves.names, [curves.effect.tolist()])],
        )
        if curves.edges is not None:
            text = "The curves on the edges from each input, without any linear path."
            yield Section(
                title="The splines", text=text, figures=[_small_multiples(curves.names, curves.edges.tolist())]
            )


def regime_medians(regimes: pl.DataFrame) -> pl.DataFrame:
    """One direction's median response: a row for each regime, and a column for each horizon."""
    named = regimes.with_columns(horizon=pl.format("{} ahead", "horizon"))
    return named.pivot("horizon", index=["by", "regime"], values="median")


def contribution_chart(parts: pl.DataFrame, noun: str) -> go.Figure:
    """One region's price change at each horizon, with its causes stacked."""
    x = parts["horizon"].to_list()
    bars = [go.Bar(x=x, y=parts[cause].to_list(), name=cause) for cause in CAUSES if cause in parts]
    total = go.Scatter(x=x, y=parts["change"].to_list(), name="forecast", mode="lines+markers", line_color=COLOURS[-1])
    axis = {"tickformat": "+.1%", "hoverformat": "+.2%"}
    return figure(*bars, total, x=f"{noun}s ahead", y="from the last price", barmode="relative", yaxis=axis)


def _small_multiples(names: list[str], lines: list[list[list[float]]]) -> go.Figure:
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
            x=POINTS.round(2).tolist(), y=lines[n][p], mode="lines", line_color=COLOURS[n % len(COLOURS)], name=""
        )
        for n, p in cells
    ]
    grid.add_traces(traces, rows=[p // _COLUMNS + 1 for _, p in cells], cols=[p % _COLUMNS + 1 for _, p in cells])
    return grid.update_layout(height=150 * rows + 40, showlegend=False, margin_t=32).update_annotations(font_size=12)
