from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import norm

from dwellcast import DwellcastError, Sales
from dwellcast.data.simulate_sales import simulate_sales
from dwellcast.reconstruction.index import regional_panel
from dwellcast.valuation.units import UnitForecaster

SALES = simulate_sales(regions=2, months=30, buildings=8).sales
INDEX = regional_panel(SALES)
EDGES = ["price_lo95", "price_lo80", "price", "price_hi80", "price_hi95"]


@pytest.fixture(scope="module")
def units():
    return UnitForecaster.of(SALES, 3)


@pytest.fixture(scope="module")
def own(units):
    return units.forecast()


def regional(change, spread):
    """Three months at `change` times the last value of the index."""
    periods = pl.DataFrame({"period": INDEX.dates(INDEX.length + np.arange(3))})
    table = pl.DataFrame({"region": INDEX.regions, "last": INDEX.price[:, -1]}).join(periods, how="cross")
    widths = np.exp(spread * norm.ppf([0.025, 0.1, 0.5, 0.9, 0.975]))
    return table.with_columns(**{name: pl.col("last") * change * w for name, w in zip(EDGES, widths, strict=True)})


def test_every_unit_gets_every_month_with_ordered_bands():
    table = UnitForecaster.of(SALES, 14).forecast()
    assert len(table) == 14 * SALES.table["unit"].n_unique() == table.n_unique(["unit", "period"])
    assert table.filter(horizon=1)["period"].unique().to_list() == [date(2017, 7, 1)]
    assert (np.diff(table.select(EDGES).to_numpy()) > 0).all()
    width = (table["price_hi80"] / table["price_lo80"]).to_numpy().reshape(-1, 14)
    assert (np.diff(width) > 0).all()
    price, growth = (table[name].to_numpy().reshape(-1, 14) for name in ("price", "growth"))
    np.testing.assert_allclose(growth[:, 12:], price[:, 12:] / price[:, :2] - 1)
    assert ((table["chance_of_fall"] > 0.5) == (table["growth"] < 0)).all()


def test_units_follow_the_regional_forecast_and_its_uncertainty(units, own):
    flat, crash, unsure = (
        units.following(regional(*each), INDEX).forecast() for each in ((1, 0.01), (0.7, 0.01), (0.7, 0.5))
    )
    np.testing.assert_allclose(flat["price"], own["price"], rtol=0.03)
    np.testing.assert_allclose(crash["price"], 0.7 * flat["price"])
    np.testing.assert_allclose((unsure["price_hi80"] / unsure["price"]).log(), 0.5 * norm.ppf(0.9), rtol=0.02)
    assert crash["chance_of_fall"].min() > 0.99 and unsure["chance_of_fall"].max() < 0.85


def test_a_region_without_a_forecast_follows_its_own_trend(units, own):
    partial = units.following(regional(2, 0.01).filter(region="Region 1"), INDEX).forecast()
    assert_frame_equal(partial.filter(region="Region 2"), own.filter(region="Region 2"))


def test_one_month_of_sales_gives_prices_but_no_growth():
    table = UnitForecaster.of(SALES.before(date(2015, 2, 1)), 12).forecast()
    assert np.isfinite(table.select(EDGES).to_numpy()).all()
    assert table.drop_nulls()["horizon"].unique().to_list() == [12]


def test_bad_requests_are_refused(units):
    with pytest.raises(DwellcastError, match="horizon"):
        UnitForecaster.of(SALES, 0)
    with pytest.raises(DwellcastError, match="price_lo80"):
        units.following(regional(1, 0.01).drop("price_lo80"), INDEX)


def test_bands_cover_real_sales_and_beat_the_last_one(shared):
    sales, cutoff = Sales(table=pl.read_parquet(shared / "scorecard/sales/gwangju.parquet")), date(2024, 1, 1)
    known = sales.before(cutoff)
    last = known.table.sort("date").group_by("unit").agg(last=pl.col("price").last())
    rows = sales.table.select("unit", period="date", sold="price").join(last, on="unit")
    rows = rows.join(UnitForecaster.of(known, 3).forecast(), on=["unit", "period"])
    for level in (80, 95):
        inside = rows["sold"].is_between(rows[f"price_lo{level}"], rows[f"price_hi{level}"])
        assert 100 * inside.mean() == pytest.approx(level, abs=5)
    ours, naive = ((rows[name] / rows["sold"] - 1).abs().mean() for name in ("price", "last"))
    assert ours < 0.85 * naive
