from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from dwellcast import DwellcastError, Sales
from dwellcast.data.simulate_sales import simulate_sales
from dwellcast.reconstruction.history import History
from dwellcast.reconstruction.methods import METHODS, Drop, Linear, StateSpace, VolatilityAware

every_method = pytest.mark.parametrize("method", METHODS.values())
both_modes = pytest.mark.parametrize("as_of", [False, True])
SALES = simulate_sales(regions=2, months=14, buildings=4, monthly_sales=12).sales


@st.composite
def grids(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    shape = draw(st.integers(1, 6)), draw(st.integers(1, 8))
    sold = rng.random(shape) < draw(st.floats(0, 1))
    sold[np.arange(shape[0]), rng.integers(shape[1], size=shape[0])] = True
    prices = np.exp(rng.normal(12, draw(st.sampled_from([0, 0.1, 3])), shape))
    return np.where(sold, prices, np.nan), rng.integers(2, size=shape[0])


@every_method
@both_modes
@given(grids())
def test_observed_months_are_kept_and_the_right_gaps_filled(method, as_of, case):
    grid, regions = case
    result, sold = method().reconstruct(History.from_grid(grid, regions=regions), as_of=as_of), ~np.isnan(grid)
    np.testing.assert_array_equal(result.observed, sold)
    np.testing.assert_array_equal(result.price[sold], grid[sold])
    priced = sold if method is Drop else sold.cumsum(axis=1) > 0 if as_of else np.ones_like(sold)
    np.testing.assert_array_equal(np.isfinite(result.price) & (result.price > 0), priced)
    if result.bands:
        edges = [result.bands[f"price_{edge}"][priced] for edge in ("lo95", "lo80", "hi80", "hi95")]
        assert (np.diff([*edges[:2], result.price[priced], *edges[2:]], axis=0) >= 0).all()


@every_method
@pytest.mark.parametrize(("month", "least"), [(2, 1), (6, 1), (11, 3)])
def test_as_of_a_month_later_sales_change_nothing(method, month, least):
    cutoff = date(2015, month, 1)
    later = SALES.table.filter(pl.col("date") >= cutoff)
    altered = later.sample(fraction=0.7, seed=0).with_columns(
        pl.col("price").shuffle(1) * 3, pl.col("area") + 9, pl.col("floor").shuffle(2), pl.col("building").shuffle(3)
    )
    newcomers = later.with_columns(("A " + pl.col(name)).alias(name) for name in ("region", "building", "unit"))
    changed = Sales(table=pl.concat([newcomers, SALES.before(cutoff).table, altered]))

    def past(sales, as_of=True):
        result = method(min_observations=least).reconstruct(History.from_sales(sales), as_of=as_of)
        return result.to_polars().filter(pl.col("period") < cutoff)

    unchanged = past(SALES)
    assert len(unchanged) > 10
    assert_frame_equal(past(changed), unchanged, check_exact=True)
    assert_frame_equal(past(SALES.before(cutoff)), unchanged, check_exact=True)
    assert not past(changed, as_of=False).equals(past(SALES, as_of=False)) or method is Drop


@every_method
@both_modes
def test_the_currency_does_not_matter(method, as_of):
    history = History.from_sales(SALES)
    small, large = (method().reconstruct(replace(history, price=history.price * k), as_of=as_of) for k in (1, 1000))
    np.testing.assert_allclose(large.price, 1000 * small.price, rtol=1e-8)


@every_method
@both_modes
def test_choosing_units_changes_no_price(method, as_of):
    history = History.from_sales(SALES)
    dense = history.observed_months >= 8
    everyone = method().reconstruct(history, as_of=as_of).price
    np.testing.assert_allclose(method().reconstruct(history, as_of=as_of, units=dense).price, everyone[dense])
    filtered = method(min_observations=8).reconstruct(history, as_of=as_of)
    np.testing.assert_allclose(filtered.price[:, -1], everyone[dense, -1])
    assert 0 < filtered.too_sparse == (~dense).sum()


@given(grids())
def test_linear_agrees_with_numpy(case):
    grid = case[0]
    expected = [np.interp(np.arange(len(row)), np.flatnonzero(row > 0), row[row > 0]) for row in grid]
    np.testing.assert_allclose(Linear().reconstruct(History.from_grid(grid)).price, expected)


def test_linear_as_of_is_the_last_sale():
    result = Linear().reconstruct(History.from_grid([[np.nan, 1, np.nan, 5]]), as_of=True)
    np.testing.assert_array_equal(result.price, [[np.nan, 1, 1, 5]])


@pytest.mark.parametrize(
    ("window", "as_of", "expected"),
    [
        (1, False, 0.5 * 120 + 0.5 * 100 * 300 / 150),
        (3, False, 0.5 * 120 + 0.5 * 100 * 225 / 150),
        (3, True, 0.5 * 100 + 0.5 * 100 * 225 / 150),
    ],
)
def test_the_published_blend_by_hand(window, as_of, expected):
    grid = [[100, np.nan, np.nan, 160], [200, 300, 300, 300], [9, 1, 9, 1]]
    result = VolatilityAware(window=window).reconstruct(History.from_grid(grid, regions=list("aab")), as_of=as_of)
    assert result.price[0, 1] == pytest.approx(expected)
    if window == 1:
        assert result.price[0, 2] == pytest.approx(0.5 * 140 + 0.5 * expected)


@both_modes
def test_state_space_is_closest_to_hidden_sales(as_of):
    history = History.from_sales(simulate_sales(regions=2, months=36, buildings=15, outliers=0).sales)
    hidden = np.random.default_rng(0).random((len(history.units), history.months)) < 0.2
    hidden[history.counts().cumsum(axis=1) <= history.counts().max(axis=1, keepdims=True)] = False
    known, truth = history.where(~hidden[history.unit, history.month]), history.grid()[hidden]
    assert len(known.units) == len(history.units)
    error = {
        method: np.nanmean(np.abs(method().reconstruct(known, as_of=as_of).price[hidden] / truth - 1))
        for method in (Linear, VolatilityAware, StateSpace)
    }
    assert error[StateSpace] < 0.9 * min(error[Linear], error[VolatilityAware])


def test_a_filter_that_leaves_nothing_says_what_would_do():
    with pytest.raises(DwellcastError, match=r"the most is 2\. Lower --min-observations"):
        Linear(min_observations=50).reconstruct(History.from_grid([[1, 2]]))
