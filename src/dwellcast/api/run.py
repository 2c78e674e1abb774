"""The `run` verb."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

import numpy as np

from dwellcast import output, progress
from dwellcast.api.sources import about_prices, as_panel, vintages
from dwellcast.evaluation.backtest import can_backtest, walk_forward
from dwellcast.explanation.result import Explanation
from dwellcast.forecasting.model import Model
from dwellcast.forecasting.registry import BASELINES, DEFAULT, get_model
from dwellcast.forecasting.totals import with_totals
from dwellcast.reading.load import load
from dwellcast.reading.options import ReadOptions, Source
from dwellcast.report.analysis import PAGE, TABLES, Analysis
from dwellcast.report.market_page import market_page


def run(
    *sources: Source,
    out: output.PathLike | None = None,
    horizon: int | None = None,
    model: str | Model = DEFAULT,
    levels: Sequence[float] = (),
    **options: Unpack[ReadOptions],
) -> Analysis:
    """Forecast, explain and backtest. With `out`, write report.html and its tables into that folder."""
    chosen, reading = get_model(model), load(*sources, **options)
    if out is not None:
        for name in (PAGE, *TABLES):
            output.check_target(Path(out, name), reading.paths)
    panel = as_panel(reading.data)
    with progress.task("Fitting"):
        fitted = chosen.fit(panel, horizon=horizon)
    models = [chosen, *(get_model(name) for name in BASELINES if name != chosen.name)]
    explanation = Explanation(fitted=fitted, panel=panel, rows=np.arange(len(panel.regions)))
    analysis = Analysis(
        account=(*reading.lines(), *about_prices(reading.data)),
        forecast=with_totals(fitted.forecast(panel, levels=levels), chosen, levels=levels),
        explanation=explanation if chosen.differentiable else None,
        backtest=walk_forward(panel, models, horizon=fitted.horizon, vintage=vintages(reading.data, panel))
        if can_backtest(panel)
        else None,
    )
    if out is not None:
        _write(analysis, Path(out))
    return analysis


def _write(analysis: Analysis, folder: Path) -> None:
    """Nothing is replaced until everything has been written."""
    with progress.task("Writing"), ExitStack() as files:
        files.enter_context(output.atomic(folder / PAGE)).write_text(market_page(analysis), encoding="utf-8")
        for name, table in analysis.tables().items():
            output.write_table(table, files.enter_context(output.atomic(folder / name)))
