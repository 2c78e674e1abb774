"""Seasonal profiles, estimated from the window alone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dwellcast.forecasting.windows.window import LogSeries


@dataclass(frozen=True, kw_only=True)
class SeasonSettings:
    """Chosen by backtests on UK districts, US metros and Texas towns, at cutoffs before 2016."""

    memory: float = 0.9
    """Each year counts this much of the next."""
    outlier: float = 2.0
    """A period this many deviations from its usual value, such as a tax deadline, keeps a quarter of its weight."""
    shrinkage: float = 2.0
    """A profile with this many times the variance that noise would give it is halved. At infinity there is none."""


class Season(NamedTuple):
    profile: Float[np.ndarray, "row target period_of_year"]
    """It has mean zero, and ends with the origin's period."""

    def remove(self, series: LogSeries) -> Float[np.ndarray, "row target period"]:
        """The series without its season. Gaps are filled afterwards, so a stale series keeps no stale season."""
        return series.carry(series.values - self.ahead(series.values.shape[-1]))

    def ahead(self, horizon: int) -> Float[np.ndarray, "row target horizon"]:
        return self.profile[..., np.arange(horizon) % self.profile.shape[-1]]


def estimate_season(series: LogSeries, per_year: int, settings: SeasonSettings) -> Season:
    """Departures from a centred yearly mean, averaged over years, then shrunk as far as they look like noise.

        profile = mean departure * F^2 / (F^2 + shrinkage^2),   F = its variance / the variance of a mean of noise

    The series must span whole years.
    """
    length = series.values.shape[-1]
    by_year = (*series.values.shape[:-1], length // per_year, per_year)
    values, seen = series.values.reshape(-1, length), series.seen.reshape(-1, length).astype(series.values.dtype)
    mean = _centred_mean(length, per_year).astype(values.dtype)
    cover = seen @ mean
    departure = (values - (values * seen) @ mean / np.maximum(cover, 0.5)).reshape(by_year)
    memory = (settings.memory ** np.arange(length // per_year)[::-1, None]).astype(values.dtype)
    weight = (seen * (cover > 0.8)).reshape(by_year) * memory

    def over_years(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.einsum("...yp,...yp->...p", a, b)

    total = np.einsum("...yp->...p", weight) + 1e-9
    first = over_years(weight, departure) / total
    uncertainty = over_years(weight, weight) / total**2
    square = np.square(departure - first[..., None, :])
    # With one year there is nothing to tell season from noise, and the added term takes it all for noise.
    scatter = over_years(weight, square).sum(-1, keepdims=True) + (first**2).mean(-1, keepdims=True)
    noise = scatter / ((total * (1 - uncertainty)).sum(-1, keepdims=True) + 1) + 1e-12

    weight /= np.square(1 + square / (settings.outlier**2 * noise[..., None]))
    profile = over_years(weight, departure) / (np.einsum("...yp->...p", weight) + 1e-9)
    profile -= profile.mean(-1, keepdims=True)
    ratio = (profile**2).mean(-1, keepdims=True) / (noise * (uncertainty.mean(-1, keepdims=True) + 1e-3))
    return Season(profile * ratio**2 / (settings.shrinkage**2 + ratio**2))


@cache
def _centred_mean(length: int, per_year: int) -> np.ndarray:
    distance = np.abs(np.arange(length)[:, None] - np.arange(length))
    return np.clip(per_year / 2 + 0.5 - distance, 0, 1) / per_year
