"""`dwellcast run`."""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dwellcast.cli import terminal
from dwellcast.cli.forecast import outlook_columns
from dwellcast.cli.options import Horizon, Levels, ModelToSave, ModelUnlessSaved, SavedModel
from dwellcast.cli.sources import reads_sources

if TYPE_CHECKING:
    from dwellcast.reading.result import Reading

_EXTREMES = 5


@reads_sources
def run(
    reading: Reading,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write into.")] = Path("dwellcast-report"),
    since: Annotated[Path | None, typer.Option(metavar="DIR", help="An earlier report, to compare with.")] = None,
    horizon: Horizon = None,
    model: ModelUnlessSaved = None,
    load: SavedModel = None,
    save: ModelToSave = None,
    levels: Levels = None,
) -> None:
    """Do everything: report.html and the tables behind it."""
    from dwellcast.api.run import run
    from dwellcast.report.outlook.parts import PAGE

    analysis = run(
        reading, out=out, since=since, horizon=horizon, model=model, load=load, save=save, levels=levels or ()
    )
    terminal.say("\n\n".join(textwrap.fill(line, 100) for line in analysis.lines()) + "\n")
    ranked = analysis.summary()
    ends = ranked if len(ranked) <= 2 * _EXTREMES else ranked.head(_EXTREMES).vstack(ranked.tail(_EXTREMES))
    terminal.show_table(outlook_columns(ends, analysis.forecast.least_chance))
    terminal.say(f"\nWrote {out / PAGE} and, beside it, its tables." + f" Saved the model to {save}." * bool(save))
