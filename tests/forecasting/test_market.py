"""The market's path, covariates, scenarios, totals and the bands' finer points."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import signal, stats

import dwellcast
from dwellcast import DwellcastError, ExKan, Naive, Panel

MONTH = np.arange(168)


def of_logs(logs, **more):
    return Panel(regions=tuple(map(str, range(len(logs)))), start=date(2000, 1, 1), price=np.exp(12 + logs), **more)


def forecast(panel, **settings):
    return dwellcast.forecast(panel, **settings)


def test_sales_follow_the_number_of_working_days():
    edges = (np.datetime64("2000-01") + np.arange(169).astype("m8[M]")).astype("datetime64[D]")
    volume = 50.0 * np.busday_count(edges[:-1], edges[1:]) * np.random.default_rng(0).lognormal(0, 0.003, (1, 168))
    made = forecast(of_logs(np.zeros((1, 168)), volume=volume).head(156)).columns["volume"]
    assert np.abs(made / volume[:, 156:] - 1).mean() < 0.4 * np.abs(volume[:, 144:156] / volume[:, 156:] - 1).mean()


def test_one_frozen_month_is_not_taken_for_a_slump():
    panel = dwellcast.simulate(regions=10, months=120).panel
    frozen = replace(panel, volume=panel.volume * np.where(np.arange(120) == 119, 0.3, 1))
    assert (forecast(frozen).columns["volume"] / forecast(panel).columns["volume"]).mean() > 0.65


def test_a_series_that_stops_early_is_forecast_across_the_gap():
    volume = np.where(MONTH < 162, 1000 * np.exp(0.01 * MONTH), np.nan)[None]
    made = forecast(of_logs(np.zeros((1, 168)), volume=volume)).columns["volume"][0]
    np.testing.assert_allclose(np.log(made[0] / volume[0, 161]), 0.07, atol=0.03)
    unbroken = forecast(of_logs(np.zeros((1, 162)), volume=volume[:, :162])).columns["volume"][0]
    np.testing.assert_allclose(made[:6], unbroken[6:], rtol=0.002)


def test_the_markets_price_follows_a_lasting_rise_in_its_sales():
    rng = np.random.default_rng(0)
    sales = rng.normal(0, 0.04, 168).cumsum() + 0.3 * (MONTH > 163)
    price = 0.5 * signal.lfilter([0, 0.1], [1, -0.9], sales) + rng.normal(0, 0.002, 168).cumsum()
    panel = of_logs(price[None], volume=np.exp(7 + sales)[None])
    with_sales, without = (
        dwellcast.backtest(each, models=[ExKan()]).summary()["mape"][0] for each in (panel, replace(panel, volume=None))
    )
    assert with_sales < without
    assert (
        np.log(forecast(panel).columns["price"] / forecast(replace(panel, volume=None)).columns["price"])[0, -1] > 0.02
    )


def test_a_season_that_has_shrunk_is_forecast_at_its_new_size():
    wave = np.cos(MONTH * np.pi / 3)
    logs = (
        0.003 * MONTH + np.where(MONTH < 120, 0.03, 0.01) * wave + np.random.default_rng(0).normal(0, 0.001, (1, 168))
    )
    path = np.log(forecast(of_logs(logs)).columns["price"][0]) - 0.003 * MONTH[:12]
    assert path @ wave[:12] / 6 == pytest.approx(0.01, abs=0.003)


@pytest.mark.parametrize("growth", [-0.03, 0, 0.25])
def test_a_steady_market_keeps_its_own_growth(growth):
    logs = growth * MONTH / 12 + np.random.default_rng(0).normal(0, 0.0005, (3, 168))
    assert np.log1p(forecast(of_logs(logs)).columns["growth"][:, -1]).mean() == pytest.approx(growth, abs=0.006)


def test_four_years_ahead_stays_plausible_after_a_boom():
    logs = np.cumsum(np.where(MONTH > 150, 0.02, 0.002) + np.random.default_rng(0).normal(0, 0.002, (8, 168)), axis=1)
    growth = forecast(of_logs(logs), horizon=48).columns["growth"].mean(0)
    assert 0 < growth[47] < 0.7 * growth[11] < 0.7 * np.expm1(0.24)


@pytest.fixture(scope="module")
def driven():
    """Sales fall in the months after a national rate rises. Prices fall after a region's own stock rises."""
    rng = np.random.default_rng(0)
    rate = np.exp(1.6 + rng.normal(0, 0.05, 168).cumsum())
    stock = rng.normal(0, 0.05, (30, 168)).cumsum(1)
    felt = [signal.lfilter([0, 0.25], [1, -0.75], series - series[..., :1]) for series in (np.log(rate), stock)]
    return of_logs(
        -0.2 * felt[1] + rng.normal(0, 0.002, (30, 168)).cumsum(1),
        volume=np.exp(7 - 0.8 * felt[0] + rng.normal(0, 0.02, (30, 168)) + rng.normal(0, 0.02, 168)),
        covariates={"rate": np.tile(rate, (30, 1)), "stock": np.exp(6 + stock)},
    )


