"""The effect on sales of how many working days a period has."""

from __future__ import annotations

from functools import cache

import numpy as np
from jaxtyping import Float, Int

from dwellcast.data.calendar import Frequency
from dwellcast.forecasting.models.ex_kan.tuning import Tuning
from dwellcast.forecasting.windows.window import LogSeries

_CYCLE_YEARS = 400
"""The calendar repeats after this many."""


def workday_effect(
    adjusted: Float[np.ndarray, "row target period"],
    series: LogSeries,
    period: Int[np.ndarray, " row"],
    frequency: Frequency,
    horizon: int,
    tuning: Tuning,
) -> Float[np.ndarray, "row target period+horizon"]:
    """The effect over the window and `horizon` periods more. It is zero for price.

    Second differences of the seasonally `adjusted` series are regressed on those of the surplus of weekdays, and of
    Fridays, when many sales complete. Wild periods are weighted down.
    """
    length, table = adjusted.shape[-1], _surplus(frequency)
    days = table[(period[:, None] + np.arange(1 - length, horizon + 1)) % len(table)][:, None]
    usable = series.seen[..., 2:] & series.seen[..., 1:-1] & series.seen[..., :-2]
    usable = usable & (np.arange(adjusted.shape[1]) > 0)[:, None]
    bends = np.diff(adjusted, n=2, axis=-1) * usable
    variance = (bends**2).sum(-1, keepdims=True) / (usable.sum(-1, keepdims=True) + 1e-9) + 1e-12
    causes = np.diff(days[:, :, :length], n=2, axis=2)
    weighted = (causes * (usable / (1 + bends**2 / (tuning.workday_outlier * variance)))[..., None]).swapaxes(-1, -2)
    slopes = np.linalg.solve(weighted @ causes + np.diag(tuning.workday_penalties), weighted @ bends[..., None])
    return (days @ slopes)[..., 0]


@cache
def _surplus(frequency: Frequency) -> np.ndarray:
    """[period, 2]: weekdays, and Fridays beyond their fifth of those, less what is usual for the time of year."""
    edges = frequency.first_day(np.arange(_CYCLE_YEARS * frequency.per_year + 1))
    weekdays, fridays = (np.busday_count(edges[:-1], edges[1:], mask) for mask in ("1111100", "Fri"))
    years = np.stack([weekdays, fridays - weekdays / 5], axis=-1).reshape(_CYCLE_YEARS, -1, 2)
    return (years - years.mean(0)).reshape(-1, 2)
