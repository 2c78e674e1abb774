"""`dwellcast forecast`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dwellcast import output
from dwellcast.cli import terminal
from dwellcast.cli.options import Horizon, Levels, ModelToSave, ModelUnlessSaved, SavedModel, TableFile, written
from dwellcast.cli.sources import reads_sources
from dwellcast.errors import DwellcastError
from dwellcast.wording import chance, signed

if TYPE_CHECKING:
    import polars as pl

    from dwellcast.reading.result import Reading


@reads_sources
def forecast(
    reading: Reading,
    horizon: Horizon = None,
    by: Annotated[Literal["region", "unit"], typer.Option(help="Units need a table of sales.")] = "region",
    model: ModelUnlessSaved = None,
    load: SavedModel = None,
    save: ModelToSave = None,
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
    closing = written(table, out)
    if isinstance(result, UnitForecast):
        if result.regional is None:
            terminal.say("The history is too short for a model of the regions, so units follow a damped trend.\n")
        last = table.filter(pl.col("horizon") == pl.col("horizon").max())
        shown = last.select("unit", "period", "price", "price_lo80", "price_hi80")
    else:
        terminal.say("\n".join([*about_prices(reading.data), *result.lines(), ""]))
        last = table.filter(horizon=result.ahead)
        if "level" in last:
            last = last.sort("level", maintain_order=True).sort(pl.col("level") != "market", maintain_order=True)
        published = [name for name in ("period", "price", "price_lo80", "price_hi80", "volume") if last[name].count()]
        shown = outlook_columns(last, result.least_chance).hstack(last.select(published))
    terminal.show_table(shown, most=12)
    terminal.say(closing + f"\nSaved the model to {save}." * bool(save))


def outlook_columns(table: pl.DataFrame, least_chance: float) -> pl.DataFrame:
    """Each region's underlying price, its changes and its chance of a fall, as the report words them."""
    import polars as pl

    names = table["name"].fill_null(table["region"]) if "name" in table else table["region"]
    changes = {"past year": "past_change", "forecast": "change"}
    chances = [None if each is None else chance(each, least_chance) for each in table["chance_below_today"]]
    return pl.DataFrame(
        {"region": names, "underlying price": table["underlying_price"]}
        | {heading: list(map(signed, table[name])) for heading, name in changes.items() if name in table}
        | {"chance of a fall": chances}
    )
