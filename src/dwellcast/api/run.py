"""The `run` verb."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

import numpy as np

from dwellcast import output, progress
from dwellcast.api.sources import about_prices, as_panel, vintages
from dwellcast.data.panel import Panel
from dwellcast.detection.detector import can_detect
from dwellcast.detection.registry import DEFAULT as DEFAULT_DETECTOR
from dwellcast.detection.registry import get_detector
from dwellcast.evaluation.backtest import can_backtest, walk_forward
from dwellcast.explanation.result import Explanation
from dwellcast.forecasting.model import Model, forecastable
from dwellcast.forecasting.registry import BASELINES, DEFAULT, get_model
from dwellcast.forecasting.totals import with_totals
from dwellcast.forecasting.trends import trends
from dwellcast.reading import own_outputs
from dwellcast.reading.options import ReadOptions, Source
from dwellcast.reading.pipeline import load
from dwellcast.reconstruction.busiest import busiest_units
from dwellcast.report.outlook.analysis import Analysis
from dwellcast.report.outlook.parts import PAGE, TABLES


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
    if isinstance(reading.data, Panel):
        forecastable(reading.data, chosen.least_years(reading.data))  # Another folder would not mend this.
    if out is not None:
        targets = [Path(out, name) for name in (PAGE, *TABLES)]
        own_outputs.check_replaceable(targets, reading.paths, own_outputs.is_from_a_run)
    panel = as_panel(reading.data)
    with progress.task("Fitting"):
        fitted = chosen.fit(panel, horizon=horizon)
        forecast = with_totals(fitted.forecast(panel, levels=levels), levels=levels)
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


def _write(analysis: Analysis, folder: Path) -> None:
    """Nothing is replaced until everything has been written."""
    with progress.task("Writing"), ExitStack() as files:
        files.enter_context(output.atomic(folder / PAGE)).write_text(analysis.to_html(), encoding="utf-8")
        for name, table in analysis.tables().items():
            output.write_table(table, files.enter_context(output.atomic(folder / name)))
