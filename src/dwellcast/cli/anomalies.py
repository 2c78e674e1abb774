"""`dwellcast anomalies`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dwellcast.cli import terminal
from dwellcast.cli.options import all_written, beside
from dwellcast.cli.sources import reads_sources
from dwellcast.detection.registry import DEFAULT, DETECTORS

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

    paths = beside(out, ["episodes"], reading.paths)
    result = anomalies(reading, method=method, threshold=threshold)
    regions = result.to_polars()
    closing = all_written(dict(zip(paths, (regions, result.episodes()), strict=False)))
    terminal.say("\n".join(result.lines()) + closing)
    if not out and result.flagged.any():
        terminal.say()
        terminal.show_table(regions.filter("flagged").select("^(region|name)$", *BRIEF))
