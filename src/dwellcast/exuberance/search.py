"""From a panel to its bubbles and cycles."""

from __future__ import annotations

import numpy as np

from dwellcast import progress
from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.exuberance.cycles import Cycles
from dwellcast.exuberance.explosive import housing_test, published_test, published_window
from dwellcast.exuberance.result import Bubbles
from dwellcast.exuberance.series import with_market
from dwellcast.exuberance.settings import DEFAULTS, BubbleSettings
from dwellcast.wording import counted

LEAST_YEARS = 3
MOST_LAGS = 12


def can_find_bubbles(panel: Panel) -> bool:
    """Whether any region has enough prices for the default test."""
    return _most_values(panel.price) >= LEAST_YEARS * panel.frequency.per_year


def find_bubbles(
    panel: Panel,
    *,
    against: str | None = None,
    lags: int | None = None,
    window: int | None = None,
    settings: BubbleSettings = DEFAULTS,
) -> Bubbles:
    """Test prices, or their ratio to the covariate `against`. With `lags`, the test is the published one."""
    frequency, values = panel.frequency, panel.price if against is None else _ratio(panel, against)
    found, needed = _most_values(values), LEAST_YEARS * frequency.per_year
    if lags is not None:
        window = _checked_window(lags, window, found)
        needed = max(needed, window + lags + 1)
    elif window is not None:
        raise DwellcastError("--window belongs to the published test. Give --lags too, or leave it out.")
    if found < needed:
        what = "prices" if against is None else f"both prices and {against}"
        raise DwellcastError(
            f"too short a history: no region has {what} for more than {counted(found, frequency.noun)}, "
            f"and testing for bubbles needs {needed}. Add earlier data."
        )
    with progress.task("Testing for bubbles"):
        tested = with_market(values, frequency)
        prices = tested if against is None else with_market(panel.price, frequency)
        if lags is None or window is None:
            dating = housing_test(tested, frequency, settings)
        else:
            dating = published_test(tested, lags, window)
        cycles = Cycles.of(prices, frequency, settings)
    return Bubbles(panel=panel, against=against, tested=tested, dating=dating, turning=cycles, settings=settings)


def _most_values(values: np.ndarray) -> int:
    return int(np.isfinite(values).sum(1).max())


def _ratio(panel: Panel, name: str) -> np.ndarray:
    divisor = panel.covariates[name]
    for row, column in np.argwhere(divisor <= 0)[:1]:
        raise DwellcastError(
            f"{name} is {divisor[row, column]:g} for {panel.shown_names[row]} in {panel.label(column)}. Prices can be "
            "set only against a level above zero, such as an index, an income or a rent, and not a rate of change."
        )
    return panel.price / divisor


def _checked_window(lags: int, window: int | None, periods: int) -> int:
    if not 0 <= lags <= MOST_LAGS:
        raise DwellcastError(f"--lags is {lags}; it must be from 0 to {MOST_LAGS}.")
    least = lags + 3
    if window is not None and window < least:
        raise DwellcastError(f"--window is {window}; with {counted(lags, 'lag')} it must be {least} or more.")
    return window or max(published_window(periods), least)
