"""What the windowed models learn, on panels with a planted truth. The contract suite covers the rest."""

from dataclasses import replace
from datetime import date

import equinox as eqx
import jax
import numpy as np
import pytest

from dwellcast import DwellcastError, Gru, Lstm, Panel, Training, Transformer
from dwellcast.forecasting.windows.log_panel import LogPanel

SHORT = {"hidden": 8, "months": 4, "training": Training(epochs=15, batch=128, rate=1e-2)}
RNG = np.random.default_rng(0)
NAMES = tuple(f"R{row:02}" for row in range(40))
SIGN = np.where(np.arange(40) % 2, 1, -1)
PERMITS = RNG.normal(size=(40, 100))
# Next month's growth is 2% for each permit this month, 1% up or down by region, and noise.
GROWTH = 0.02 * np.roll(PERMITS, 1, axis=1) + 0.01 * SIGN[:, None] + RNG.normal(0, 0.002, (40, 100))
PANEL = Panel(
    regions=NAMES,
    start=date(2000, 1, 1),
    price=1e5 * np.exp(GROWTH.cumsum(1)),
    covariates={"permits": 50 + 10 * PERMITS, "schools": np.full((40, 100), 3.0)},
)


@pytest.fixture(scope="module")
def fitted():
    return Gru(**SHORT).fit(PANEL)


def changes(fitted, panel):
    """The forecast change in log price [region, horizon]."""
    history, predictor = LogPanel(panel), fitted.predictor.matched(panel)
    return history.apply(predictor, history.now(), predictor.length)[:, 0] - np.log(panel.price[:, -1:])


@pytest.mark.parametrize("architecture", [Lstm, Gru, Transformer])
def test_a_covariate_and_a_trend_are_learned(architecture):
    fitted = architecture(**SHORT).fit(PANEL)
    error = changes(fitted, PANEL)[:, 0] - (0.02 * PERMITS[:, -1] + 0.01 * SIGN)
    assert np.abs(error).mean() < 0.005  # Without the covariate it would be 0.016.


def test_regions_are_found_by_name_and_a_stranger_is_neutral(fitted):
    flat = replace(
        PANEL, price=np.full((40, 100), 1e5), covariates=PANEL.covariates | {"permits": np.full((40, 100), 50)}
    )
    known = changes(fitted, flat)[:, -1]
    assert known[SIGN > 0].min() > known[SIGN < 0].max()
    np.testing.assert_allclose(changes(fitted, flat.select(np.arange(40)[::-1]))[::-1, -1], known, atol=1e-6)
    strangers = changes(fitted, replace(flat, regions=tuple(f"new {name}" for name in NAMES)))[:, -1]
    assert np.ptp(strangers) < 1e-6
    assert known[SIGN < 0].mean() < strangers[0] < known[SIGN > 0].mean()


def test_covariates_are_found_by_name(fitted):
    other = {"rain": PERMITS**2, "schools": np.full((40, 100), 900.0), "permits": PANEL.covariates["permits"]}
    np.testing.assert_allclose(changes(fitted, replace(PANEL, covariates=other)), changes(fitted, PANEL), atol=1e-6)
    with pytest.raises(DwellcastError, match="covariates permits"):
        changes(fitted, replace(PANEL, covariates={"schools": PERMITS, "rain": PERMITS}))
    with pytest.raises(DwellcastError, match="covariates permits, schools"):
        fitted.forecast(replace(PANEL, covariates={}))


def test_a_missing_covariate_stands_at_its_mean(fitted):
    missing, usual = (
        replace(PANEL, covariates=PANEL.covariates | {"permits": np.full((40, 100), value)}) for value in (np.nan, 50)
    )
    np.testing.assert_allclose(changes(fitted, missing), changes(fitted, usual), atol=3e-3)


def test_the_predictor_differentiates_to_its_finite_difference(fitted):
    history, predictor = LogPanel(PANEL), fitted.predictor.matched(PANEL)
    first = history.now().select(slice(1))
    window, influence = history.window(first, predictor.length), history.influence(first, predictor.length)
    direction = np.eye(predictor.length, dtype=np.float32)[None, None, -2]

    def slopes(predictor, window):
        return jax.jvp(lambda step: predictor(window.nudged(step, influence)), (0 * direction,), (direction,))[1]

    exact = eqx.filter_jit(slopes)(predictor, window)[0, 0]
    paths = []
    for step in (1e-3, -1e-3):
        price = PANEL.price.copy()
        price[0, -2] *= np.exp(step)
        paths.append(changes(fitted, replace(PANEL, price=price))[0])
    assert np.abs(exact).max() > 0.01
    np.testing.assert_allclose(exact, (paths[0] - paths[1]) / 2e-3, atol=2e-3)
