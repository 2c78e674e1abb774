from dataclasses import replace

import jax
import numpy as np
import pytest

from dwellcast.nn.kan import KAN
from dwellcast.nn.training import Examples, Training, absolute_error

TRAINING = Training(seeds=(0, 7), epochs=40, batch=64, rate=1e-2)


def examples(rows, seed, sign=1):
    x = np.random.default_rng(seed).uniform(-2, 2, (rows, 2)).astype(np.float32)
    y = sign * (np.sin(2 * x[:, :1]) + x[:, 1:] ** 2)
    return Examples(x, (y, np.ones_like(y)))


def fit(training, validation):
    return training.fit(lambda s: KAN([2, 4, 1], seed=s), absolute_error, examples(1500, 0), validation)


@pytest.fixture(scope="module", autouse=True)
def optimised():
    """Rounding grows in training, so these tests need the code that users get, and not the quickly compiled one."""
    jax.config.update("jax_disable_most_optimizations", False)
    yield
    jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture(scope="module")
def trained():
    return fit(TRAINING, examples(301, 1))


def test_it_learns_a_planted_curve(trained):
    x, (y, _) = examples(2500, 2)
    assert np.abs(trained(x) - y).mean() < 0.05


def test_the_kept_weights_are_those_with_the_reported_loss(trained):
    x, (y, _) = examples(301, 1)
    np.testing.assert_allclose(np.abs(trained.each(x) - y).mean((1, 2)), trained.best_loss, rtol=1e-4)


def test_a_seed_trains_the_same_alone_as_in_company(trained):
    alone, x = fit(replace(TRAINING, seeds=(7,)), examples(301, 1)), examples(20, 2).inputs
    np.testing.assert_allclose(alone(x), trained.each(x)[1], atol=1e-5)
    assert np.abs(trained.each(x)[0] - trained.each(x)[1]).max() > 1e-3


def test_training_that_validation_contradicts_is_undone():
    ensemble, x = fit(TRAINING, examples(301, 1, sign=-1)), examples(20, 2).inputs
    np.testing.assert_allclose(ensemble.each(x)[0], KAN([2, 4, 1], seed=TRAINING.seeds[0])(x), atol=1e-6)
