"""What can be read, and the settings for reading it. Cheap to import."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Union

from dwellcast.reading.conventions import DateOrder, DecimalMark

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from dwellcast.data.panel import Panel
    from dwellcast.data.sales import Sales
    from dwellcast.reading.result import Reading

TableSource: TypeAlias = Union[str, os.PathLike[str], "pl.DataFrame", "pl.LazyFrame", "pd.DataFrame"]
Source: TypeAlias = Union[TableSource, "Panel", "Sales", "Reading"]
"""A file, a folder, a name (`texas`, `zillow`, ...), a frame, or something that has already been read."""


class ReadOptions(TypedDict, total=False):
    """Settings for what the files do not settle themselves. None is the same as leaving one out."""

    columns: Mapping[str, str] | Sequence[str] | str | None
    """The column that plays each role: `{"price": "Sold for"}` or `"price=Sold for,region=Town"`."""
    where: Mapping[str, Any] | Sequence[str] | str | None
    """The rows to keep: `{"property_type": ["F", "T"]}` or `["property_type=F,T", "date=2015..2020"]`."""
    places: TableSource | None
    """A table of latitudes and longitudes, with each region's code or name."""
    covariates: TableSource | Sequence[TableSource] | None
    """Tables of other series, national or by region, of any frequency. `"FILE:COLUMN"` chooses one column."""
    scenario: TableSource | Sequence[TableSource] | None
    """Values that those series are supposed to take after the last period."""
    group: str | None
    """The column that names the larger area which each region lies in."""
    weights: TableSource | None
    """Each region's housing stock or exposure, by which totals are weighted. `"FILE:COLUMN"` chooses the column."""
    dates: DateOrder | None
    """How to read 03/04/2021."""
    decimal: DecimalMark | None
    """The decimal mark, which decides how to read 1.234."""
    currency: str | None
    """The unit of the prices, as it should be printed."""
    sheet: str | None
    """The one sheet of a workbook to read."""
    encoding: str | None
    """Of text that is not Unicode, Western European or Korean."""
