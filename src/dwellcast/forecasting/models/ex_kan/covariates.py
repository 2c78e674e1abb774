"""What covariates tell a model: how they have moved, and how a scenario says that they will."""

from __future__ import annotations

import numpy as np

from dwellcast.data.calendar import Frequency
from dwellcast.forecasting.models.ex_kan.season import estimate_season
from dwellcast.forecasting.windows.window import LogSeries, Values, held_to, namespace

SPANS = (3, 12)
"""Months over which a covariate's change is measured, and over which a scenario takes effect."""


def recent_changes(series: LogSeries, frequency: Frequency) -> Values:
    """[row, covariate x span], without the season."""
    adjusted = estimate_season(series, frequency.per_year).remove(series)
    earlier = adjusted[..., [-1 - frequency.periods_in(months) for months in SPANS]]
    return (adjusted[..., -1:] - earlier).reshape(len(adjusted), -1)


def coming_changes(series: LogSeries, future: Values, frequency: Frequency, horizon: int) -> Values:
    """[row, covariate x span, horizon]: the change from the origin, averaged over each span up to the horizon.

    `future` is NaN where nothing is supposed, and the covariate then stays where it got to, season apart.
    """
    xp, season, steps = namespace(series.values), estimate_season(series, frequency.per_year), future.shape[-1]
    given = ~xp.isnan(future)
    change = xp.where(given, future, 0) - season.ahead(steps) - season.remove(series)[..., -1:]
    newest = (given[..., None, :] * np.tri(steps) * np.arange(1, steps + 1)).max(-1).astype(int)
    change = held_to(horizon, xp.take_along_axis(change, xp.maximum(newest - 1, 0), axis=-1) * (newest > 0))
    age = np.arange(horizon) - np.arange(horizon)[:, None]
    means = [((age >= 0) & (age < span)) / span for span in map(frequency.periods_in, SPANS)]
    return xp.stack([change @ mean for mean in means], axis=2).reshape(len(change), -1, horizon)


def fit_coming(changes: np.ndarray, errors: np.ndarray, prior_rows: float) -> np.ndarray:
    """Slopes [target, change] from covariates' actual later `changes` to forecasts' `errors` [row, target, horizon]."""
    slopes = []
    for error in errors.swapaxes(0, 1):
        known = np.isfinite(error)
        x = changes.swapaxes(1, 2)[known]
        rows = np.maximum((np.abs(x) > 1e-12).sum(0) / error.shape[1], 1)
        penalty = np.diag((x**2).sum(0) * prior_rows / rows + 1e-9)
        slopes.append(np.linalg.solve(x.T @ x + penalty, x.T @ error[known]))
    return np.stack(slopes)
