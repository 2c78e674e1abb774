"""The underlying price in every past period, as it looks with hindsight. Nothing here feeds a forecast's centre."""

from __future__ import annotations

import numpy as np
from jaxtyping import Float
from scipy.fft import dct, idct

from dwellcast.data.panel import Panel
from dwellcast.forecasting.windows.log_panel import LogPanel

Logs = Float[np.ndarray, "region period"]
_SEASON_YEARS = 3
_STIFFNESS = np.geomspace(1e-4, 0.3, 12)
"""Whittaker's penalty, for time in years: from smoothing away swings of eight months to those of five years."""


def price_history(panel: Panel) -> LogPanel:
    """The panel's prices alone."""
    return LogPanel.of(panel.prices_alone)


def underlying_logs(history: LogPanel) -> Logs:
    """Without the season and each period's noise. In a gap, and before it starts, a region moves with the market."""
    logs, year = history.filled[:, 0], history.per_year
    known = np.nan_to_num(logs)
    adjusted = known - _season(known, year)
    return np.where(np.isnan(logs), np.nan, _smoothed(adjusted, year))


def _season(logs: Logs, year: int) -> Logs:
    """The mean gap to a centred yearly average, at the same time of the years nearby."""
    length = logs.shape[1]
    if length < 2 * year:
        return np.zeros_like(logs)
    totals = np.pad(logs, ((0, 0), (1, 0))).cumsum(1)
    yearly = (totals[:, year:] - totals[:, :-year]) / year
    inner = np.s_[year // 2 : length - year // 2]
    gaps = logs[:, inner] - (yearly[:, 1:] + yearly[:, :-1]) / 2
    season = np.empty_like(logs)
    for phase in range(year):
        periods, sources = np.arange(phase, length, year), np.arange(length)[inner]
        alike = sources % year == phase
        weights = np.exp(-0.5 * ((sources[alike, None] - periods) / (_SEASON_YEARS * year)) ** 2)
        season[:, periods] = gaps[:, alike] @ (weights / weights.sum(0))
    return season


def _smoothed(logs: Logs, year: int) -> Logs:
    """Whittaker's smoother, as stiff for each region as generalised cross-validation asks: an index is barely touched.

    In the cosine basis it scales each frequency w by 1 / (1 + stiffness * (2 - 2 cos w)^2).
    """
    length = logs.shape[1]
    # The basis mirrors the series at its ends, which would flatten a trend there.
    line = np.linspace(logs[:, 0], logs[:, -1], length, axis=1)
    waves = dct(logs - line, norm="ortho")
    kept = 1 / (1 + _STIFFNESS[:, None] * year**4 * (2 - 2 * np.cos(np.pi * np.arange(length) / length)) ** 2)
    error = waves**2 @ ((1 - kept) ** 2).T / ((1 - kept).mean(1) ** 2 + 1e-300)
    return line + idct(waves * kept[error.argmin(1)], norm="ortho")
