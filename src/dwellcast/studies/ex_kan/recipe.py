"""Does EX-KAN beat other networks on the same six lags, and what do its elasticities say?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.explanation.regimes import by_regime
from dwellcast.explanation.result import CAUTION
from dwellcast.explanation.summary import summarise
from dwellcast.forecasting.registry import DEFAULT, get_model
from dwellcast.nn.training import Training
from dwellcast.reconstruction.index import regional_panel
from dwellcast.report.study_page import Section
from dwellcast.studies.cells import Cells
from dwellcast.studies.ex_kan import figures, tables
from dwellcast.studies.ex_kan.experiment import Experiment
from dwellcast.studies.ex_kan.tables import EX_KAN, MEASURES
from dwellcast.studies.study import Study

_QUARTILES = ("lower_quartile", "upper_quartile")


@dataclass(frozen=True, kw_only=True)
class ExKanStudy(Study):
    name = "ex-kan"
    title = "EX-KAN against other networks"
    latex = True

    horizons: tuple[int, ...] = (3, 6, 12)
    """In months."""
    lags: int = 6
    rivals: tuple[str, ...] = ("lstm", "tsmixer", "transformer")
    """Beside the plain KAN, which the ablation needs."""
    references: tuple[str, ...] = ("naive", "drift")
    """Beside our default. The paper has none of these."""
    hidden: tuple[int, ...] = (16, 32)
    grid: tuple[int, ...] = (3, 5)
    rows: int = 30_000
    """The most rows to train on. Up to a third as many validate, and every test row is scored."""
    training: Training = Training(seeds=(0, 7, 21, 42, 66), epochs=50, patience=5, batch=256)
    cases: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        counts = [min(values, default=0) for values in (self.horizons, self.hidden, self.grid)]
        if min(*counts, self.lags, self.rows // 3, len(self.training.seeds), self.training.batch) < 1:
            raise DwellcastError("horizons, lags, hidden, grid, rows, batch and seeds each need a value of 1 or more.")

    def quick(self) -> Self:
        training = replace(self.training, seeds=self.training.seeds[:2], epochs=5)
        return replace(self, hidden=self.hidden[:1], grid=self.grid[-1:], rows=4000, training=training)

    def run(self, data: Panel | Sales, cells: Cells) -> Iterator[Section]:
        experiment = self._experiment(data if isinstance(data, Panel) else regional_panel(data))
        panel, horizons = experiment.panel, sorted(set(self.horizons))
        cases = panel.rows_of(self.cases) if self.cases else tables.case_rows(panel)

        grid = cells.grid("grid", experiment.validation_loss, horizon=horizons, hidden=self.hidden, grid=self.grid)
        best = grid.sort("validation_loss").unique("horizon", keep="first").drop("validation_loss")
        chosen = best.rows_by_key("horizon", named=True, unique=True)

        def tuned(compute: Any, *, horizon: int, **key: str) -> pl.DataFrame:
            return compute(horizon=horizon, **key, **(chosen[horizon] if key.get("model", EX_KAN) == EX_KAN else {}))

        models = list(dict.fromkeys([EX_KAN, "kan", *self.rivals, *self.references, DEFAULT]))
        forecasts = cells.grid("forecasts", partial(tuned, experiment.forecasts), model=models, horizon=horizons)
        scores = tables.seed_scores(forecasts)
        means, tests = tables.over_seeds(scores), tables.against_rivals(scores)
        for number, target in enumerate(panel.targets, start=1):
            strongest = tables.strongest(tests, target)
            yield Section(
                title=f"{target.capitalize()} (Tables {number} and {number + 2}, Figure {number + 1})",
                text=_protocol(experiment) if number == 1 else "",
                figures=figures.summary(target, means, tests, strongest),
                tables={
                    f"table{number}_{target}": tables.marked(means.filter(target=target), MEASURES).drop("target"),
                    f"table{number + 2}_{target}_tests": strongest,
                },
            )
        yield Section(
            title="Improvement on the plain KAN, % (Table 5)", tables={"table5_ablation": tables.ablation(tests)}
        )

        found = cells.grid("elasticities", partial(tuned, experiment.elasticities), horizon=horizons)
        regimes = by_regime(found.filter(direction="P<-V"), "horizon")
        yield Section(
            title="Elasticities (Tables 6 and 7)",
            text=f"Each lag of each sampled test row counts once, as in the paper. The regimes are of P<-V. {CAUTION}",
            tables={
                "table6_elasticities": summarise(found, "horizon", "direction").drop(_QUARTILES),
                "table7_regimes": regimes.drop(_QUARTILES),
            },
        )
        yield Section(
            title="Case studies (Table 8)",
            text="lag_k is the correlation of growth in sales with the change in price k periods later.",
            tables={"table8_cases": tables.case_studies(panel, cases)},
        )
        steps = {horizon: experiment.steps(horizon) for horizon in horizons}
        yield Section(
            title="Tests over time",
            text="Seeds show how much training varies, not how much the years do. These Diebold-Mariano tests compare "
            "each origin's MAPE. A negative difference favours the model over its rival.",
            tables={"diebold_mariano": tables.over_time(forecasts, [DEFAULT, EX_KAN], steps)},
        )
        yield Section(
            title="RMSE, the grid, and the figures behind the tables",
            tables={"rmse": tables.marked(means, ["rmse"]), "grid": grid, "scores": means, "tests": tests},
        )

    def _experiment(self, panel: Panel) -> Experiment:
        """Everything is checked here, before any training."""
        if panel.volume is None or not (both := np.isfinite(panel.price + panel.volume).any(0)).any():
            raise DwellcastError("this study forecasts prices and sales together. Add the numbers of sales.")
        for name in (*self.rivals, *self.references):
            get_model(name)
        first, last = np.flatnonzero(both)[[0, -1]]
        experiment = Experiment(
            panel=panel.span(first, last + 1), lags=self.lags, rows=self.rows, training=self.training
        )
        for horizon in self.horizons:
            experiment.parts(horizon)
        return experiment


def _protocol(experiment: Experiment) -> str:
    panel = experiment.panel
    start, validation, test, end = map(panel.label, (0, *experiment.boundaries, panel.length - 1))
    return (
        f"{len(panel.regions):,} regions. Training starts in {start}, validation in {validation}, and the test runs "
        f"from {test} to {end}. As in the paper, a horizon of h is h + 1 steps after the last input. Networks show the "
        f"mean ± deviation over {len(experiment.training.seeds)} seeds; * marks the best of them and † the second.\n\n"
        f"{EX_KAN} is the paper's model. {DEFAULT} is our default: it is fitted on the same training years, but "
        "looks further back than the networks' lags."
    )
