"""What a run works out for its report, and the words that it puts on it."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import dwellcast
from dwellcast import wording
from dwellcast.forecasting.trends import trends
from dwellcast.reconstruction import busiest
from dwellcast.report.outlook import findings
from dwellcast.report.outlook.parts import TABLES


def test_the_opening_sentences_carry_the_forecasts_own_figures(market):
    outlook, regions, unusual, trust = market.lines()
    last = market.totals.to_polars().row(11, named=True)
    assert f"at {wording.money(last['price'], 'GBP')} for December 2012, {abs(last['growth']):.1%}" in outlook
    growth, names = market.forecast.yearly_growth, market.forecast.panel.regions
    assert f"fastest in {names[growth.argmax()]} (" in regions
    assert f"slowest in {names[growth.argmin()]} (" in regions
    assert "now: Boomtown (price boom since" in unusual
    own, naive = (market.backtest.summary().filter(target="price", model=name) for name in ("ex-kan", "naive"))
    for figure in (
        f"by {own['mape'].item():.1f}%",
        f"{naive['mape'].item():.1f}% for",
        f"{own['cover80'].item():.0f}%",
    ):
        assert figure in trust


@pytest.mark.parametrize(("growth", "words"), [(0.052, "rise 5.2%"), (-0.02, "fall 2.0%"), (-0.004, "change little")])
def test_the_headline_follows_the_markets_last_period(market, growth, words):
    totals = replace(market.totals, columns=market.totals.columns | {"growth": np.full((1, 12), growth)})
    analysis = replace(market, forecast=replace(market.forecast, totals=totals))
    assert findings.headline(analysis) == f"Prices are forecast to {words} in the year to December 2012"


@pytest.mark.parametrize(
    ("scores", "warning"),
    [
        ({"vs_naive": 0.8, "cover80": 80.0}, None),
        ({"vs_naive": 1.5, "cover80": 80.0}, "worse than the"),
        ({"vs_naive": 0.8, "cover80": 55.0}, "too narrow"),
        (None, "untested"),
    ],
)
def test_a_poor_or_missing_backtest_is_a_caution(market, scores, warning):
    backtest = scores and replace(market.backtest, table=market.backtest.table.with_columns(**scores))
    trust = findings.findings(replace(market, backtest=backtest))[-1]
    assert trust.caution == (warning is not None)
    assert (warning or "against") in trust.text


def test_a_scenario_is_named_in_the_outlook(market):
    rates = {"covariates": {"rate": np.ones((14, 84))}, "scenario": {"rate": np.ones((14, 12))}}
    supposing = replace(market, forecast=replace(market.forecast, panel=replace(market.forecast.panel, **rates)))
    assert supposing.lines()[0] == f"{market.lines()[0]} This supposes the path that was given for rate."


def test_a_short_series_is_not_named_among_the_fastest(market):
    price, fastest = market.forecast.panel.price.copy(), market.ranked[0]
    price[fastest, :-20] = np.nan
    shortened = replace(market, forecast=replace(market.forecast, panel=replace(market.forecast.panel, price=price)))
    assert shortened.ranked.tolist() == market.ranked[1:].tolist()
    assert "with 3 years of prices" in shortened.lines()[1]


def test_trends_compare_only_the_periods_known_in_both_years(market):
    season = np.tile(1 + np.arange(12) / 10, 8)
    path = np.tile(100 * season * 1.05 ** (np.arange(96) // 12), (14, 1))
    past = path[:, :84].copy()
    past[0, -5:], past[1, -11:] = np.nan, np.nan
    panel = replace(market.forecast.panel, price=past, volume=past)
    found = trends(replace(market.forecast, panel=panel, columns={"price": path[:, 84:], "volume": path[:, 84:]}))
    for change in found:
        assert change[:3] == pytest.approx([0.05, np.nan, 0.05], nan_ok=True)


def test_the_units_shown_are_each_regions_busiest(monkeypatch):
    monkeypatch.setattr(busiest, "MOST_UNITS", 6)
    sales = dwellcast.simulate(regions=2, months=24, sales=True).sales
    months = sales.table.group_by("region", "unit").agg(months=pl.col("date").dt.month_start().n_unique())
    most = months.group_by("region").agg(pl.col("months").top_k(3))["months"].explode()
    assert sorted(busiest.busiest_units(sales).history.observed_months) == sorted(most)
    assert busiest.busiest_units(replace(sales, table=sales.table.drop("unit", "building"))) is None


def test_many_sales_are_sampled_by_whole_buildings(monkeypatch):
    sales = dwellcast.simulate(regions=2, months=24, sales=True).sales
    monkeypatch.setattr(busiest, "MOST_SALES", len(sales.table) // 2)
    history = busiest.busiest_units(sales).history
    kept = sales.table.filter(pl.col("unit").is_in(history.units["unit"].to_list()))
    assert len(history.price) == sales.table["building"].is_in(kept["building"].to_list()).sum() < len(sales.table)


def test_every_table_is_there_and_the_forecast_holds_regions_only(market):
    tables, regions = market.tables(), set(market.forecast.panel.regions)
    assert tuple(tables) == TABLES
    assert set(tables["forecast.csv"]["region"]) == set(tables["anomalies.csv"]["region"]) == regions
    assert tables["market.csv"]["region"].unique().to_list() == ["the whole market"]
    assert replace(market, anomalies=None).tables()["episodes.csv"].columns == ["note"]


def test_the_page_cautions_once_about_cause(market):
    assert market.to_html().count("not causal effects") == 1


def test_numbers_read_alike():
    assert [wording.cell(v) for v in (9888, 43800, 9888.0, -1e-5, float("nan"))] == [
        "9,888",
        "43,800",
        "9,888",
        "0.000",
        "",
    ]
    assert [wording.signed(v) for v in (0.052, -0.052, -1e-5, np.nan)] == ["+5.2%", "\u22125.2%", "0.0%", "\u2013"]
    assert [wording.money(v, c) for v, c in ((226_949, "USD"), (3.85e9, "KRW"), (104.26, "index"))] == [
        "$226,900",
        "₩3,850,000,000",
        "104.3",
    ]
    assert [wording.chance(p) for p in (0.001, 0.2, 0.999)] == ["under 1%", "20%", "over 99%"]
