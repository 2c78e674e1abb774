"""Walk forward: refit at each cutoff on what was known then, and score against what followed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from dwellcast import parallel
from dwellcast.data.panel import TARGETS, Panel
from dwellcast.data.screening import screened
from dwellcast.errors import DwellcastError
from dwellcast.evaluation import metrics
from dwellcast.forecasting.bands import PERCENTS
from dwellcast.forecasting.clustered import Clustered
from dwellcast.forecasting.model import Model, least_periods, periods_with
from dwellcast.forecasting.result import SUFFIXES, Forecast
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.result import Result, check_choice

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

CUTOFFS = 10
_MONTHS_APART = {1: 7, 3: 9}
"""For monthly and quarterly panels. Neither divides a year, so the cutoffs meet every season."""


class Vintage(NamedTuple):
    """What was known at a cutoff, and what followed."""

    known: Panel
    truth: Panel


@dataclass(frozen=True, kw_only=True, eq=False)
class Backtest(Result):
    cutoffs: tuple[str, ...]
    """The last period that each fit could see."""
    horizon: int
    regions: int
    table: pl.DataFrame
    predictions: pl.DataFrame | None = None
    """If they were asked for: each forecast that was scored, beside what happened."""

    def to_polars(self) -> pl.DataFrame:
        """Scores for each model, target and horizon. The row whose horizon is null covers them all."""
        return self.table

    def summary(self) -> pl.DataFrame:
        """Scores over all horizons."""
        return self.table.filter(pl.col("horizon").is_null()).drop("horizon")

    def plot(self, *, target: str = "price") -> Figure:
        """Each model's error by horizon."""
        from dwellcast.charts.responses import error_chart
        from dwellcast.charts.style import NOUNS, titled

        check_choice("target", target, self.table["target"].unique(maintain_order=True).to_list())
        return titled(
            error_chart(self.table.filter(target=target), "period"), f"{NOUNS[target]}: error in the backtest"
        )

    def __repr__(self) -> str:
        return f"Backtest({len(self.cutoffs)} cutoffs, {self.cutoffs[0]} to {self.cutoffs[-1]})\n{self.summary()}"


def can_backtest(panel: Panel) -> bool:
    return bool(periods_with(panel.price)[-1] > least_periods(panel.frequency))


