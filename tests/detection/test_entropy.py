import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import jensenshannon
from scipy.stats import gaussian_kde

from dwellcast.detection.entropy import GRID, MARGIN, sliding_entropy


def by_scipy(now, before, points):
    densities = [gaussian_kde(window[~np.isnan(window)]) for window in (now, before)]
    margin = MARGIN * max(density.covariance[0, 0] for density in densities) ** 0.5
    grid = np.linspace(np.nanmin([now, before]) - margin, np.nanmax([now, before]) + margin, points)
    p, q = (density(grid) for density in densities)
    return -np.trapezoid(p * np.log(p + 1e-300), grid), jensenshannon(p, q) ** 2


@pytest.mark.parametrize("shift", [1, 12])
@pytest.mark.parametrize(("points", "tolerance"), [(GRID, 1e-4), (2000, 5e-3)])
def test_matches_scipy_on_the_same_grid_and_on_a_fine_one(shift, points, tolerance):
    values = 250_000 + 1000 * np.random.default_rng(0).normal(size=(2, 40))
    values[1, [5, 20, 21]] = np.nan
    found = sliding_entropy(values, 12, shift=shift)
    assert np.isnan(found.divergence[:, : 11 + shift]).all()
    for row, series in enumerate(values):
        for end in range(12 + shift, 41):
            entropy, divergence = by_scipy(series[end - 12 : end], series[end - shift - 12 : end - shift], points)
            assert found.divergence[row, end - 1] == pytest.approx(divergence, abs=tolerance)
            assert found.entropy[row, end - 1] == pytest.approx(entropy, abs=0.01)


def test_constant_windows_are_equal_or_as_far_apart_as_can_be():
    divergence = sliding_entropy(np.repeat([5.0, 5.0, 9.0], 6), 6, shift=6).divergence
    assert divergence[[11, 17]] == pytest.approx([0, np.log(2)], abs=1e-5)


def test_empty_windows_and_short_series_give_nan():
    assert np.isnan(sliding_entropy(np.full(30, np.nan), 12).divergence).all()
    assert np.isnan(sliding_entropy(np.arange(5.0), 12).entropy).all()


@given(arrays(float, 20, elements=st.integers(0, 1000).map(float)), st.sampled_from([0.01, 1000.0]))
def test_divergence_is_bounded_and_ignores_units(values, factor):
    divergence = sliding_entropy(values, 6).divergence[6:]
    assert ((divergence >= 0) & (divergence <= np.log(2) + 1e-6)).all()
    assert sliding_entropy(values * factor, 6).divergence[6:] == pytest.approx(divergence, abs=1e-4)


def test_every_third_window_is_the_same_as_in_the_full_sequence():
    values = np.random.default_rng(1).normal(size=(3, 41))
    full, some = (np.array(sliding_entropy(values, 6, shift=6, every=every)) for every in (1, 3))
    np.testing.assert_allclose(some[..., ::-3], full[..., ::-3], atol=1e-6)
    assert np.isnan(some[..., -2::-3]).all()
