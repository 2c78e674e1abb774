"""The four panels of the paper's Figures 2 and 3."""

import plotly.graph_objects as go
import polars as pl

from dwellcast.charts.style import figure
from dwellcast.studies.ex_kan.tables import EX_KAN

_PANELS = {"price": ("mae", "mape"), "volume": ("mape", "smape")}


def summary(target: str, means: pl.DataFrame, tests: pl.DataFrame, strongest: pl.DataFrame) -> dict[str, go.Figure]:
    """By title."""
    errors = {
        f"{measure.upper()} of each model's {target} forecasts. Lower is better.": _bars(
            means.filter(target=target, measure=measure), "model", "mean", measure.upper(), "deviation"
        )
        for measure in _PANELS[target]
    }
    gain = _bars(tests.filter(target=target, rival="kan"), "measure", "improvement", "Improvement (%)")
    evidence = strongest.with_columns(evidence=-pl.col("p").log10() * pl.col("improvement").sign())
    tested = _bars(evidence, "measure", "evidence", "-log10 p")
    rival = f"its strongest rival, {strongest['rival'][0]}"
    return errors | {
        f"Improvement of {EX_KAN} on the plain KAN": gain,
        f"Evidence for {EX_KAN} (up) or for {rival} (down). The dots are at p = 0.05.": tested.add_hline(
            1.301, line_dash="dot"
        ).add_hline(-1.301, line_dash="dot"),
    }


def _bars(table: pl.DataFrame, within: str, value: str, title: str, error: str | None = None) -> go.Figure:
    traces = [
        go.Bar(
            x=part["horizon"].to_list(),
            y=part[value].to_list(),
            name=part[within][0],
            error_y=error and {"array": part[error].fill_null(0).to_list(), "thickness": 1},
        )
        for part in table.partition_by(within)
    ]
    return figure(*traces, x="Horizon in months", y=title, height=280, xaxis_type="category")
