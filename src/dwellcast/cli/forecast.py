"""`dwellcast forecast`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dwellcast import output
from dwellcast.cli import terminal
from dwellcast.cli.options import Horizon, Levels, ModelUnlessSaved, SavedModel, TableFile, deliver
from dwellcast.cli.sources import reads_sources
from dwellcast.errors import DwellcastError

if TYPE_CHECKING:
    from dwellcast.reading.result import Reading


@reads_sources
def forecast(
    reading: Reading,
    horizon: Horizon = None,
    by: Annotated[Literal["region", "unit"], typer.Option(help="Units need a table of sales.")] = "region",
    model: ModelUnlessSaved = None,
    load: SavedModel = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the fitted model, for --load.")] = None,
    levels: Levels = None,
    market: Annotated[bool, typer.Option("--market", help="Add the whole market, as --group does too.")] = False,
    clustered: Annotated[bool, typer.Option("--clustered", help="Fit the anomalous regions apart.")] = False,
    out: TableFile = None,
) -> None:
    """Forecast prices and sales, with 80% and 95% bands."""
    import polars as pl

    from dwellcast.api.forecast import forecast
    from dwellcast.api.sources import about_prices
    from dwellcast.forecasting.units import UnitForecast

    if out:
        output.check_table_target(out, [*reading.paths, *filter(None, [load])])
        if save and save.resolve() == out.resolve():
            raise DwellcastError("--save and --out name the same file. Give each its own.")
    result = forecast(
        reading,
        horizon=horizon,
        by=by,
        model=model,
        load=load,
        save=save,
        levels=levels or (),
        market=market,
        clustered=clustered,
    )
    table = result.to_polars()
    last = table.filter(pl.col("horizon") == pl.col("horizon").max())
    if "level" in last:
        last = last.sort("level", maintain_order=True).sort(pl.col("level") != "market", maintain_order=True)
    if not isinstance(result, UnitForecast):
        terminal.say("\n".join([*about_prices(reading.data), *result.lines(), ""]))
    elif result.regional is None:
        terminal.say("The history is too short for a model of the regions, so units follow a damped trend.\n")
    shown = [by, "period", "price", "price_lo80", "price_hi80", "growth", "chance_of_fall", "volume"]
    terminal.show_table(last.select(name for name in shown if name in last.columns and last[name].count()), most=12)
    deliver(table, out)
    if save:
        terminal.say(f"Saved the model to {save}.")
