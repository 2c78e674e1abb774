"""What a thin period or a wild price may do to the index, for every sort of table."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dwellcast
from dwellcast import Sales
from dwellcast.data.simulate_sales import simulate_sales
from dwellcast.reconstruction.index import describe, regional_panel, survey
from dwellcast.reconstruction.index.edge import last_day, maturity

TABLE = simulate_sales(regions=3, months=24, buildings=12, monthly_sales=60).sales.table
SORTS = {"all": [], "homes": ["building", "area", "floor"], "traits": ["unit", "building"]}
SORTS["bare"] = SORTS["homes"] + ["unit"]
every_sort = pytest.mark.parametrize("sort", SORTS)
few = settings(max_examples=6)


def prices(table, sort):
    return np.log(regional_panel(Sales(table=table.drop(SORTS[sort]))).price)


@every_sort
@few
@given(month=st.integers(7, 12), factor=st.floats(0.6, 1.6), copies=st.integers(1, 20))
def test_the_first_day_of_a_month_gives_no_price_and_moves_none(sort, month, factor, copies):
    day = date(2016, month, 1)
    known = TABLE.filter(pl.col("date") < day)
    first = TABLE.filter(pl.col("date") >= day).head(6).with_columns(pl.col("price") * factor, date=day)
    before, after = prices(known, sort), prices(pl.concat([known, *[first] * copies]), sort)
    assert np.isnan(after[:, -1]).all()
    np.testing.assert_allclose(after[:, :-1], before, atol=0.002)


@every_sort
def test_a_month_comes_to_count_without_a_jump(sort):
    new = pl.col("date") >= date(2016, 12, 1)
    fallen = TABLE.with_columns(price=pl.when(new).then(pl.col("price") * 0.9).otherwise("price"))
    ends = [date(2016, 12, 1) + timedelta(days) for days in (*range(4, 14), 20, 30)]
    last = [prices(fallen.filter(pl.col("date") <= end), sort)[:, -2:] for end in ends]
    steps = np.array([np.diff(each).mean() for each in last])
    assert np.isnan(steps[0]) and steps[-1] < steps[~np.isnan(steps)][0] + 1e-3
    assert abs(steps[~np.isnan(steps)][0]) < 0.02
    assert steps[-1] < -0.07 or sort in ("traits", "bare")


@every_sort
@few
@given(row=st.integers(0, len(TABLE) - 1), factor=st.sampled_from([10, 0.1, 1000, 0.001]))
def test_one_wild_price_moves_nothing(sort, row, factor):
    wild = pl.int_range(pl.len()) == row
    typed = TABLE.with_columns(price=pl.when(wild).then(pl.col("price") * factor).otherwise("price"))
    moved = prices(typed, sort) - prices(TABLE.filter(~wild), sort)
    assert np.abs(moved - moved.mean(axis=1, keepdims=True)).max() < 0.004
    assert np.abs(moved).max() < 0.01


def test_a_wild_price_moves_nothing_in_a_month_of_one_sale():
    table = simulate_sales(regions=1, months=36, buildings=10, monthly_sales=2).sales.table
    alone = pl.len().over(pl.col("date").dt.month_start()) == 1
    typed = table.with_columns(
        price=pl.when(alone & (alone.cum_sum() == 1)).then(pl.col("price") * 10).otherwise("price")
    )
    assert not typed.equals(table)
    assert np.nanmax(np.abs(prices(typed, "all") - prices(table, "all"))) < 0.02


def test_sales_that_wait_for_a_price_are_counted():
    sales = Sales(table=TABLE).before(date(2016, 12, 3))
    waiting = len(sales.table.filter(pl.col("date") >= date(2016, 12, 1)))
    assert f"{waiting} sales in 2016-12 cannot yet give a price" in describe(sales)


@pytest.mark.parametrize(
    ("counts", "elapsed", "expected"),
    [
        ([[100, 100, 100, 12]], 1, [[1, 1, 1, 0]]),
        ([[100, 100, 100, 50]], 1, [[1, 1, 1, 0.5]]),
        ([[100, 100, 10, 100]], 1, [[1, 1, 1, 1]]),
        ([[100, 100, 100, 100]], 1 / 3, [[1, 1, 1, 0.5]]),
        ([[100, 100, 100, 10, 0, 1]], 1, [[1, 1, 1, 0, 0, 0]]),
        ([[9000, 9000, 9000, 900]], 1, [[1, 1, 1, 1]]),
        ([[50, 50, 50, 50], [900, 900, 900, 0]], 1, [[1, 1, 1, 1], [1, 1, 1, 0]]),
    ],
)
def test_only_the_last_periods_are_discounted(counts, elapsed, expected):
    np.testing.assert_allclose(maturity(np.array(counts, float), elapsed), expected)


def test_dates_that_stand_for_months_cover_them():
    sales = Sales(table=TABLE).before(date(2016, 2, 11))
    assert last_day(sales) == date(2016, 2, 10)
    assert last_day(replace(sales, table=sales.table.with_columns(pl.col("date").dt.month_start()))) == date(
        2016, 2, 29
    )


def test_twelve_sales_on_new_years_day_move_no_forecast_for_gwangju(shared):
    sales = dwellcast.read(*sorted(shared.glob("data/molit/gwangju_*")))
    whole, begun = sales.before(date(2025, 1, 1)), sales.before(date(2025, 1, 2))
    assert len(begun.table) - len(whole.table) == 12
    before, after = (dwellcast.forecast(each).to_polars() for each in (whole, begun))
    both = before.join(after, on=["region", "period"])
    assert len(both) >= 5 * 11
    np.testing.assert_allclose(both["price_right"], both["price"], rtol=0.01)


def test_a_kind_too_rare_for_the_sample_is_still_priced(monkeypatch):
    monkeypatch.setattr(survey, "_HEDONIC_SALES", 1500)
    rare = (pl.col("building") == TABLE["building"][0]) & (pl.int_range(pl.len()) % 10 == 0)
    for name in "abc":
        table = TABLE.with_columns(
            pl.col("building").cast(pl.String) + name,
            kind=pl.when(rare).then(pl.lit("loft")).otherwise(pl.lit("flat")),
            price=pl.col("price") * (1 + 0.5 * rare),
        )
        hedonic = survey.Survey(Sales(table=table, traits=("kind",))).model().hedonic
        flat, loft, _ = hedonic.coefficients[-1]
        assert loft - flat == pytest.approx(np.log(1.5), abs=0.06)
