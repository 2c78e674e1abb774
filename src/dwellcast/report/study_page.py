"""A study's page: its sections, then what is needed to repeat it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import plotly.graph_objects as go
import polars as pl

from dwellcast.report.page import render

_MOST_ROWS = 100


@dataclass(frozen=True, kw_only=True, eq=False)
class Section:
    """A heading, plain text with a blank line between paragraphs, figures, and tables by the name of their file."""

    title: str
    text: str = ""
    figures: Sequence[go.Figure] = ()
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)


def study_page(title: str, sections: Sequence[Section], *, facts: Mapping[str, str], quick: bool = False) -> str:
    return render("study.html.j2", title=title, sections=sections, facts=facts, quick=quick, most_rows=_MOST_ROWS)
