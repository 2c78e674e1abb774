"""Rules of thumb that any model must beat. They learn nothing but their bands."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import final

import numpy as np

from dwellcast.forecasting.model import Learned, Model
from dwellcast.forecasting.predictor import Predictor
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.forecasting.windows.window import Window

_CALIBRATION_ROWS = 4000
"""Five times as many move the coverage of real panels' bands by about a point."""


class Rule(Model):
    years: int = 3
    """How far back the rule looks."""

    @abstractmethod
    def path(self, window: Window, per_year: int, steps: np.ndarray) -> np.ndarray:
        """Forecast logs [row, target, step], for steps counted from 1."""

    @final
    def learn(self, history: LogPanel, horizon: int) -> Learned:
        predictor = RulePredictor(self, history.per_year, horizon)
        rows, _ = history.examples(_CALIBRATION_ROWS, lookback=min(history.per_year, history.length // 3))
        return Learned(predictor, rows, history.apply(predictor, rows, predictor.length))


@dataclass(frozen=True)
class RulePredictor(Predictor):
    rule: Rule
    per_year: int
    horizon: int

    @property
    def length(self) -> int:
        return self.rule.years * self.per_year

    def __call__(self, window: Window, steps: int | None = None) -> np.ndarray:
        return self.rule.path(window, self.per_year, np.arange(1, (steps or self.horizon) + 1))


@dataclass(frozen=True, kw_only=True)
class Naive(Rule):
    """Repeat the last value."""

    name = "naive"

    def path(self, window: Window, per_year: int, steps: np.ndarray) -> np.ndarray:
        return np.repeat(window.latest[..., None], len(steps), axis=-1)


@dataclass(frozen=True, kw_only=True)
class SeasonalNaive(Rule):
    """Repeat the last value seen in the same period of the year."""

    name = "seasonal-naive"

    def path(self, window: Window, per_year: int, steps: np.ndarray) -> np.ndarray:
        return _last_year(window, per_year, steps)


@dataclass(frozen=True, kw_only=True)
class Drift(Rule):
    """Extend each region's average price growth. Volume repeats last year."""

    name = "drift"
    years: int = 10

    def path(self, window: Window, per_year: int, steps: np.ndarray) -> np.ndarray:
        logs, seen = window.logs[:, 0], window.local.seen[:, 0]
        first, last = seen.argmax(-1), window.local.source[:, 0, -1]
        rows = np.arange(len(logs))
        growth = (logs[rows, last] - logs[rows, first]) / np.maximum(last - first, per_year)
        path = _last_year(window, per_year, steps)
        path[:, 0] = window.latest[:, :1] + growth[:, None] * (steps + (logs.shape[-1] - 1 - last)[:, None])
        return path


@dataclass(frozen=True, kw_only=True)
class Momentum(Rule):
    """Price keeps part of the last year's growth. Volume repeats last year, moved by part of its yearly change."""

    name = "momentum"
    price_share: float = 0.6
    volume_share: float = 0.5

    def path(self, window: Window, per_year: int, steps: np.ndarray) -> np.ndarray:
        logs, seen = window.logs, window.local.seen
        yearly = logs[..., per_year:] - logs[..., :-per_year]
        quarter = slice(-(per_year // 4), None)
        paired = (seen[..., per_year:] & seen[..., :-per_year])[:, 1:, quarter]
        recent = (yearly[:, 1:, quarter] * paired).sum(-1) / np.maximum(paired.sum(-1), 1)
        path = _last_year(window, per_year, steps)
        path[:, 0] = logs[:, 0, -1:] + self.price_share * yearly[:, 0, -1:] * steps / per_year
        path[:, 1:] += self.volume_share * recent[..., None]
        return path


def _last_year(window: Window, per_year: int, steps: np.ndarray) -> np.ndarray:
    """For each step, the newest observation from its period of the year or, failing that, the latest of all."""
    logs, year = window.logs, window.latest[..., None]
    for start in range(0, logs.shape[-1], per_year):
        periods = slice(start, start + per_year)
        year = np.where(window.local.seen[..., periods], logs[..., periods], year)
    return year[..., (steps - 1) % per_year]
