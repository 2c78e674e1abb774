"""The look that all charts share."""

from typing import Any

import plotly.graph_objects as go

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b7280", "#111827")
"""After Okabe and Ito's palette, which colour-blind readers can tell apart."""

_AXIS = {"gridcolor": "#e8ebef", "zerolinecolor": "#9aa3af", "automargin": True, "title": {"standoff": 8}}
TEMPLATE: dict[str, Any] = {
    "layout": {
        "colorway": COLOURS,
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#1f2937"},
        "margin": {"l": 8, "r": 8, "t": 32, "b": 8},
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.01},
        "paper_bgcolor": "#fff",
        "plot_bgcolor": "#fff",
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def figure(*traces: Any, x: str = "", y: str = "", height: int = 320, **layout: Any) -> go.Figure:
    """A figure in the shared style, with titles for its axes."""
    titles = {"xaxis_title": x, "yaxis_title": y}
    return go.Figure(list(traces), layout={"template": TEMPLATE, "height": height}).update_layout(**titles | layout)
