"""From a finished forecast to its downside."""

from collections.abc import Sequence

from dwellcast.downside.falls import measure, measure_all
from dwellcast.downside.paths import Paths
from dwellcast.downside.result import Risk
from dwellcast.downside.settings import LEAST_DRAWS, PATHS, check_draws, checked_falls
from dwellcast.forecasting.result import Forecast
from dwellcast.forecasting.totals import with_totals


def assess(forecast: Forecast, *, paths: int = PATHS, seed: int = 0, falls: Sequence[float] = ()) -> Risk:
    """Draw joint paths over the forecast's horizon, and measure how far they fall. Nothing is fitted again.

    `forecast` is any model's, for all the regions of a panel, with or without totals; its panel gives the history, the
    groups and the weights. For three years of risk, forecast three years. `falls`, in percent, join 5, 10 and 20.
    """
    check_draws(paths, seed)
    forecast = forecast if forecast.totals else with_totals(forecast)
    assert forecast.totals is not None
    falls, drawn = checked_falls(falls), Paths.of(forecast, max(paths, LEAST_DRAWS), seed)
    regions, totals = measure_all(drawn, falls)
    return Risk(
        simulation=drawn,
        kept=paths,
        falls=falls,
        of_regions=regions._replace(below_today=forecast.columns["chance_below_today"][:, -1]),
        of_totals=measure(totals.changes, falls)._replace(
            below_today=forecast.totals.columns["chance_below_today"][:, -1]
        ),
        totals=totals,
    )
