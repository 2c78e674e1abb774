"""The look that all charts share."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING, Any

from dwellcast.charts.chart import Chart, merged

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b7280", "#111827")
"""After Okabe and Ito's palette, which colour-blind readers can tell apart."""
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
UNUSUAL = "#6a2c91"
INK, MUTED, FAINT = "#1c2733", "#5a6673", "#9aa4af"
FONT = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif'

NOUNS = {"price": "Price", "volume": "Number of sales"}

_AXIS = {
    "gridcolor": "#e9ecef",
    "zerolinecolor": FAINT,
    "zerolinewidth": 1,
    "automargin": True,
    "title": {"standoff": 8, "font": {"size": 12}},
}
TEMPLATE: dict[str, Any] = {
    "layout": {
        "colorway": COLOURS,
        "font": {"family": FONT, "size": 12, "color": MUTED},
        "title": {"x": 0, "xref": "paper", "y": 0.97, "yanchor": "top", "font": {"size": 16, "color": INK}},
        "margin": {"l": 4, "r": 10, "t": 32, "b": 4},
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.01, "x": 0, "traceorder": "normal"},
        "hoverlabel": {"bgcolor": "#fff", "bordercolor": FAINT, "font": {"color": INK}, "namelength": -1},
        "paper_bgcolor": "#fff",
        "plot_bgcolor": "#fff",
        "xaxis": _AXIS
        | {"showgrid": False, "showline": True, "linecolor": FAINT, "ticks": "outside", "tickcolor": FAINT},
        "yaxis": _AXIS | {"ticklabelstandoff": 6},
    }
}


def styled(*traces: Any, x: str = "", y: str = "", height: int = 320, **layout: Any) -> Chart:
    """A chart in the shared style, with titles for its axes."""
    titles = {f"{axis}axis_title_text": text for axis, text in (("x", x), ("y", y)) if text}
    return Chart(list(traces), merged(titles, layout, height=height) | {"template": TEMPLATE})


def figure(*traces: Any, **layout: Any) -> Figure:
    """`styled`, for Plotly's own traces."""
    return styled(*traces, **layout).figure()


def titled(chart: Chart | Figure, title: str) -> Figure:
    """A figure that stands alone. The legend goes below, where it cannot run into the title."""
    legend, margin = {"yref": "container", "y": 0.01}, {"t": 48, "l": 16, "r": 24, "b": 16}
    drawn = chart.figure() if isinstance(chart, Chart) else chart
    return drawn.update_layout(title_text=plain(title), height=420, legend=legend, margin=margin)


def plain(text: str) -> str:
    """Users' text for a chart, where Plotly would otherwise obey its tags, its `%{fields}` and its `$TeX$`."""
    return escape(text, quote=False).replace("$", "&#36;").replace("%{", "%&#123;")


def tint(colour: str, opacity: float) -> str:
    """A `#rrggbb` colour, made translucent."""
    return f"rgba({','.join(map(str, bytes.fromhex(colour[1:])))},{opacity})"
