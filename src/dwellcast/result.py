"""What every verb's result can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class Result(ABC):
    @abstractmethod
    def to_polars(self) -> pl.DataFrame:
        """The result's main table."""

    def to_pandas(self) -> pd.DataFrame:
        """The same table. It needs pandas, but not PyArrow."""
        import pandas as pd

        return pd.DataFrame({column.name: column.to_numpy() for column in self.to_polars()})
