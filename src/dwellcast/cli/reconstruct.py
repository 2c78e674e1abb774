"""`dwellcast reconstruct`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dwellcast import output
from dwellcast.cli import terminal
from dwellcast.cli.sources import reads_sources

if TYPE_CHECKING:
    from dwellcast.reading.result import Reading


@reads_sources
def reconstruct(
    reading: Reading,
    by: Annotated[
        str, typer.Option(metavar="unit|region", help="A series for each unit, or a regional index.")
    ] = "unit",
    method: Annotated[
        str, typer.Option(metavar="NAME", help="drop, linear, volatility-aware or state-space.")
    ] = "state-space",
    as_of: Annotated[bool, typer.Option("--as-of", help="Use no sale later than the month being filled.")] = False,
    min_observations: Annotated[int, typer.Option(metavar="N", help="Keep units that sold in N months or more.")] = 1,
    window: Annotated[
        int | None, typer.Option(metavar="MONTHS", help="The smoothing of volatility-aware; 3 if not given.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write .csv, .parquet or .xlsx.")] = None,
) -> None:
    """Turn sales into a monthly series for every unit or region."""
    from dwellcast.api.reconstruct import reconstruct
    from dwellcast.data.sales import Sales
    from dwellcast.reconstruction.index import describe
    from dwellcast.reconstruction.result import Reconstruction

    if out:
        output.check_table_target(out, reading.paths)
    result = reconstruct(reading, by=by, method=method, as_of=as_of, min_observations=min_observations, window=window)
    if isinstance(result, Reconstruction):
        terminal.say("\n".join(result.lines()))
    elif isinstance(reading.data, Sales):
        terminal.say(describe(reading.data))
    if not as_of and method != "drop":
        terminal.say("Each month draws on later sales too. For anything that feeds a forecast, pass --as-of.")
    table = result.to_polars()
    if out:
        output.write_table(table, out)
        terminal.say(f"Wrote {len(table):,} rows to {out}.")
    else:
        terminal.show_table(table, most=12)
