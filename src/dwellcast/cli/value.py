"""`dwellcast value`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dwellcast import output
from dwellcast.cli import terminal
from dwellcast.cli.options import SavedModel
from dwellcast.cli.sources import reads_sources
from dwellcast.errors import DwellcastError
from dwellcast.wording import quoted

if TYPE_CHECKING:
    from dwellcast.reading.result import Reading
    from dwellcast.valuation.result import Valuation

_ABOUT_RECORD = (
    "The last year's sales, each valued before its quarter began. Errors and shares are in percent. "
    "COD is the ratios' dispersion; a PRD above 1, or a PRB below 0, means that dear homes are undervalued."
)


@reads_sources
def value(
    reading: Reading,
    homes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The homes to value; every home that has sold if not given.")
    ] = None,
    home: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE,...", help="One home, as in region=North,area=84.")
    ] = None,
    date: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="The day to value on; the end of the sales if not given.")
    ] = None,
    load: SavedModel = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the fitted model, for --load.")] = None,
    table: Annotated[
        Literal["values", "comparables", "track-record"], typer.Option(help="The table to show and write.")
    ] = "values",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a table (.csv, .parquet, .xlsx) or a page (.html).")
    ] = None,
) -> None:
    """Value any home, with 80% and 95% bands and comparable sales."""
    from dwellcast.api.value import value

    if homes and home:
        raise DwellcastError("give either --homes, a file, or --home, one home's description.")
    page = out if out and out.suffix.lower() == ".html" else None
    if page and not (homes or home):
        raise DwellcastError("a page is for one home or a few. Name them with --home or --homes.")
    if out:
        inputs = [*reading.paths, *(path.expanduser() for path in (homes, load) if path)]
        (output.check_target if page else output.check_table_target)(out, inputs)
        if save and save.resolve() == out.resolve():
            raise DwellcastError("--save and --out name the same file. Give each its own.")
    result = value(reading, homes=_described(home) if home else homes, date=date, load=load, save=save)
    chosen = result.to_polars() if table == "values" else getattr(result, table.replace("-", "_"))()
    if page:
        from dwellcast.report.valuation_page import valuation_page

        with output.atomic(page) as temporary:
            temporary.write_text(valuation_page(result), encoding="utf-8")
    elif out:
        output.write_table(chosen, out)

    terminal.say("\n".join([*result.lines(), *[_ABOUT_RECORD] * (table == "track-record"), ""]))
    if table == "values":
        _show(result)
    else:
        terminal.show_table(chosen[:, :12], most=40)
    if out:
        terminal.say(f"\nWrote {page}." if page else f"\nWrote {len(chosen):,} rows to {out}.")
    elif len(chosen) > 1:
        terminal.say(f"\nPass --out FILE to write all {len(chosen):,} rows.")
    if save:
        terminal.say(f"Saved the model to {save}.")
    if table == "values" and not page:
        terminal.say("For the errors on your own last year of sales, pass --table track-record.")


def _show(result: Valuation) -> None:
    """The first homes; for one, its parts and comparables."""
    figures = result.figures.drop("valued_on", "value_lo95", "value_hi95", "note")
    if len(figures) > 1:
        names = result.given["id"] if "id" in result.given else result.names.alias("home")
        terminal.show_table(figures.drop("typical").insert_column(0, names), most=12)
        return
    terminal.show_table(figures.drop("value_lo80", "value_hi80"))
    terminal.say("\nComparable sales:")
    terminal.show_table(result.comparables_of(0).drop("rank", strict=False)[:, :9])


def _described(phrases: list[str]) -> dict[str, str]:
    """A comma starts another part only before a name and `=`, since addresses have commas too."""
    parts = [part.partition("=") for phrase in phrases for part in re.split(r",(?=[^,=]+=)", phrase)]
    for name, equals, _ in parts:
        if not equals or not name.strip():
            raise DwellcastError(f"--home {quoted(name)} is not NAME=VALUE. Write, for example, region=North,area=84.")
    return {name.strip(): text.strip() for name, _, text in parts}
