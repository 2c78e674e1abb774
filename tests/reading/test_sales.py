"""From sales to a panel: what counts as a sale, and which months' counts can be trusted."""

import statistics
from collections import Counter
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwellcast import DwellcastError, Sales


def daily(first, last, region="a", weekdays=7, each=2):
    days = [first + timedelta(n) for n in range((last - first).days + 1)]
    days = [day for day in days if day.weekday() < weekdays for _ in range(each)]
    return pl.DataFrame({"date": days, "price": 100.0 + np.arange(len(days)), "region": region})


def counts(data, row=0):
    return [None if np.isnan(count) else count for count in data.to_panel().volume[row]]


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(1, 4), st.integers(1, 999)), min_size=1, max_size=25))
def test_medians_and_counts(rows):
    table = pl.DataFrame(
        [(r, date(2020, m, 1), float(p)) for r, m, p in rows], ["region", "date", "price"], orient="row"
    )
    panel = Sales(table=table).to_panel().to_polars().drop_nulls("price")
    months = {(r, m): [p for *key, p in rows if key == [r, m]] for r, m, _ in rows}
    expected = [(r, date(2020, m, 1), statistics.median(p), len(p)) for (r, m), p in sorted(months.items())]
    assert panel.select("region", "period", "price", "volume").rows() == expected


@given(st.lists(st.lists(st.integers(1, 4), min_size=1, max_size=8), min_size=2, max_size=3))
def test_overlapping_files_keep_each_row_s_largest_count(inspect, files):
    tables = [pl.DataFrame({"price": prices, "date": date(2020, 1, 5), "region": "a", "area": 50}) for prices in files]
    expected = Counter()
    for prices in files:
        expected |= Counter(prices)
    assert Counter(inspect(*tables).data.table["price"]) == expected


def test_rows_that_differ_in_any_column_but_a_row_number_are_different_sales(inspect):
    sale = pl.DataFrame({"price": 5, "date": date(2020, 1, 5), "region": "a", "area": 50, "street": "x", "No": 1})
    assert len(inspect(sale, sale.with_columns(No=2)).data.table) == 1
    assert len(inspect(sale, sale.with_columns(street=pl.lit("y"))).data.table) == 2


def test_a_partial_month_loses_only_its_count(inspect):
    sales = inspect(daily(date(2021, 1, 15), date(2021, 3, 28))).data
    panel = sales.to_panel()
    assert counts(sales) == [None, 56, None]
    assert np.isfinite(panel.price).all()
    np.testing.assert_array_equal(panel.provisional_volume, [[34, np.nan, 56]])


def test_weekends_and_holidays_do_not_make_a_month_partial(inspect):
    assert None not in counts(inspect(daily(date(2021, 1, 4), date(2021, 5, 28), weekdays=5)).data)


@pytest.mark.parametrize(
    "day", [pl.col("date").dt.month_start(), pl.col("date").dt.month_end(), pl.col("date").dt.replace(day=15)]
)
def test_dates_that_give_only_the_month_never_imply_a_partial_one(inspect, day):
    assert counts(inspect(daily(date(2021, 1, 1), date(2021, 3, 3)).with_columns(day)).data) == [62, 56, 6]


def test_an_unpublished_month_is_missing_and_a_quiet_one_is_zero(inspect):
    busy = [daily(date(2021, 1, 1), date(2021, 2, 28)), daily(date(2021, 4, 1), date(2021, 5, 31))]
    quiet = daily(date(2021, 1, 9), date(2021, 1, 9), "b", each=1)
    sales = inspect(pl.concat([*busy, quiet])).data
    assert counts(sales, 0) == [62, 56, None, 60, 62]
    assert counts(sales, 1) == [1, 0, None, 0, 0]


def test_one_city_s_file_says_nothing_about_another_s_months(inspect):
    small = pl.DataFrame({"date": [date(2021, 1, 3), date(2021, 1, 29)], "price": [5.0, 6.0], "region": "b"})
    assert counts(inspect(daily(date(2021, 1, 1), date(2021, 3, 31)), small).data, 1) == [2, None, None]


def test_a_segment_is_covered_for_as_long_as_its_file_but_a_span_of_dates_is_not(inspect):
    table = daily(date(2021, 1, 1), date(2021, 3, 31)).with_columns(new=pl.col("date").dt.day() < 6)
    assert counts(inspect(table, where="new=yes").data) == [10, 10, 10]
    assert counts(inspect(table, where="date<=2021-03-10").data) == [62, 56, None]


@given(st.dates(date(2021, 2, 2), date(2021, 6, 30)))
def test_later_sales_change_nothing_before_a_cutoff(inspect, cutoff):
    table = daily(date(2021, 1, 1), date(2021, 6, 30), weekdays=5).with_columns(lat=pl.col("price") / 100, lon=1.0)
    rewound = inspect(table).data.before(cutoff).to_panel().to_polars()
    assert rewound.equals(inspect(table.filter(pl.col("date") < cutoff)).data.to_panel().to_polars())


def test_nominal_prices_are_left_out_in_whole_currency_only(inspect):
    table = pl.DataFrame({"date": date(2020, 1, 5), "region": "a", "area": 50, "price": [0.0, 1, 2e5, 3e5, 4e5]})
    assert inspect(table).entries[0].dropped == {"nominal prices (up to 100)": 2}
    assert inspect(table.with_columns(pl.col("price") / 1e5).tail(3)).entries[0].kept == 3


def test_sales_are_checked_at_the_door():
    with pytest.raises(DwellcastError, match="price above zero"):
        Sales(table=pl.DataFrame({"date": date(2020, 1, 5), "region": "a", "price": 0.0}))


def test_a_status_of_cancelled_is_heeded_in_anyone_s_table(inspect):
    table = pl.DataFrame({"date": date(2020, 1, 5), "area": 50, "price": [1, 2], "Status": ["Sold", "Cancelled"]})
    reading = inspect(table)
    assert (reading.data.table["price"].to_list(), reading.entries[0].dropped) == ([1], {"cancelled": 1})
