from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import block_diag

from dwellcast.data.simulate_sales import simulate_sales
from dwellcast.reconstruction.history import History
from dwellcast.reconstruction.methods import StateSpace
from dwellcast.reconstruction.model import buildings, state_space
from dwellcast.reconstruction.model.variances import Variances, random_walk


def simulated(**settings):
    return History.from_sales(simulate_sales(**({"regions": 3, "months": 36, "buildings": 12} | settings)).sales)


def test_a_centred_random_walk_is_a_cumulated_sum_less_its_mean():
    weights = np.array([1.0, 3, 0, 2, 0])
    steps = (np.eye(5) - weights / weights.sum()) @ np.tri(5)
    np.testing.assert_allclose(random_walk(np.arange(5), weights), steps @ steps.T, atol=1e-12)


def test_the_posterior_is_that_of_one_dense_gaussian():
    history = replace(simulated(months=10, buildings=3, monthly_sales=6), floor=None)
    history = replace(history, units=history.units.with_columns(area=history.units["area"].clip(55, 61)))
    variances, weights = Variances(), np.random.default_rng(0).uniform(0.2, 1, len(history.price))
    fit = state_space.fit(history, variances=variances, weights=weights)
    quality, design, months = fit.quality, fit.paths.design, np.arange(history.months)
    unit, month = np.indices((len(history.units), history.months)).reshape(2, -1)

    def same(group):
        return group[unit][:, None] == group[unit]

    effects = [np.eye(history.months)[month], *(trait[unit, None] * design.shares[month] for trait in quality.traits)]
    market, region = (np.tensordot(each, design.terms, 1) for each in (variances.market, variances.region))
    shared = np.hstack(effects) @ market @ np.hstack(effects).T
    shared += same(history.region) * (np.hstack(effects) @ region @ np.hstack(effects).T)
    walk, swing = random_walk(months, np.ones(history.months)), np.exp(-abs(months[:, None] - months) / 12)
    terms = np.stack([np.ones_like(walk), walk, swing, np.outer(quality.cycle, quality.cycle)])[:, month][..., month]
    levels = quality.building, quality.size_class, np.arange(len(history.units))
    assert len({level.max() for level in levels}) == 3
    local = sum(same(level) * np.tensordot(v, terms, 1) for level, v in zip(levels, variances.local[:3], strict=True))

    sold, noise = history.unit * history.months + history.month, block_diag(*variances.noise / weights)
    prior = shared + local
    expected = prior[:, sold] @ np.linalg.solve(prior[sold][:, sold] + noise, np.log(history.price) - fit.centre)
    mean, variance = fit.predict(levels[2])
    np.testing.assert_allclose(mean.ravel(), fit.centre + expected + fit.unusual[unit], atol=1e-9)
    assert not fit.unusual[np.bincount(history.unit) > 1].any()

    doubt = np.diag(local - local[:, sold] @ np.linalg.solve(local[sold][:, sold] + noise, local[sold]))
    rest = fit.paths.level_variance[history.region] + fit.noise[:, None]
    np.testing.assert_allclose((variance - rest).ravel(), doubt, atol=1e-10)


@pytest.mark.parametrize(("noise", "step"), [(0.02, 0.02), (0.1, 0.005)])
def test_planted_variances_are_found(noise, step):
    rng = np.random.default_rng(0)
    value = rng.normal(12, 0.3, (300, 1)) + rng.normal(0, step, (300, 48)).cumsum(axis=1)
    grid = np.where(rng.random(value.shape) < 0.5, np.exp(rng.normal(value, noise)), np.nan)
    variances = state_space.fit(History.from_grid(grid)).variances
    assert np.sqrt(variances.noise) == pytest.approx(noise, rel=0.15)
    assert np.sqrt(variances.yearly_drift / 12) == pytest.approx(step, abs=0.004)


def test_tails_are_estimated():
    rng = np.random.default_rng(0)
    light, heavy = (np.exp(12 + 0.05 * rng.standard_t(degrees, (100, 40))) for degrees in (100, 3))
    assert state_space.fit(History.from_grid(light)).degrees >= 15
    assert state_space.fit(History.from_grid(heavy)).degrees <= 5


@pytest.mark.parametrize("as_of", [False, True])
@pytest.mark.parametrize("factor", [1e-5, 0.5, 10])
def test_one_wild_price_moves_no_filled_month(factor, as_of):
    history = simulated(regions=1, months=20, outliers=0)
    sale = np.flatnonzero((history.observed_months[history.unit] == 8) & (history.month > 12))[0]
    wild = replace(history, price=history.price * np.where(np.arange(len(history.price)) == sale, factor, 1))
    before, after = (StateSpace().reconstruct(each, as_of=as_of) for each in (history, wild))
    assert np.nanmax(np.abs(after.price / before.price - 1)[~before.observed]) < 0.02


def test_a_wild_first_sale_does_not_move_its_neighbours_as_of_that_month():
    history = simulated(regions=1, months=20, outliers=0)
    units = history.units.with_columns(area=80.0)
    sale = np.flatnonzero(np.diff(history.unit, prepend=-1) * (history.month > 10))[0]
    prices = history.price / history.units["area"].to_numpy()[history.unit] ** 0.8
    wild = prices * np.where(np.arange(len(prices)) == sale, 1e-5, 1)
    before, after = (
        StateSpace().reconstruct(replace(history, units=units, price=p), as_of=True) for p in (prices, wild)
    )
    assert np.nanmax(np.abs(np.delete(after.price / before.price - 1, history.unit[sale], axis=0))) < 0.03


def test_the_planted_floor_premium_is_found_and_sharpens_the_fit():
    history = simulated()
    fit = state_space.fit(history)
    assert np.polyfit(np.log(history.floor), fit.quality.floor_premium, 1)[0] == pytest.approx(0.03, abs=0.004)
    assert fit.variances.noise < 0.8 * state_space.fit(replace(history, floor=None)).variances.noise


def test_bands_cover_hidden_sales():
    history = simulated(regions=6)
    hidden = (history.month % 4 == history.unit % 4) & (history.observed_months[history.unit] > 12)
    result = StateSpace().reconstruct(history.where(~hidden))
    for level in (80, 95):
        low, high = (result.bands[f"price_{side}{level}"][history.unit, history.month] for side in ("lo", "hi"))
        inside = (low < history.price) & (history.price < high)
        assert 100 * inside[hidden].mean() == pytest.approx(level, abs=4)


@pytest.mark.parametrize(
    ("module", "limit", "value"), [(state_space, "_BATCH_NUMBERS", 40_000), (buildings, "LARGEST_BLOCK", 40)]
)
def test_working_in_pieces_changes_little(monkeypatch, module, limit, value):
    history = simulated()
    whole = StateSpace().reconstruct(history).price
    monkeypatch.setattr(module, limit, value)
    assert 0 < np.abs(StateSpace().reconstruct(history).price / whole - 1).mean() < 0.01
