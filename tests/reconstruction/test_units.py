from datetime import date

import numpy as np
import polars as pl
import pytest

from dwellcast import DwellcastError, Sales
from dwellcast.reconstruction.history import History
from dwellcast.reconstruction.methods import StateSpace


def sales(months, **columns):
    dates = [date(2020, month, 15) for month in months]
    return Sales(table=pl.DataFrame({"date": dates, "price": 100.0, "region": "north"} | columns))


def test_units_are_keyed_by_region_building_and_area():
    area = [84.98, float("84.9800"), 84.98 + 1e-12, 59.0, 84.98, 84.98]
    history = History.from_sales(sales([1] * 6, building=list("AAAABA"), area=area, region=list("nnnnns")))
    assert history.units["unit"].to_list() == ["n | A | 59", "n | A | 84.98", "n | B | 84.98", "s | A | 84.98"]
    assert history.counts().ravel().tolist() == [1, 3, 1, 1]
    assert history.units["building"].to_list() == [0, 0, 1, 2]


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_a_supplied_unit_comes_back_unchanged(kind):
    unit = pl.Series(["007", "7", " flat 1 ", None], dtype=kind)
    history = History.from_sales(sales([1, 2, 3, 4], unit=unit, building=["A", "A", None, "B"]))
    assert set(history.units["unit"]) == {"007", "7", " flat 1 ", "north | B"}


def test_a_month_holds_the_mean_of_its_sales_and_an_empty_month_stays():
    history = History.from_sales(sales([1, 1, 3], unit=["a"] * 3, price=[100.0, 200.0, 130.0]))
    np.testing.assert_array_equal(history.grid(), [[150, np.nan, 130]])
    assert history.observed_months.tolist() == [2]


def test_sales_with_no_key_are_counted_and_still_set_the_months():
    history = History.from_sales(sales([1, 2, 5], unit=["a", "a", None]))
    assert (history.unkeyed, history.months) == (1, 5)
    assert "Left out 1 sales with no unit or building." in StateSpace().reconstruct(history).lines()


def test_sales_with_no_keys_at_all_are_pointed_to_regions():
    with pytest.raises(DwellcastError, match="--by region"):
        History.from_sales(sales([1, 2], area=[50.0, 60.0]))


def test_unusable_areas_and_floors_count_as_unknown():
    given = sales([1, 2, 3], unit=list("abc"), area=[0.0, np.nan, 50.0], floor=[np.inf, None, -1.0])
    assert np.isfinite(StateSpace().reconstruct(History.from_sales(given)).price).all()


def test_a_grid_comes_back_as_it_was():
    grid = np.array([[np.nan, 2, 3], [4, np.nan, np.nan]])
    history = History.from_grid(grid, regions=["z", "a"])
    np.testing.assert_array_equal(history.grid(), grid)
    assert [history.regions[region] for region in history.region] == ["z", "a"]


@pytest.mark.parametrize("grid", [[1, 2], [[0, 1]], [[np.inf, 1]], [[1, 2], [np.nan, np.nan]]])
def test_a_bad_grid_is_refused(grid):
    with pytest.raises(DwellcastError, match="units by months"):
        History.from_grid(grid)


def test_too_large_a_table_is_refused_before_any_fit():
    dates = [date(1900, 1, 1)] + [date(2020, 1, 1)] * 39_999
    table = pl.DataFrame({"date": dates, "price": 1.0, "region": "a", "unit": np.arange(40_000).astype(str)})
    with pytest.raises(DwellcastError, match=r"the limit is 50,000,000.*--by region"):
        StateSpace().reconstruct(History.from_sales(Sales(table=table)))
