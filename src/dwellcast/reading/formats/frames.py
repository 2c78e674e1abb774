"""Frames that a caller hands over."""

from __future__ import annotations

import sys

import polars as pl

from dwellcast.errors import DwellcastError


def as_polars(source: object) -> pl.LazyFrame:
    """A Polars or pandas frame. A pandas index that holds labels becomes columns."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source.lazy()
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(source, pandas.DataFrame | pandas.Series):
        raise DwellcastError(f"cannot read a {type(source).__name__}. Give a path, or a Polars or pandas frame.")
    frame = pandas.DataFrame(source)
    labelled = any(frame.index.names) or not pandas.api.types.is_integer_dtype(frame.index)
    frame = frame.reset_index(allow_duplicates=True) if labelled else frame
    series = {}
    for label, column in frame.items():
        name = " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)
        if name in series:
            raise DwellcastError(f"table: two columns are named {name}. Rename one of them.")
        zone = str(getattr(column.dtype, "tz", None))
        if isinstance(column.dtype, pandas.DatetimeTZDtype):
            column = column.dt.tz_localize(None)
        if column.dtype.kind in "iufM" and not pandas.api.types.is_extension_array_dtype(column):
            values = column.to_numpy()
            series[name] = pl.Series(values.astype("datetime64[us]") if column.dtype.kind == "M" else values)
        else:  # As text, which needs no pyarrow and lets a column hold anything.
            series[name] = pl.Series(
                column.astype(str).astype(object).where(column.notna(), None).tolist(), dtype=pl.String
            )
        if zone == "UTC":
            series[name] = series[name].dt.replace_time_zone(zone)
    return pl.LazyFrame(series)
