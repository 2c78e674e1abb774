"""The `run` verb."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

import numpy as np

from dwellcast import output, parallel, progress
from dwellcast.api import fitting
from dwellcast.api.inspect import inspect
from dwellcast.api.sources import about_prices, as_panel, vintages
from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.detection.detector import can_detect
from dwellcast.detection.registry import DEFAULT as DEFAULT_DETECTOR
from dwellcast.detection.registry import get_detector
from dwellcast.downside.assess import assess
from dwellcast.downside.settings import LEAST_DRAWS, PATHS
from dwellcast.errors import DwellcastError
from dwellcast.evaluation.backtest import Backtest, can_backtest, walk_forward
from dwellcast.explanation.jacobian import HEADLINE_PERIODS
from dwellcast.explanation.result import Explanation
from dwellcast.exuberance.search import can_find_bubbles, find_bubbles
from dwellcast.forecasting.model import Model, check_levels, forecastable
from dwellcast.forecasting.registry import BASELINES, get_model
from dwellcast.forecasting.totals import with_totals
from dwellcast.forecasting.trends import trends
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.reading import own_outputs
from dwellcast.reading.options import ReadOptions, Source
from dwellcast.reconstruction.busiest import busiest_units
from dwellcast.report.outlook import changes
from dwellcast.report.outlook.analysis import Analysis
from dwellcast.report.outlook.earlier import read_report
from dwellcast.report.outlook.parts import PAGE, TABLES

_MOST_DRAWS = 24_000_000
"""Of the downside's prices. A large panel gets fewer paths, so that they stay a small part of the run."""
_LARGE = 3000
"""Beyond this many regions, the track record is a random sample's, and elasticities have only the headline's lags."""


def run(
    *sources: Source,
    out: output.PathLike | None = None,
    since: output.PathLike | None = None,
    horizon: int | None = None,
    model: str | Model | None = None,
    levels: Sequence[float] = (),
    save: output.PathLike | None = None,
    load: output.PathLike | None = None,
    **options: Unpack[ReadOptions],
) -> Analysis:
    """Forecast, with the downside, bubbles, anomalies, reasons and a backtest. `out` names a folder for the report.

    `since` is the folder of an earlier report to compare with. `save` keeps the fitted model in a file, and `load`
    uses such a file in place of training.
    """
    check_levels(levels)
    chosen, earlier = fitting.choose(model, load), None if since is None else read_report(since)
    kind, reading = chosen if isinstance(chosen, Model) else chosen.model, inspect(*sources, **options)
    if isinstance(reading.data, Panel):
        forecastable(reading.data, kind.least_years(reading.data))  # Another folder would not mend this.
    _check_targets(out, save, [*reading.paths, *([] if load is None else [Path(load).expanduser()])])
    panel = as_panel(reading.data)
    if earlier:
        changes.known_to(earlier, panel)
    detector = get_detector(DEFAULT_DETECTOR)
    # Bubbles and anomalies come first, so that their memory is free again before the forecast takes its own.
    with parallel.meanwhile(lambda: find_bubbles(panel) if can_find_bubbles(panel) else None) as bubbles:
        anomalies = detector.detect(panel) if can_detect(panel) else None
    with progress.task("Fitting"):
        history = LogPanel.of(panel)  # While this is held, the sections share it.
        fitted = fitting.ready(kind.with_spread() if chosen is kind else chosen, history.panel, horizon)
        forecast = with_totals(fitted.forecast(panel, levels=levels), levels=levels)
    assert forecast.totals is not None
    moved = None
    if earlier:
        moved = changes.compare(fitted, forecast, earlier)
    elif (known := changes.before_newest(panel)) >= panel.frequency.per_year:
        moved = changes.since_last_period(fitted, forecast, vintages(reading.data, panel)(known).known)
    # The risk holds the prices' history, which the trends then share.
    risk = assess(forecast, paths=int(np.clip(_MOST_DRAWS // forecast.columns["price"].size, LEAST_DRAWS, PATHS)))
    lags = HEADLINE_PERIODS if len(panel.regions) > _LARGE else None
    explanation = Explanation(fitted=fitted, panel=panel, rows=np.arange(len(panel.regions)), lags=lags)
    analysis = Analysis(
        reading=reading,
        about_prices=tuple(about_prices(reading.data)),
        forecast=forecast,
        changes=moved,
        risk=risk,
        trends={"regions": trends(forecast), "totals": trends(forecast.totals)},
        bubbles=bubbles.result(),
        anomalies=anomalies,
        explanation=explanation if kind.differentiable else None,
        backtest=_track_record(kind, reading.data, panel, fitted.horizon),
        units=busiest_units(reading.data),
    )
    if out is not None:
        _write(analysis, Path(out))
    if save is not None:
        from dwellcast.storage.files import save_model

        save_model(fitted, save)
    return analysis


def _track_record(model: Model, data: Panel | Sales, panel: Panel, horizon: int) -> Backtest | None:
    if isinstance(data, Panel) and len(data.regions) > _LARGE:
        data = data.select(np.sort(np.random.default_rng(0).choice(len(data.regions), _LARGE, replace=False)))
        panel = as_panel(data)
    models = [model, *(get_model(name) for name in BASELINES if name != model.name)]
    return walk_forward(panel, models, horizon=horizon, vintage=vintages(data, panel)) if can_backtest(panel) else None


def _check_targets(out: output.PathLike | None, save: output.PathLike | None, inputs: Sequence[Path]) -> None:
    targets = [] if out is None else [Path(out, name).expanduser() for name in (PAGE, *TABLES)]
    own_outputs.check_replaceable(targets, inputs, own_outputs.is_from_a_run)
    if save is not None:
        output.check_target(save, inputs)
        if Path(save).expanduser().resolve() in [path.resolve() for each in targets for path in (each, each.parent)]:
            raise DwellcastError("--save names the report's folder or one of its files. Give the model its own name.")


def _write(analysis: Analysis, folder: Path) -> None:
    """Nothing is replaced until everything has been written."""
    with progress.task("Writing"), ExitStack() as files:
        files.enter_context(output.atomic(folder / PAGE)).write_text(analysis.to_html(), encoding="utf-8")
        for name, table in analysis.tables().items():
            output.write_table(table, files.enter_context(output.atomic(folder / name)))
