import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import dwellcast
from dwellcast import DwellcastError
from dwellcast.cli.app import app
from dwellcast.data.simulate_sales import simulate_sales

SMALL = {"regions": 2, "months": 8, "buildings": 4}
SALES = simulate_sales(**SMALL).sales


@pytest.fixture
def run(tmp_path):
    SALES.table.write_csv(tmp_path / "sales.csv")

    def call(*options):
        line = ["reconstruct", str(tmp_path / "sales.csv"), *options, "--out", str(tmp_path / "out.parquet")]
        return CliRunner().invoke(app, line, catch_exceptions=False).output, pl.read_parquet(tmp_path / "out.parquet")

    return call


def test_the_default_gives_every_unit_every_month_and_warns_of_hindsight(run):
    said, table = run()
    assert table.columns[:5] == ["unit", "region", "period", "price", "observed"]
    assert len(table) == 8 * SALES.table["unit"].n_unique() and table["sales"].sum() == len(SALES.table)
    assert "state-space" in said and "--as-of" in said
    assert_frame_equal(table, dwellcast.reconstruct(SALES).to_polars())


def test_settings_reach_the_method_and_the_filter_is_counted(run):
    said, table = run("--method", "volatility-aware", "--window", "1", "--min-observations", "6", "--as-of")
    result = dwellcast.reconstruct(SALES, method="volatility-aware", window=1, min_observations=6, as_of=True)
    assert_frame_equal(table, result.to_polars())
    assert f"Left out {result.too_sparse} units" in said and "--as-of" not in said


def test_by_region(run):
    said, table = run("--by", "region")
    assert "constant-quality" in said and table.select("region", "period", "price", "volume").shape == (16, 4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": "street"}, "unit or region"),
        ({"method": "spline"}, "drop, linear, volatility-aware, state-space"),
        ({"window": 3}, "no smoothing window"),
        ({"method": "volatility-aware", "window": 0}, "1 month or more"),
        ({"min_observations": 0}, "1 or more"),
        ({"by": "region", "method": "linear"}, "state-space, median, repeat-sales, hedonic"),
        ({"by": "region", "min_observations": 2}, "uses every sale"),
        ({"base": 2015}, "--by region"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(DwellcastError, match=message):
        dwellcast.reconstruct(SALES, **settings)


def test_a_panel_is_refused():
    with pytest.raises(DwellcastError, match="one row for each sale"):
        dwellcast.reconstruct(SALES.to_panel())


def test_a_publishers_file(shared):
    result = dwellcast.reconstruct(shared / "data/molit/seoul_2022.csv")
    assert result.price.shape[1] == 12 and np.isfinite(result.price).all()


def test_simulated_sales_depend_on_the_seed_alone():
    assert_frame_equal(simulate_sales(**SMALL).sales.table, SALES.table)
    assert not simulate_sales(**SMALL, seed=1).sales.table.equals(SALES.table)


@pytest.mark.parametrize("settings", [{"regions": 0}, {"seed": -1}, {"outliers": 2}, {"regions": 10**6}])
def test_an_impossible_simulation_is_refused(settings):
    with pytest.raises(DwellcastError):
        simulate_sales(**settings)
