"""The `value` verb."""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from dwellcast import output
from dwellcast.data.calendar import Frequency
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.reading.homes import read_homes
from dwellcast.reading.options import ReadOptions, Source, TableSource
from dwellcast.reading.pipeline import load as read
from dwellcast.reconstruction.history import unit_key
from dwellcast.reconstruction.index.edge import dating, last_day
from dwellcast.valuation.known import known_homes
from dwellcast.valuation.model import LEAST_SALES, ValuationModel, Valuer
from dwellcast.valuation.result import Valuation
from dwellcast.wording import counted, quoted

_MOST_YEARS_AHEAD = 5


def value(
    *sources: Source,
    homes: TableSource | Mapping[str, Any] | None = None,
    date: datetime.date | str | None = None,
    save: output.PathLike | None = None,
    load: output.PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> Valuation:
    """The value of each home, with 80% and 95% bands, its parts and its comparable sales.

    `homes` is a file, a frame, or a mapping that describes one home; without it, every home that has sold. Values are
    as of the end of the sales, or of `date`: an earlier one uses the sales known then, and a later one the forecast.
    `save` keeps the fitted model in a file, and `load` uses such a file in place of fitting.
    """
    asked, model = None if date is None else _day(date), None
    if load is not None:
        from dwellcast.storage.files import load_valuation

        model = load_valuation(load)
    reading = read(*sources, **options)
    if not isinstance(reading.data, Sales):
        raise DwellcastError("homes are valued from a table with one row a sale, and this one has regional figures.")
    end = last_day(reading.data)
    day = asked or end
    sales = reading.data if day >= end else _known_on(reading.data, day)
    ahead = _periods_ahead(sales, day, model)

    paths: tuple[Path, ...] = ()
    if homes is None:
        table = known_homes(sales)
        given = table.select("region", unit="_name", last_sold="_last_sold", last_price="_last_price")
        given = given.select("unit", pl.exclude("unit")).hstack(table.drop(*given.columns[:2], "^_.*$", strict=False))
        unnamed = len(sales.table) - sales.table.select(unit_key(sales.table).count()).item()
        warnings: tuple[str, ...] = (f"{counted(unnamed, 'sale')} name no home, and have no row.",) * bool(unnamed)
    else:
        found = read_homes(homes, like=reading)
        table, given, paths = found.table, found.given, found.paths
        # A page that is forwarded should not show the user's folders.
        warnings = tuple(warning.replace(found.name, Path(found.name).name) for warning in found.warnings)
    if save is not None:
        output.check_target(save, [*reading.paths, *paths, *filter(None, [load])])

    valuer, by_forecast = Valuer.of(sales, model, ahead=ahead + 1), False
    if day > end:
        valuer, by_forecast = _with_forecast(valuer, sales, ahead + 1)
    appraisal = valuer.appraise(table, np.array([day], "datetime64[D]").astype(float))
    if save is not None:
        from dwellcast.storage.files import save_model

        save_model(valuer.model, save)
    return Valuation(
        sales=sales,
        valuer=valuer,
        given=given,
        day=day,
        appraisal=appraisal,
        by_forecast=by_forecast,
        warnings=warnings,
    )


def _day(given: datetime.date | str) -> datetime.date:
    """A month stands for its last day."""
    text = given.isoformat()[:10] if isinstance(given, datetime.date) else given.strip()
    try:
        if re.fullmatch(r"\d{4}-\d\d", text):
            return Frequency.MONTHLY.day(Frequency.MONTHLY.number(text) + 1) - datetime.timedelta(1)
        return datetime.date.fromisoformat(text)
    except ValueError:
        raise DwellcastError(f"{quoted(given)} is not a date. Write it as 2024-06-30, or 2024-06.") from None


def _known_on(sales: Sales, day: datetime.date) -> Sales:
    """A sale that is dated only by its month is not known until the month's end."""
    after, period = day + datetime.timedelta(1), dating(sales)
    return sales.before(period.day(period.number(after)) if period else after)


def _periods_ahead(sales: Sales, day: datetime.date, model: ValuationModel | None) -> int:
    """Refuses a day that these sales and this model cannot serve."""
    if len(sales.table) < LEAST_SALES:
        raise DwellcastError(
            f"there are {counted(len(sales.table), 'sale')} up to {day}, and a valuation needs {LEAST_SALES}. "
            "Give more sales, or a later --date."
        )
    if model and str(day) < model.known_until:
        raise DwellcastError(
            f"the saved model has seen sales up to {model.known_until}, so it cannot value homes as of {day}. "
            "Leave out --load, to fit one on the sales known then."
        )
    end = last_day(sales)
    if Frequency.MONTHLY.number(day) - Frequency.MONTHLY.number(end) > 12 * _MOST_YEARS_AHEAD:
        raise DwellcastError(f"the sales end on {end}, and {day} is over {_MOST_YEARS_AHEAD} years later.")
    return int(sales.frequency.number(day) - sales.frequency.number(end))


def _with_forecast(valuer: Valuer, sales: Sales, horizon: int) -> tuple[Valuer, bool]:
    """And whether the sales are long enough for one. The forecaster is imported here, since it is slow to load."""
    from dwellcast.api.forecast import forecast
    from dwellcast.api.sources import as_panel
    from dwellcast.forecasting.model import MOST_YEARS_AHEAD, least_periods, periods_with

    panel = as_panel(sales)
    if periods_with(panel.price)[-1] < least_periods(panel.frequency):
        return valuer, False
    year = panel.frequency.per_year
    regional = forecast(replace(panel, groups=None), horizon=min(max(horizon, year), MOST_YEARS_AHEAD * year))
    return valuer.following(regional.to_polars(), panel), True
