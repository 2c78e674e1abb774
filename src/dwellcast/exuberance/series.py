"""What is tested: prices or a ratio, for each region and for the market. No value here depends on a later one."""

from __future__ import annotations

import numpy as np

from dwellcast.data.calendar import Frequency
from dwellcast.data.gaps import carried_forward
from dwellcast.detection.robust import earlier
from dwellcast.exuberance.statistic import Series


def with_market(values: Series, frequency: Frequency) -> Series:
    """One more row: an index that grows by the mean of the regions' log changes, so that none moves it by joining.

    A region's change counts when it is reported, if that is within a quarter of its last report.
    """
    logs, seen = np.log(values), np.isfinite(values)
    change = logs - earlier(carried_forward(logs), 1)
    # A quarterly series among monthly ones counts in every month, and reports its three months' change in one.
    covered = np.isfinite(earlier(quarterly_means(logs, frequency), 1))
    growth = np.where(covered, np.nan_to_num(change), 0).sum(0) / np.maximum(covered.sum(0), 1)
    return np.vstack([values, np.where(seen.any(0), 100 * np.exp(growth.cumsum()), np.nan)])


def quarterly_means(values: Series, frequency: Frequency) -> Series:
    """The mean of what was observed in the three months to each period."""
    total, count = np.zeros(values.shape), np.zeros(values.shape)
    for lag in range(frequency.periods_in(3)):
        past = earlier(values, lag)
        total += np.nan_to_num(past)
        count += np.isfinite(past)
    return total / np.where(count > 0, count, np.nan)


def above_norm(values: Series, least: int) -> Series:
    """The fraction by which each value exceeds the geometric mean of those in earlier periods.

    It is NaN until `least` periods after the first value.
    """
    logs = np.log(values)
    count = np.isfinite(logs).cumsum(1)
    norm = earlier(np.nancumsum(logs, 1) / np.maximum(count, 1), 1)
    return np.where((count > 0).cumsum(1) > least, np.expm1(logs - norm), np.nan)
