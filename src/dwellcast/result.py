"""What every verb's result can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go
    import polars as pl


class Result(ABC):
    """Drawing lives in `dwellcast.report`, a layer above, which is loaded when it is first needed."""

    @abstractmethod
    def to_polars(self) -> pl.DataFrame:
        """The result's main table."""

    def to_pandas(self) -> pd.DataFrame:
        """The same table. It needs pandas, but not PyArrow."""
        import pandas as pd

        return pd.DataFrame({column.name: column.to_numpy() for column in self.to_polars()})

    def plot(self, *which: str, **options: Any) -> go.Figure:
        """A Plotly figure. Where there are regions or units, name one: `forecast.plot("Austin", target="volume")`."""
        return import_module("dwellcast.report.plots").plot(self, *which, **options)

    def _repr_html_(self) -> str:
        return import_module("dwellcast.report.page").notebook_html(self)
