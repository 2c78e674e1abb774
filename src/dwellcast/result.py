"""What every verb's result can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from dwellcast.errors import DwellcastError
from dwellcast.wording import cell

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    from plotly.graph_objects import Figure

_NOTEBOOK_ROWS = 10


class Result(ABC):
    @abstractmethod
    def to_polars(self) -> pl.DataFrame:
        """The result's main table."""

    @abstractmethod
    def plot(self) -> Figure:
        """A Plotly figure. Each result imports `charts` here and no sooner, since Plotly is slow to load."""

    def to_pandas(self) -> pd.DataFrame:
        """The same table. It needs pandas, but not PyArrow."""
        import pandas as pd

        return pd.DataFrame({column.name: column.to_numpy() for column in self.to_polars()})

    def _repr_html_(self) -> str:
        """The result's sentences, or else its one-line description, over the top of its summary or its table."""
        import polars as pl

        described = repr(self).splitlines()[0]
        lines = getattr(self, "lines", list)() or [described if described.endswith(")") else type(self).__name__]
        frame = getattr(self, "summary", self.to_polars)()
        shown = pl.DataFrame({column.name: map(cell, column) for column in frame.head(_NOTEBOOK_ROWS)})
        with pl.Config(tbl_hide_column_data_types=True, tbl_hide_dataframe_shape=True, tbl_cols=-1, fmt_str_lengths=80):
            table = shown._repr_html_().replace("&quot;", "")
        text = "".join(f'<p style="max-width: 52em; white-space: pre-wrap">{escape(line)}</p>' for line in lines)
        more = f"The first {_NOTEBOOK_ROWS} of {len(frame):,} rows. " * (len(frame) > _NOTEBOOK_ROWS)
        hint = "See <code>.plot()</code>, <code>.to_polars()</code> and <code>.to_pandas()</code>."
        return f'<div class="tex2jax_ignore mathjax_ignore">{text}{table}<small>{more}{hint}</small></div>'


def check_choice(noun: str, given: str, choices: Sequence[str]) -> None:
    """Refuse to plot what the result does not hold."""
    if given not in choices:
        raise DwellcastError(f"there is no {noun} {given!r} to plot. Choose from {', '.join(choices) or 'none'}.")
