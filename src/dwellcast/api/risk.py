"""The `risk` verb."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Unpack

from dwellcast import output, progress
from dwellcast.api import fitting
from dwellcast.api.inspect import inspect
from dwellcast.api.sources import as_panel, vintages
from dwellcast.downside import record, scenarios
from dwellcast.downside.assess import assess
from dwellcast.downside.exposure import exposure
from dwellcast.downside.past import underlying_logs
from dwellcast.downside.result import Risk
from dwellcast.downside.settings import HOME_SPREAD, PATHS, YEARS, HomeSettings, check_draws, checked_falls
from dwellcast.downside.stress import stressed
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import Model, checked_horizon
from dwellcast.reading.options import ReadOptions, Source, TableSource
from dwellcast.reading.surroundings.book import Book, read_book


def risk(
    *sources: Source,
    horizon: int | None = None,
    paths: int = PATHS,
    seed: int = 0,
    falls: Sequence[float] = (),
    shock: TableSource | None = None,
    replay: str | None = None,
    book: TableSource | Book | None = None,
    book_columns: Mapping[str, str] | Sequence[str] | str | None = None,
    home_spread: float = HOME_SPREAD,
    track_record: bool = False,
    model: str | Model | None = None,
    load: output.PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> Risk:
    """Joint paths of every region's price for `horizon` periods (three years by default), and how far they fall.

    `falls`, in percent, join 5, 10 and 20. A stress is a `shock` to the market, in words or as a table with a national
    path, or the `replay` of a past episode, as in "2007..2011". `book` is a table of homes and loans, each of
    which lies about `home_spread` percent from its region's index. `track_record` refits the model at past cutoffs, to
    set the chances that it would have given beside the falls that came.
    """
    check_draws(paths, seed)
    falls, homes = checked_falls(falls), HomeSettings(percent=home_spread)
    if shock is not None and replay is not None:
        raise DwellcastError("a stress is either a shock or a replay. Leave out --shock or --replay.")
    if book is None and book_columns:
        raise DwellcastError("--book-columns names the columns of a book. Give one with --book FILE.")
    chosen, reading = fitting.choose(model, load), inspect(*sources, **options)
    panel = as_panel(reading.data)
    usual = YEARS * panel.frequency.per_year
    if horizon is None:
        horizon = usual if isinstance(chosen, Model) else min(usual, chosen.horizon)
    checked_horizon(horizon, panel.frequency)

    # Whatever can be refused is read before the model is fitted.
    scenario = None if shock is None else scenarios.shock(shock, panel)
    scenario = scenario if replay is None else scenarios.replay(replay, panel)
    if book is not None and not isinstance(book, Book):
        book = read_book(book, reading, book_columns, options)
    specification = chosen if isinstance(chosen, Model) else chosen.model
    if track_record:
        record.record_cutoffs(panel, specification, horizon)

    with progress.task("Fitting"):
        forecast = fitting.ready(chosen, panel, horizon).forecast(panel)
    with progress.task("Drawing paths"):
        result = assess(forecast, paths=paths, seed=seed, falls=falls)
        if scenario or book:
            drawn = result.simulation
            past = underlying_logs(drawn.history)
            stress = stressed(drawn, past, scenario) if scenario else None
            result = replace(result, stress=stress, book=exposure(book, drawn, past, stress, homes) if book else None)
    if not track_record:
        return result
    vintage = vintages(reading.data, panel)
    found = record.track_record(panel, specification, vintage, horizon=horizon, falls=falls, seed=seed)
    return replace(result, track_record=found)
