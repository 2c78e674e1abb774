"""Cluster-specific forecasting: one model for the normal regions and one for the anomalous."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from jaxtyping import Bool

from dwellcast.data.panel import Panel
from dwellcast.detection.detector import Detector
from dwellcast.detection.registry import DEFAULT, get_detector
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import FittedModel, Model, checked_horizon, forecastable
from dwellcast.forecasting.registry import get_model
from dwellcast.forecasting.result import Forecast
from dwellcast.wording import counted

Flags = Bool[np.ndarray, " region"]
CLUSTERS = ("normal", "anomalous")


@dataclass(frozen=True, kw_only=True)
class Clustered:
    """Any model, fitted apart on each cluster. The detector sees the panel that `fit` is given, and nothing later."""

    model: str | Model
    detector: str | Detector = DEFAULT
    least: int = 5
    """A cluster of fewer regions takes the pooled model, which is fitted on them all."""

    @property
    def name(self) -> str:
        return f"clustered {get_model(self.model).name}"

    def fit(self, panel: Panel, *, horizon: int | None = None) -> FittedClusters:
        model, horizon = get_model(self.model), checked_horizon(horizon, panel.frequency)
        anomalous = get_detector(self.detector).detect(forecastable(panel)).flagged
        return self.fit_split(panel, anomalous, horizon, cache(lambda: model.fit(panel, horizon=horizon)))

    def fit_split(
        self, panel: Panel, anomalous: Flags, horizon: int, pooled: Callable[[], FittedModel]
    ) -> FittedClusters:
        """Fit on a given split. `pooled` is called only if a cluster needs it."""
        targets, own = forecastable(panel).targets, []
        for members in (~anomalous, anomalous):
            fitted = None
            if max(self.least, 1) <= members.sum() < len(members):
                with suppress(DwellcastError):
                    fitted = get_model(self.model).fit(panel.select(np.flatnonzero(members)), horizon=horizon)
            own.append(fitted if fitted and fitted.targets == targets else None)
        return FittedClusters(
            name=self.name,
            anomalous=frozenset(panel.regions[row] for row in np.flatnonzero(anomalous)),
            models=tuple(fitted or pooled() for fitted in own),
            pooled=tuple(fitted is None for fitted in own),
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedClusters:
    name: str
    anomalous: frozenset[str]
    """The flagged regions. Any other, seen in training or not, is normal."""
    models: tuple[FittedModel, ...]
    pooled: tuple[bool, ...]
    """These two are in the order of `CLUSTERS`."""

    @property
    def horizon(self) -> int:
        return self.models[0].horizon

    def lines(self) -> list[str]:
        """How the regions were split, and which cluster fell back to the pooled model."""
        if not (count := len(self.anomalous)):
            return ["No region is flagged, so one pooled model forecasts them all."]
        small = [cluster for cluster, pooled in zip(CLUSTERS, self.pooled, strict=True) if pooled]
        return [
            f"The anomalous cluster holds {counted(count, 'region')}.",
            *(f"The {cluster} cluster is too small to train on, so it takes the pooled model." for cluster in small),
        ]

    def forecast(
        self, panel: Panel, *, levels: Sequence[float] = (), changes: bool = True, anomalous: Flags | None = None
    ) -> Forecast:
        """Each region's path from its cluster's model. `anomalous` gives the flags of a panel of other regions."""
        if anomalous is None:
            anomalous = np.array([region in self.anomalous for region in panel.regions])
        parts, order = [], []
        for cluster, members in enumerate((~anomalous, anomalous)):
            if not len(rows := np.flatnonzero(members)):
                continue
            if self.pooled[cluster]:
                part = self.models[cluster].forecast(panel, levels=levels, changes=changes).select(rows)
                label = f"{CLUSTERS[cluster]} cluster, too small to train: pooled model" if anomalous.any() else None
            else:
                part = self.models[cluster].forecast(panel.select(rows), levels=levels, changes=changes)
                label = "anomalous cluster" if cluster else None
            parts.append(
                replace(part, notes=tuple("; ".join(filter(None, (own, label))) or None for own in part.notes))
            )
            order.append(rows)
        back, notes = np.argsort(np.concatenate(order)), [note for part in parts for note in part.notes]
        return Forecast(
            panel=panel,
            model=self.name,
            columns={name: np.vstack([part.columns[name] for part in parts])[back] for name in parts[0].columns},
            notes=tuple(notes[row] for row in back),
            facts={"anomalous_regions": int(anomalous.sum())},
        )
