"""Forecasts for each unit: its place within its region, carried along the region's path."""

from __future__ import annotations

import numpy as np
import polars as pl
from jaxtyping import Float
from scipy.special import ndtr, ndtri

from dwellcast.data.panel import Grid, Panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.reconstruction.history import History, check_size
from dwellcast.reconstruction.index.regional import mean_of_first, regional_panel
from dwellcast.reconstruction.model.state_space import BANDS, Fit, fit_in_batches

Outlook = Float[np.ndarray, "5 region horizon"]
"""The change in log price from the last month, then each edge of `BANDS` as a distance from it."""
_NORMAL_WIDTHS = ndtri(list(BANDS.values()))
_TREND_MONTHS = 6
_DAMPING = 0.9
_LEAST_YEARLY_ERROR = 0.04
_OVERLAP_MONTHS = 6


def forecast_units(
    sales: Sales, horizon: int, regional: pl.DataFrame | None = None, *, panel: Panel | None = None
) -> pl.DataFrame:
    """The price of a sale of every unit in each of the next months, with bands, `growth` and `chance_of_fall`.

    `regional` is a forecast of `panel`, which is `regional_panel(sales)` and is computed if not given. A region or
    month that it lacks follows a damped trend. Growth is that of the unit's value, without a single sale's noise,
    and is null where the sales do not reach a year back.
    """
    if horizon < 1:
        raise DwellcastError(f"the horizon must be 1 or more, not {horizon}.")
    history = History.from_sales(sales)
    check_size(len(history.units), horizon)
    index = None if regional is None else panel or regional_panel(sales)
    tables = []
    for _, fit in fit_in_batches(history):
        outlook = _damped_trend(fit, horizon)
        if regional is not None and index is not None:
            given = _regional_outlook(fit, horizon, regional, index)
            outlook = np.where(np.isfinite(given).all(axis=0), given, outlook)
        tables.append(_table(fit, outlook))
    return pl.concat(tables).sort("region", maintain_order=True)


def _damped_trend(fit: Fit, horizon: int) -> Outlook:
    """Half a year's growth, fading. Its bands come from the same rule's past errors, pooled over the regions."""
    level, months, ahead = fit.level, fit.history.months, np.arange(1, horizon + 1)
    slope = (level - level[:, np.maximum(np.arange(months) - _TREND_MONTHS, 0)]) / _TREND_MONTHS
    reach = np.cumsum(_DAMPING**ahead)
    error = _LEAST_YEARLY_ERROR * (ahead / 12) ** 0.75
    for h in ahead[: months // 2]:
        past = np.sqrt(np.mean((level[:, h:] - level[:, :-h] - slope[:, :-h] * reach[h - 1]) ** 2))
        error[h - 1 :] = np.maximum(error[h - 1 :], past * np.sqrt(ahead[h - 1 :] / h))
    return np.stack(np.broadcast_arrays(slope[:, -1:] * reach, *np.outer(_NORMAL_WIDTHS, error)))


def _regional_outlook(fit: Fit, horizon: int, regional: pl.DataFrame, index: Panel) -> Outlook:
    """The given forecast, brought to the model's level over the last months of the index. NaN where it has no row."""
    columns, history = ["price", *BANDS], fit.history
    if missing := [name for name in ("region", "period", *columns) if name not in regional.columns]:
        raise DwellcastError(f"the regional forecast needs the columns {', '.join(missing)}.")

    def grids(table: pl.DataFrame, months: np.ndarray, names: list[str]) -> Grid:
        periods = pl.DataFrame({"period": history.dates(months)})
        wanted = pl.DataFrame({"region": history.regions}).join(periods, how="cross", maintain_order="left_right")
        table = table.with_columns(pl.col("region").cast(pl.String))
        found = wanted.join(table, on=["region", "period"], how="left", maintain_order="left")
        return np.log(found.select(names).cast(pl.Float64).to_numpy().T.reshape(len(names), -1, len(months)))

    gap = grids(index.to_polars(), np.arange(history.months), ["price"])[0] - fit.level
    outlook = grids(regional, history.months + np.arange(horizon), columns)
    outlook[1:] -= outlook[0]
    outlook[0] -= (fit.level[:, -1] + mean_of_first(gap[:, ::-1], _OVERLAP_MONTHS))[:, None]
    outlook[0, np.isnan(gap).all(axis=1)] = np.nan
    return outlook


def _table(fit: Fit, outlook: Outlook) -> pl.DataFrame:
    history, horizon = fit.history, outlook.shape[2]
    units, ahead, region = np.arange(len(history.units)), np.arange(horizon), history.region
    mean, variance = fit.predict(units, np.maximum(history.months + np.arange(-12, horizon), 0))
    mean[:, 12:] += outlook[0, region]
    price, variance = mean[:, 12:], variance[:, 12:]
    bands = {
        name: np.exp(price + np.sign(width) * np.sqrt(width**2 * variance + regional[region] ** 2))
        for name, width, regional in zip(BANDS, fit.band_widths(), outlook[1:], strict=True)
    }

    growth = np.where(history.months + ahead >= 12, price - mean[:, :-12], np.nan)
    regional_spread = (outlook[2] - outlook[1]) / (2 * _NORMAL_WIDTHS[1])
    spread = np.sqrt(regional_spread[:, np.minimum(ahead, 11)][region] ** 2 + fit.variances.yearly_drift)
    numbers = {"price": np.exp(price), **bands, "growth": np.expm1(growth), "chance_of_fall": ndtr(-growth / spread)}
    rows, steps = np.indices(price.shape).reshape(2, -1)
    return history.units.select("unit", "region")[rows].with_columns(
        period=history.dates(history.months + ahead)[steps],
        horizon=steps + 1,
        **{name: pl.Series(grid.ravel(), nan_to_null=True) for name, grid in numbers.items()},
    )