def test_covariates_that_lead_lower_the_error(driven):
    with_them, without = (
        dwellcast.backtest(panel, models=[ExKan()], horizon=3).summary()["mape"].to_numpy()
        for panel in (driven, replace(driven, covariates={}))
    )
    assert (with_them < 0.97 * without).all()


def test_covariates_elasticities_match_finite_differences(driven):
    explained = dwellcast.explain(driven, region="3")
    for name, rows, target, effect in (("rate", np.s_[:], "volume", "V"), ("stock", 3, "price", "P")):
        grid = driven.covariates[name].copy()
        grid[rows, -3:] *= 1.00001
        changed = replace(driven, covariates=driven.covariates | {name: grid})
        after, before = (explained.fitted.forecast(panel).columns[target][3] for panel in (changed, driven))
        response = explained.to_polars().filter(direction=f"{effect}<-{name}")["response"]
        np.testing.assert_allclose(response, np.log(after / before) / 1e-5, atol=1e-3)
        assert response[5] < -0.02


def test_a_scenario_acts_from_when_it_starts_and_never_on_a_backtest(driven):
    fitted, factor = ExKan().fit(driven), np.where(np.arange(9) < 3, 1, 1.3)
    last = {name: grid[:, -1:] * np.ones(9) for name, grid in driven.covariates.items()}
    higher = {"rate": last["rate"] * factor, "stock": last["stock"] * np.where(np.arange(30)[:, None] == 4, factor, 1)}
    steady, raised = (fitted.forecast(replace(driven, scenario=scenario)).columns for scenario in (last, higher))
    np.testing.assert_allclose(raised["volume"][:, :3], steady["volume"][:, :3])
    assert np.log(raised["volume"] / steady["volume"])[:, -1].mean() == pytest.approx(-0.8 * np.log(1.3), rel=0.5)
    moved = np.log(raised["price"] / steady["price"])[:, -1]
    assert moved[4] - moved[5] == pytest.approx(-0.2 * np.log(1.3), rel=0.5)
    planned = replace(driven, scenario=higher)
    assert_frame_equal(*(dwellcast.backtest(p, models=[ExKan()], cutoffs=1).to_polars() for p in (driven, planned)))
    assert_frame_equal(ExKan().fit(planned).forecast(driven).to_polars(), fitted.forecast(driven).to_polars())


def test_a_model_needs_the_covariates_that_it_was_fitted_with(driven):
    with pytest.raises(DwellcastError, match=r"other covariates \(rate, stock\)"):
        ExKan().fit(driven).forecast(replace(driven, covariates={}))


def test_volumes_add_up_across_levels_and_totals_have_narrower_bands():
    panel = replace(dwellcast.simulate(regions=30, months=100).panel, groups=("east", "west", "west") * 10)
    table = forecast(panel).to_polars()
    sums = table.pivot("level", index="horizon", values="volume", aggregate_function="sum")
    np.testing.assert_allclose(sums["region"], sums["group"])
    np.testing.assert_allclose(sums["region"], sums["market"])
    first = table.filter(horizon=1).with_columns(width=pl.col("volume_hi80") / pl.col("volume_lo80"))
    assert first.filter(region="east")["volume"].item() == pytest.approx(first["volume"][:30:3].sum())
    average = np.average(first["price"][:30], weights=panel.volume[:, -12:].mean(1))
    assert first.filter(level="market")["price"].item() == pytest.approx(average, rel=1e-5)
    assert first.filter(level="market")["width"].item() < first.filter(level="region")["width"].min()


