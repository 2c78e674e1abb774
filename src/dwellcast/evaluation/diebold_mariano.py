"""Whether one forecaster beats another by more than the luck of the period would explain."""

import numpy as np
from jaxtyping import Float
from scipy.special import stdtr


def diebold_mariano(differences: Float[np.ndarray, " origin"], steps: int) -> tuple[float, float]:
    """The statistic and two-sided p-value for loss differences at successive origins, `steps` periods ahead.

    Overlapping forecasts are allowed for through their autocovariances, and few origins by the correction of Harvey,
    Leybourne and Newbold (1997). The variance is a sum of 2 steps - 1 noisy terms, so Student's t has that many times
    fewer degrees of freedom than theirs, with which twice as many true nulls are rejected as should be. NaN where the
    origins are too few, or the difference never varies.
    """
    count = len(differences)
    if count <= steps + 1 or np.ptp(differences) == 0:
        return np.nan, np.nan
    centred, lags = differences - differences.mean(), np.arange(steps)
    covariances = np.correlate(centred, centred, "full")[count - 1 + lags] / count
    # The plain sum is right for overlapping errors, but can fall below zero. Bartlett's weights never let it.
    variance = max(2 * weights @ covariances - covariances[0] for weights in (np.ones(steps), 1 - lags / steps))
    correction = (count + 1 - 2 * steps + steps * (steps - 1) / count) / count
    statistic = differences.mean() * np.sqrt(correction * count / variance)
    return float(statistic), float(2 * stdtr((count - 1) / (2 * steps - 1), -abs(statistic)))
