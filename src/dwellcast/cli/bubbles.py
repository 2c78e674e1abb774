"""`dwellcast bubbles`."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dwellcast.cli import terminal
from dwellcast.cli.options import all_written, beside
from dwellcast.cli.sources import reads_sources

if TYPE_CHECKING:
    from dwellcast.reading.result import Reading

_BESIDE = ("episodes", "cycles", "sequence")


def _reads_against(command: Callable[..., None]) -> Callable[..., None]:
    """Have `--against` read with the sources, as their one covariate, so that the reading options apply to it."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        command(**arguments | ({"covariates": [arguments["against"]]} if arguments["against"] else {}))

    return run


@_reads_against
@reads_sources
def bubbles(
    reading: Reading,
    against: Annotated[
        str | None, typer.Option(metavar="FILE[:COLUMN]", help="Consumer prices, incomes or rents: test the ratio.")
    ] = None,
    critical: Annotated[float | None, typer.Option(metavar="VALUE", help="Start an episode above this, not 5.")] = None,
    lags: Annotated[int | None, typer.Option(metavar="N", help="Run the published test, with these lags.")] = None,
    window: Annotated[int | None, typer.Option(metavar="PERIODS", help="The published test's smallest.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write .csv, .parquet or .xlsx, and NAME-episodes, -cycles and -sequence."),
    ] = None,
) -> None:
    """Find where prices are rising explosively, and date peaks and troughs."""
    from dwellcast.api.bubbles import bubbles, covariate_names, only_series

    paths = beside(out, _BESIDE, reading.paths)
    name = only_series(covariate_names(reading)) if against else None
    result = bubbles(reading, against=name, critical=critical, lags=lags, window=window)
    tables = (result.to_polars, result.episodes, result.cycles, result.sequence)
    closing = all_written({path: table() for path, table in zip(paths, tables, strict=False)})
    terminal.say("\n".join(result.lines()) + closing)
    if not out and result.explosive.any():
        terminal.say()
        terminal.show_table(result.to_polars().filter("explosive").select("^(region|name|since|statistic|above_norm)$"))
