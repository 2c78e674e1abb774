from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import dwellcast
from dwellcast.downside.assess import assess


@pytest.fixture(scope="module")
def forecast():
    return dwellcast.forecast(dwellcast.simulate(regions=30, months=144).panel, horizon=36, model="momentum")


def test_paths_agree_with_the_bands_and_the_chance_of_being_below_today(forecast):
    rows = assess(forecast, paths=400).paths.join(forecast.to_polars(), on=["region", "horizon"], suffix="_forecast")
    bounds = {"price_lo95": 0.025, "price_lo80": 0.1, "price_forecast": 0.5, "price_hi80": 0.9, "price_hi95": 0.975}
    below = (pl.col("underlying_price") < pl.col("underlying_price_forecast")).mean()
    cells = rows.group_by("region", "horizon").agg(
        *((pl.col("price") < pl.col(name)).mean().alias(name) for name in bounds),
        gap=below - pl.col("chance_below_today").first(),
    )
    for name, level in bounds.items():
        np.testing.assert_allclose(cells[name], level, atol=0.006)
    assert cells["gap"].abs().max() < 0.025


def test_a_region_without_prices_has_no_figures_and_spoils_no_total(forecast):
    price = forecast.panel.price.copy()
    price[3] = np.nan
    result = dwellcast.risk(replace(forecast.panel, price=price), model="momentum", paths=5)
    assert result.to_polars()["chance_fall_10"].is_null().arg_true().to_list() == [3]
    assert result.totals_table().null_count().sum_horizontal().item() == 0
    assert len(result.paths) == 29 * 36 * 5