def choose_cutoffs(panel: Panel, horizon: int, count: int) -> list[int]:
    """Lengths of history to fit on. The last leaves a whole horizon to score, if the panel is long enough."""
    if count < 1:
        raise DwellcastError(f"the number of cutoffs is {count}; it must be at least 1.")
    priced, needed = periods_with(panel.price), least_periods(panel.frequency)
    if not can_backtest(panel):
        raise DwellcastError(
            f"too short a history: there are prices for {priced[-1]} {panel.frequency.noun}s, "
            f"and a backtest needs {needed + 1}. Add earlier data."
        )
    first = int(np.searchsorted(priced, needed)) + 1
    last = max(first, panel.length - horizon)
    apart = panel.frequency.periods_in(_MONTHS_APART[panel.frequency.value])
    return sorted(range(last, first - 1, -max(1, min(apart, (last - first) // 2)))[:count])


def walk_forward(
    panel: Panel,
    models: Sequence[Model | Clustered],
    *,
    horizon: int,
    cutoffs: int = CUTOFFS,
    vintage: Callable[[int], Vintage] | None = None,
    predictions: bool = False,
) -> Backtest:
    """`vintage(length)` stands in for the panel's first `length` periods, where later data revises earlier values."""
    lengths = choose_cutoffs(panel, horizon, cutoffs)

    def refit(length: int) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        known, truth = vintage(length) if vintage else (panel.head(length), panel)
        history = LogPanel.of(known := screened(known))  # While this is held, the models share it.
        rows = pl.concat(
            scored_rows(model.fit(known, horizon=horizon).forecast(known, changes=False), truth).with_columns(
                model=place
            )
            for place, model in enumerate(models)
        )
        return _scores(rows), _predictions(rows, history.panel) if predictions else None

    done = dict(parallel.each_done(refit, lengths, "Backtesting", threads=True))
    scores, made = zip(*(done[place] for place in range(len(lengths))), strict=True)
    return Backtest(
        cutoffs=tuple(panel.label(length - 1) for length in lengths),
        horizon=horizon,
        regions=len(panel.regions),
        table=_pooled(pl.concat(scores)).with_columns(_named(models)),
        predictions=pl.concat(made).sort("model", maintain_order=True).with_columns(_named(models))
        if predictions
        else None,
    )


def scored_rows(forecast: Forecast, truth: Panel) -> pl.DataFrame:
    """A row for each forecast that met a real observation, with the columns that `metrics` takes."""
    known, tables = forecast.panel, []
    rows = truth.rows_of(known.regions)
    start = int(truth.frequency.number(known.day(known.length)) - truth.frequency.number(truth.start))
    for target in known.targets:
        past = getattr(known, target)
        actual = getattr(truth, target)[rows, start : start + forecast.horizon]
        region, step = np.nonzero(np.isfinite(actual + forecast.columns[target][:, : actual.shape[1]]))
        last = past[np.arange(len(past)), known.length - 1 - np.isfinite(past)[:, ::-1].argmax(1)]
        moves = np.abs(np.diff(past))
        moves = np.nansum(moves, 1) / np.maximum(np.isfinite(moves).sum(1), 1)
        columns = {
            "region": region.astype(np.int32),
            "horizon": (step + 1).astype(np.int32),
            "actual": actual[region, step],
        }
        columns |= {"naive": last[region], "step": moves[region]}
        columns |= {suffix[1:] or "forecast": forecast.columns[target + suffix][region, step] for suffix in SUFFIXES}
        tables.append(pl.DataFrame(columns).with_columns(target=pl.lit(target, pl.Enum(TARGETS))))
    return pl.concat(tables)


def _predictions(rows: pl.DataFrame, known: Panel) -> pl.DataFrame:
    periods = pl.Series(known.dates(known.length - 1 + rows["horizon"].to_numpy()))
    regions = known.region_columns(rows["region"].to_numpy())
    figures = pl.col("actual", "forecast", *(suffix[1:] for suffix in SUFFIXES[1:]))
    return rows.select(
        "model",
        pl.lit(known.day(known.length - 1)).alias("cutoff"),
        *(column.alias(name) for name, column in regions.items()),
        periods.alias("period"),
        pl.col("horizon").cast(pl.Int64),
        pl.col("target").cast(pl.String),
        figures,
    )


def _named(models: Sequence[Model | Clustered]) -> pl.Expr:
    return pl.col("model").replace_strict(dict(enumerate(model.name for model in models)))


def _scores(rows: pl.DataFrame) -> pl.DataFrame:
    """For one cutoff, with the counts that each mean is over. Pooling these keeps the rows out of memory."""
    measures = [metrics.mae(), metrics.rmse(), metrics.mape(), metrics.smape(), metrics.mase()]
    measures += [*map(metrics.coverage, PERCENTS), metrics.mape("naive").alias("naive")]
    counts = {
        "rows": pl.len(),
        "positive": (pl.col("actual") > 0).sum(),
        "series": pl.col("series_weight").filter(pl.col("step") > 0).sum(),
    }
    by_horizon = rows.lazy().with_columns(series_weight=1.0).group_by("model", "target", "horizon")
    overall = rows.lazy().with_columns(series_weight=1 / pl.len().over("model", "target", "region"))
    parts = by_horizon, overall.group_by("model", "target")
    return pl.concat([part.agg(*measures, **counts) for part in parts], how="diagonal").collect()


def _pooled(scores: pl.DataFrame) -> pl.DataFrame:
    def mean(name: str, count: str = "rows", power: int = 1) -> pl.Expr:
        return (((pl.col(name) ** power * pl.col(count)).sum() / pl.col(count).sum()) ** (1 / power)).fill_nan(None)

    mape, naive = mean("mape", "positive"), mean("naive", "positive")
    measures = [mean("mae"), mean("rmse", power=2), mape, mean("smape"), mean("mase", "series")]
    measures += [mean(f"cover{percent}") for percent in PERCENTS]
    return (
        scores.group_by("model", "target", "horizon")
        .agg(pl.col("rows").sum(), *measures, vs_naive=pl.when(naive > 1e-9).then(mape / naive))
        .sort("target", "model", "horizon")
        .cast({"target": pl.String, "horizon": pl.Int64})
    )
