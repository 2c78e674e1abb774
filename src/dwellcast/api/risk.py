"""The `risk` verb."""

from collections.abc import Sequence
from typing import Unpack

from dwellcast import output
from dwellcast.api import fitting
from dwellcast.api.inspect import inspect
from dwellcast.api.sources import as_panel
from dwellcast.downside.assess import assess
from dwellcast.downside.result import Risk
from dwellcast.downside.settings import PATHS, YEARS, check_draws, checked_falls
from dwellcast.forecasting.model import Model
from dwellcast.reading.options import ReadOptions, Source


def risk(
    *sources: Source,
    horizon: int | None = None,
    paths: int = PATHS,
    seed: int = 0,
    falls: Sequence[float] = (),
    model: str | Model | None = None,
    load: output.PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> Risk:
    """Joint paths of every region's price for `horizon` periods (three years by default), and how far they fall."""
    check_draws(paths, seed)
    checked_falls(falls)
    chosen, panel = fitting.choose(model, load), as_panel(inspect(*sources, **options).data)
    horizon = YEARS * panel.frequency.per_year if horizon is None else horizon
    return assess(fitting.ready(chosen, panel, horizon).forecast(panel), paths=paths, seed=seed, falls=falls)
