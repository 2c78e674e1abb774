"""The pretrained KAN: its vintages, its training, and what it lets the default do."""

from dataclasses import replace
from datetime import date

import jax
import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy import signal, stats

import dwellcast
from dwellcast import DwellcastError, ExKan, Panel
from dwellcast.forecasting.bands import Band, Reversion
from dwellcast.forecasting.models.ex_kan.pretraining.examples import Augmentation, PriorExamples, draw_examples
from dwellcast.forecasting.models.ex_kan.pretraining.vintages import Pretraining, tensors, train_vintages
from dwellcast.forecasting.models.ex_kan.prior.network import KNOTS, QUANTILES, WEIGHTS, vintage

PANEL = dwellcast.simulate(regions=8, months=120, seed=4).panel
QUICK = Pretraining(hidden=8, steps=150, batch=128, rate=0.03)


def of_logs(logs, year=2005):
    return Panel(regions=tuple(map(str, range(len(logs)))), start=date(year, 1, 1), price=np.exp(12 + logs))


def trained(panel, years):
    parts = draw_examples(lambda _: panel, 1500, np.random.default_rng(0), Augmentation())
    return list(train_vintages(PriorExamples(*map(np.concatenate, zip(*parts, strict=True))), years, QUICK))


@pytest.mark.parametrize(("last", "expected"), [(1983, None), (1984, 1984), (2007, 2004), (2008, 2008), (2060, 2024)])
def test_a_forecast_takes_the_newest_vintage_that_ends_before_its_origin(last, expected):
    assert dwellcast.forecast(replace(PANEL, start=date(last - 9, 1, 1))).facts.get("kan_vintage") == expected


def test_a_vintage_is_the_same_whatever_came_after_it(tmp_path):
    logs = np.random.default_rng(0).normal(0.003, 0.01, (6, 360)).cumsum(1)
    crashed = logs - 0.02 * np.maximum(np.arange(360) - 239, 0)
    (early, late), (same, other) = (trained(of_logs(each, 1980), [2000, 2008]) for each in (logs, crashed))
    jax.tree.map(np.testing.assert_array_equal, early, same)
    assert other.usual_growth < late.usual_growth

    save_file(tensors([same, other]), path := tmp_path / "weights.safetensors")
    jax.tree.map(np.testing.assert_array_equal, vintage(2007, str(path)), same)
    assert ExKan(pretrained=str(path)).fit(PANEL).facts["kan_vintage"] == 2008


def test_training_finds_the_quantiles_of_a_curve_that_a_line_cannot_follow():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(4000, 2)).astype(np.float32)
    outcomes = (np.abs(inputs[:, :1]) + rng.normal(0, 0.5, (4000, len(KNOTS)))).astype(np.float32)
    examples = PriorExamples(inputs, outcomes, np.zeros(4000), np.zeros(4000, int), np.ones(4000), np.ones(4000, bool))
    truth = np.abs(inputs[:, :1, None]) + 0.5 * stats.norm.ppf(QUANTILES)[:, None]
    curved, straight = (
        np.abs(next(train_vintages(examples, [2000], replace(QUICK, steps=400, linear=linear))).weights(inputs) - truth)
        for linear in (False, True)
    )
    assert curved.mean() < 0.15 < 0.4 < straight.mean()


def test_the_weights_are_small():
    assert WEIGHTS.stat().st_size < 3e6


def test_a_year_of_prices_gets_bands_that_hold():
    inside = []
    for seed in range(25):
        panel = dwellcast.simulate(regions=4, months=120, seed=seed).panel.span(4 * seed - seed // 2, 120)
        columns, actual = dwellcast.forecast(panel.head(12)).columns, panel.price[:, 12:24]
        inside.append((columns["price_lo80"] <= actual) & (actual <= columns["price_hi80"]))
    assert 0.7 < np.mean(inside) < 0.95
    with pytest.raises(DwellcastError, match="needs 24"):
        dwellcast.forecast(PANEL.head(12), model=ExKan(pretrained=False))


def test_bands_stay_sane_three_years_after_a_wild_boom():
    shocks = np.random.default_rng(0).normal(0, 0.0004, (10, 84))
    growth = signal.lfilter([1], [1, -0.9], shocks + 0.003 * ((np.arange(84) > 50) & (np.arange(84) < 72)))
    columns = dwellcast.forecast(of_logs((0.004 + growth).cumsum(1), 2000), horizon=36).columns
    assert 1.3 < np.median(columns["price_hi95"][:, -1] / columns["price_lo95"][:, -1]) < 6


def steady(growth):
    rng = np.random.default_rng(1)
    logs = np.log1p(growth) * np.arange(180) / 12 + rng.normal(0, 0.003, 180).cumsum() + rng.normal(0, 0.005, (6, 180))
    return dwellcast.forecast(of_logs(logs), horizon=60).columns


def test_fifteen_years_of_decline_are_not_forecast_to_end():
    assert steady(-0.03)["growth"][:, 11::12].max() < 0.005


def test_fifteen_years_of_inflation_leave_little_chance_of_a_fall():
    columns = steady(0.6)
    assert columns["chance_of_fall"][:, 11:36].max() < 0.1
    assert columns["chance_below_today"][:, 11:36].max() < 0.05


def test_the_underlying_price_has_neither_the_season_nor_the_last_months_noise():
    rng, month = np.random.default_rng(0), np.arange(120)
    level = 0.003 * month + rng.normal(0, 0.002, (40, 120)).cumsum(1)
    logs = level + 0.05 * np.cos((month + 1) * np.pi / 6) + rng.normal(0, 0.04, (40, 120))
    columns = dwellcast.forecast(of_logs(logs)).columns
    errors = np.log(columns["underlying_price"][:, 0]) - 12 - level[:, -1]
    assert abs(errors.mean()) < 0.01
    assert errors.std() < 0.5 * 0.04
    assert ((columns["change"][:, -1] < 0) == (columns["chance_below_today"][:, -1] > 0.5)).all()


def test_far_bands_are_drawn_toward_the_usual_width_and_near_ones_left_alone():
    years, reversion = np.tile(np.arange(1, 61) / 12, (3, 1)), Reversion()
    widths = np.array([[0.8], [1], [1.25]]) * reversion.yearly_width * years
    factor = reversion.factor(Band.through(np.stack([-widths, -widths / 2, widths / 2, widths])), years)
    np.testing.assert_allclose(factor[:, 0], 1, atol=0.01)
    np.testing.assert_allclose(factor[:, 35], [0.8**-0.5, 1, 1.25**-0.5], atol=1e-3)
    np.testing.assert_array_equal(factor[:, 59], factor[:, 35])
