"""The study's charts."""

import plotly.graph_objects as go
import polars as pl

from dwellcast.charts.style import COLOURS, figure


def bars(table: pl.DataFrame, across: str, within: str) -> list[go.Figure]:
    """MAPE by two axes: a chart for each protocol and way of scoring, all on one scale."""
    highest = table.select(pl.col("mape").max().fill_null(1)).item()
    figures = []
    for (protocol, scored), part in table.group_by("protocol", "scored", maintain_order=True):
        groups = part.group_by(within, maintain_order=True)
        traces = (go.Bar(x=rows[across].to_list(), y=rows["mape"].to_list(), name=str(*key)) for key, rows in groups)
        title = f"Protocol: {protocol}. Scored on {scored}."
        figures.append(
            figure(*traces, x=title, y="MAPE (%)", height=260, xaxis_type="category", yaxis_range=(0, 1.05 * highest))
        )
    return figures


def histogram(table: pl.DataFrame, minimum: int) -> go.Figure:
    """Units by their observed months. Those in the study are in colour."""
    colours = [COLOURS[0] if months >= minimum else COLOURS[6] for months in table["observed_months"]]
    trace = go.Bar(x=table["observed_months"].to_list(), y=table["units"].to_list(), marker_color=colours)
    return figure(trace, x="Months with a sale", y="Units").add_vline(minimum - 0.5, line_dash="dot")
