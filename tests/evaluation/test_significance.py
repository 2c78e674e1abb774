import numpy as np
import pytest

from dwellcast.evaluation.significance import holm, paired, welch


def test_welch_divides_by_each_samples_own_variance():
    found = welch(np.array([1.0, 2, 3]), np.array([2.0, 4, 6, 8, 10]))
    assert found["t"] == pytest.approx(-4 / np.sqrt(1 / 3 + 10 / 5))
    assert 0.04 < found["p"] < 0.06


def test_paired_on_differences_of_one_sign():
    found = paired(np.array([1.0, 2, 3, 4, 5, np.nan]))
    assert found["p_wilcoxon"] == pytest.approx(2 / 2**5)
    assert [found["low"], found["difference"], found["high"]] == pytest.approx([1.037, 3, 4.963], abs=1e-3)


def test_nothing_to_test_gives_nan():
    assert np.isnan([paired(np.zeros(9))["p_t"], welch(np.ones(3), np.ones(3))["p"]]).all()


def test_holm():
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01, 0.03])), [0.06, np.nan, 0.03, 0.06])
