"""The plain reference that any detector must beat."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dwellcast.data.panel import Panel
from dwellcast.detection import robust
from dwellcast.detection.comparison import worst_years
from dwellcast.detection.detector import Detector
from dwellcast.detection.result import Scores
from dwellcast.detection.thresholds import Fixed, Threshold


@dataclass(frozen=True, kw_only=True)
class ZScore(Detector):
    """A region's most extreme yearly growth, as a robust z-score among all regions in that period."""

    name = "z-score"
    threshold: Threshold = Fixed(score=6.0)  # noqa: RUF009

    def score(self, panel: Panel, logs: np.ndarray) -> Scores:
        growth = robust.changes(logs, panel.frequency.per_year).swapaxes(1, 2)
        seen = ~np.isnan(growth)
        distance = np.abs(robust.z_scores(growth, seen)).swapaxes(1, 2)
        score, judged = distance.max((0, 2)), seen.any((0, 1))
        # The evidence is the one year that ends at the peak.
        peak = 1.0 * (distance == score[:, None])
        return Scores(
            score=score,
            judged=judged & (judged.sum() > 1),
            episodes=worst_years(peak, score, panel, None, self.settings),
        )
