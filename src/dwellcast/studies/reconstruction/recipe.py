"""Does filling the gaps between a home's sales make its next price easier to forecast?"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.reconstruction.history import History
from dwellcast.reconstruction.methods import METHODS, VolatilityAware, method_named
from dwellcast.report.study_page import Section
from dwellcast.studies.cells import Cells
from dwellcast.studies.reconstruction import figures, notes, tables
from dwellcast.studies.reconstruction.experiment import (
    LAST_SALE,
    LAST_VALUE,
    LEAK_FREE,
    PAPER,
    RELATIVE,
    Budget,
    Experiment,
)
from dwellcast.studies.reconstruction.features import floor_area, read_features
from dwellcast.studies.study import Study

Axes = dict[str, Iterable[Any]]


@dataclass(frozen=True, kw_only=True)
class ReconstructionStudy(Study):
    name = "reconstruction"
    title = "Filling the gaps between sales"

    min_observations: int = 50
    """The months in which a unit must have sold."""
    months: int = 12
    """The length of a window."""
    strategies: tuple[str, ...] = tuple(METHODS)
    models: tuple[str, ...] = ("xgboost", "lightgbm", "lstm", "gru", "transformer")
    focus: str = "gru"
    """The model for smoothing, density and relative prices."""
    smoothing: tuple[int, ...] = (1, 3, 6)
    density: tuple[int, ...] = (20, 50, 80)
    """The fewest observed months in each group."""
    features: tuple[Path, ...] = ()
    budget: Budget = field(default_factory=Budget)

    def __post_init__(self) -> None:
        for name in ("strategies", "models", "smoothing", "density"):
            if not 0 < len(set(values := getattr(self, name))) == len(values):
                raise DwellcastError(f"the setting {name} needs one or more values, all different.")
        if min(self.min_observations, self.months, *self.smoothing, *self.density) < 1:
            raise DwellcastError("min-observations, months, smoothing and density must each be 1 or more.")
        for strategy in self.strategies:
            method_named(strategy)

    def quick(self) -> Self:
        network, trees = replace(self.budget.network, epochs=3), replace(self.budget.trees, epochs=30)
        return replace(self, models=(self.focus,), budget=Budget(rows=4000, network=network, trees=trees))

    def run(self, data: Panel | Sales, cells: Cells) -> Iterator[Section]:
        experiment = self._experiment(data)
        history, bounds = experiment.history, sorted(self.density)
        usual: Axes = {"minimum": [self.min_observations], "smoothing": [VolatilityAware.window], "model": [self.focus]}
        both: Axes = {"protocol": (PAPER, LEAK_FREE), "strategy": self.strategies}

        def forecasts(**axes: Iterable[Any]) -> pl.DataFrame:
            return cells.grid("forecasts", experiment.forecasts, **usual | axes)

        axes = both | {"model": (LAST_SALE, LAST_VALUE, *self.models)}
        main = forecasts(**axes)
        scores = tables.scores(main, **axes)
        yield Section(
            title="MAPE (%) of next month's price, by protocol, strategy and model",
            text=f"{experiment.describe(self.min_observations)}\n\n{notes.PROTOCOLS}",
            figures=figures.bars(scores, "model", "strategy"),
            tables={"mape": tables.side_by_side(scores, "model")},
        )

        unbroken = tables.scores(main.filter("unbroken", "sold"), **axes).filter(scored=tables.REAL_SALES)
        yield Section(
            title="On the same rows as drop",
            text=notes.SAME_ROWS,
            tables={"same_rows": tables.side_by_side(unbroken, "model")},
        )

        axes = {"protocol": (LEAK_FREE, RELATIVE), "strategy": self.strategies}
        yield Section(
            title=f"Relative prices in place of levels ({self.focus})",
            text=notes.RELATIVE,
            tables={"relative": tables.scores(forecasts(**axes), **axes)},
        )

        axes = {"protocol": (PAPER, LEAK_FREE), "smoothing": self.smoothing}
        yield Section(
            title=f"The months that smooth the regional trend ({self.focus})",
            tables={"smoothing": tables.scores(forecasts(**axes, strategy=[VolatilityAware.name]), **axes)},
        )

        grouped = tables.with_density(forecasts(**both, minimum=bounds[:1]), bounds)
        density = tables.scores(grouped, observed_months=tables.density_groups(bounds), **both)
        yield Section(
            title=f"By the months in which a unit sold ({self.focus})",
            text=notes.DENSITY,
            figures=figures.bars(density, "observed_months", "strategy"),
            tables={"density": density},
        )

        counts = tables.histogram(history)
        yield Section(
            title="How often units sell",
            figures=[figures.histogram(counts, self.min_observations)],
            tables={"pools": tables.pools(history, [self.min_observations, *bounds]), "observed_months": counts},
        )
        yield Section(
            title="Every score",
            text=f"MAE and RMSE are in {data.currency or 'the unit of the prices'}.",
            tables={"scores": scores},
        )

    def _experiment(self, data: Panel | Sales) -> Experiment:
        """Everything is checked here, before any training."""
        if not isinstance(data, Sales):
            raise DwellcastError("this study follows single homes. Give a table with one row for each sale.")
        for name in (*self.models, self.focus):
            self.budget.model(name)
        history = History.from_sales(data)
        extra = [feature for path in self.features for feature in read_features(path, history)]
        experiment = Experiment(
            history=history,
            features=floor_area(history) + extra,
            length=self.months,
            least=min(self.min_observations, *self.density),
            budget=self.budget,
        )
        if (most := history.observed_months.max()) < self.min_observations:
            raise DwellcastError(
                f"no unit sold in {self.min_observations} months or more; the most is {most}. "
                f"Lower the minimum, as in --set min-observations={(most + 1) // 2}."
            )
        return experiment
