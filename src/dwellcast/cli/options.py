"""Options that several commands share, and what becomes of a command's table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dwellcast import output
from dwellcast.forecasting.registry import DEFAULT, MODELS
from dwellcast.wording import counted

if TYPE_CHECKING:
    import polars as pl

_MODEL = typer.Option(metavar="NAME", show_default=False, help=f"{DEFAULT} if not given. One of {', '.join(MODELS)}.")
Horizon = Annotated[int | None, typer.Option(metavar="PERIODS", help="How far ahead; a year if not given.")]
ModelUnlessSaved = Annotated[str | None, _MODEL]
SavedModel = Annotated[Path | None, typer.Option(metavar="FILE", help="Use a saved model, without training.")]
ModelToSave = Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the fitted model, for --load.")]
Levels = Annotated[
    list[float] | None, typer.Option("--level", metavar="PERCENT", help="A band beside 80 and 95. May be repeated.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask cluster to spread the fits over.")]
TableFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the table as .csv, .parquet or .xlsx.")]


def beside(out: Path | None, names: Iterable[str], inputs: Sequence[output.PathLike]) -> list[Path]:
    """`out` and the files NAME-name beside it, checked before any work is done. Without `out` there are none."""
    if out is None:
        return []
    output.check_table_target(out, inputs)
    paths = [out.with_stem(f"{out.stem}-{name}") for name in names]
    for path in paths:
        output.check_table_target(path, inputs)
    return [out, *paths]


def written(table: pl.DataFrame, out: Path | None) -> str:
    """Write the table if a file was named. Returns what became of it, to be printed last."""
    return f"\nPass --out FILE to write all {len(table):,} rows." if out is None else all_written({out: table})


def all_written(tables: Mapping[Path, pl.DataFrame]) -> str:
    output.write_tables(tables)
    return "".join(f"\nWrote {counted(len(table), 'row')} to {path}." for path, table in tables.items())
