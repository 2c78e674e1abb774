"""The `forecast` verb."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, Unpack, overload

import polars as pl

from dwellcast.api.sources import as_panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import Model, checked_horizon, least_periods, periods_with
from dwellcast.forecasting.registry import DEFAULT, get_model
from dwellcast.forecasting.result import Forecast
from dwellcast.reading.load import load
from dwellcast.reading.options import ReadOptions, Source


@dataclass(frozen=True, eq=False)
class UnitForecast:
    table: pl.DataFrame
    regional: Forecast | None
    """The forecast that the units follow. None if the history is too short for one; they then follow a trend."""

    def to_polars(self) -> pl.DataFrame:
        """A row for each unit and future month."""
        return self.table


@overload
def forecast(
    *sources: Source,
    horizon: int | None = ...,
    by: Literal["region"] = ...,
    model: str | Model = ...,
    **options: Unpack[ReadOptions],
) -> Forecast: ...
@overload
def forecast(
    *sources: Source,
    horizon: int | None = ...,
    by: Literal["unit"],
    model: str | Model = ...,
    **options: Unpack[ReadOptions],
) -> UnitForecast: ...
def forecast(
    *sources: Source,
    horizon: int | None = None,
    by: Literal["region", "unit"] = "region",
    model: str | Model = DEFAULT,
    **options: Unpack[ReadOptions],
) -> Forecast | UnitForecast:
    """Price and volume, with 80% and 95% bands, for `horizon` periods (a year by default).

    With `by="unit"`, which needs sales, the price of every unit.
    """
    if by not in ("region", "unit"):
        raise DwellcastError(f"cannot forecast by {by!r}. Choose region or unit.")
    chosen, data = get_model(model), load(*sources, **options).data
    if by == "unit":
        if not isinstance(data, Sales):
            raise DwellcastError("forecasts by unit need a table with one row for each sale; this is a regional panel.")
        return _by_unit(data, chosen, horizon)
    panel = as_panel(data)
    return chosen.fit(panel, horizon=horizon).forecast(panel)


def _by_unit(sales: Sales, model: Model, horizon: int | None) -> UnitForecast:
    from dwellcast.reconstruction.unit_forecast import forecast_units

    panel = as_panel(sales)
    horizon = checked_horizon(horizon, panel.frequency)
    if periods_with(panel.price)[-1] < least_periods(panel.frequency):
        return UnitForecast(forecast_units(sales, horizon), None)
    regional = model.fit(panel, horizon=horizon).forecast(panel)
    return UnitForecast(forecast_units(sales, horizon, regional.to_polars(), panel=panel), regional)
