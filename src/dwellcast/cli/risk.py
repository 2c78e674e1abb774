"""`dwellcast risk`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dwellcast import output
from dwellcast.cli import terminal
from dwellcast.cli.options import ModelUnlessSaved, SavedModel, all_written, beside
from dwellcast.cli.sources import reads_sources
from dwellcast.downside.settings import HOME_SPREAD, PATHS
from dwellcast.errors import DwellcastError

if TYPE_CHECKING:
    import polars as pl

    from dwellcast.downside.result import Risk
    from dwellcast.reading.options import ReadOptions
    from dwellcast.reading.result import Reading

_BOOK_TABLES = ("book", "book-regions", "book-homes", "book-left-out")
_SHOWN = 12


@reads_sources
def risk(
    reading: Reading,
    options: ReadOptions,
    horizon: Annotated[
        int | None, typer.Option(metavar="PERIODS", help="How far ahead; three years if not given.")
    ] = None,
    falls: Annotated[
        list[float] | None, typer.Option("--fall", metavar="PERCENT", help="Beside 5, 10 and 20. May be repeated.")
    ] = None,
    shock: Annotated[
        str | None,
        typer.Option(metavar="WORDS|FILE", help='"market down 25% over two years", or a file with a national path.'),
    ] = None,
    replay: Annotated[str | None, typer.Option(metavar="FROM..TO", help="A past episode, as in 2007..2011.")] = None,
    book: Annotated[
        str | None, typer.Option(metavar="FILE", help="Homes: region, purchase date and price, and loan balance.")
    ] = None,
    book_columns: Annotated[
        list[str] | None, typer.Option(metavar="ROLE=NAME,...", help="As in purchase_price=Paid,balance=Owed.")
    ] = None,
    home_spread: Annotated[
        float, typer.Option(metavar="PERCENT", help="How far one home's value strays from the index.")
    ] = HOME_SPREAD,
    track_record: Annotated[
        bool, typer.Option("--track-record", help="Refit at past cutoffs, and count the falls that came.")
    ] = False,
    paths: Annotated[int, typer.Option(metavar="N", help="How many sample paths.")] = PATHS,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same paths.")] = 0,
    model: ModelUnlessSaved = None,
    load: SavedModel = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write .csv, .parquet or .xlsx, and NAME-paths and others beside it."),
    ] = None,
    samples: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every sample path too.")] = None,
) -> None:
    """Find how far prices could fall, under a stress too, and what that means for a book of loans."""
    from dwellcast.api.risk import risk
    from dwellcast.api.sources import about_prices
    from dwellcast.reading.surroundings.book import read_book
    from dwellcast.reading.surroundings.series import split

    homes = None if book is None else read_book(book, reading, book_columns, options)
    names = ["paths", *(_BOOK_TABLES if homes else ()), *(["record"] if track_record else [])]
    inputs = [*reading.paths, *(homes.side.paths if homes else ()), str(split(shock or "")[0]), load or ""]
    files = dict(zip(["risk", *names], beside(out, names, inputs), strict=False))
    if samples:
        output.check_table_target(samples, inputs)
        files["samples"] = samples
    if len({path.resolve() for path in files.values()}) < len(files):
        raise DwellcastError("--samples names a file that --out writes. Give it its own.")
    result = risk(
        reading,
        horizon=horizon,
        paths=paths,
        seed=seed,
        falls=falls or (),
        shock=shock,
        replay=replay,
        book=homes,
        book_columns=book_columns,
        home_spread=home_spread,
        track_record=track_record,
        model=model,
        load=load,
    )
    makers = _tables(result)
    closing = all_written({path: makers[name]() for name, path in files.items()})

    terminal.say("\n".join([*about_prices(reading.data), *result.lines(), ""]))
    _show_ranking(result)
    if result.book:
        terminal.say("\n".join(["", *result.book.lines()]))
        if not out and len(result.book.left_out):
            terminal.say("\nRows left out:")
            terminal.show_table(result.book.left_out, most=10)
    if result.track_record:
        terminal.say("\n".join(["", *result.track_record.lines(), ""]))
        headings = {"chance_given": "chance given", "mean_chance": "mean chance, %", "share_came": "came, %"}
        terminal.show_table(_in_percent(result.track_record.to_polars()).rename(headings))
    terminal.say(closing if out else f"{closing}\nPass --out FILE to write the whole tables.")


def _tables(result: Risk) -> dict[str, Callable[[], pl.DataFrame]]:
    tables = {"risk": result.table, "paths": result.path_table, "samples": lambda: result.paths}
    if book := result.book:
        makers = (book.summary, book.regions, book.to_polars, lambda: book.left_out)
        tables |= dict(zip(_BOOK_TABLES, makers, strict=True))
    return tables | ({"record": result.track_record.to_polars} if result.track_record else {})


def _show_ranking(result: Risk) -> None:
    """The market, the riskiest groups, and the riskiest regions."""
    import polars as pl

    totals, regions = result.totals_table(), result.to_polars()[result.ranked()]
    groups = totals[1:].sort("chance_fall_10", "worst_fall_1_in_20", descending=True, nulls_last=True)
    headings = {
        "chance_below_today": "ends\nlower",
        **{f"chance_fall_{fall:g}": f"falls\n{fall:g}%" for fall in result.falls},
        "worst_fall_median": "median\nfall",
        "worst_fall_1_in_20": "1-in-20\nfall",
        **({"stress_worst_fall": "stress\nfall"} if result.stress else {}),
    }

    def show(title: str, table: pl.DataFrame) -> None:
        names = table["name" if "name" in table else "region"].alias(title)
        terminal.show_table(_in_percent(table.select(names, *headings).rename(headings)), most=_SHOWN)

    terminal.say("Chances, and depths of the worst fall, in percent:\n")
    if len(result.panel.regions) > 1:
        show("total", pl.concat([totals[:1], groups]))
        terminal.say()
    show("region", regions)


def _in_percent(table: pl.DataFrame) -> pl.DataFrame:
    import polars as pl

    return table.with_columns((pl.col(pl.Float64) * 100).round().cast(pl.Int64))
