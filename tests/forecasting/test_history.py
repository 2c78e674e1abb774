from dataclasses import replace
from datetime import date

import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dwellcast import ExKan, Panel, simulate
from dwellcast.forecasting.windows.log_panel import LogPanel, Rows
from dwellcast.forecasting.windows.season import SeasonSettings, estimate_season
from dwellcast.forecasting.windows.split import split_rows

PANEL = simulate(regions=10, months=72).panel


def of_logs(logs, **more):
    return Panel(regions=tuple("abcdefghij"[: len(logs)]), start=date(2000, 1, 1), price=np.exp(logs), **more)


def test_the_market_does_not_jump_when_a_dear_region_enters_or_a_month_is_missing():
    logs = np.array([[10.0], [14.0]]) + 0.01 * np.arange(40)
    logs[1, :20] = logs[:, 30] = np.nan
    history = LogPanel(of_logs(logs))
    expected = 0.01 * np.where(np.arange(40) == 30, 29, np.arange(40))
    np.testing.assert_allclose(history.market(np.array([39]), 40).values[0, 0], expected, atol=1e-12)


def test_neighbours_are_the_six_nearest_across_the_date_line():
    logs = np.arange(9)[:, None] * 0.01 * np.arange(24) + 10
    history = LogPanel(of_logs(logs, coordinates=[[0, lon] for lon in (179, -179, -178, 178, 177, 176, -177, 0, 100)]))
    nearby = history.window(history.now(), 2).nearby
    np.testing.assert_allclose(nearby[0, 0], 0.035 - 0.04)


@given(st.integers(0, 1000), st.integers(30, 70))
def test_a_window_holds_nothing_from_after_its_origin(seed, origin):
    rng = np.random.default_rng(seed)
    price, volume, schools = np.where(rng.random((3, 10, 72)) < 0.25, np.nan, [*PANEL.values, rng.random((10, 72))])
    panel = replace(PANEL, price=price, volume=volume, covariates={"schools": schools})
    rows = Rows(np.arange(10), np.full(10, origin))
    whole, cut = (LogPanel(known).window(rows, 48) for known in (panel, panel.head(origin + 1)))
    jax.tree.map(np.testing.assert_array_equal, whole, cut)


def test_covariates_are_interpolated_only_between_known_values():
    schools = np.array([[np.nan, 2, np.nan, np.nan, 8, np.nan, 20]])
    history = LogPanel(of_logs(np.ones((1, 7)), covariates={"schools": schools}))
    window = history.window(Rows(np.array([0, 0]), np.array([5, 6])), 6)
    np.testing.assert_allclose(window.covariates[:, 0], [[np.nan, 2, 4, 6, 8, 8], [2, 4, 6, 8, 14, 20]])


def test_past_market_forecasts_are_those_that_would_have_been_made():
    def past(panel):
        return ExKan()._fit_market(LogPanel(panel), 96, 12, np.ones((1, panel.length)), np.zeros((2, 0)))[1]

    np.testing.assert_allclose(past(PANEL)[:50], past(PANEL.head(50)), atol=1e-9)


def test_the_season_is_found_under_a_trend_and_a_one_off_month():
    month, rng = np.arange(96), np.random.default_rng(0)
    season = 0.2 * np.sin(month * np.pi / 6)
    logs = 10 + 0.01 * month + season + rng.normal(0, 0.01, 96) - 0.7 * (month == 87)
    found = estimate_season(LogPanel(of_logs(logs[None])).market(np.array([95]), 96), 12, SeasonSettings())
    np.testing.assert_allclose(found.ahead(12)[0, 0], season[:12], atol=0.025)


def test_no_outcome_is_on_both_sides_of_the_split():
    history = LogPanel(PANEL)
    rows, _ = history.examples(10**6, lookback=1)
    split = split_rows(rows, history.outcomes(rows, 12))
    falls = np.where(np.isfinite(split.outcomes), rows.origin[:, None, None] + np.arange(1, 13), np.nan)
    assert np.nanmax(falls[split.train]) + 1 == np.nanmin(falls[split.validation])
    assert 0.15 < split.validation.mean() < 0.25
