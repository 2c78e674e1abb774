"""`dwellcast backtest`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dwellcast import output
from dwellcast.cli import terminal
from dwellcast.cli.options import Horizon, Scheduler, TableFile, all_written, written
from dwellcast.cli.sources import reads_sources
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.registry import BASELINES, DEFAULT

if TYPE_CHECKING:
    from dwellcast.reading.result import Reading


@reads_sources
def backtest(
    reading: Reading,
    models: Annotated[str, typer.Option(metavar="A,B", help="Models to compare.")] = ",".join((DEFAULT, *BASELINES)),
    horizon: Horizon = None,
    cutoffs: Annotated[int, typer.Option(metavar="N", help="The most past periods to refit at.")] = 10,
    clustered: Annotated[bool, typer.Option("--clustered", help="Also score each model fitted by cluster.")] = False,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every forecast that was scored, beside what happened.")
    ] = None,
    scheduler: Scheduler = None,
    out: TableFile = None,
) -> None:
    """Refit at past cutoffs, and score against what happened."""
    from dwellcast.api.backtest import backtest

    for path in filter(None, (out, predictions)):
        output.check_table_target(path, reading.paths)
    if out and predictions and out.resolve() == predictions.resolve():
        raise DwellcastError("--out and --predictions name one file. Give each its own.")
    result = backtest(
        reading,
        models=models,
        horizon=horizon,
        cutoffs=cutoffs,
        clustered=clustered,
        predictions=bool(predictions),
        scheduler=scheduler,
    )
    closing = written(result.to_polars(), out)
    if predictions and result.predictions is not None:
        closing += all_written({predictions: result.predictions})
    terminal.say(f"Horizons 1 to {result.horizon}, refitted at {', '.join(result.cutoffs)}.\n")
    terminal.show_table(result.summary().drop("rows"), most=100)
    terminal.say(closing)
