"""Options that several commands share, and what becomes of a command's table."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dwellcast import output
from dwellcast.cli import terminal
from dwellcast.forecasting.registry import DEFAULT, MODELS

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


def deliver(table: pl.DataFrame, out: Path | None) -> None:
    terminal.say(written(table, out))


def written(table: pl.DataFrame, out: Path | None) -> str:
    """Write the table if a file was named. Returns what became of it, to be printed last."""
    if out is None:
        return f"\nPass --out FILE to write all {len(table):,} rows."
    output.write_table(table, out)
    return f"\nWrote {len(table):,} rows to {out}."
