"""What covariates tell the model: how they have moved, and how a scenario says that they will."""

from __future__ import annotations

import numpy as np
from jaxtyping import Float

from dwellcast.data.calendar import Frequency
from dwellcast.data.gaps import carried_forward
from dwellcast.data.panel import Panel
from dwellcast.forecasting.models.ex_kan.tuning import Tuning
from dwellcast.forecasting.windows.channels import known_so_far
from dwellcast.forecasting.windows.log_panel import is_interest_rate
from dwellcast.forecasting.windows.season import estimate_season
from dwellcast.forecasting.windows.window import LogSeries, held_to

Effects = Float[np.ndarray, "row change horizon"]
"""Regressors of the path: a change is a covariate over a span."""
Slopes = Float[np.ndarray, "target change"]


def recent_changes(series: LogSeries, frequency: Frequency, tuning: Tuning) -> Float[np.ndarray, "row change"]:
    """Without the season."""
    adjusted = estimate_season(series, frequency.per_year, tuning.season).remove(series)
    earlier = adjusted[..., [-1 - frequency.periods_in(months) for months in tuning.covariate_spans]]
    return (adjusted[..., -1:] - earlier).reshape(len(adjusted), -1)


def arriving_changes(series: LogSeries, frequency: Frequency, horizon: int, tuning: Tuning) -> Effects:
    """Each recent change, times 1 - exp(-months ahead / time constant) for each way that its effect might arrive."""
    moves = recent_changes(series, frequency, tuning)
    return np.concatenate([moves[..., None] * arrival for arrival in arrivals(frequency, horizon, tuning)], axis=1)


def arrivals(frequency: Frequency, horizon: int, tuning: Tuning) -> Float[np.ndarray, "way horizon"]:
    months, constants = frequency.value * np.arange(1, horizon + 1), np.array(tuning.covariate_arrivals)[:, None]
    return np.expm1(-months / constants) / np.expm1(-12 / constants)


def coming_changes(
    series: LogSeries,
    future: Float[np.ndarray, "row covariate step"],
    frequency: Frequency,
    horizon: int,
    tuning: Tuning,
) -> Effects:
    """The change from the origin, averaged over each span up to the horizon.

    `future` is NaN where nothing is supposed, and the covariate then stays where it got to, season apart.
    """
    season, steps = estimate_season(series, frequency.per_year, tuning.season), future.shape[-1]
    given = ~np.isnan(future)
    change = np.where(given, future, 0) - season.ahead(steps) - season.remove(series)[..., -1:]
    newest = np.maximum.accumulate(given * np.arange(1, steps + 1), axis=-1)
    change = held_to(horizon, np.take_along_axis(change, np.maximum(newest - 1, 0), axis=-1) * (newest > 0))
    age = np.arange(horizon) - np.arange(horizon)[:, None]
    means = [((age >= 0) & (age < span)) / span for span in map(frequency.periods_in, tuning.scenario_spans)]
    return np.stack([change @ mean for mean in means], axis=2).reshape(len(change), -1, horizon)


def fit_arriving(
    effects: Effects, errors: Float[np.ndarray, "origin target year"], prior: Slopes, prior_years: float
) -> Float[np.ndarray, "origin target change"]:
    """At each origin, a ridge regression of the market's errors so far on the covariates' changes, toward `prior`."""
    _, count, year = effects.shape
    errors = errors.swapaxes(1, 2)[..., None]
    x = effects.swapaxes(1, 2)[:, :, None] * np.isfinite(errors)
    gram = known_so_far(x[..., None] * x[..., None, :]).sum(1)
    moment = known_so_far(x * np.nan_to_num(errors)).sum(1)
    # A covariate that starts late has only its own years of evidence.
    years = np.maximum(known_so_far((np.abs(x) > 1e-12) * 1.0).sum(1) / year**2, 1 / year)
    penalty = np.diagonal(gram, axis1=-2, axis2=-1) * prior_years / years + 1e-9
    return np.linalg.solve(gram + penalty[..., None] * np.eye(count), (moment + penalty * prior)[..., None])[..., 0]


def fit_coming(
    effects: Effects, errors: Float[np.ndarray, "row target horizon"], prior: Slopes, prior_rows: Slopes
) -> Slopes:
    """A ridge regression of forecasts' errors on what the covariates went on to do, toward `prior`."""
    slopes = []
    for error, mean, weight in zip(errors.swapaxes(0, 1), prior, prior_rows, strict=True):
        known = np.isfinite(error)
        x = effects.swapaxes(1, 2)[known]
        rows = np.maximum((np.abs(x) > 1e-12).sum(0) / error.shape[1], 1)
        penalty = (x**2).sum(0) * weight / rows + 1e-9
        slopes.append(np.linalg.solve(x.T @ x + np.diag(penalty), x.T @ error[known] + penalty * mean))
    return np.stack(slopes)


def scenario_prior(panel: Panel, tuning: Tuning) -> tuple[Slopes, Slopes]:
    """For the market's slopes on a scenario: the prior, and its weight in periods."""
    prior = np.zeros((len(panel.targets), len(panel.covariates), len(tuning.scenario_spans)))
    years = np.full(prior.shape, tuning.covariate_prior_years, float)
    for place, (name, grid) in enumerate(panel.covariates.items()):
        if is_interest_rate(name, grid):
            # Covariates are on an asinh scale, whose slope at r is 1 / sqrt(1 + r^2).
            prior[0, place, -1] = tuning.rate_effect * np.hypot(1, carried_forward(grid[0])[-1])
            years[0, place] = tuning.rate_prior_years
    return prior.reshape(len(prior), -1), panel.frequency.per_year * years.reshape(len(prior), -1)
