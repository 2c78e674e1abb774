"""What `explain` gives beyond the elasticities themselves."""

import re
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dwellcast
from dwellcast import DwellcastError, Panel
from dwellcast.explanation.contributions import sentence
from dwellcast.explanation.regimes import regimes_at
from dwellcast.explanation.what_if import WhatIf
from dwellcast.forecasting.predictor import CAUSES
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.report.explanation_page import explanation_page

MARKET = dwellcast.simulate(regions=60, months=144, elasticity=0.05)


@pytest.fixture(scope="module")
def explained():
    price, volume = MARKET.panel.values
    volume[0, -3:] *= 1.5
    price[1, -5:] = np.nan
    return dwellcast.explain(replace(MARKET.panel, price=price, volume=volume))


def test_contributions_add_up_to_the_forecast(explained):
    table, panel = explained.contributions, explained.panel
    last = np.where(np.isnan(panel.price[:, -1]), panel.price[:, -6], panel.price[:, -1])
    change = explained.fitted.forecast(panel).columns["price"] / last[:, None] - 1
    np.testing.assert_allclose(table["change"], change.ravel(), atol=1e-7)
    np.testing.assert_allclose(table.select(list(CAUSES)[:-1]).sum_horizontal(), change.ravel(), atol=1e-7)


def test_contributions_find_the_planted_causes(explained):
    table = explained.contributions
    assert table.filter(horizon=12).sort("volume")["region"][-1] == "Region 01"
    season = table.filter(pl.col("region") != "Region 02").group_by("horizon").agg(pl.col("season").mean())
    np.testing.assert_allclose(
        season.sort("horizon")["season"], MARKET.season[0, :12] - MARKET.season[0, -1], atol=0.004
    )


@given(st.lists(st.floats(-0.2, 0.2), min_size=5, max_size=5))
def test_the_figures_in_a_sentence_add_up(parts):
    text = sentence({"region": "Town", "change": sum(parts)} | dict(zip(CAUSES, parts, strict=False)), "2030-01")
    way, total = re.search(r"(rise|fall) ([\d.]+)%", text).groups()
    shown = [float(number) for number in re.findall(r"([-+][\d.]+) from", text)]
    assert sum(shown) == pytest.approx(float(total) * (1 if way == "rise" else -1), abs=1e-9)
    np.testing.assert_allclose(shown, 100 * np.array(parts), atol=0.1001)


def test_a_planted_effect_is_stable_and_an_absent_one_is_not(explained):
    summary = explained.summary()
    assert summary.filter(direction="P<-V")["stable"].all()
    absent = dwellcast.explain(dwellcast.simulate(regions=60, months=144, elasticity=0).panel).summary()
    assert absent.filter(direction="V<-P")["stable"].mean() < 0.5
    assert not absent.filter(direction="P<-V")["stable"].any()
    table = explained.to_polars()
    assert table.select(pl.col("response").is_between("seed_low", "seed_high").all()).item()


def test_a_what_if_moves_the_forecast_as_the_simulator_would(explained):
    supposed = replace(
        explained, rows=np.array([7]), supposing=WhatIf.parse("sales 20% lower over the last three months")
    )
    np.testing.assert_allclose(supposed.what_if["price_change"], 0.8 ** MARKET.true_response(12) - 1, rtol=0.25)
    assert "With sales 20% lower over the last 3 months" in supposed.lines()[-1]


@pytest.mark.parametrize(
    ("text", "target", "change", "months"),
    [
        ("volume=-20%", "volume", -0.2, 3),
        ("Prices up 2.5% in the last year", "price", 0.025, 12),
        ("sales 10 % higher for 2 quarters", "volume", 0.1, 6),
    ],
)
def test_what_ifs_as_people_write_them(text, target, change, months):
    assert WhatIf.parse(text) == WhatIf(target=target, change=change, months=months)


@pytest.mark.parametrize("text", ["sales 20%", "sales -20% lower", "rates up 1%", "prices 100% lower"])
def test_an_unclear_what_if_is_refused(text):
    with pytest.raises(DwellcastError):
        WhatIf.parse(text)


def test_a_national_fall_persists():
    changes = dwellcast.explain(MARKET.panel, what_if="prices down 10% in the last three months").what_if
    assert -0.16 < changes.filter(horizon=12)["price_change"].median() < -0.06


def test_a_what_if_names_the_periods_that_it_changed():
    panel = replace(MARKET.panel, volume=np.where(np.arange(144) < 130, MARKET.panel.volume, np.nan))
    assert WhatIf.parse("sales 20% lower").periods(panel, np.arange(60)) == "2015-08 to 2015-10"


def test_a_rise_in_rates_lowers_prices_and_needs_a_rate():
    rate = np.tile(5 + np.random.default_rng(0).normal(0, 0.1, 144).cumsum(), (60, 1))
    panel = replace(MARKET.panel, covariates={"mortgage rate": rate})
    changes = dwellcast.explain(panel, what_if="rates +1 point", horizon=24).what_if.filter(horizon=24)["price_change"]
    assert -0.03 < changes.median() < -0.005
    assert changes.std() > 0
    with pytest.raises(DwellcastError, match="--with FILE"):
        dwellcast.explain(MARKET.panel, what_if="rates +1 point").lines()


def test_regimes_by_level_and_by_phase():
    logs = np.concatenate([np.zeros(30), 0.01 * np.arange(40), 0.4 - 0.005 * np.arange(30)])
    history = LogPanel(Panel(regions=("Town",), start=date(2000, 1, 1), price=np.exp(logs)[None]))
    rows = history.market_rows().select(np.array([20, 50, 69, 95]))
    expected = [("low", "steady"), ("normal", "rising"), ("high", "rising"), ("normal", "falling")]
    assert regimes_at(history, rows).rows() == expected


def test_each_kind_of_regime_covers_the_whole_sample(explained):
    rows = explained.regimes.filter(direction="P<-V", horizon=12)
    assert rows.group_by("by").agg(pl.col("count").sum())["count"].to_list() == [512, 512]
    np.testing.assert_allclose(rows["median"], MARKET.true_response(12)[-1], rtol=0.25)


def test_the_curves_rise_with_sales_and_the_page_cautions_once(explained):
    curves = explained.curves
    assert (np.diff(curves.effect[curves.names.index("sales over 36-month mean")]) > 0).all()
    page = explanation_page(replace(explained, rows=np.array([0])))
    assert page.count("not causal effects") == 1
    assert "Region 01: the price is forecast to" in page
