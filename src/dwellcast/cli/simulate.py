"""`dwellcast simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from dwellcast import output
from dwellcast.cli import terminal
from dwellcast.cli.options import written


def simulate(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Write .csv, .parquet or .xlsx.")],
    regions: Annotated[int | None, typer.Option(metavar="N", help="100 if not given, or 6 with --sales.")] = None,
    months: Annotated[int, typer.Option(metavar="N")] = 180,
    sales: Annotated[bool, typer.Option("--sales", help="One row for each sale, in place of a panel.")] = False,
    elasticity: Annotated[
        float | None, typer.Option(metavar="X", help="Of next month's price to recent sales; 0.02 if not given.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
) -> None:
    """Write a seeded market whose truth is known."""
    from dwellcast.api.simulate import simulate
    from dwellcast.data.simulate import Simulation

    output.check_table_target(out)
    result = simulate(regions=regions, months=months, sales=sales, elasticity=elasticity, seed=seed)
    closing = written(result.panel.to_polars() if isinstance(result, Simulation) else result.sales.table, out)
    if isinstance(result, Simulation):
        truth = ", ".join(f"{result.true_response(horizon)[-1]:.4f} at {horizon}" for horizon in (1, 3, 6, 12))
        terminal.say(f"The true P<-V response, by months ahead: {truth}.")
    terminal.say(closing)
