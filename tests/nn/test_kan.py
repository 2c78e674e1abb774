import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BSpline
from scipy.special import expit

from dwellcast.nn.kan import KANLayer
from dwellcast.nn.splines import BOUND, spline_basis

POINTS = np.linspace(-4 * BOUND, 4 * BOUND, 241)


def scipy_basis(x, grid, derivative=0):
    knots = -BOUND + 2 * BOUND / grid * np.arange(-3, grid + 4)
    splines = [BSpline.basis_element(knots[first : first + 5], extrapolate=False) for first in range(grid + 3)]
    return np.nan_to_num([spline(x, derivative) for spline in splines])


@pytest.mark.parametrize("grid", [1, 3, 5, 12])
def test_the_basis_and_its_slope_match_scipy(grid):
    values, slopes = jax.jvp(lambda x: spline_basis(x, grid), (POINTS,), (np.ones_like(POINTS),))
    np.testing.assert_allclose(values, scipy_basis(POINTS, grid), atol=1e-5)
    np.testing.assert_allclose(slopes, scipy_basis(POINTS, grid, derivative=1), atol=1e-5)


@given(st.floats(-BOUND, BOUND), st.integers(1, 8))
def test_on_the_grid_at_most_four_splines_share_a_total_of_one(x, grid):
    values = np.array(spline_basis(np.float32(x), grid))
    assert values.sum() == pytest.approx(1, abs=1e-5)
    assert (values > 1e-9).sum() <= 4


def test_a_layer_is_the_published_sum():
    rng = np.random.default_rng(0)
    layer, x = KANLayer(4, 3, grid=5, rng=rng), rng.normal(0, 2, (4, 50))
    base = layer.weights[:, 0] @ (x * expit(x))
    splines = np.einsum("jmi,mib->jb", layer.weights[:, 1:], scipy_basis(x, 5))
    np.testing.assert_allclose(layer(x), base + splines, atol=1e-5)


def test_a_layers_own_derivative_matches_scipy():
    layer = KANLayer(1, 3, grid=5, rng=np.random.default_rng(0))
    slopes = jax.jvp(layer, (POINTS[None],), (np.ones((1, len(POINTS))),))[1]
    base = expit(POINTS) * (1 + POINTS * expit(-POINTS))
    np.testing.assert_allclose(slopes, layer.weights[..., 0] @ [base, *scipy_basis(POINTS, 5, 1)], atol=1e-5)
