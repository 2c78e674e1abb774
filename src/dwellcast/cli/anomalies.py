"""`dwellcast anomalies`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dwellcast import output
from dwellcast.cli import terminal
from dwellcast.cli.sources import reads_sources
from dwellcast.detection.registry import DEFAULT, DETECTORS
from dwellcast.wording import counted

if TYPE_CHECKING:
    from dwellcast.reading.result import Reading


@reads_sources
def anomalies(
    reading: Reading,
    method: Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(DETECTORS)}.")] = DEFAULT,
    threshold: Annotated[float | None, typer.Option(metavar="SCORE", help="Flag the regions above this.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write .csv, .parquet or .xlsx, and beside it NAME-episodes with the rest."),
    ] = None,
) -> None:
    """Find the regions that behaved strangely, when, and how."""
    from dwellcast.api.anomalies import anomalies
    from dwellcast.detection.result import BRIEF

    paths = []
    if out:
        output.check_table_target(out, reading.paths)
        paths = [out, out.with_stem(f"{out.stem}-episodes")]
        output.check_table_target(paths[1], reading.paths)
    result = anomalies(reading, method=method, threshold=threshold)
    regions = result.to_polars()
    written = list(zip(paths, (regions, result.episodes()), strict=False))
    for path, table in written:
        output.write_table(table, path)
    terminal.say("\n".join(result.lines()))
    for path, table in written:
        terminal.say(f"Wrote {counted(len(table), 'row')} to {path}.")
    if not out and result.flagged.any():
        terminal.say()
        terminal.show_table(regions.filter("flagged").select("^(region|name)$", *BRIEF))
