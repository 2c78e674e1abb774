"""What each model does beyond the contract."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy import stats

import dwellcast
from dwellcast import DwellcastError, ExKan, ExKanPaper, Naive, Panel
from dwellcast.forecasting.models.ex_kan.ridge import fit_linear
from dwellcast.forecasting.models.ex_kan.tuning import Tuning

PANEL = dwellcast.simulate(regions=40, months=150, seed=1).panel


def of_logs(logs, **more):
    return Panel(regions=tuple(map(str, range(len(logs)))), start=date(2000, 1, 1), price=np.exp(12 + logs), **more)


def ratios(panel, model="ex-kan", **settings):
    return dwellcast.backtest(panel, models=[model], **settings).summary()["vs_naive"].to_list()


def test_the_baselines_follow_their_definitions():
    month = np.arange(48)
    panel = of_logs(0.01 * month[None], volume=(100 + month % 12)[None] * 2.0 ** (month // 12) - 1)
    price, volume, step = panel.price[0], panel.volume[0], np.arange(1, 25)
    expected = {
        "naive": (np.full(24, price[-1]), np.full(24, volume[-1])),
        "seasonal-naive": (np.tile(price[-12:], 2), np.tile(volume[-12:], 2)),
        "drift": (price[-1] * np.exp(0.01 * step), np.tile(volume[-12:], 2)),
        "momentum": (price[-1] * np.exp(0.006 * step), np.tile(volume[-12:] + 1, 2) * np.sqrt(2) - 1),
    }
    for name, paths in expected.items():
        columns = dwellcast.forecast(panel, model=name, horizon=24).columns
        np.testing.assert_allclose([columns["price"][0], columns["volume"][0]], paths, err_msg=name)


def test_the_linear_path_finds_a_line_through_outliers_and_missing_outputs():
    rng = np.random.default_rng(0)
    x, truth = rng.normal(size=(40_000, 3)), np.array([[1.0, -2], [0.5, 0], [0, 1]])
    y = x @ truth + rng.normal(0, 0.3, (40_000, 2)) + 8 * x[:, :1] * (rng.random((40_000, 2)) < 0.05)
    y[:10_000, 1] = np.nan
    np.testing.assert_allclose(fit_linear(x, y, np.ones(40_000), Tuning()), truth, atol=0.07)


def test_the_default_beats_every_baseline_on_a_simulated_market():
    scores = dwellcast.backtest(PANEL, cutoffs=6).summary()
    assert scores.sort("mape").group_by("target").first()["model"].to_list() == ["ex-kan", "ex-kan"]


def test_one_region_of_prices_gets_its_trend_and_season():
    month = np.arange(120)
    logs = 0.004 * month + 0.04 * np.sin(month * np.pi / 6) + np.random.default_rng(0).normal(0, 0.005, 120)
    assert ratios(of_logs(logs[None]))[0] < 0.3


def test_sales_that_end_a_year_early_keep_their_season():
    volume = np.where(np.arange(138) < 124, PANEL.volume[:, :138], np.nan)
    forecast = dwellcast.forecast(replace(PANEL.head(138), volume=volume)).columns["volume"]
    assert np.corrcoef(np.log(forecast).mean(0), np.log(PANEL.volume[:, 138:]).mean(0))[0, 1] > 0.9


def test_the_splines_learn_a_curve_that_the_linear_path_cannot():
    rng = np.random.default_rng(0)
    activity = rng.normal(size=(150, 132))
    # Prices jump after an unusual month of sales, whether high or low.
    growth = 0.02 * (np.abs(np.roll(activity, 1, axis=1)) - 0.8) + rng.normal(0, 0.002, (150, 132))
    panel = of_logs(growth.cumsum(1), volume=np.exp(6 + 0.2 * activity))
    known = panel.head(131)
    curved, straight = (model.fit(known).forecast(known) for model in (ExKan(splines=True), ExKan()))
    errors = [
        np.abs(np.log(result.columns["price"][:, 0] / panel.price[:, -1])).mean() for result in (curved, straight)
    ]
    assert curved.facts["spline_gain"] > 0.01
    assert straight.facts["spline_gain"] == 0
    assert errors[0] < 0.8 * errors[1]


def test_the_papers_model_has_a_network_of_twelve_inputs_and_two_outputs_for_each_horizon():
    rng = np.random.default_rng(0)
    level = rng.normal(0, 0.3, (40, 1))
    panel = of_logs(level + rng.normal(0, 0.1, (40, 100)), volume=rng.poisson(50 * np.exp(level), (40, 100)))
    fitted = ExKanPaper().fit(panel)
    shapes = {tuple(layer.weights.shape for layer in net.members.layers) for net in fitted.predictor.networks}
    assert (len(fitted.predictor.networks), shapes) == (12, {((1, 16, 9, 12), (1, 2, 9, 16))})
    error = np.abs(np.log(fitted.forecast(panel).columns["price"]) - 12 - level).mean()
    assert error < 0.7 * np.abs(np.log(panel.price[:, -1:]) - 12 - level).mean()


def test_bands_and_chances_match_a_random_walks_own():
    noise = np.repeat([0.01, 0.03], 100)[:, None]
    panel = of_logs((noise * np.random.default_rng(0).normal(size=(200, 300))).cumsum(1))
    columns = dwellcast.forecast(panel, model="naive").columns
    deviation = noise * np.sqrt(np.arange(1, 13))
    for percent in (80, 95):
        ratio = (
            np.log(columns[f"price_hi{percent}"] / columns["price"]) / deviation / stats.norm.ppf(0.5 + percent / 200)
        )
        np.testing.assert_allclose(ratio.reshape(2, 100, 12).mean(1), 1, atol=0.1)
    change = np.log(panel.price[:, -1:] / panel.price[:, -12:])
    np.testing.assert_allclose(columns["growth"], np.expm1(change), atol=1e-9)
    assert np.abs(columns["chance_of_fall"] - stats.norm.cdf(-change / deviation)).mean() < 0.02


def test_the_defaults_bands_hold_across_simulated_markets():
    markets = [dwellcast.simulate(regions=10, months=150, seed=seed).panel for seed in range(5)]
    scores = pl.concat(dwellcast.backtest(panel, models=[ExKan()], cutoffs=8).summary() for panel in markets)
    for cover80, cover95 in scores.group_by("target").agg(pl.col("cover80", "cover95").mean()).drop("target").rows():
        assert 72 < cover80 < 90
        assert 90 < cover95 < 99.5


def test_too_few_sales_counts_leave_a_forecast_of_prices():
    result = dwellcast.forecast(
        replace(PANEL, volume=np.where(np.arange(150) < 140, np.nan, PANEL.volume)), model="drift"
    )
    assert np.isnan(result.columns["volume"]).all()
    assert set(result.notes) == {"too few sales counts when the model was fitted"}


def test_a_fitted_model_refuses_another_kind_of_panel():
    with pytest.raises(DwellcastError, match="fitted on monthly price and volume"):
        Naive().fit(PANEL).forecast(replace(PANEL, volume=None))
