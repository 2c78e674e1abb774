"""Damped-trend and mean-reverting rules for the market's path.

The market is one short series, too little for a network to learn from. Each rule is instead the best linear
forecast under one simple account of it: a level that wanders or reverts, growth that fades or swings, noise, a
season that is fixed, shifting or absent, and a price that follows sales.
"""

from functools import cache
from itertools import product

import numpy as np
from jaxtyping import Float

from dwellcast.data.calendar import Frequency

ADJUSTED, SEASON, SALES = range(3)
"""A rule's inputs: the changes of the adjusted series, of the season that was taken out, and of the sales."""

# Persistences are per month; variances are relative to that of the level's monthly shock.
_LEVEL_PERSISTENCES = (1.0, 0.9)
_GROWTH_VARIANCES = (0.01, 0.3)
_SMOOTH_GROWTH_VARIANCES = (10.0, 1000.0)
"""For a price, which may be a smoothed index. Sales never are."""
_NOISE_VARIANCES = (0.2, 8.0)
_SWING_SHARES = (0.03, 0.3)
"""Beside lasting growth, a swing that reverses within the year, as a late or early season does."""
_SWING_PERSISTENCE = 0.9
_GROWTH_PERSISTENCE = 0.95
_DRIFT_VARIANCE = 0.005
_GROWTH_SMOOTHING = 0.75
"""A shock to growth arrives over a few months, as it does in an index that is smoothed."""
_SEASON_PERSISTENCE = 0.993

_PASS_THROUGH = (0.1, 0.5)
"""How much of a lasting rise in sales ends up in the price."""
_ARRIVALS, _DELAY = (6, 36), 2
"""In months: half of that arrives with each time constant, after a slow start."""


@cache
def market_rules(
    length: int, horizon: int, frequency: Frequency
) -> tuple[Float[np.ndarray, "rule input period horizon"], ...]:
    """The rules for price, and those for sales: each the regression of future changes on the window's, cumulated."""
    periods = np.arange(length + horizon)
    lag, past = np.abs(periods[:, None] - periods)[:length], periods[:length, None]
    repeated = ((lag[:, length:] % frequency.per_year == 0) & (past >= length - frequency.per_year)).cumsum(1)
    pull = _pull_of_sales(length, horizon, frequency)

    def regressions(trends: tuple[float, ...], shifting: bool) -> np.ndarray:
        accounts = _autocovariances(periods * frequency.value, frequency.value, trends, shifting)
        return np.stack([np.linalg.solve(*np.hsplit(each[lag], [length])) for each in accounts]).cumsum(-1)

    def rules(own: np.ndarray, season_put_back: bool, share: float) -> np.ndarray:
        # What sales have already done to the price is no sign of its own momentum.
        sales = pull[:, length:].cumsum(1) - pull[:, :length] @ own
        return np.stack([own, season_put_back * (own - repeated), share * sales], axis=1)

    plain, shifting = (regressions(_GROWTH_VARIANCES + _SMOOTH_GROWTH_VARIANCES, shifts) for shifts in (False, True))
    seasons = (plain, False), (plain, True), (shifting, True)
    prices = [rules(own, put_back, share) for (own, put_back), share in product(seasons, _PASS_THROUGH)]
    return np.concatenate(prices), rules(regressions(_GROWTH_VARIANCES, False), False, 0)


def _autocovariances(
    lag: np.ndarray, months: int, trends: tuple[float, ...], shifting: bool
) -> Float[np.ndarray, "account lag"]:
    """Of a period's change. `lag` is in months, and a period is `months` long."""

    def level(persistence: float) -> np.ndarray:
        """For the changes of an AR(1) level."""
        if persistence == 1:
            return months * (lag == 0)
        spread = 2 * persistence**lag - persistence ** (lag + months) - persistence ** np.abs(lag - months)
        return spread / (1 - persistence**2)

    # The correlations of an AR(2) with two real roots.
    slow, fast = _GROWTH_PERSISTENCE, _GROWTH_SMOOTHING
    share = fast * (1 - slow**2) / (slow * (1 - fast**2))
    lasting = (slow**lag - share * fast**lag) / (1 - share)
    waves = [np.cos(harmonic * lag * np.pi / 6) / harmonic**1.5 for harmonic in range(1, 6 // months + 1)]
    swinging, season = _SWING_PERSISTENCE**lag * waves[0], _SEASON_PERSISTENCE**lag * sum(waves)

    accounts = []
    for stay, swing, trend, noise in product(_LEVEL_PERSISTENCES, _SWING_SHARES, trends, _NOISE_VARIANCES):
        growth = trend * (lasting + swing * swinging) + _DRIFT_VARIANCE * (1 + trend) * (stay == 1)
        growth += shifting * (1 + noise / 2 + trend / 10) * season
        accounts.append(level(stay) + months**2 * growth + noise / months * level(0.0))
    return np.stack(accounts)


def _pull_of_sales(length: int, horizon: int, frequency: Frequency) -> Float[np.ndarray, "period period+horizon"]:
    """From each change in sales to the changes in price that follow. Sales stay at their last quarter's mean."""
    since = frequency.value * np.maximum(np.arange(length + horizon) - np.arange(length + 1)[:, None], 0)
    arrivals = [(np.exp(-since / months) - np.exp(-since / _DELAY)) / (months - _DELAY) for months in _ARRIVALS]
    pull = frequency.value * np.mean(arrivals, axis=0)
    undone = np.maximum(1 - np.arange(length, 0, -1) / frequency.periods_in(3), 0)
    return pull[:-1] - undone[:, None] * pull[-1]
