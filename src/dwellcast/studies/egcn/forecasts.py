"""The forecasting experiment: each model, with the regions split by each detector, at random, and not at all."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
import polars as pl

from dwellcast import progress
from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.evaluation.backtest import scored_rows
from dwellcast.forecasting.clustered import Clustered
from dwellcast.forecasting.model import FittedModel, Model
from dwellcast.forecasting.models.sequence import SequenceModel
from dwellcast.forecasting.registry import get_model
from dwellcast.forecasting.result import Forecast
from dwellcast.nn.training import Training
from dwellcast.studies.cells import Cells
from dwellcast.studies.egcn.detections import Detections

OWN, OTHER = "own", "other"
ALL_YEARS, TO_SPLIT = "all years", "up to the split"
NONE, DETECTED, RANDOM = "none", "detected", "random"
RULES = ("naive", "drift")


@dataclass(frozen=True, kw_only=True)
class Budget:
    """What every network's fit may use, whether it is pooled or for one cluster."""

    rows: int = 8000
    months: int = 24
    """The length of the window."""
    training: Training = Training(epochs=12, patience=4, batch=256)

    def model(self, name: str) -> Model:
        model = get_model(name)
        if isinstance(model, SequenceModel):
            return replace(model, rows=self.rows, months=self.months, training=self.training)
        return model


@dataclass(frozen=True)
class Market:
    """A panel as it really went, and detections on all of it and on what was known at the split."""

    truth: Panel
    detections: Mapping[str, Detections]

    @property
    def known(self) -> Panel:
        return self.detections[TO_SPLIT].panel

    def members(self, flags: str, detector: str, split: str) -> list[int]:
        """The rows of the anomalous cluster. A random one has the same size, and its own draw for each size."""
        rows = np.flatnonzero(self.detections[flags].flags(detector))
        if split == RANDOM:
            rows = np.random.default_rng(len(rows)).choice(len(self.truth.regions), len(rows), replace=False)
        return sorted(rows.tolist())

    def mask(self, rows: list[int]) -> np.ndarray:
        return np.isin(np.arange(len(self.truth.regions)), rows)


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """Models are fitted on the market called `OWN`, and forecast every market from the split."""

    markets: Mapping[str, Market]
    horizons: Sequence[int]
    """In months."""
    budget: Budget
    cells: Cells
    _pooled: dict[str, FittedModel] = field(default_factory=dict)

    def errors(self, models: Sequence[str], detectors: Sequence[str]) -> pl.DataFrame:
        """Each region's errors, for every model and split."""
        plans = [(model, NONE, NONE, NONE) for model in dict.fromkeys((*RULES, *models))]
        plans += product(models, (TO_SPLIT, ALL_YEARS), detectors, (DETECTED, RANDOM))
        tables = []
        for model, flags, detector, split in progress.track(plans, "Forecasting"):
            members = {
                name: [] if split == NONE else market.members(flags, detector, split)
                for name, market in self.markets.items()
            }
            labels = {"model": model, "flags": flags, "detector": detector, "split": split}
            table = self.cells.get("forecasts", self._run, model=model, members=members)
            tables.append(table.with_columns(**{name: pl.lit(label) for name, label in labels.items()}))
        return pl.concat(tables)

    def _run(self, model: str, members: dict[str, list[int]]) -> pl.DataFrame:
        own, chosen = self.markets[OWN], self.budget.model(model)
        horizon = own.known.frequency.periods_in(max(self.horizons))

        def pooled() -> FittedModel:
            if model not in self._pooled:
                self._pooled[model] = chosen.fit(own.known, horizon=horizon)
            return self._pooled[model]

        fitted = Clustered(model=chosen).fit_split(own.known, own.mask(members[OWN]), horizon, pooled)
        tables = [
            self._scored(
                fitted.forecast(market.known, anomalous=market.mask(members[name])), market.truth
            ).with_columns(panel=pl.lit(name), fell_back=bool(members[OWN]) and any(fitted.pooled))
            for name, market in self.markets.items()
        ]
        return pl.concat(tables)

    def _scored(self, forecast: Forecast, truth: Panel) -> pl.DataFrame:
        """MSE and MAE are in units of each series' standard deviation in training."""
        known = forecast.panel
        deviations = np.ma.masked_invalid(known.values).std(-1).filled(0)
        rows = scored_rows(forecast, truth).filter(pl.col("step") > 0)
        if rows.is_empty():
            raise DwellcastError("no region has prices both before the split and after it. Choose another split.")
        deviation = deviations[(rows["target"] == "volume").cast(int).to_numpy(), rows["region"].to_numpy()]
        error = (pl.col("forecast") - pl.col("actual")).abs()
        rows = rows.with_columns(scaled=error / pl.col("step"), standard=error / deviation)
        measures = {"mase": pl.mean("scaled"), "mse": (pl.col("standard") ** 2).mean(), "mae": pl.mean("standard")}
        return pl.concat(
            rows.filter(pl.col("horizon") <= known.frequency.periods_in(months))
            .group_by("target", "region", maintain_order=True)
            .agg(**measures)
            .with_columns(months=months)
            for months in self.horizons
        )
