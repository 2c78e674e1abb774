from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from dwellcast import DwellcastError, Panel, Sales
from dwellcast.data.simulate_sales import simulate_sales
from dwellcast.reconstruction.index import chain, describe, regional_panel, survey
from dwellcast.reconstruction.index.result import Index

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
    first_year = SHIFTING.sales.before(date(2016, 1, 1)).table.with_columns(period=pl.col("date").dt.month_start())
    beside = first_year.join(Index.of(SHIFTING.sales).to_polars(), on=["region", "period"], suffix="_index")
    above = beside.group_by("region").agg((pl.col("price") > pl.col("price_index")).mean())["price"]
    np.testing.assert_allclose(above, 0.5, atol=0.005)
    np.testing.assert_array_equal(panel.volume, medians.volume)
    early = regional_panel(SHIFTING.sales.before(date(2017, 7, 1)))
    np.testing.assert_allclose(early.price, panel.price[:, :30], rtol=0.015)


def test_a_month_without_sales_has_no_price():
    gap = (pl.col("region") == "Region 2") & (pl.col("date").dt.month_start() == date(2016, 1, 1))
    panel = regional_panel(Sales(table=SHIFTING.sales.table.filter(~gap)))
    assert np.argwhere(np.isnan(panel.price)).tolist() == [[1, 12]]


def test_sales_without_keys_or_traits_follow_the_mix_and_say_so():
    keyless = Sales(table=SHIFTING.sales.table.select("date", "price", "region"))
    assert (
        drift(regional_panel(keyless), keyless.to_panel()).max() < 0.1 < drift(keyless.to_panel(), SHIFTING.index).min()
    )
    assert "move with the mix" in describe(keyless) and "no unit key" in describe(keyless)
    assert "mix" not in describe(SHIFTING.sales) and "few homes resell" not in describe(SHIFTING.sales)


def test_sales_with_traits_and_no_key_get_a_hedonic_index():
    table = simulate_sales(regions=2, months=60).sales.table.drop("unit", "building")
    larger_later = (pl.col("area") > 70) == (pl.col("date").dt.year() > 2016)
    sales = Sales(table=table.filter(larger_later | (pl.int_range(pl.len()) % 3 == 0)))
    truth = simulate_sales(regions=2, months=60).index
    assert drift(regional_panel(sales), truth).max() < 0.04 and drift(sales.to_panel(), truth).min() > 0.25
    assert "hedonic" in describe(sales) and "area and floor" in describe(sales)


def test_a_region_without_keys_does_not_spoil_the_others():
    keyed = (pl.col("region") != "Region 1") & (pl.int_range(pl.len()) % 100 > 0)
    sales = Sales(table=SHIFTING.sales.table.with_columns(pl.when(keyed).then(pl.col("unit", "building"))))
    error = drift(regional_panel(sales), SHIFTING.index)
    assert error[1:].max() < 0.015 and error[0] < drift(sales.to_panel(), SHIFTING.index)[0] / 2
    assert "in 1 of 3 regions few homes resell" in describe(sales)


def test_ageing_is_not_counted_as_a_fall_in_prices():
    simulated = simulate_sales(regions=3, months=96, buildings=60)
    built = 1960.0 + pl.col("building").rank("dense") * 37 % 55
    age = 1970 + pl.col("date").cast(pl.Int32) / 365.25 - built
    table = simulated.sales.table.with_columns(built=built, price=pl.col("price") * (-0.015 * age).exp())
    aware, blind = (regional_panel(Sales(table=table, traits=traits)) for traits in (("built",), ()))
    assert drift(aware, simulated.index).max() < 0.025 and drift(blind, simulated.index).min() > 0.09


def test_a_region_with_a_stray_handful_has_no_index():
    strays = SHIFTING.sales.table.gather_every(700).with_columns(region=pl.lit("Elsewhere"))
    sales = Sales(table=pl.concat([SHIFTING.sales.table, strays]))
    assert np.isnan(regional_panel(sales).price).all(axis=1).tolist() == [True, False, False, False]
    assert "none for 1 region with under 20 sales (Elsewhere)" in describe(sales)


def test_the_forecasters_index_does_not_turn_before_the_market():
    table = simulate_sales(regions=2, months=48, monthly_sales=12).sales.table.drop("unit", "building")
    fall = pl.when(pl.col("date") >= date(2018, 1, 1)).then(0.8).otherwise(1)
    sales = Sales(table=table.with_columns(pl.col("price") * fall))
    filtered, smoothed = (np.log(each.price) for each in (regional_panel(sales), Index.of(sales)))
    assert np.nanmean((filtered - smoothed)[:, 34:36]) > 0.02 + np.nanmean((filtered - smoothed)[:, :30])
    np.testing.assert_allclose(filtered[:, -1], smoothed[:, -1], atol=1e-9)


def test_a_very_large_region_is_sampled(monkeypatch):
    monkeypatch.setattr(survey, "MOST_SALES", 1500)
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
