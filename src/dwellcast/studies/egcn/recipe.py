"""Which regions are anomalous, and does forecasting them apart help?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from dwellcast import progress
from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.detection.registry import DEFAULT, get_detector
from dwellcast.detection.result import BRIEF
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import checked_horizon
from dwellcast.forecasting.registry import get_model
from dwellcast.reading.pipeline import load
from dwellcast.reconstruction.index import regional_panel
from dwellcast.report.study_page import Section
from dwellcast.studies.cells import Cells
from dwellcast.studies.egcn import figures, notes, tables
from dwellcast.studies.egcn.detections import VARIED, Detections, winsorised
from dwellcast.studies.egcn.forecasts import ALL_YEARS, OTHER, OWN, TO_SPLIT, Budget, Experiment, Market
from dwellcast.studies.study import Study

_PAPER_SPLIT = date(2019, 12, 31)
_LEAST_YEARS = 4
_REFERENCE = "z-score"


@dataclass(frozen=True, kw_only=True)
class EgcnStudy(Study):
    name = "egcn"
    title = "Anomalous regions, and forecasting them apart"

    detectors: tuple[str, ...] = ("gae", "gat", "graphsage", "gcn", "gta", "mtgnn", "egcn-paper", "egcn")
    models: tuple[str, ...] = ("n-hits", "tsmixer", "transformer")
    horizons: tuple[int, ...] = (12, 24, 48)
    """In months."""
    split: date | None = None
    """A day of the last period of training."""
    winsorise: bool = False
    test: Path | None = None
    """Another panel, to be forecast by the models that were fitted on this one."""
    placebos: int = 50
    variants: int = 2
    """The other values tried for each of the five settings: 0, 1 or 2."""
    plantings: int = 3
    budget: Budget = field(default_factory=Budget)

    def __post_init__(self) -> None:
        for name in ("detectors", "models", "horizons"):
            if not 0 < len(set(values := getattr(self, name))) == len(values):
                raise DwellcastError(f"the setting {name} needs one or more values, all different.")
        if min(self.horizons) < 1 or min(self.placebos, self.plantings) < 0 or not 0 <= self.variants <= 2:
            raise DwellcastError(
                "horizons must be 1 or more, placebos and plantings 0 or more, and variants 0, 1 or 2."
            )
        for detector in self.detectors:
            get_detector(detector)
        for model in self.models:
            get_model(model)

    def quick(self) -> Self:
        budget = replace(self.budget, rows=2000, training=replace(self.budget.training, epochs=2))
        detectors, models = ("egcn-paper", "egcn"), self.models[:1]
        return replace(self, detectors=detectors, models=models, placebos=2, variants=1, plantings=1, budget=budget)

    def run(self, data: Panel | Sales, cells: Cells) -> Iterator[Section]:
        panels = {OWN: _panel(data)} | ({OTHER: _panel(load(self.test).data)} if self.test else {})
        split = self._split(panels)
        markets = {name: self._market(name, panel, split, cells) for name, panel in panels.items()}
        experiment = Experiment(markets=markets, horizons=self.horizons, budget=self.budget, cells=cells)
        errors = experiment.errors(self.models, self.detectors)
        scores, compared = tables.scores(errors), tables.comparisons(errors)
        yield from self._forecasting(scores, compared, markets[OWN].known)
        yield from self._detecting(markets[OWN])
        yield Section(title="Every error and every test", tables={"errors": scores, "paired_tests": compared})

    def _forecasting(self, scores: pl.DataFrame, compared: pl.DataFrame, known: Panel) -> Iterator[Section]:
        yield Section(
            title="Price errors, with flags fitted up to the split",
            text=notes.ERRORS.format(split=known.label(known.length - 1), regions=len(known.regions)),
            tables={"price": tables.wide(scores, panel=OWN, target="price", flags=TO_SPLIT)},
        )
        yield Section(
            title="Price errors, with flags fitted on all years",
            text=notes.ALL_YEARS,
            tables={"price_all_years": tables.wide(scores, panel=OWN, target="price", flags=ALL_YEARS)},
        )
        if "volume" in scores.filter(panel=OWN)["target"]:
            names = {"volume": TO_SPLIT, "volume_all_years": ALL_YEARS}
            volumes = {
                name: tables.wide(scores, panel=OWN, target="volume", flags=flags) for name, flags in names.items()
            }
            yield Section(title="Volume errors", tables=volumes)
        if self.test:
            names = {f"other_{target}": target for target in scores.filter(panel=OTHER)["target"].unique().sort()}
            others = {
                name: tables.wide(scores, panel=OTHER, target=target, flags=TO_SPLIT) for name, target in names.items()
            }
            yield Section(title="Trained on this panel, tested on another", text=notes.OTHER, tables=others)
        months = min(compared.filter(panel=OWN, target="price")["months"])
        case = {"panel": OWN, "target": "price", "flags": TO_SPLIT, "months": months}
        yield Section(
            title="Does clustering beat a random split?",
            text=notes.RANDOM,
            figures=[
                figures.split_chart(tables.against_both(compared, model=model, **case), f"{model}, {months} months")
                for model in self.models
            ],
            tables={"verdicts": tables.verdicts(compared)},
        )

    def _detecting(self, market: Market) -> Iterator[Section]:
        whole, early = market.detections[ALL_YEARS], market.detections[TO_SPLIT]
        detectors = list(dict.fromkeys((*self.detectors, _REFERENCE)))
        found = {name: whole.of(name) for name in progress.track(detectors, "Detecting")}
        counts = pl.DataFrame(
            {"detector": name, "all_years": whole.flags(name).sum(), "up_to_the_split": early.flags(name).sum()}
            | {"in_both": (whole.flags(name) & early.flags(name)).sum()}
            for name in detectors
        )
        flags = pl.concat(table.select(pl.lit(name).alias("detector"), pl.all()) for name, table in found.items())
        flags = flags.filter("flagged").select(pl.col("^(detector|region|name)$"), *BRIEF)
        yield Section(
            title="What each detector flags",
            text=notes.COUNTS,
            figures=[
                figures.flag_map(market.truth, name, table["score"].to_numpy(), table["flagged"].to_numpy())
                for name, table in found.items()
            ],
            tables={
                "counts": counts,
                "flags": flags.sort(pl.col("detector") == DEFAULT, "detector", "score", descending=True),
            },
        )
        if self.plantings:
            planted = whole.planted(detectors, self.plantings)
            chart = figures.precision_chart(planted, planted["chance"][0])
            yield Section(title="Planted episodes", text=notes.PLANTED, figures=[chart], tables={"planted": planted})
        both = [name for name in VARIED if name in self.detectors]
        if both and self.placebos:
            yield Section(
                title="Placebo test", text=notes.PLACEBO, tables={"placebo": whole.placebo(both, self.placebos)}
            )
        if both and self.variants:
            stability = whole.stability(both, self.variants)
            yield Section(title="Stability of the flags", text=notes.STABILITY, tables={"stability": stability})

    def _split(self, panels: dict[str, Panel]) -> date:
        """The end of 2019 or, if it is earlier, the longest horizon before the first target ends."""
        own = panels[OWN]
        horizon = checked_horizon(own.frequency.periods_in(max(self.horizons)), own.frequency)
        if any(p.frequency is not own.frequency or not set(own.targets) <= set(p.targets) for p in panels.values()):
            raise DwellcastError(
                f"the test panel needs {own.frequency.name.lower()} {' and '.join(own.targets)}, as this has."
            )
        ends = [
            p.day(int(np.flatnonzero(np.isfinite(grid).any(0))[-1]) - horizon)
            for p in panels.values()
            for grid in p.values
        ]
        return self.split or min(_PAPER_SPLIT, *ends)

    def _market(self, name: str, panel: Panel, split: date, cells: Cells) -> Market:
        frequency = panel.frequency
        length = int(frequency.number(split) - frequency.number(panel.start)) + 1
        if not _LEAST_YEARS * frequency.per_year <= length < panel.length:
            raise DwellcastError(
                f"cannot split at {frequency.label(split)}: {panel!r} needs {_LEAST_YEARS} years before the split and "
                "some data after it. Pass --set split=DATE, or shorter horizons as in --set horizons=12,24."
            )
        seen = {ALL_YEARS: panel, TO_SPLIT: panel.head(length)}
        prepared = {flags: winsorised(each) if self.winsorise else each for flags, each in seen.items()}
        return Market(panel, {flags: Detections(each, f"{name}, {flags}", cells) for flags, each in prepared.items()})


def _panel(data: Panel | Sales) -> Panel:
    """An index of sales is built as of each month, so that no later sale reaches the training years."""
    return data if isinstance(data, Panel) else regional_panel(data, as_of=True)
