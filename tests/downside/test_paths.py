from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dwellcast
from dwellcast.downside.assess import assess
from dwellcast.downside.past import price_history, underlying_logs
from dwellcast.downside.paths import stretch
from dwellcast.forecasting.underlying import Underlying


@pytest.fixture(scope="module")
def forecast():
    return dwellcast.forecast(dwellcast.simulate(regions=30, months=144).panel, horizon=36, model="momentum")


def test_paths_agree_with_the_bands_and_the_chance_of_being_below_today(forecast):
    rows = assess(forecast, paths=400).paths.join(forecast.to_polars(), on=["region", "horizon"], suffix="_forecast")
    bounds = {"price_lo95": 0.025, "price_lo80": 0.1, "price_forecast": 0.5, "price_hi80": 0.9, "price_hi95": 0.975}
    below = (pl.col("underlying_price") < pl.col("underlying_price_forecast")).mean()
    cells = rows.group_by("region", "horizon").agg(
        *((pl.col("price") < pl.col(name)).mean().alias(name) for name in bounds),
        gap=below - pl.col("chance_below_today").first(),
    )
    for name, level in bounds.items():
        np.testing.assert_allclose(cells[name], level, atol=0.006)
    assert cells["gap"].abs().max() < 0.025


def test_a_region_without_prices_has_no_figures_and_spoils_no_total(forecast):
    price = forecast.panel.price.copy()
    price[3] = np.nan
    result = dwellcast.risk(replace(forecast.panel, price=price), model="momentum", paths=5)
    assert result.to_polars()["chance_fall_10"].is_null().arg_true().to_list() == [3]
    assert result.totals_table().null_count().sum_horizontal().item() == 0
    assert len(result.paths) == 29 * 36 * 5


def test_chances_and_depths_match_brute_force(known, monkeypatch):
    # The true model has no noise, as it has these bands. Estimated from its past, a little is found.
    monkeypatch.setattr(Underlying, "lasting_share", lambda self, band: np.ones_like(band.scale))
    found = assess(known.forecast, paths=10_000, falls=[15])
    ratios, towns = np.exp(known.futures), np.array(known.panel.groups)
    totals = np.stack([ratios.mean(0), *(ratios[towns == town].mean(0) for town in sorted(set(towns)))])
    # Regions' bands are the true ones. Totals' also rest on correlations that are estimated from twenty years.
    for table, futures, within in ((found.to_polars(), ratios, 0.02), (found.totals_table(), totals, 0.035)):
        worst = np.maximum(1 - futures.min(1), 0)
        for fall in (5, 10, 15, 20):
            np.testing.assert_allclose(table[f"chance_fall_{fall}"], (worst >= fall / 100).mean(1), atol=within)
        np.testing.assert_allclose(table["chance_below_today"], (futures[:, -1] < 1).mean(1), atol=within)
        np.testing.assert_allclose(table["worst_fall_median"], np.median(worst, 1), atol=within / 5)
        np.testing.assert_allclose(table["worst_fall_1_in_20"], np.quantile(worst, 0.95, axis=1), atol=within / 3)


def test_totals_agree_with_their_forecast(known):
    forecast = dwellcast.forecast(known.panel, model="momentum", horizon=12)
    found, columns = assess(replace(forecast, totals=None)), forecast.totals.columns
    table = found.totals_table()
    np.testing.assert_allclose(table["chance_below_today"], columns["chance_below_today"][:, -1])
    np.testing.assert_allclose((found.totals.changes < 0).mean(-1), columns["chance_below_today"], atol=0.025)
    np.testing.assert_allclose(np.expm1(np.median(found.totals.changes, -1)), columns["change"], atol=1e-3)


def test_neighbours_move_together_and_falls_are_shared_more_than_rises(known):
    changes = assess(known.forecast, paths=2000).simulation.changes(np.arange(24))[:, -1]
    towns, correlation = np.array(known.panel.groups), np.corrcoef(changes)
    same = (towns[:, None] == towns) & ~np.eye(24, dtype=bool)
    assert correlation[same].mean() > correlation[towns[:, None] != towns].mean() + 0.12  # Truly 0.89 and 0.66.
    low, high = np.quantile(changes, [0.05, 0.95], axis=1, keepdims=True)
    assert (changes < low).mean(0).std() > 1.1 * (changes > high).mean(0).std()


def test_the_1_in_20_path_bottoms_out_at_the_1_in_20_fall(known):
    found = assess(known.forecast)
    lowest = found.path_table().group_by("region", maintain_order=True).agg(-pl.min("change_1_in_20"))
    both = lowest.join(found.table(), on="region")
    assert len(both) == 29
    np.testing.assert_allclose(both["change_1_in_20"], both["worst_fall_1_in_20"], atol=1e-6)


def test_a_seed_fixes_the_paths_whichever_regions_are_asked_for(known):
    first, again, other = (assess(known.forecast, paths=50, seed=seed) for seed in (1, 1, 2))
    some = first.paths.filter(region="R07")["price"]
    np.testing.assert_allclose(again.paths_of("R07")["price"], some, rtol=1e-5)
    assert not np.allclose(other.paths_of("R07")["price"], some, rtol=1e-3)


def test_the_season_and_noise_are_no_crash():
    rng, months = np.random.default_rng(0), np.arange(180)
    logs = 0.003 * months + 0.08 * np.cos(months * np.pi / 6) + rng.normal(0, 0.03, (10, 180))
    panel = dwellcast.Panel(regions=tuple("abcdefghij"), start=date(2005, 1, 1), price=100 * np.exp(logs))
    assert dwellcast.risk(panel).to_polars()["chance_fall_10"].max() < 0.05
    hindsight = underlying_logs(price_history(panel)) - np.log(100) - 0.003 * months
    assert hindsight.std() < 0.01


@given(st.lists(st.floats(-1, 1), min_size=5, max_size=5), st.integers(0, 1000))
def test_stretching_keeps_the_order_and_meets_the_quantiles(values, seed):
    draws = np.random.default_rng(seed).standard_t(4, (1, 1, 400)).astype(np.float32)
    levels, values = np.array([0.025, 0.1, 0.5, 0.9, 0.975]), np.sort(values)
    stretched = stretch(draws, levels[None, None], values[None, None])[0, 0]
    assert np.diff(stretched[draws[0, 0].argsort()]).min() > -1e-5
    assert ((stretched < values[:, None] - 1e-5).mean(1) <= levels + 1e-9).all()
    assert ((stretched < values[:, None] + 1e-5).mean(1) >= levels - 1e-9).all()
