"""Sources to a Reading."""

from pathlib import Path
from typing import Unpack

import polars as pl

from dwellcast.data import texas
from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.reading.account import Reading
from dwellcast.reading.options import ReadOptions, Source


def load(*sources: Source, **options: Unpack[ReadOptions]) -> Reading:
    """Read the sources into one Panel or Sales."""
    source = sources[0]
    if isinstance(source, Reading):
        return source
    if isinstance(source, Panel | Sales):
        return Reading(data=source)
    paths: tuple[Path, ...] = ()
    if isinstance(source, pl.DataFrame):
        table = source
    elif source == "texas":
        table = texas.table()
    else:
        paths = (Path(str(source)),)
        if not paths[0].is_file():
            raise DwellcastError(f"{source}: no such file.")
        parquet = paths[0].suffix == ".parquet"
        table = (
            pl.read_parquet(paths[0])
            if parquet
            else pl.read_csv(paths[0], try_parse_dates=True, infer_schema_length=None)
        )
    data = Panel.from_table(table) if "period" in table.columns else Sales(table=table)
    return Reading(data=data, paths=paths, counts=((str(paths[0]) if paths else "table", len(table)),))
