"""`dwellcast run`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dwellcast.cli import terminal
from dwellcast.cli.options import Horizon, Levels, ModelName
from dwellcast.cli.sources import reads_sources
from dwellcast.forecasting.registry import DEFAULT

if TYPE_CHECKING:
    from dwellcast.reading.account import Reading


@reads_sources
def run(
    reading: Reading,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")] = Path("dwellcast-report"),
    horizon: Horizon = None,
    model: ModelName = DEFAULT,
    levels: Levels = None,
) -> None:
    """Do everything: report.html and the tables behind it."""
    from dwellcast.api.run import run
    from dwellcast.report.analysis import PAGE

    analysis = run(reading, out=out, horizon=horizon, model=model, levels=levels or ())
    terminal.say("\n".join(analysis.lines()))
    terminal.say(f"\nWrote {out / PAGE} and, beside it, its tables.")
