"""The experiments on detectors: flags, placebos, varied settings and planted episodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from dwellcast import progress
from dwellcast.data.panel import Panel
from dwellcast.detection.planting import plant
from dwellcast.detection.registry import get_detector
from dwellcast.evaluation.significance import welch
from dwellcast.studies.cells import Cells
from dwellcast.studies.settings import with_settings

VARIED: dict[str, dict[str, tuple[float, ...]]] = {
    "egcn-paper": {"months": (6, 24), "hidden": (8, 32), "rate": (0.003, 0.03), "reach": (1, 3), "epochs": (40, 200)},
    "egcn": {
        "months": (12, 24),
        "neighbours": (12, 48),
        "alpha": (0.25, 0.75),
        "settings.neighbour_penalty": (300, 3000),
        "settings.layer_penalty": (10, 1000),
    },
}
"""The paper's five: window, hidden channels, learning rate, distance cutoff and epochs; and five of the default's."""


def winsorised(panel: Panel) -> Panel:
    """Each series clipped to its own 1st and 99th percentiles."""
    values = panel.values
    present = np.isfinite(values).any(-1)
    values[present] = np.clip(values[present], *np.nanpercentile(values[present], (1, 99), axis=-1, keepdims=True))
    return replace(panel, **dict(zip(panel.targets, values, strict=True)))


def shuffled(panel: Panel, seed: int) -> Panel:
    """A placebo: the series change places on the map, and each one's periods are put in a random order."""
    rng = np.random.default_rng(seed)
    order = rng.permuted(np.indices(panel.price.shape)[1], axis=1)
    values = np.take_along_axis(panel.values, order[None], -1)[:, rng.permutation(len(order))]
    return replace(panel, **dict(zip(panel.targets, values, strict=True)))


def _detect(panel: Panel, detector: str, settings: dict[str, Any] | None = None) -> pl.DataFrame:
    """Rows are in the panel's order."""
    found = with_settings(get_detector(detector), settings or {}).detect(panel)
    regions = pl.DataFrame({"region": panel.regions})
    return regions.join(found.to_polars(), on="region", maintain_order="left")


@dataclass(frozen=True)
class Detections:
    """Each detector's findings in one panel. `label` tells this panel's cells from those of another."""

    panel: Panel
    label: str
    cells: Cells

    def of(self, detector: str, **settings: Any) -> pl.DataFrame:
        return self.cells.get(
            self.label, lambda **key: _detect(self.panel, **key), detector=detector, settings=settings
        )

    def flags(self, detector: str) -> np.ndarray:
        return self.of(detector)["flagged"].to_numpy()

    def placebo(self, detectors: Sequence[str], runs: int) -> pl.DataFrame:
        def run(detector: str, seed: int) -> pl.DataFrame:
            return _detect(shuffled(self.panel, seed), detector).select("score", "flagged")

        every, rows = self.cells.grid("placebos", run, detector=detectors, seed=range(runs)), []
        for detector in detectors:
            real, fake = self.of(detector), every.filter(detector=detector)
            counts = fake.group_by("seed").agg(pl.col("flagged").sum())["flagged"]
            rows.append(
                {"detector": detector, "flagged": real["flagged"].sum()}
                | {"placebo_flagged": counts.mean(), "placebo_sd": counts.std()}
                | {"mean_score": real["score"].mean(), "placebo_mean_score": fake["score"].mean()}
                | welch(real["score"].to_numpy(), fake["score"].to_numpy())
            )
        return pl.DataFrame(rows).fill_nan(None)

    def stability(self, detectors: Sequence[str], variants: int) -> pl.DataFrame:
        changes = [
            (d, name, value) for d in detectors for name, values in VARIED[d].items() for value in values[:variants]
        ]
        rows = []
        for detector, name, value in progress.track(changes, "Varying the settings"):
            usual, varied = self.of(detector), self.of(detector, **{name: value})
            both, either = (usual["flagged"] & varied["flagged"]).sum(), (usual["flagged"] | varied["flagged"]).sum()
            agreement = pl.select(pl.corr(usual["score"], varied["score"], method="spearman")).item()
            rows.append(
                {"detector": detector, "setting": name, "value": f"{value:g}", "flagged": varied["flagged"].sum()}
                | {"jaccard": int(both) / int(either) if either else 1.0, "rank_correlation": agreement}
            )
        return pl.DataFrame(rows).fill_nan(None)

    def planted(self, detectors: Sequence[str], runs: int) -> pl.DataFrame:
        def run(detector: str, seed: int) -> pl.DataFrame:
            planted = plant(self.panel, seed=seed)
            score, flagged = _detect(planted.panel, detector).select("score", "flagged").cast(pl.Float64).to_numpy().T
            shares = {"found": flagged[planted.truth].mean(), "others_flagged": flagged[~planted.truth].mean()}
            return pl.DataFrame(
                [{"average_precision": planted.average_precision(score), **shares, "chance": planted.truth.mean()}]
            )

        every = self.cells.grid("planted episodes", run, detector=detectors, seed=range(runs))
        return every.drop("seed").group_by("detector", maintain_order=True).mean()