def test_bands_at_any_level_nest():
    levels = [1, 50, 80, 90, 95, 99.9]
    columns = forecast(dwellcast.simulate(regions=5, months=60).panel, levels=levels).columns
    names = [*(f"price_lo{level:g}" for level in levels[::-1]), "price", *(f"price_hi{level:g}" for level in levels)]
    assert (np.diff([columns[name] for name in names], axis=0) >= 0).all()
    assert (columns["price_hi90"] > columns["price_hi50"]).all()
    with pytest.raises(DwellcastError, match="a percentage"):
        forecast(dwellcast.simulate(regions=5, months=60).panel, levels=[0.9])


def widths(steps):
    columns = Naive().fit(panel := of_logs(steps.cumsum(1))).forecast(panel).columns
    return [np.abs(np.log(columns[f"price_{side}95"] / columns["price"]))[:, 0].mean() for side in ("lo", "hi")]


def test_bands_widen_at_once_when_errors_grow():
    steps = np.random.default_rng(0).normal(0, 0.01, (60, 168))
    assert sum(widths(steps * np.where(MONTH < 162, 1, 3))) > 2 * sum(widths(steps))


def test_an_old_upset_widens_the_band_of_a_stale_series_less():
    steps = np.random.default_rng(0).normal(0, 0.01, (60, 168))

    def width(steps, stale):
        logs = np.pad(steps.cumsum(1), ((0, 1), (0, stale)), constant_values=np.nan)
        logs[-1, -1] = 0
        columns = Naive().fit(panel := of_logs(logs)).forecast(panel).columns
        return np.log(columns["price_hi80"] / columns["price_lo80"])[:-1, 0].mean()

    fresh, stale = (width(steps * np.where(MONTH < 162, 1, 4), gap) / width(steps, gap) for gap in (0, 36))
    assert fresh > 2.5
    assert stale < 0.7 * fresh


def test_bands_lean_the_way_that_errors_do():
    below, above = widths(-0.01 * (stats.expon.rvs(size=(60, 168), random_state=0) - np.log(2)))
    assert below > 1.5 * above


def test_an_unrelated_covariate_that_starts_late_moves_the_forecast_little():
    panel, moves = dwellcast.simulate(regions=8, months=200).panel, []
    for seed in range(6):
        late = np.where(np.arange(200) < 176, np.nan, np.exp(np.random.default_rng(seed).normal(0, 0.05, 200).cumsum()))
        made = forecast(replace(panel, covariates={"noise": np.tile(late, (8, 1))})).columns
        moves.append(np.log(made["volume"] / forecast(panel).columns["volume"]).mean())
    plain = forecast(panel).columns
    assert np.abs(moves).mean() < 0.1 * np.log(plain["volume_hi80"] / plain["volume"]).mean()


def test_crashes_after_calm_do_not_stretch_the_band_beyond_the_record():
    rng = np.random.default_rng(0)
    steps = rng.normal(0, 0.01, (20, 168)) * np.where(MONTH % 24 < 12, 0.05, 1)
    steps[:, 12::24] -= 0.03
    assert max(widths(steps)) < 1.5 * np.quantile(np.abs(steps), 0.95)


def test_a_national_rate_moves_the_regions_that_swing_more_by_more():
    rng = np.random.default_rng(0)
    swing, rate = rng.normal(0, 0.004, 168).cumsum(), 5 + rng.normal(0, 0.1, 168).cumsum()
    logs = np.linspace(0.3, 2, 8)[:, None] * 3 * swing + rng.normal(0, 0.001, (8, 168))
    panel = of_logs(logs, covariates={"mortgage rate": np.tile(rate, (8, 1))})
    table = dwellcast.explain(panel, what_if="rates +1 point").what_if.filter(horizon=12)
    moves = table["price_change"].to_numpy()
    assert (np.diff(moves) < 0).all()
    assert moves[-1] < 2 * moves[0] < 0


def test_replicas_tell_a_national_covariate_that_matters_from_one_that_does_not(driven):
    idle = np.tile(np.exp(1.6 + np.random.default_rng(1).normal(0, 0.05, 168).cumsum()), (30, 1))
    summary = dwellcast.explain(replace(driven, covariates=driven.covariates | {"idle": idle}), region="3").summary()
    assert summary.filter(direction="V<-rate")["stable"].all()
    assert not summary.filter(direction="V<-idle")["stable"].any()
