"""`dwellcast run`."""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dwellcast.cli import terminal
from dwellcast.cli.options import Horizon, Levels, ModelName
from dwellcast.cli.sources import reads_sources
from dwellcast.forecasting.registry import DEFAULT

if TYPE_CHECKING:
    from dwellcast.reading.result import Reading

_EXTREMES = 5


@reads_sources
def run(
    reading: Reading,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")] = Path("dwellcast-report"),
    horizon: Horizon = None,
    model: ModelName = DEFAULT,
    levels: Levels = None,
) -> None:
    """Do everything: report.html and the tables behind it."""
    import polars as pl

    from dwellcast.api.run import run
    from dwellcast.report.outlook.parts import PAGE

    analysis = run(reading, out=out, horizon=horizon, model=model, levels=levels or ())
    terminal.say("\n\n".join(textwrap.fill(line, 100) for line in analysis.lines()) + "\n")
    ranked = analysis.summary()
    ends = ranked if len(ranked) <= 2 * _EXTREMES else ranked.head(_EXTREMES).vstack(ranked.tail(_EXTREMES))
    percents = (100 * pl.col("past_growth")).alias("past year, %"), (100 * pl.col("growth")).alias("forecast, %")
    terminal.show_table(
        ends.select("name" if "name" in ends else "region", pl.col("price").alias("forecast price"), *percents)
    )
    terminal.say(f"\nWrote {out / PAGE} and, beside it, its tables.")
