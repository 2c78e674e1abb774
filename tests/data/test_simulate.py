import numpy as np
import pytest
from scipy.spatial.distance import pdist

from dwellcast import DwellcastError, simulate

MARKET = simulate(regions=300, months=240, elasticity=0.05)
LOCAL = np.log(MARKET.panel.values) - (MARKET.cycle + MARKET.season)[:, None]


def test_the_seed_decides_everything():
    first, again, other = (simulate(regions=3, months=30, seed=seed).panel.values for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first[0] != other[0]).all()


def test_the_true_response_is_what_a_regression_finds_in_the_data():
    price, activity = LOCAL[0], LOCAL[1] - LOCAL[1].mean(1, keepdims=True)
    now = np.arange(6, 228)
    lags = [activity[:, now - lag] for lag in range(6)] + [price[:, now] - price[:, now - lag] for lag in (1, 2, 3)]
    later = np.stack([(price[:, now + step] - price[:, now]).ravel() for step in range(1, 13)], axis=1)
    fitted = np.linalg.lstsq(np.stack([lag.ravel() for lag in lags], axis=1), later)[0]
    np.testing.assert_allclose(fitted[:3].sum(0), MARKET.true_response(12), rtol=0.12)


def test_nearby_regions_move_together():
    apart, alike = pdist(MARKET.panel.coordinates), 1 - pdist(np.diff(LOCAL[0]), "correlation")
    assert alike[apart < 1].mean() > alike[apart > 12].mean() + 0.1


@pytest.mark.parametrize("settings", [{"regions": 0}, {"months": 10**6}, {"regions": 10**9}, {"seed": -1}])
def test_impossible_sizes_are_refused(settings):
    with pytest.raises(DwellcastError):
        simulate(**settings)
