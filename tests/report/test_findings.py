"""What a run works out for its report, and the words that it puts on it."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import dwellcast
from dwellcast import wording
from dwellcast.cli.forecast import outlook_columns
from dwellcast.forecasting.trends import trends
from dwellcast.reading.result import Reading
from dwellcast.reconstruction import busiest
from dwellcast.report.outlook import findings, track_record
from dwellcast.report.outlook.parts import TABLES
from dwellcast.report.outlook.regions import regions_section


def told(analysis):
    return {finding.label: finding for finding in findings.findings(analysis)}


def test_the_opening_sentences_carry_the_tables_own_figures(market):
    outlook, regions, trust, danger, _, unusual = market.lines()
    tables = market.tables()
    last = tables["market.csv"].row(11, named=True)
    assert f"(the regions' mean, each counting equally) is {wording.money(last['underlying_price'], 'GBP')}" in outlook
    assert f"{wording.higher(last['change'])} in December 2012" in outlook
    names = tables["forecast.csv"].filter(horizon=12).sort("change")["region"]
    assert f"strongest are {names[-1]} (" in regions
    assert f"weakest {names[0]} (" in regions
    assert "now: Boomtown (price boom since" in unusual
    scores = tables["backtest.csv"].filter(target="price", horizon=12)
    own, naive = (scores.row(by_predicate=pl.col("model") == name, named=True) for name in ("ex-kan", "naive"))
    for figure in (
        f"a year ahead was missed by {own['mape']:.1f}%",
        f"{naive['mape']:.1f}% for",
        f"{own['cover80']:.0f}%",
    ):
        assert figure in trust
    riskiest = tables["downside.csv"].sort("chance_fall_10", "worst_fall_1_in_20").row(-1, named=True)
    assert f"likeliest in {riskiest['region']} ({wording.chance(riskiest['chance_fall_10'])})" in danger


@pytest.mark.parametrize(("change", "words"), [(0.052, "rise 5.2%"), (-0.02, "fall 2.0%"), (-0.004, "change little")])
def test_the_headline_follows_the_markets_change(market, change, words):
    totals = replace(market.totals, columns=market.totals.columns | {"change": np.full((1, 12), change)})
    analysis = replace(market, forecast=replace(market.forecast, totals=totals))
    assert findings.headline(analysis) == f"Prices are forecast to {words} by December 2012"


@pytest.mark.parametrize(("horizon", "end"), [(3, "March 2009"), (30, "December 2009")])
def test_the_outlook_is_for_a_year_ahead_or_a_nearer_horizon(horizon, end):
    analysis = dwellcast.run(dwellcast.simulate(regions=2, months=48).panel, model="drift", horizon=horizon)
    change = analysis.tables()["market.csv"]["change"]
    assert f"{wording.higher(change[min(horizon, 12) - 1])} in {end}" in analysis.lines()[0]
    assert (f"In June 2011 it is {wording.higher(change[-1])}" in analysis.lines()[0]) == (horizon == 30)
    assert analysis.tables()["changes.csv"]["period"].n_unique() == (3 if horizon == 3 else 29)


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
    trust = told(replace(market, backtest=backtest))["How sure"]
    assert trust.caution == (warning is not None)
    assert (warning or "against") in trust.text


def test_a_scenario_is_named_in_the_outlook(market):
    rates = {"covariates": {"rate": np.ones((14, 84))}, "scenario": {"rate": np.ones((14, 12))}}
    supposing = replace(market, forecast=replace(market.forecast, panel=replace(market.forecast.panel, **rates)))
    assert supposing.lines()[0] == f"{market.lines()[0]} This supposes the path that was given for rate."


def test_a_short_series_is_not_named_among_the_strongest(market):
    price, fastest = market.forecast.panel.price.copy(), market.ranked[0]
    price[fastest, :-20] = np.nan
    shortened = replace(market, forecast=replace(market.forecast, panel=replace(market.forecast.panel, price=price)))
    assert shortened.ranked.tolist() == market.ranked[1:].tolist()
    assert "with 3 years of prices" in shortened.lines()[1]


def test_the_past_year_and_the_sales_compare_like_with_like(market):
    season = np.tile(1 + np.arange(12) / 10, 8)
    path = np.tile(100 * season * 1.05 ** (np.arange(96) / 12), (14, 1))
    past = path[:, :84].copy()
    past[0, -5:], past[1, -11:] = np.nan, np.nan
    panel, columns = replace(market.forecast.panel, price=past, volume=past), {"volume": path[:, 84:]}
    found = trends(replace(market.forecast, panel=panel, columns=market.forecast.columns | columns))
    assert found.volume[:3] == pytest.approx([0.05, np.nan, 0.05], nan_ok=True)
    assert found.past[:3] == pytest.approx([0.05, np.nan, 0.05], nan_ok=True, abs=0.002)


def test_the_range_of_the_change_holds_zero_just_when_a_fall_is_neither_unlikely_nor_sure(market):
    forecast = replace(market.forecast, totals=None)
    found, chance = trends(forecast), forecast.year_ahead("chance_below_today")
    assert ((found.low < forecast.year_ahead("change")) & (forecast.year_ahead("change") < found.high)).all()
    assert (found.low < 0).tolist() == (chance > 0.1).tolist()
    assert (found.high < 0).tolist() == (chance > 0.9).tolist()


@pytest.mark.parametrize(
    ("own", "held", "words"),
    [
        (2.0, 80.0, "better than .* about right"),
        (9.0, 50.0, "worse than .* too narrow"),
        (4.0, 99.0, "same as .* wider"),
    ],
)
def test_the_verdict_sets_the_model_against_the_best_rule(market, own, held, words):
    misses = pl.col("model").replace_strict({"ex-kan": own, "drift": 4.0}, default=6.0)
    table = market.backtest.table.with_columns(mape=misses, cover80=held)
    verdict = track_record.verdict(replace(market, backtest=replace(market.backtest, table=table)), "price")
    assert re.search(words, verdict)
    assert f"missed by {own}%" in verdict
    assert "(mean growth, 4.0%)" in verdict


def test_the_terminal_speaks_of_the_same_change_as_the_report(market):
    market_line, regions_line = market.forecast.lines()[:2]
    assert wording.higher(market.tables()["market.csv"]["change"][-1]) in market_line
    table = outlook_columns(market.summary(), 0.01)
    assert f"to {table['region'][0]} ({table['forecast'][0]})" in regions_line
    assert f"{table['region'][0]} ({table['forecast'][0]})" in market.lines()[1]


def test_without_sales_regions_are_as_large_as_their_publisher_lists_them():
    panel = replace(dwellcast.simulate(regions=3, months=24).panel, volume=None, regions=("a", "b", "c"))
    analysis = dwellcast.run(Reading(found=panel, codes={"c": "1", "a": "2", "b": "3"}), model="naive")
    assert regions_section(analysis)["data"]["rank"] == [1, 2, 0]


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
    assert set(tables["downside.csv"]["region"]) == set(tables["bubbles.csv"]["region"]) == regions
    assert tables["elasticities.csv"]["stable"].n_unique() == 2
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
