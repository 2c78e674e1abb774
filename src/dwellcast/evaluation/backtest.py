"""Walk forward: refit at each cutoff on what was known then, and score against what followed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from dwellcast import parallel
from dwellcast.data.panel import TARGETS, Panel
from dwellcast.errors import DwellcastError
from dwellcast.evaluation import metrics
from dwellcast.forecasting.bands import PERCENTS
from dwellcast.forecasting.clustered import Clustered
from dwellcast.forecasting.model import Model, least_periods, periods_with
from dwellcast.forecasting.result import SUFFIXES, Forecast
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
    table: pl.DataFrame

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
) -> Backtest:
    """`vintage(length)` stands in for the panel's first `length` periods, where later data revises earlier values."""
    lengths = choose_cutoffs(panel, horizon, cutoffs)
    rebuilt = {length: vintage(length) for length in lengths} if vintage else {}

    def refit(job: tuple[int, int]) -> pl.DataFrame:
        model, length = models[job[0]], lengths[job[1]]
        known, truth = rebuilt.get(length) or (panel.head(length), panel)
        return scored_rows(model.fit(known, horizon=horizon).forecast(known), truth).with_columns(cutoff=job[1])

    # A model's rows are let go as soon as all its cutoffs are in.
    jobs, tables = list(product(range(len(models)), range(len(lengths)))), {}
    waiting: defaultdict[int, dict[int, pl.DataFrame]] = defaultdict(dict)
    for place, rows in parallel.each_done(refit, jobs, "Backtesting"):
        number, cutoff = jobs[place]
        waiting[number][cutoff] = rows
        if len(waiting[number]) == len(lengths):
            scores = _scores(pl.concat(part for _, part in sorted(waiting.pop(number).items())))
            tables[number] = scores.select(pl.lit(models[number].name).alias("model"), pl.all())
    table = pl.concat(tables[number] for number in range(len(models))).sort("target", maintain_order=True)
    return Backtest(cutoffs=tuple(panel.label(n - 1) for n in lengths), horizon=horizon, table=table)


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
        moves = np.ma.masked_invalid(np.abs(np.diff(past))).mean(1).filled(0)
        columns = {
            "region": region.astype(np.int32),
            "horizon": (step + 1).astype(np.int32),
            "actual": actual[region, step],
        }
        columns |= {"naive": last[region], "step": moves[region]}
        columns |= {suffix[1:] or "forecast": forecast.columns[target + suffix][region, step] for suffix in SUFFIXES}
        tables.append(pl.DataFrame(columns).with_columns(target=pl.lit(target, pl.Enum(TARGETS))))
    return pl.concat(tables)


def _scores(rows: pl.DataFrame) -> pl.DataFrame:
    measures = [metrics.mae(), metrics.rmse(), metrics.mape(), metrics.smape(), metrics.mase()]
    measures += [*map(metrics.coverage, PERCENTS), metrics.naive_ratio()]

    def by(*keys: str) -> pl.DataFrame:
        weighted = rows.with_columns(series_weight=1 / pl.len().over("region", "cutoff", *keys))
        return weighted.group_by(keys).agg(pl.len().alias("rows"), *measures)

    return (
        pl.concat([by("target", "horizon"), by("target")], how="diagonal")
        .sort("target", "horizon")
        .cast({"target": pl.String, "horizon": pl.Int64})
    )
