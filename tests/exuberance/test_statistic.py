import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import linregress

import dwellcast
from dwellcast.exuberance.explosive import critical_values
from dwellcast.exuberance.settings import DEFAULTS
from dwellcast.exuberance.statistic import backward_sup_adf, forward_adf


def t_ratio(levels, lags):
    """One regression, fitted row by row."""
    change = np.diff(levels)
    lagged = [change[lags - lag : len(change) - lag] for lag in range(1, lags + 1)]
    inputs = np.column_stack([levels[lags:-1], np.ones(len(change) - lags), *lagged])
    weights, (squares,), *_ = np.linalg.lstsq(inputs, change[lags:])
    return weights[0] / np.sqrt(squares / (len(inputs) - inputs.shape[1]) * np.linalg.inv(inputs.T @ inputs)[0, 0])


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(0, 3))
def test_running_sums_give_what_a_regression_for_each_window_gives(seed, lags):
    levels, rows = np.random.default_rng(seed).normal(0.3, 1, 30).cumsum(), 9
    expected = [
        max((t_ratio(levels[first : last + 1], lags) for first in range(last - rows - lags + 1)), default=np.nan)
        for last in range(30)
    ]
    np.testing.assert_allclose(backward_sup_adf(levels[None], lags=lags, shortest=rows).statistic[0], expected, 1e-6)


def test_the_forward_statistic_is_scipys():
    levels = np.random.default_rng(0).normal(size=40).cumsum()
    fit = linregress(levels[:-1], np.diff(levels))
    assert forward_adf(levels[None], shortest=10)[0, -1] == pytest.approx(fit.slope / fit.stderr)


def test_the_robust_statistic_is_weighted_least_squares_with_a_long_run_variance():
    change = np.convolve(np.random.default_rng(2).normal(0.01, 0.04, 26), np.ones(6) / 3, "valid")
    levels, roughness = np.append(0, change.cumsum()), np.append(np.nan, np.diff(change) ** 2 / 2)
    decay = DEFAULTS.volatility_decay ** np.arange(21)
    noise = [np.average(roughness[1 : last + 1], weights=decay[:last][::-1]) for last in range(1, 21)]
    weights, inputs = 1 / (np.array(noise) + DEFAULTS.least_noise**2), np.column_stack([levels[1:-1], np.ones(20)])
    inverse = np.linalg.inv(inputs.T * weights @ inputs)
    fitted = inverse @ (inputs.T * weights) @ change[1:]
    squares = weights @ (change[1:] - inputs @ fitted) ** 2
    correlation = 1 - weights @ roughness[1:] / squares
    variance = squares / 18 * (1 + correlation) / (1 - correlation)
    assert 0 < correlation < 0.9 < 1 < variance
    found = backward_sup_adf(levels[None], lags=0, shortest=20, longest=20, robust=DEFAULTS).statistic
    assert found[0, -1] == pytest.approx(fitted[0] / np.sqrt(inverse[0, 0] * variance))


def test_critical_values_are_near_the_published_ones():
    """For 200 periods, exuber gives 2.11 for GSADF, and its dates put the last period's near 1.4."""
    sequence, gsadf = critical_values(200, 27)
    assert [sequence[-1], gsadf] == pytest.approx([1.4, 2.11], abs=0.1)


def test_one_lag_reproduces_exuber(shared):
    folder = shared / "data/exuber"
    found = dwellcast.bubbles(folder / "real_prices.csv", lags=1)
    both = found.to_polars().join(pl.read_csv(folder / "statistics.csv"), on="region")
    assert len(both) == 26
    np.testing.assert_allclose(both["gsadf"], both["gsadf_right"], atol=0.001)
    theirs = set(pl.read_csv(folder / "explosive_quarters.csv", try_parse_dates=True).rows())
    above = found.sequence().filter(pl.col("statistic") > pl.col("critical"), scope="region")
    ours = set(above.select("region", "period").rows())
    assert len(ours & theirs) / len(ours | theirs) > 0.97
