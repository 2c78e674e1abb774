"""The `forecast` verb."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Literal, Unpack

from dwellcast import output
from dwellcast.api import fitting
from dwellcast.api.inspect import inspect
from dwellcast.api.sources import as_panel
from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import Model, check_levels, checked_horizon, least_periods, periods_with
from dwellcast.forecasting.result import Forecast
from dwellcast.forecasting.units import UnitForecast
from dwellcast.parallel import meanwhile
from dwellcast.reading.options import ReadOptions, Source


def forecast(
    *sources: Source,
    horizon: int | None = None,
    by: Literal["region", "unit"] = "region",
    model: str | Model | None = None,
    levels: Sequence[float] = (),
    market: bool = False,
    clustered: bool = False,
    save: output.PathLike | None = None,
    load: output.PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> Forecast | UnitForecast:
    """Price and volume, with 80% and 95% bands, for `horizon` periods (a year by default).

    `levels` adds bands, in percent. `market` adds the whole market, as do the reading options `weights` and
    `group`, which adds each group. With `by="unit"`, which needs sales, the price of every unit. `save` keeps the
    fitted model in a file, and `load` uses such a file in place of training. `clustered` fits the anomalous regions
    apart.
    """
    if by not in ("region", "unit"):
        raise DwellcastError(f"cannot forecast by {by!r}. Choose region or unit.")
    if clustered and (save or load):
        raise DwellcastError("a clustered forecast finds its clusters afresh each time, and cannot be saved or loaded.")
    check_levels(levels)
    chosen, reading = fitting.choose(model, load), inspect(*sources, **options)
    if save is not None:
        output.check_target(save, [*reading.paths, *filter(None, [load])])

    def by_region(panel: Panel) -> Forecast:
        if clustered and isinstance(chosen, Model):
            from dwellcast.forecasting.clustered import Clustered

            result = Clustered(model=chosen).fit(panel, horizon=horizon).forecast(panel, levels=levels)
        else:
            fitted = fitting.ready(chosen, panel, horizon)
            result = fitted.forecast(panel, levels=levels)
        if market or panel.groups or panel.weights is not None:
            from dwellcast.forecasting.totals import with_totals

            result = with_totals(result, levels=levels)
        if save is not None:
            from dwellcast.storage.files import save_model

            save_model(fitted, save)
        return result

    if by == "region":
        return by_region(as_panel(reading.data))
    if isinstance(sales := reading.data, Panel):
        raise DwellcastError("forecasts by unit need a table with one row for each sale; this is a regional panel.")
    if levels or market or (sales.surroundings and sales.surroundings.groups):
        raise DwellcastError("other levels, the market and groups go with forecasts by region, not by unit.")
    from dwellcast.valuation.units import UnitForecaster

    ahead = checked_horizon(horizon, sales.frequency)
    ahead = ahead if horizon or isinstance(chosen, Model) else chosen.horizon
    with meanwhile(partial(UnitForecaster.of, sales, ahead)) as fit:
        panel = as_panel(sales)
        long_enough = periods_with(panel.price)[-1] >= least_periods(panel.frequency)
        regional = by_region(panel) if long_enough or save or load else None
    units = fit.result().following(regional.to_polars(), panel) if regional else fit.result()
    return UnitForecast(units.forecast(), regional)
