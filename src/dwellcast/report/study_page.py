"""A study's page: its sections, then what is needed to repeat it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import polars as pl

from dwellcast.charts.chart import Chart
from dwellcast.report.page import render

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_MOST_ROWS = 100


@dataclass(frozen=True, kw_only=True, eq=False)
class Section:
    """A heading, plain text with a blank line between paragraphs, figures, and tables by the name of their file."""

    title: str
    text: str = ""
    figures: Sequence[Chart | Figure] | Mapping[str, Chart | Figure] = ()
    """In a mapping, each is under its title."""
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)

    @property
    def titled_figures(self) -> list[tuple[str, Chart | Figure]]:
        return list(self.figures.items()) if isinstance(self.figures, Mapping) else [("", f) for f in self.figures]


def study_page(title: str, sections: Sequence[Section], *, facts: Mapping[str, str], quick: bool = False) -> str:
    return render("study.html.j2", title=title, sections=sections, facts=facts, quick=quick, most_rows=_MOST_ROWS)
