"""`dwellcast reconstruct`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dwellcast import output
from dwellcast.cli import terminal
from dwellcast.cli.options import TableFile
from dwellcast.cli.sources import reads_sources
from dwellcast.errors import DwellcastError

if TYPE_CHECKING:
    from dwellcast.reading.result import Reading

_ABOUT = {
    "revisions": "Each period as first published, a period later, and now. A revision of 0.01 is 1%.",
    "comparison": "In percent: the median error on resales that the index did not see, the volatility of its changes, "
    "and the mean revision of a past period when another arrives.",
}


@reads_sources
def reconstruct(
    reading: Reading,
    by: Annotated[
        str, typer.Option(metavar="unit|region", help="A series for each unit, or a regional index.")
    ] = "unit",
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="Or, for units: drop, linear, volatility-aware; for regions: median, repeat-sales, hedonic.",
        ),
    ] = "state-space",
    as_of: Annotated[bool, typer.Option("--as-of", help="Use no sale later than the month being filled.")] = False,
    min_observations: Annotated[int, typer.Option(metavar="N", help="Keep units that sold in N months or more.")] = 1,
    window: Annotated[
        int | None, typer.Option(metavar="MONTHS", help="The smoothing of volatility-aware; 3 if not given.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="Make the index 100 in 2020, 2020-Q1 or 2020-01.")
    ] = None,
    quarterly: Annotated[bool, typer.Option("--quarterly", help="An index by quarter, not by month.")] = False,
    table: Annotated[
        Literal["revisions", "comparison"] | None,
        typer.Option(help="In place of the index: how it was revised, or how the four methods compare."),
    ] = None,
    out: TableFile = None,
) -> None:
    """Turn sales into a monthly series for every unit, or into an index for every region."""
    from dwellcast.api.reconstruct import reconstruct

    if out:
        output.check_table_target(out, reading.paths)
    if table and (by != "region" or as_of):
        raise DwellcastError(f"--table {table} goes with --by region, and without --as-of.")
    result = reconstruct(
        reading,
        by=by,
        method=method,
        as_of=as_of,
        min_observations=min_observations,
        window=window,
        base=base,
        quarterly=quarterly,
    )
    chosen = getattr(result, table or "to_polars")()
    if out:
        output.write_table(chosen, out)
    terminal.say("\n".join(result.lines()))
    if table:
        terminal.say(_ABOUT[table])
    elif not as_of and method not in ("drop", "median"):
        terminal.say("Each period draws on later sales too. For anything that feeds a forecast, pass --as-of.")
    if not out or table == "comparison":
        terminal.show_table(chosen, most=12)
    if out:
        terminal.say(f"Wrote {len(chosen):,} rows to {out}.")
