from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from dwellcast import DwellcastError, Panel, Sales
from dwellcast.data.simulate_sales import simulate_sales
from dwellcast.reconstruction import index
from dwellcast.reconstruction.index import chain, describe, regional_panel

SHIFTING = simulate_sales(regions=3, months=60, mix_shift=1)


def drift(panel, truth):
    """The log error's change from the first year to the last."""
    error = np.log(panel.price / truth.price)
    return np.abs(error[:, -12:].mean(axis=1) - error[:, :12].mean(axis=1))


@pytest.mark.parametrize("without", [[], ["unit"], ["building", "area", "floor"]])
def test_the_index_follows_the_truth_while_the_median_follows_the_mix(without):
    panel = regional_panel(Sales(table=SHIFTING.sales.table.drop(without)))
    assert drift(panel, SHIFTING.index).max() < 0.015
    assert np.log(panel.price / SHIFTING.index.price).std(axis=1).max() < 0.012
    assert drift(SHIFTING.sales.to_panel(), SHIFTING.index).min() > 0.2


def test_homes_that_sell_once_or_twice_are_enough():
    simulated = simulate_sales(regions=2, months=48, buildings=2000, monthly_sales=120, mix_shift=1)
    sales = Sales(table=simulated.sales.table.drop("building", "area", "floor"))
    assert drift(regional_panel(sales), simulated.index).max() < 0.015


def test_the_level_and_the_counts_are_the_sales_own():
    panel, medians = regional_panel(SHIFTING.sales), SHIFTING.sales.to_panel()
    np.testing.assert_allclose(np.log(panel.price / medians.price)[:, :12].mean(axis=1), 0, atol=1e-12)
    np.testing.assert_array_equal(panel.volume, medians.volume)
    early = regional_panel(SHIFTING.sales.before(date(2017, 7, 1)))
    np.testing.assert_allclose(early.price, panel.price[:, :30], rtol=0.015)


def test_a_month_without_sales_has_no_price():
    gap = (pl.col("region") == "Region 2") & (pl.col("date").dt.month_start() == date(2016, 1, 1))
    panel = regional_panel(Sales(table=SHIFTING.sales.table.filter(~gap)))
    assert np.argwhere(np.isnan(panel.price)).tolist() == [[1, 12]]


def test_sales_without_keys_fall_back_to_the_median_and_say_so():
    keyless = Sales(table=SHIFTING.sales.table.select("date", "price", "region"))
    np.testing.assert_array_equal(regional_panel(keyless).price, keyless.to_panel().price)
    assert "robust monthly medians" in describe(keyless) and "no unit key" in describe(keyless)
    assert "fall back" not in describe(SHIFTING.sales)


def test_each_region_falls_back_on_its_own():
    keyed = (pl.col("region") != "Region 1") & (pl.int_range(pl.len()) % 100 > 0)
    sales = Sales(table=SHIFTING.sales.table.with_columns(pl.when(keyed).then(pl.col("unit", "building"))))
    panel = regional_panel(sales)
    np.testing.assert_array_equal(panel.price[0], sales.to_panel().price[0])
    assert drift(panel, SHIFTING.index)[1:].max() < 0.015
    unkeyed = len(sales.table.filter(pl.col("unit").is_null(), pl.col("region") != "Region 1"))
    assert "1 of 3 regions" in describe(sales) and f"{unkeyed} sales with no unit key" in describe(sales)


def test_a_very_large_region_is_sampled(monkeypatch):
    monkeypatch.setattr(index, "MOST_SALES", 1500)
    sales = Sales(table=SHIFTING.sales.table.cast({pl.String: pl.Categorical}))
    panel = regional_panel(sales)
    assert drift(panel, SHIFTING.index).max() < 0.025
    np.testing.assert_array_equal(panel.volume, sales.to_panel().volume)
    assert "3 of the regions are indexed on a sample" in describe(sales)


def test_as_of_a_month_later_sales_change_nothing():
    sales, cutoff = simulate_sales(regions=2, months=12, buildings=5).sales, date(2015, 9, 1)
    later = pl.col("date") >= cutoff
    changed = sales.table.with_columns(price=pl.when(later).then(pl.col("price").shuffle(0) * 2).otherwise("price"))
    first, *others = (
        regional_panel(each, as_of=True).to_polars().filter(pl.col("period") < cutoff)
        for each in (sales, Sales(table=changed), sales.before(cutoff))
    )
    assert first["price"].is_not_null().sum() == 16
    for other in others:
        assert_frame_equal(other, first, check_exact=True)


def test_chaining_matches_the_last_shared_year():
    later = np.exp(np.random.default_rng(0).normal(size=(3, 30)))
    early = later[1:, :20] / np.where(np.arange(20) < 6, 9, [[2], [4]])
    early[0, 18] = np.nan
    start = date(2020, 1, 1)
    factors = chain(
        Panel(regions=("b", "c"), start=start, price=early), Panel(regions=(*"abc",), start=start, price=later)
    )
    np.testing.assert_allclose(factors, [2, 4])


@pytest.mark.parametrize("as_of", [False, True])
def test_no_sales_is_an_error(as_of):
    with pytest.raises(DwellcastError, match="no sales"):
        regional_panel(SHIFTING.sales.before(date(2000, 1, 1)), as_of=as_of)
