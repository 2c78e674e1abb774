"""From a finished forecast to its downside."""

from collections.abc import Sequence

from dwellcast.downside.falls import measure_all
from dwellcast.downside.paths import Paths
from dwellcast.downside.result import Risk
from dwellcast.downside.settings import LEAST_DRAWS, PATHS, check_draws, checked_falls
from dwellcast.forecasting.result import Forecast


def assess(forecast: Forecast, *, paths: int = PATHS, seed: int = 0, falls: Sequence[float] = ()) -> Risk:
    """Draw joint paths over the forecast's horizon, and measure how far they fall. Nothing is fitted again.

    `forecast` is any model's, for all the regions of a panel, with or without totals; its panel gives the history, the
    groups and the weights. For three years of risk, forecast three years. `falls`, in percent, join 5, 10 and 20.
    """
    check_draws(paths, seed)
    falls, drawn = checked_falls(falls), Paths.of(forecast, max(paths, LEAST_DRAWS), seed)
    of_regions, of_totals, totals = measure_all(drawn, falls)
    return Risk(simulation=drawn, kept=paths, falls=falls, of_regions=of_regions, of_totals=of_totals, totals=totals)
