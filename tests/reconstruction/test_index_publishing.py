"""The index as `reconstruct --by region` gives it: methods, errors, bases, quarters and revisions."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import dwellcast
from dwellcast import DwellcastError, Frequency, Panel, Sales
from dwellcast.data.simulate_sales import simulate_sales
from dwellcast.reconstruction.index.effects import Effects
from dwellcast.reconstruction.index.survey import METHODS

SIMULATED = simulate_sales(regions=2, months=24, buildings=10)
SALES = SIMULATED.sales


def index(sales=SALES, **settings):
    return dwellcast.reconstruct(sales, by="region", **settings)


def test_nested_effects_have_the_precision_of_one_dense_gaussian():
    rng, home = np.random.default_rng(0), np.repeat(np.arange(12), [1, 2, 3] * 4)
    groups, weights = (home, home // 3, home // 6), rng.uniform(0.2, 1, len(home))
    effects = Effects(groups=groups, variances=(0.1, 0.2, 0.3), noise=0.05, weights=weights)
    shared = sum(v * (group[:, None] == group) for v, group in zip(effects.variances, groups, strict=True))
    precision, x = np.linalg.inv(shared + np.diag(0.05 / weights)), rng.normal(size=(len(home), 3))
    np.testing.assert_allclose(effects.apply(x[:, 0]), precision @ x[:, 0])
    np.testing.assert_allclose(effects.gram(*[sparse.csr_array(x)] * 2), x.T @ precision @ x)


def test_planted_variances_of_nested_effects_are_found():
    rng, home = np.random.default_rng(0), np.arange(9000) // 3
    y = rng.normal(0, 0.05, 9000) + rng.normal(0, 0.1, 3000)[home] + rng.normal(0, 0.3, 600)[home // 5]
    effects = Effects.start((home, home // 5), y).reestimated(y, 10)
    np.testing.assert_allclose(np.sqrt([effects.noise, *effects.variances]), [0.05, 0.1, 0.3], rtol=0.06)


@pytest.fixture(scope="module")
def markets():
    return [simulate_sales(regions=4, months=36, seed=seed, monthly_sales=20) for seed in range(8)]


@pytest.mark.parametrize("method", METHODS)
def test_standard_errors_cover_the_truth(markets, method):
    errors = []
    for simulated in markets:
        found, truth = index(simulated.sales, method=method, base=2015), simulated.index.price
        errors.append(np.log(found.price / 100 * truth[:, :12].mean(1, keepdims=True) / truth) / found.standard_error)
    errors = np.abs(errors)[~np.isnan(errors)]
    assert np.mean(errors < 1.96) == pytest.approx(0.95, abs=0.05)
    assert np.mean(errors < 0.674) == pytest.approx(0.5, abs=0.08)


def test_repeat_sales_is_case_and_shillers_regression():
    rng = np.random.default_rng(0)
    first = rng.integers(0, 11, 300)
    second = rng.integers(first + 1, 12)
    change = 0.01 * (second - first) + rng.normal(0, np.sqrt(0.001 + 0.001 * (second - first)))
    design = (np.eye(12)[second] - np.eye(12)[first])[:, 1:]
    squared = (change - design @ np.linalg.lstsq(design, change)[0]) ** 2
    scale = np.polyval(np.polyfit(second - first, squared, 1), second - first) ** -0.5
    expected = np.linalg.lstsq(design * scale[:, None], change * scale)[0]
    table = pl.DataFrame({"date": Frequency.MONTHLY.first_day(600 + np.append(first, second)), "region": "a"})
    table = table.with_columns(price=np.exp(np.append(0 * change, change)), unit=np.tile(np.arange(300), 2).astype(str))
    found = index(Sales(table=table), method="repeat-sales", base="2020-01")
    np.testing.assert_allclose(np.log(found.price[0, 1:] / 100), expected, atol=1e-9)


def test_the_median_method_is_the_median():
    clean = simulate_sales(regions=2, months=12, outliers=0).sales
    np.testing.assert_allclose(index(clean, method="median").price, clean.to_panel().price, rtol=0.005)


@pytest.mark.parametrize(("base", "periods"), [(2016, np.s_[12:]), ("2015-q2", np.s_[3:6]), ("2015-07", np.s_[6:7])])
def test_a_base_averages_100_and_changes_no_growth(base, periods):
    based = index(base=base)
    np.testing.assert_allclose(based.price[:, periods].mean(axis=1), 100)
    np.testing.assert_allclose(np.diff(np.log(based.price)), np.diff(np.log(index().price)), atol=1e-12)


def test_quarters_follow_the_truth_however_the_sales_are_dated():
    dated = SALES.table.with_columns(pl.col("date").dt.truncate("1q").dt.offset_by("2mo"))
    truth = SIMULATED.index.price.reshape(2, 8, 3).mean(axis=2)
    for found in (index(quarterly=True), index(Sales(table=dated, frequency=Frequency.QUARTERLY))):
        assert found.frequency is Frequency.QUARTERLY and found.volume.sum() == len(dated)
        assert np.log(found.price / truth).std(axis=1).max() < 0.006


def test_the_index_is_a_panel_that_can_be_cut_written_read_and_forecast(tmp_path):
    found = index(base=2015)
    assert isinstance(found, Panel) and found.select(np.array([1])).head(5).to_polars().shape[0] == 5
    found.to_polars().write_csv(tmp_path / "index.csv")
    np.testing.assert_allclose(dwellcast.read(tmp_path / "index.csv").price, found.price)
    assert len(dwellcast.forecast(found, model="naive").to_polars()) == 24


def test_revisions_hold_what_was_published_at_the_time():
    rows = index().revisions().filter(period=date(2016, 6, 1))
    for name, end, column in (("first", date(2016, 7, 1), -1), ("second", date(2016, 8, 1), -2)):
        np.testing.assert_allclose(rows[name], index(SALES.before(end)).price[:, column])
    np.testing.assert_allclose(rows["first"] * (1 + rows["revision"]), index().price[:, 17])
    based = index(base=2015)
    np.testing.assert_allclose(based.revisions().filter(period=date(2016, 6, 1))["latest"], based.price[:, 17])


def test_the_comparison_favours_the_default_and_copes_without_resales():
    rows = {row["method"]: row for row in index().comparison().to_dicts()}
    assert min(rows, key=lambda method: rows[method]["held_out_error"]) == "state-space"
    assert rows["median"]["revision"] < 0.01 and rows["state-space"]["volatility"] < rows["median"]["volatility"] / 5
    keyless = index(replace(SALES, table=SALES.table.drop("unit", "building")).before(date(2015, 5, 1))).comparison()
    assert keyless["held_out_error"].is_null().all() and keyless["volatility"].null_count() == 1


@pytest.mark.parametrize(
    ("without", "settings", "message"),
    [
        ([], {"base": 2014}, "2015-01 to 2016-12, and do not cover all of 2014"),
        ([], {"base": "last year"}, "such as 2020"),
        ([], {"base": "2015-02", "quarterly": True}, r"2020-Q1\."),
        ([], {"base": 2015, "as_of": True}, "later sales"),
        (["unit", "building"], {"method": "repeat-sales"}, "no home sold in two periods"),
        (["area", "floor"], {"method": "hedonic"}, "needs traits"),
    ],
)
def test_an_index_that_cannot_be_made_says_why(without, settings, message):
    with pytest.raises(DwellcastError, match=message):
        index(Sales(table=SALES.table.drop(without)), **settings)


def test_singapore_is_near_its_official_index(shared):
    found = index(shared / "data/hdb", quarterly=True)
    growth = np.average(np.log(found.price[:, 38] / found.price[:, 0]), weights=np.nansum(found.volume, axis=1))
    assert found.label(38) == "2024-Q3" and 0.38 < np.expm1(growth) < 0.48
