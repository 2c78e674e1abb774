"""`dwellcast explain`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dwellcast import output
from dwellcast.cli import terminal
from dwellcast.cli.options import Horizon, ModelUnlessSaved, SavedModel, written
from dwellcast.cli.sources import reads_sources
from dwellcast.errors import DwellcastError

if TYPE_CHECKING:
    from dwellcast.reading.result import Reading


@reads_sources
def explain(
    reading: Reading,
    region: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this one. May be repeated.")] = None,
    what_if: Annotated[
        str | None, typer.Option(metavar="PHRASE", help='As in "sales 20% lower over the last three months".')
    ] = None,
    horizon: Horizon = None,
    model: ModelUnlessSaved = None,
    load: SavedModel = None,
    table: Annotated[
        Literal["elasticities", "regimes", "contributions", "what-if"] | None,
        typer.Option(help="The table to write: what-if if there is one, or else elasticities."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a table (.csv, .parquet, .xlsx) or a page (.html).")
    ] = None,
) -> None:
    """Show what lies behind a forecast, and what it responds to."""
    import polars as pl

    from dwellcast.api.explain import explain
    from dwellcast.explanation.result import CAUTION

    table = table or ("what-if" if what_if else "elasticities")
    if table == "what-if" and not what_if:
        raise DwellcastError("that table needs --what-if.")
    page = out if out and out.suffix.lower() == ".html" else None
    if out:
        (output.check_target if page else output.check_table_target)(out, [*reading.paths, *filter(None, [load])])
    result = explain(reading, region=region, what_if=what_if, horizon=horizon, model=model, load=load)
    chosen = result.to_polars() if table == "elasticities" else getattr(result, table.replace("-", "_"))
    if chosen is None:
        raise DwellcastError(
            f"the forecasts of {result.fitted.model.name} do not split into contributions. Use ex-kan."
        )

    if page:
        from dwellcast.report.explanation_page import explanation_page

        with output.atomic(page) as temporary:
            temporary.write_text(explanation_page(result), encoding="utf-8")
    closing = f"\nWrote {page}." if page else written(chosen, out)

    headline = result.summary().filter(pl.col("horizon").is_in(result.key_horizons))
    spread = [pl.col("iqr").alias("middle half's width"), (100 * pl.col("positive_share")).alias("positive in, %")]
    spread *= len(result.rows) > 1
    if "stable" in headline:
        sign = pl.when("stable").then(pl.lit("settled")).otherwise(pl.lit("not settled")).alias("sign")
        spread += [pl.col("seed_low").alias("refits from"), pl.col("seed_high").alias("to"), sign]
    about = f"Percent change in a forecast when the last three {result.panel.frequency.noun}s are 1% higher."
    terminal.say("\n\n".join([*result.lines(), f"{about}\nP<-V is the effect on price of past volume. {CAUTION}\n"]))
    terminal.show_table(headline.select("direction", "horizon", pl.col("median").alias("response"), *spread), most=40)
    terminal.say(closing)
