"""Rules that turn scores into flags."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float


class Threshold(ABC):
    @abstractmethod
    def level(self, scores: Float[np.ndarray, " region"]) -> float:
        """The score above which a region is flagged, given those of all the regions that were judged."""


@dataclass(frozen=True, kw_only=True)
class Fixed(Threshold):
    """One level whatever the scores, so a panel with nothing unusual in it may have no flags."""

    score: float

    def level(self, scores: Float[np.ndarray, " region"]) -> float:
        return self.score


@dataclass(frozen=True, kw_only=True)
class MeanPlusSigma(Threshold):
    """The paper's rule. It flags about 7% of normal scores, whether or not anything happened."""

    sigmas: float = 1.5

    def level(self, scores: Float[np.ndarray, " region"]) -> float:
        return float(scores.mean() + self.sigmas * scores.std()) if len(scores) else np.inf
