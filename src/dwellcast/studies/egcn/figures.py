"""Maps and charts that compare detectors."""

from __future__ import annotations

import numpy as np
import plotly.graph_objects as go
import polars as pl

from dwellcast.charts.map_classes import Class
from dwellcast.charts.maps import map_chart
from dwellcast.charts.style import COLOURS, UNUSUAL, figure, plain
from dwellcast.data.panel import Panel


def flag_map(panel: Panel, title: str, score: np.ndarray, flagged: np.ndarray) -> go.Figure:
    """The flagged regions on a map or, without coordinates, every region's score in order."""
    title = f"{title}: {flagged.sum():,} flagged"
    if panel.coordinates is not None:
        values = [f"score {value:.2f}" for value in score]
        normal, anomalous = (
            Class("Normal", ~flagged, "#dfe3e8", "circle", values),
            Class("Flagged", flagged, UNUSUAL, "diamond", values),
        )
        chart = map_chart(panel.coordinates, panel.shown_names, panel.recent_sales(), {title: [normal, anomalous]})
    else:
        order = np.argsort(-score)
        names, colours = [plain(panel.shown_names[row]) for row in order], np.where(flagged[order], UNUSUAL, "#9aa4af")
        bars = go.Bar(y=score[order].tolist(), hovertext=names, marker_color=colours.tolist())
        chart = figure(bars, x="regions, highest score first", y="score")
    return chart.update_layout(title_text=plain(title), margin_t=40, showlegend=False)


def precision_chart(table: pl.DataFrame, chance: float) -> go.Figure:
    """Each detector's average precision on planted episodes, against that of a guess."""
    bars = go.Bar(x=table["detector"].to_list(), y=table["average_precision"].to_list())
    chart = figure(bars, y="average precision", yaxis_range=[0, 1])
    return chart.add_hline(y=chance, line_dash="dot", annotation_text="chance")


def split_chart(table: pl.DataFrame, title: str) -> go.Figure:
    """One model's error with each detector's clusters and with a random split, against no clustering."""
    marks = [
        go.Scatter(x=table["detector"].to_list(), y=table[column].to_list(), name=name, mode="markers", marker=marker)
        for column, name, marker in (
            ("mase", "the detector's clusters", {"color": COLOURS[0], "size": 11}),
            ("random", "a random split", {"color": COLOURS[1], "size": 10, "symbol": "x"}),
        )
    ]
    chart = figure(*marks, y=f"MASE, {plain(title)}")
    return chart.add_hline(y=table["pooled"][0], line_dash="dot", annotation_text="no clustering")
