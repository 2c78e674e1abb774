"""`dwellcast explain`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from dwellcast import output
from dwellcast.cli import terminal
from dwellcast.cli.options import Horizon, ModelName, TableFile, deliver
from dwellcast.cli.sources import reads_sources
from dwellcast.forecasting.registry import DEFAULT

if TYPE_CHECKING:
    from dwellcast.reading.account import Reading


@reads_sources
def explain(
    reading: Reading,
    region: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this one. May be repeated.")] = None,
    horizon: Horizon = None,
    model: ModelName = DEFAULT,
    out: TableFile = None,
) -> None:
    """Show how forecasts respond to past prices and sales."""
    import polars as pl

    from dwellcast.api.explain import explain
    from dwellcast.explanation.result import CAUTION

    if out:
        output.check_table_target(out, reading.paths)
    result = explain(reading, region=region, horizon=horizon, model=model)
    headline = result.summary().filter(pl.col("lag").is_null(), pl.col("horizon").is_in(result.key_horizons))
    if len(result.rows) == 1:
        headline = headline.select("direction", "horizon", response="median")
    terminal.say(
        f"Percent change in a forecast when the region's last three {result.panel.frequency.noun}s are 1% higher.\n"
        f"P<-V is the effect on price of past volume. {CAUTION}\n"
    )
    terminal.show_table(headline.drop("lag", strict=False))
    deliver(result.to_polars(), out)
