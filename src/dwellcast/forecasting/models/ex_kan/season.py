"""Seasonal profiles, estimated from the window alone."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from dwellcast.forecasting.windows.window import LogSeries, Values, namespace

_MEMORY = 0.9
"""Each year counts this much of the next."""
_OUTLIER = 2.0
"""A period this many deviations from its usual value, such as a tax deadline, keeps a quarter of its weight."""
_DOUBT = 2
"""A profile with this many times the variance that noise would give it is halved."""


class Season(NamedTuple):
    """`profile` [row, target, period of the year] has mean zero and ends with the origin's period."""

    profile: Values

    def remove(self, series: LogSeries) -> Values:
        """The series without its season. Gaps are filled afterwards, so a stale series keeps no stale season."""
        years = series.values.shape[-1] // self.profile.shape[-1]
        return series.carry(series.values - namespace(self.profile).tile(self.profile, (1, 1, years)))

    def ahead(self, horizon: int) -> Values:
        return self.profile[..., np.arange(horizon) % self.profile.shape[-1]]


def estimate_season(series: LogSeries, per_year: int) -> Season:
    """Departures from a centred yearly mean, averaged over years, then shrunk as far as they look like noise.

    The series must span whole years.
    """
    xp = namespace(series.values)
    length = series.values.shape[-1]
    by_year = (*series.values.shape[:-1], length // per_year, per_year)
    values, seen = series.values.reshape(-1, length), series.seen.reshape(-1, length).astype(float)
    mean = _centred_mean(length, per_year)
    cover = seen @ mean
    departure = (values - (values * seen) @ mean / xp.maximum(cover, 0.5)).reshape(by_year)
    memory = _MEMORY ** np.arange(length // per_year)[::-1, None]
    weight = (seen * (cover > 0.8)).reshape(by_year) * memory

    total = weight.sum(-2) + 1e-9
    first = (weight * departure).sum(-2) / total
    uncertainty = (weight**2).sum(-2) / total**2
    square = (departure - first[..., None, :]) ** 2
    # With one year there is nothing to tell season from noise, and the added term takes it all for noise.
    scatter = (weight * square).sum((-2, -1))[..., None] + (first**2).mean(-1, keepdims=True)
    noise = scatter / ((total * (1 - uncertainty)).sum(-1, keepdims=True) + 1) + 1e-12

    weight = weight / (1 + square / (_OUTLIER**2 * noise[..., None])) ** 2
    profile = (weight * departure).sum(-2) / (weight.sum(-2) + 1e-9)
    profile = profile - profile.mean(-1, keepdims=True)
    strength = (profile**2).mean(-1, keepdims=True) / (noise * (uncertainty.mean(-1, keepdims=True) + 1e-3))
    return Season(profile * strength**2 / (_DOUBT**2 + strength**2))


@cache
def _centred_mean(length: int, per_year: int) -> np.ndarray:
    distance = np.abs(np.arange(length)[:, None] - np.arange(length))
    return np.clip(per_year / 2 + 0.5 - distance, 0, 1) / per_year
