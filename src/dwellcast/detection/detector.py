"""What every detector is: a frozen specification that scores regions, and a threshold that flags them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, final

import numpy as np

from dwellcast.data.panel import Panel
from dwellcast.detection.changes import LEAST_YEARS, judged_logs
from dwellcast.detection.result import Anomalies, Scores
from dwellcast.detection.settings import DetectionSettings
from dwellcast.detection.thresholds import MeanPlusSigma, Threshold
from dwellcast.errors import DwellcastError
from dwellcast.parallel import one_blas_thread
from dwellcast.wording import counted


@dataclass(frozen=True, kw_only=True)
class Detector(ABC):
    """Subclasses are frozen dataclasses of settings, listed in `registry`."""

    name: ClassVar[str]
    threshold: Threshold = MeanPlusSigma()  # noqa: RUF009
    settings: DetectionSettings = DetectionSettings()  # noqa: RUF009

    @abstractmethod
    def score(self, panel: Panel, logs: np.ndarray) -> Scores:
        """`logs` is [target, region, period], and at least one region has prices to judge."""

    @final
    def detect(self, panel: Panel) -> Anomalies:
        """Score every region on the whole of this panel, and flag those above the threshold."""
        if not can_detect(panel):
            found, noun = np.isfinite(panel.price).sum(1).max(), panel.frequency.noun
            raise DwellcastError(
                f"too short a history: no region has prices for more than {counted(found, noun)}, "
                f"and finding anomalies needs {LEAST_YEARS * panel.frequency.per_year}. Add earlier data."
            )
        with one_blas_thread():
            scores = self.score(panel, judged_logs(panel))
        level = self.threshold.level(scores.score[scores.judged])
        return Anomalies(panel=panel, method=self.name, scores=scores, threshold=level, settings=self.settings)

    def _require(self, **least: float) -> None:
        for setting, lowest in least.items():
            if not getattr(self, setting) >= lowest:
                raise DwellcastError(
                    f"{self.name}'s {setting} is {getattr(self, setting)}; it must be {lowest} or more."
                )


def can_detect(panel: Panel) -> bool:
    """Whether any region has enough prices to be judged."""
    return bool(np.isfinite(panel.price).sum(1).max() >= LEAST_YEARS * panel.frequency.per_year)
