from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import dwellcast
from dwellcast import DwellcastError, Training
from dwellcast.cli.app import app
from dwellcast.data.simulate_sales import simulate_sales
from dwellcast.reconstruction.history import History
from dwellcast.reconstruction.methods import METHODS
from dwellcast.studies.cells import Cells
from dwellcast.studies.reconstruction import tables
from dwellcast.studies.reconstruction.experiment import (
    LAST_SALE,
    LAST_VALUE,
    LEAK_FREE,
    PAPER,
    RELATIVE,
    Budget,
    Experiment,
)
from dwellcast.studies.reconstruction.features import Feature, read_features

SALES = simulate_sales(regions=2, months=40, buildings=8, monthly_sales=20).sales
BUDGET = Budget(rows=1000, network=Training(epochs=2, batch=128))
NAN = np.nan


def test_windows_scores_and_the_leak_on_a_worked_example():
    """Months 8 and 9 are the test. Thirty units sold for 100 until month 6, and for 130 in month 9."""
    experiment = Experiment(history=History.from_grid([[100.0] * 7 + [NAN, NAN, 130]] * 30), length=2)
    axes = {"protocol": (PAPER, LEAK_FREE), "strategy": ("drop", "linear"), "model": (LAST_VALUE,)}
    cells = Cells().grid("forecasts", experiment.forecasts, **axes, minimum=[1])
    scores = tables.scores(cells, **axes)
    assert scores.filter(strategy="drop").select("rows", "mape").rows() == [(0, None)] * 3
    linear = scores.filter(strategy="linear")
    assert linear.select("protocol", "scored", "rows", "mae", "r2").rows() == [
        (PAPER, "every month", 60, 10, 1 - 100 / 25),
        (PAPER, "real sales", 30, 10, None),
        (LEAK_FREE, "real sales", 30, 30, None),
    ]
    np.testing.assert_allclose(linear["last_sale_mape"], [50 * (20 / 120 + 30 / 130), 3000 / 130, 3000 / 130])
    few = tables.scores(cells.filter(pl.col("unit") > 0), **axes)
    assert few.filter(protocol=LEAK_FREE, strategy="linear").select("rows", "mape").rows() == [(29, None)]


def first_test_month(history, protocol, strategy, later):
    """The forecasts for month 32, with a feature that is given in months 0, 20 and 39."""
    values = np.full((2, 40), NAN)
    values[:, [0, 20, 39]] = [[1, 2, later], [5, 3, later]]
    features = [Feature(name="schools", values=values, owner=history.region)]
    experiment = Experiment(history=history, features=features, length=6, least=15, budget=BUDGET)
    table = experiment.forecasts(protocol=protocol, strategy=strategy, model="gru", minimum=15).filter(month=32)
    return table.select("forecast", "naive", unit=history.units["unit"].gather(table["unit"]))


@pytest.mark.parametrize(
    ("protocol", "strategy"), [*((LEAK_FREE, name) for name in METHODS), (RELATIVE, "linear"), (PAPER, "linear")]
)
def test_only_the_papers_protocol_sees_later_sales(protocol, strategy):
    history = History.from_sales(SALES)
    changed = replace(history, price=np.where(history.month >= 32, 3, 1) * history.price)
    changed = changed.where((history.month <= 32) | (history.unit % 2 == 0))
    both = first_test_month(history, protocol, strategy, 4).join(
        first_test_month(changed, protocol, strategy, 90), on="unit"
    )
    assert not both.is_empty()
    assert both["forecast"].equals(both["forecast_right"]) == (protocol != PAPER)


def test_a_feature_reaches_the_model():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(60, 40))
    history = History.from_grid(100 + 10 * np.roll(signal, 1, axis=1))
    feature = Feature(name="signal", values=signal, owner=np.arange(60))
    budget = Budget(network=Training(epochs=15, batch=128, rate=1e-2))
    experiment = Experiment(history=history, features=[feature], length=6, budget=budget)
    table = experiment.forecasts(protocol=LEAK_FREE, strategy="drop", model="gru", minimum=1)
    assert len(table) == 60 * 8
    assert (table["forecast"] - table["actual"]).abs().mean() < 1  # Without the feature it would be 8.


def test_the_budget_caps_the_windows_that_a_network_visits():
    assert [Budget().model("lstm", rows).training.epochs for rows in (100, 8000, 20_000)] == [100, 50, 20]


