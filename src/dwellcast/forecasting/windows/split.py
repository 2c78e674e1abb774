"""The chronological split that stops a network's training."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from dwellcast.forecasting.windows.log_panel import Rows

_VALIDATION_SHARE = 0.2


class Split(NamedTuple):
    """Training rows know only outcomes up to `period`, and validation rows start there: no outcome is in both."""

    period: int
    outcomes: Float[np.ndarray, "row target horizon"]
    """Each row's outcomes on its own side of the split; NaN otherwise."""
    train: Bool[np.ndarray, " row"]
    validation: Bool[np.ndarray, " row"]

    @property
    def usable(self) -> bool:
        return bool(self.train.any() and self.validation.any())


def split_rows(rows: Rows, outcomes: Float[np.ndarray, "row target horizon"], period: int | None = None) -> Split:
    """Split at `period`, or so that the last fifth of the origins with any outcome validate."""
    if period is None:
        origins = np.unique(rows.origin[np.isfinite(outcomes).any((1, 2))])
        period = int(origins[int(len(origins) * (1 - _VALIDATION_SHARE))]) if len(origins) else 0
    late = rows.origin >= period
    outcomes = np.where(late[:, None, None], outcomes, rows.known_at(period, outcomes))
    useful = np.isfinite(outcomes).any((1, 2))
    return Split(period, outcomes, useful & ~late, useful & late)
