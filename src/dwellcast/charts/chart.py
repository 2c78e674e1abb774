"""A chart as the plain data that plotly.js takes.

Pages embed it as it is. Importing Plotly and having it check and copy a report's charts would take half a second.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Spec = dict[str, Any]
_ONE_WORD = ("plot_bgcolor", "paper_bgcolor", "error_x", "error_y")


def merged(*specs: Mapping[str, Any], **paths: Any) -> Spec:
    """Later values replace earlier ones, at any depth. As in Plotly, `line_width=1` means `line={"width": 1}`."""
    result: Spec = {}
    for path, value in (item for spec in (*specs, paths) for item in spec.items()):
        key, _, rest = (path, "", "") if path in _ONE_WORD else path.partition("_")
        value = {rest: value} if rest else value
        result[key] = merged(result.get(key) or {}, value) if isinstance(value, dict) else value
    return result


@dataclass(frozen=True)
class Chart:
    """Its methods are named as a Plotly figure's, but leave it as it was."""

    data: list[Spec]
    layout: Spec

    def update_layout(self, *specs: Mapping[str, Any], **paths: Any) -> Chart:
        return Chart(self.data, merged(self.layout, *specs, paths))

    def update_traces(self, **paths: Any) -> Chart:
        return Chart([merged(trace, paths) for trace in self.data], self.layout)

    def figure(self) -> Figure:
        from plotly.graph_objects import Figure

        return Figure(self.data, self.layout)
