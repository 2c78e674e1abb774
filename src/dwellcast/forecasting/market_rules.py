"""Damped-trend and mean-reverting rules for the market's path.

The market is one short series, too little for a network to learn from. Each rule is instead the best linear
forecast under one simple account of it: a level that wanders or reverts, growth that fades or swings, and noise.
"""

from functools import cache
from itertools import product

import numpy as np
from jaxtyping import Float

# Persistences are per month; variances are relative to that of the level's monthly shock.
_LEVEL_PERSISTENCES = (1.0, 0.95)
_GROWTH_VARIANCES = (0.0, 0.03, 0.3, 3.0, 30.0, 300.0)
_NOISE_VARIANCES = (0.0, 2.0, 8.0)
_SWING_SHARES = (0.03, 0.3)
"""Beside lasting growth, a swing that reverses within the year, as a late or early season does."""
_SWING_PERSISTENCE = 0.9
_GROWTH_PERSISTENCE = 0.97
_DRIFT_VARIANCE = 0.02
_GROWTH_SMOOTHING = 0.6
"""A shock to growth arrives over a few months, as it does in an index that is smoothed."""


@cache
def market_rules(length: int, horizon: int, months: int) -> Float[np.ndarray, "rule period horizon"]:
    """For each account, the regression of future changes on the window's, cumulated. A period is `months` long."""
    periods = np.arange(length + horizon)
    lag = months * np.abs(periods[:, None] - periods)

    @cache
    def level(persistence: float) -> np.ndarray:
        """Covariances between the changes of an AR(1) level."""
        if persistence == 1:
            return months * (lag == 0)
        spread = 2 * persistence**lag - persistence ** (lag + months) - persistence ** np.abs(lag - months)
        return spread / (1 - persistence**2)

    # The correlations of an AR(2) with two real roots.
    slow, fast = _GROWTH_PERSISTENCE, _GROWTH_SMOOTHING
    share = fast * (1 - slow**2) / (slow * (1 - fast**2))
    lasting = (slow**lag - share * fast**lag) / (1 - share)
    swinging = _SWING_PERSISTENCE**lag * np.cos(lag * np.pi / 6)

    rules = []
    for stay, swing, trend, noise in product(_LEVEL_PERSISTENCES, _SWING_SHARES, _GROWTH_VARIANCES, _NOISE_VARIANCES):
        growth = trend * (lasting + swing * swinging) + _DRIFT_VARIANCE * (1 + trend) * (stay == 1)
        covariance = level(stay) + months**2 * growth + noise / months * level(0.0)
        rules.append(np.linalg.solve(covariance[:length, :length], covariance[:length, length:]).cumsum(1))
    return np.stack(rules)
