"""The `run` verb."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

import numpy as np
import polars as pl

from dwellcast import output, progress
from dwellcast.api.sources import about_prices, as_panel, vintages
from dwellcast.data.panel import Grid, Panel
from dwellcast.data.sales import Sales
from dwellcast.detection.detector import can_detect
from dwellcast.detection.registry import DEFAULT as DEFAULT_DETECTOR
from dwellcast.detection.registry import get_detector
from dwellcast.evaluation.backtest import can_backtest, walk_forward
from dwellcast.explanation.result import Explanation
from dwellcast.forecasting.model import Model
from dwellcast.forecasting.registry import BASELINES, DEFAULT, get_model
from dwellcast.forecasting.result import Forecast
from dwellcast.forecasting.totals import with_totals
from dwellcast.reading.load import load
from dwellcast.reading.options import ReadOptions, Source
from dwellcast.reconstruction.history import History, place_key
from dwellcast.reconstruction.methods import StateSpace
from dwellcast.reconstruction.result import Reconstruction
from dwellcast.report.analysis import PAGE, TABLES, Analysis, Trends

MOST_UNITS = 400
MOST_SALES = 400_000
"""Beyond this, the report's units are rebuilt from a sample of whole buildings."""


def run(
    *sources: Source,
    out: output.PathLike | None = None,
    horizon: int | None = None,
    model: str | Model = DEFAULT,
    levels: Sequence[float] = (),
    **options: Unpack[ReadOptions],
) -> Analysis:
    """Forecast, find anomalies, explain and backtest. With `out`, write report.html and its tables into that folder."""
    chosen, reading = get_model(model), load(*sources, **options)
    if out is not None:
        for name in (PAGE, *TABLES):
            output.check_target(Path(out, name), reading.paths)
    panel = as_panel(reading.data)
    with progress.task("Fitting"):
        fitted = chosen.fit(panel, horizon=horizon)
        forecast = with_totals(fitted.forecast(panel, levels=levels), chosen, levels=levels)
    assert forecast.totals is not None
    models = [chosen, *(get_model(name) for name in BASELINES if name != chosen.name)]
    explanation = Explanation(fitted=fitted, panel=panel, rows=np.arange(len(panel.regions)))
    analysis = Analysis(
        reading=reading,
        about_prices=tuple(about_prices(reading.data)),
        forecast=forecast,
        trends={"regions": trends(forecast), "totals": trends(forecast.totals)},
        anomalies=get_detector(DEFAULT_DETECTOR).detect(panel) if can_detect(panel) else None,
        explanation=explanation if chosen.differentiable else None,
        backtest=walk_forward(panel, models, horizon=fitted.horizon, vintage=vintages(reading.data, panel))
        if can_backtest(panel)
        else None,
        units=busiest_units(reading.data),
    )
    if out is not None:
        _write(analysis, Path(out))
    return analysis


def trends(forecast: Forecast) -> Trends:
    """Like is compared with like: only periods that are known in both years count, and there must be several."""
    panel, year = forecast.panel, forecast.panel.frequency.per_year

    def pairs(grid: Grid, count: int) -> np.ndarray:
        padded = np.pad(grid, ((0, 0), (2 * year, 0)), constant_values=np.nan)
        both = np.stack([padded[:, -count:], padded[:, -count - year : -year]])
        known = np.isfinite(both).all(0)
        return np.where(known & (known.mean(1, keepdims=True) >= 0.25), both, np.nan)

    past_volume = np.full_like(panel.price, np.nan) if panel.volume is None else panel.volume
    prices = pairs(panel.price, year)
    sales = np.nansum(pairs(np.hstack([past_volume, forecast.columns["volume"]]), min(year, forecast.horizon)), axis=2)
    return Trends(
        past_price=np.expm1(np.ma.masked_invalid(np.log(prices[0] / prices[1])).mean(1).filled(np.nan)),
        volume=np.divide(sales[0], sales[1], out=np.full(len(panel.regions), np.nan), where=sales[1] > 0) - 1,
    )


def busiest_units(data: Panel | Sales) -> Reconstruction | None:
    """The units that sold in the most months, taken from each region in turn."""
    if isinstance(data, Panel):
        return None
    key = place_key(data.table)
    table = data.table.filter(key / 2.0**64 <= MOST_SALES / len(data.table))
    if table.is_empty():
        return None
    history = History.from_sales(Sales(table=table))
    units = pl.DataFrame({"region": history.region, "months": history.observed_months}).with_row_index()
    turn = pl.col("months").rank("ordinal", descending=True).over("region")
    chosen = units.sort(turn, -pl.col("months"), maintain_order=True)["index"][:MOST_UNITS]
    return StateSpace().reconstruct(history, units=np.isin(units["index"], chosen))


def _write(analysis: Analysis, folder: Path) -> None:
    """Nothing is replaced until everything has been written."""
    with progress.task("Writing"), ExitStack() as files:
        files.enter_context(output.atomic(folder / PAGE)).write_text(analysis.to_html(), encoding="utf-8")
        for name, table in analysis.tables().items():
            output.write_table(table, files.enter_context(output.atomic(folder / name)))