def test_the_command(tmp_path):
    SALES.to_polars().write_csv(tmp_path / "sales.csv")
    (tmp_path / "schools.csv").write_text("region,schools\nRegion 1,4\nRegion 2,9\n")
    settings = ["min-observations=15", "months=6", "density=10,20,80", "strategies=drop,linear,volatility-aware"]
    settings += ["budget.network.epochs=1", f"features={tmp_path / 'schools.csv'}"]
    arguments = ["study", "reconstruction", str(tmp_path / "sales.csv"), "--quick", "--out", str(tmp_path / "out")]
    arguments += [word for setting in settings for word in ("--set", setting)]
    first = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert "not results" in first.stdout
    assert "price, area, schools" in (tmp_path / "out/study.html").read_text(encoding="utf-8")
    found = {path.stem: pl.read_csv(path) for path in (tmp_path / "out").glob("*.csv")}

    sold = SALES.table.group_by("unit", pl.col("date").dt.month_start()).agg(pl.col("price").mean()).sort("date")
    sold = sold.with_columns(last=pl.col("price").shift().over("unit"), months=pl.len().over("unit"))
    tested = sold.filter(pl.col("date") >= date(2017, 9, 1))
    main = tested.filter(pl.col("months") >= 15)
    row = found["scores"].filter(protocol=LEAK_FREE, strategy="linear", model=LAST_SALE)
    assert row["rows"].item() == len(main)
    assert row["mape"].item() == pytest.approx(100 * (main["last"] / main["price"] - 1).abs().mean())
    groups = found["density"].filter(protocol=LEAK_FREE, strategy="linear").select("observed_months", "rows")
    sizes = [tested["months"].is_between(*bounds).sum() for bounds in ((10, 19), (20, 79))]
    assert groups.rows() == [("10-19", sizes[0]), ("20-79", sizes[1]), ("80 or more", 0)]
    assert found["observed_months"]["units"].sum() == SALES.table["unit"].n_unique()
    assert found["smoothing"].filter(scored="every month")["mape"].n_unique() == 3

    assert "earlier run" in CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    assert_frame_equal(pl.read_csv(tmp_path / "out/scores.csv"), found["scores"])


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (SALES.to_panel(), {}, "one row for each sale"),
        (SALES, {}, "--set min-observations="),
        (SALES, {"months": 30}, "span 40 months, and windows of 30 need 45"),
        (SALES, {"months": 0}, "1 or more"),
        (SALES, {"models": "naive"}, "Use .*lstm, gru"),
        (SALES, {"strategies": "spline"}, "Choose from drop"),
        (SALES, {"smoothing": "3,3"}, "all different"),
        (SALES, {"budget.rows": 0}, "20 rows"),
    ],
)
def test_bad_input(data, settings, message):
    with pytest.raises(DwellcastError, match=message):
        dwellcast.study("reconstruction", data, quick=True, settings=settings)


@pytest.fixture
def features(tmp_path):
    def read(text):
        (tmp_path / "features.csv").write_text(text)
        history = History.from_grid(np.ones((3, 6)), regions=["06520", "6520", "06520"], start=date(2020, 1, 1))
        return read_features(tmp_path / "features.csv", history)

    return read


def test_features_are_joined_by_lines_or_held_as_of(features):
    (stations,) = features("Region,Period,Stations\n06520,2019-11,0\n06520,2020-03,4\n6520,2020-05,7\nelse,2020-01,9\n")
    everywhere = np.arange(3)[:, None], np.arange(6)
    rising, held = [2, 3, 4, 4, 4, 4], [0, 0, 4, 4, 4, 4]
    np.testing.assert_array_equal(stations.at(*everywhere, as_of=False), [rising, [7] * 6, rising])
    np.testing.assert_array_equal(stations.at(*everywhere, as_of=True), [held, [NAN] * 4 + [7, 7], held])


def test_features_without_dates_always_hold(features):
    walk, age = features("unit,walk,age\n2,5.5,\n0,12,30\n")
    assert (walk.name, age.name) == ("walk", "age")
    np.testing.assert_array_equal(walk.at(np.arange(3), np.array([0, 3, 5]), as_of=True), [12, NAN, 5.5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("town,schools\na,1\n", "column called unit or region"),
        ("region,schools\nnowhere,1\n", "names no region .* 06520"),
        ("region,schools\n6520,1\n06520,many\n", 'row 3: "many" is not a number'),
        ("region,period,schools\n6520,soon,1\n", 'row 2: "soon" is not a date'),
        ("region,date,schools\n6520,03/04/2020,1\n", "two ways"),
        ("region,schools\n6520,1\n6520,2\n", "row 3: a second row"),
        ("region,schools\n", "names no region"),
    ],
)
def test_bad_features(features, text, message):
    with pytest.raises(DwellcastError, match=message):
        features(text)
