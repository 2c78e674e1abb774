"""Tests of whether two sets of scores differ. Each gives NaN where there is too little to test."""

import numpy as np
from jaxtyping import Float
from scipy import stats

Sample = Float[np.ndarray, " item"]


def welch(a: Sample, b: Sample) -> dict[str, float]:
    """Welch's t-test of two independent samples' means."""
    if min(len(a), len(b)) < 2 or np.ptp(a) + np.ptp(b) == 0:
        return {"t": np.nan, "p": np.nan}
    result = stats.ttest_ind(a, b, equal_var=False)
    return {"t": float(result.statistic), "p": float(result.pvalue)}


def paired(differences: Sample) -> dict[str, float]:
    """The mean difference with its 95% interval, and two-sided p-values by Student's t and Wilcoxon's signed ranks."""
    differences = differences[np.isfinite(differences)]
    result = dict.fromkeys(("difference", "low", "high", "p_t", "p_wilcoxon"), np.nan)
    if len(differences):
        result["difference"] = float(differences.mean())
    if len(differences) > 1 and np.ptp(differences) > 0:
        test = stats.ttest_1samp(differences, 0)
        result["low"], result["high"] = map(float, test.confidence_interval())
        result |= {"p_t": float(test.pvalue), "p_wilcoxon": float(stats.wilcoxon(differences).pvalue)}
    return result


def holm(p: Sample) -> Sample:
    """P-values adjusted for there being several tests, by Holm's method. A NaN is not a test."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted
