from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

import dwellcast
from dwellcast import DwellcastError, Training
from dwellcast.evaluation.diebold_mariano import diebold_mariano
from dwellcast.studies.ex_kan import tables
from dwellcast.studies.ex_kan.experiment import Experiment

PANEL = dwellcast.simulate(regions=20, months=140, elasticity=0.1).panel
SETTINGS = {"horizons": (3,), "rivals": ("lstm",), "grid": (3, 5)}


def experiment(panel):
    return Experiment(panel=panel, lags=6, rows=5000, training=Training(seeds=(0, 7), epochs=5, patience=5, batch=256))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("study")


@pytest.fixture(scope="module")
def result(folder):
    return dwellcast.study("ex-kan", PANEL, out=folder, quick=True, settings=SETTINGS)


def test_no_target_crosses_a_boundary_and_no_gap_is_used():
    price = PANEL.price.copy()
    price[0, 50] = np.nan
    parts = experiment(replace(PANEL, price=price)).parts(6)
    assert [(part.origin.min() + 1, part.origin.max() + 7) for part in parts] == [(6, 97), (98, 111), (112, 139)]
    assert set(range(5, 91)) - set(parts.train.origin[parts.train.region == 0]) == {43, *range(50, 56)}


@pytest.mark.parametrize("model", ["ex-kan-paper", "ex-kan"])
def test_the_test_years_teach_nothing(model):
    changed = replace(PANEL, price=PANEL.price * np.where(np.arange(140) > 120, 3, 1))
    first, second = (
        experiment(p).forecasts(model=model, horizon=3).filter(pl.col("origin") <= 120) for p in (PANEL, changed)
    )
    assert first["forecast"].equals(second["forecast"])
    assert not first["actual"].equals(second["actual"])


def test_the_papers_model_goes_by_its_own_name_in_the_tests(result):
    assert "ex-kan-paper" in result.tables["tests"]
    assert ">ex_kan<" not in result.to_html()


def test_three_months_is_four_steps(result):
    error = np.abs(PANEL.price[:, 115:] - PANEL.price[:, 111:-4])
    naive = result.tables["scores"].filter(target="price", model="naive")
    assert naive.filter(measure="mae")["mean"].item() == pytest.approx(error.mean())
    assert naive.filter(measure="mape")["mean"].item() == pytest.approx(100 * (error / PANEL.price[:, 115:]).mean())


def test_every_table_is_written_twice_and_a_second_run_resumes(result, folder):
    assert {name[:6] for name in result.tables} >= {f"table{number}" for number in range(1, 9)}
    assert all((folder / f"{name}.{kind}").exists() for name in result.tables for kind in ("csv", "tex"))
    again = dwellcast.study("ex-kan", PANEL, out=folder, quick=True, settings=SETTINGS)
    assert again.resumed == 9
    assert all(table.equals(result.tables[name]) for name, table in again.tables.items())


def test_marks_improvements_and_paired_tests():
    values = {"ex-kan-paper": [4.0, 4.2, 4.1], "kan": [5.0, 5.5, 5.1], "lstm": [6.0, 6.0, 6.3], "naive": [1.0]}
    rows = [
        ("price", 3, model, None if model == "naive" else seed, "mape", value)
        for model, each in values.items()
        for seed, value in enumerate(each)
    ]
    scores = pl.DataFrame(rows, schema=["target", "horizon", "model", "seed", "measure", "value"], orient="row")
    shown = tables.marked(tables.over_seeds(scores), ["mape"])["mape"].to_list()
    assert [text[:4] + text[-1] * (text[-1] in "*†") for text in shown] == ["4.10*", "5.20†", "6.10", "1.00"]
    row = tables.strongest(tables.against_rivals(scores), "price").row(0, named=True)
    assert (row["rival"], row["improvement"]) == ("kan", pytest.approx(100 * 1.1 / 5.2))
    assert row["p"] == pytest.approx(2 * stats.t.sf(1.1 / 0.1, 2))


def test_case_studies_find_a_planted_lag():
    sales = np.random.default_rng(0).normal(size=(20, 140))
    panel = replace(PANEL, volume=np.exp(8 + 0.1 * sales), price=np.exp(12 + 0.01 * np.roll(sales, 2, axis=1)))
    cases = tables.case_studies(panel, tables.case_rows(panel))
    assert (cases["lag_2"] > 0.99).all()
    assert (cases["lag_6"].abs() < 0.3).all()


def test_one_step_diebold_mariano_is_students_test():
    gaps = np.random.default_rng(0).normal(0.3, 1, 40)
    assert diebold_mariano(gaps, 1) == pytest.approx(tuple(stats.ttest_1samp(gaps, 0)))


def test_diebold_mariano_is_not_fooled_by_overlap():
    gaps = [np.convolve(shocks, np.ones(6), "valid") for shocks in np.random.default_rng(0).normal(size=(400, 100))]
    rejected = [np.mean([diebold_mariano(gap, steps)[1] < 0.05 for gap in gaps]) for steps in (1, 6)]
    assert 0.02 < rejected[1] < 0.09 < 0.35 < rejected[0]


@pytest.mark.parametrize(
    ("panel", "message"), [(replace(PANEL, volume=None), "numbers of sales"), (PANEL.head(60), "horizon of 6")]
)
def test_unfit_data_is_refused_before_any_training(panel, message):
    with pytest.raises(DwellcastError, match=message):
        dwellcast.study("ex-kan", panel, settings={"rivals": ("lstm",)})
