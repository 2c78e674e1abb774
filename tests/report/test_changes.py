"""What changed since an earlier report, and what a run may replace.

saved/0.1.0 is what that release wrote for the first 38 months of `SMALL` with `--model drift`, its page cut short.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import dwellcast
from dwellcast import DwellcastError, wording
from dwellcast.cli.app import app
from dwellcast.report.outlook.changes import PARTS

RELEASED = Path(__file__).parent / "saved" / "0.1.0"
SIMULATED = dwellcast.simulate(regions=3, months=40).panel
SMALL = replace(SIMULATED, regions=("007", "=Sum", "서구"), price=SIMULATED.price.round(), coordinates=None)
QUARTERLY = replace(SMALL, frequency=type(SMALL.frequency).QUARTERLY)


def run(panel=SMALL, **options):
    return dwellcast.run(panel, **({} if "load" in options else {"model": "drift"}) | options)


def read(path):
    return pl.read_csv(path, try_parse_dates=True, schema_overrides={"region": pl.String})


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    run(SMALL.head(38), out=folder)
    return folder


@pytest.fixture
def released(tmp_path):
    return Path(shutil.copytree(RELEASED, tmp_path / "released"))


def moved(analysis):
    """The parts that are not nothing."""
    table = analysis.tables()["changes.csv"]
    return {part for part in PARTS if table[part].abs().max() > 1e-9}


def test_a_released_report_is_compared_with_and_replaced(released):
    before = read(released / "forecast.csv")
    run(since=released, out=released)
    table, after = read(released / "changes.csv"), read(released / "forecast.csv")
    both = before.join(after.drop("change"), on=["region", "period"]).join(table, on=["region", "period"])
    assert len(both) == len(table) == 3 * 10
    assert both["change"].to_numpy() == pytest.approx((both["price_right"] / both["price"] - 1).to_numpy())
    assert table.select(pl.sum_horizontal(*PARTS)).to_series().to_numpy() == pytest.approx(table["change"].to_numpy())


def test_each_cause_alone_shows_in_its_own_part(old):
    assert moved(run(SMALL.head(38), since=old)) == set()
    assert moved(run(since=old)) == {"new_data"}
    assert moved(run(SMALL.head(38), since=old, model="naive")) == {"refit"}
    restated = run(replace(SMALL, price=SMALL.price * 1.1).head(38), since=old)
    assert moved(restated) == {"revised_history"}
    assert restated.tables()["changes.csv"]["change"].to_numpy() == pytest.approx(0.1)
    assert "raised by 10.0%: 0.0% from new data, +10.0% from revised history and 0.0% from the refit" in repr(restated)


def test_the_old_forecast_is_scored_on_the_newest_prices_and_a_restated_level_is_no_miss(old):
    expected = read(old / "forecast.csv").filter(horizon=2)["price"].to_numpy()
    for factor in (1, 1.1):
        outcome = run(replace(SMALL, price=SMALL.price * factor), since=old).changes.outcome
        assert outcome.column == 39
        assert outcome.miss == pytest.approx(SMALL.price[:, -1] / expected - 1)


@pytest.mark.parametrize("panel", [SMALL, QUARTERLY], ids=["monthly", "quarterly"])
def test_without_an_old_report_the_change_is_the_newest_periods(panel, tmp_path):
    run(panel.head(39), out=tmp_path)
    alone, compared = run(panel), run(panel, since=tmp_path)
    assert moved(alone) == {"new_data"}
    assert alone.changes.stages == pytest.approx(compared.changes.stages)
    assert alone.changes.outcome.miss == pytest.approx(compared.changes.outcome.miss)


def test_a_scenario_does_not_pass_for_news():
    rates = replace(SMALL, covariates={"rate": np.tile(np.linspace(3, 5, 40), (3, 1))})
    plain, supposing = (dwellcast.run(replace(rates, scenario=path)) for path in ({}, {"rate": np.full((3, 12), 9.0)}))
    effect = supposing.changes.stages[-1, :, -1] / plain.changes.stages[-1, :, -1] - 1
    news = supposing.changes.of_regions(10)["change"] - plain.changes.of_regions(10)["change"]
    assert (np.abs(news) < 0.3 * np.abs(effect)).all()


def test_a_last_period_with_only_sales_is_not_the_newest():
    price = SMALL.price.copy()
    price[:, -1] = np.nan
    assert run(replace(SMALL, price=price)).changes.outcome.column == 38


def test_regions_and_sales_may_come_and_go(tmp_path):
    run(replace(SMALL.select(np.array([0, 1])).head(38), volume=None), out=tmp_path)
    analysis = run(SMALL.select(np.array([2, 1])), since=tmp_path)
    assert analysis.tables()["changes.csv"]["region"].unique().to_list() == ["=Sum"]


def test_a_report_too_old_to_share_a_period_is_still_scored(tmp_path):
    run(SMALL.head(26), out=tmp_path)
    analysis = run(since=tmp_path)
    assert analysis.tables()["changes.csv"].is_empty()
    assert analysis.changes.outcome.column == 37
    assert "too far apart" in analysis.to_html()


@pytest.mark.parametrize(
    ("panel", "message"),
    [
        (SMALL.head(30), "later than this data's"),
        (QUARTERLY, "is monthly, and this data is quarterly"),
        (replace(SMALL, regions=("a", "b", "c")), "no region in common"),
        (replace(SMALL, start=SMALL.day(50)), "before this data's first price"),
    ],
)
def test_a_report_on_other_data_is_refused(old, panel, message):
    with pytest.raises(DwellcastError, match=message):
        run(panel, since=old)


@pytest.mark.parametrize(
    "text", [None, "", "a;b\n1;2\n", "region,period,price,price_lo80,price_hi80\n007,1/3/2008,1,1,1\n"]
)
def test_a_folder_that_was_changed_is_refused_by_the_files_name(released, text):
    (released / "forecast.csv").unlink() if text is None else (released / "forecast.csv").write_text(text)
    with pytest.raises(DwellcastError, match=r"forecast\.csv.* Give --since"):
        run(since=released)


@pytest.mark.parametrize("name", ["forecast.csv", "report.html", "panel.csv", "changes.csv"])
def test_a_users_own_file_is_never_replaced(released, name):
    (released / name).write_text("region,period,price\nmine,2020-01-01,1\n")
    before = {path.name: path.read_bytes() for path in released.iterdir()}
    with pytest.raises(DwellcastError, match=f"{name} would be replaced"):
        run(out=released)
    assert {path.name: path.read_bytes() for path in released.iterdir()} == before


def test_a_model_saved_by_one_run_is_loaded_by_the_next(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SMALL.head(38).to_polars().write_csv("june.csv")
    SMALL.to_polars().write_csv("august.csv")
    for line in ("run june.csv --save model.bin", "run august.csv --load model.bin --since dwellcast-report"):
        done = CliRunner().invoke(app, line.split())
        assert done.exit_code == 0, done.output
    table = read("dwellcast-report/changes.csv")
    assert table["refit"].abs().max() < 1e-9 < table["new_data"].abs().max()
    assert wording.signed(read("dwellcast-report/forecast.csv")["change"][-1]) in done.output
    for options in ({"save": "model.bin", "load": "model.bin"}, {"save": "new/panel.csv", "out": "new"}):
        with pytest.raises(DwellcastError, match=r"one of the inputs|its own name"):
            run(**options)


def test_the_page_names_only_the_files_that_were_used(tmp_path):
    SMALL.to_polars().write_csv(tmp_path / "prices.csv")
    (tmp_path / "salaries_2026.csv").write_text("employee,grade\nAnn,4\nBo,5\n")
    analysis = run(tmp_path)
    assert "salaries_2026" in repr(analysis.reading)
    assert ("prices.csv" in analysis.to_html(), "salaries_2026" in analysis.to_html()) == (True, False)


def test_a_very_large_panels_track_record_is_a_samples_and_says_so(monkeypatch):
    monkeypatch.setattr("dwellcast.api.run._LARGE", 5)
    panel = dwellcast.simulate(regions=8, months=40).panel
    analysis = dwellcast.run(panel)
    short, whole = analysis.explanation.to_polars(), dwellcast.explain(panel).to_polars()
    assert short.columns[-1] == "lag_3"
    np.testing.assert_allclose(short["response"], whole["response"], atol=1e-7)
    assert analysis.backtest.to_polars().filter(horizon=1)["rows"].max() == 5 * len(analysis.backtest.cutoffs)
    assert "on a random 5 of the regions" in analysis.to_html()
    assert analysis.to_polars()["region"].n_unique() == 8
