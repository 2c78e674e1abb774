"""The `forecast` verb."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Unpack

import polars as pl

from dwellcast.api.sources import as_panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import Model, check_levels, checked_horizon, least_periods, periods_with
from dwellcast.forecasting.registry import DEFAULT, get_model
from dwellcast.forecasting.result import Forecast
from dwellcast.forecasting.totals import with_totals
from dwellcast.reading.load import load
from dwellcast.reading.options import ReadOptions, Source
from dwellcast.result import Result


@dataclass(frozen=True, eq=False)
class UnitForecast(Result):
    table: pl.DataFrame
    regional: Forecast | None
    """The forecast that the units follow. None if the history is too short for one; they then follow a trend."""

    def to_polars(self) -> pl.DataFrame:
        """A row for each unit and future month."""
        return self.table


def forecast(
    *sources: Source,
    horizon: int | None = None,
    by: Literal["region", "unit"] = "region",
    model: str | Model = DEFAULT,
    levels: Sequence[float] = (),
    market: bool = False,
    **options: Unpack[ReadOptions],
) -> Forecast | UnitForecast:
    """Price and volume, with 80% and 95% bands, for `horizon` periods (a year by default).

    `levels` adds bands, in percent. `market` adds the whole market, and the reading option `group` each group of
    regions too. With `by="unit"`, which needs sales, the price of every unit.
    """
    if by not in ("region", "unit"):
        raise DwellcastError(f"cannot forecast by {by!r}. Choose region or unit.")
    check_levels(levels)
    chosen, data = get_model(model), load(*sources, **options).data
    if by == "unit":
        if not isinstance(data, Sales):
            raise DwellcastError("forecasts by unit need a table with one row for each sale; this is a regional panel.")
        if levels or market or options.get("group"):
            raise DwellcastError("other levels, the market and groups go with forecasts by region, not by unit.")
        return _by_unit(data, chosen, horizon)
    panel = as_panel(data)
    result = chosen.fit(panel, horizon=horizon).forecast(panel, levels=levels)
    return with_totals(result, chosen, levels=levels) if market or panel.groups else result


def _by_unit(sales: Sales, model: Model, horizon: int | None) -> UnitForecast:
    from dwellcast.reconstruction.unit_forecast import forecast_units

    panel = as_panel(sales)
    horizon = checked_horizon(horizon, panel.frequency)
    if periods_with(panel.price)[-1] < least_periods(panel.frequency):
        return UnitForecast(forecast_units(sales, horizon), None)
    regional = model.fit(panel, horizon=horizon).forecast(panel)
    return UnitForecast(forecast_units(sales, horizon, regional.to_polars(), panel=panel), regional)
