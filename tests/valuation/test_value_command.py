import shutil

import polars as pl
import pytest
from typer.testing import CliRunner

import dwellcast
from dwellcast import DwellcastError
from dwellcast.cli.app import app


@pytest.fixture
def run(town, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(town.folder / "sales.csv", tmp_path)

    def call(*options):
        line = ["value", "sales.csv", "--load", str(town.folder / "model"), *options]
        return CliRunner().invoke(app, line, catch_exceptions=False).output

    return call


def test_one_home_is_described_on_the_command_line(run):
    said = run("--home", "region=west,area=100", "--home", "kind=Terrace,garden=yes")
    assert "It is worth about" in said and "Comparable sales" in said
    assert "rests on area, rooms, kind, region and coordinates" in said
    assert "rooms unknown" in said and "know nothing of garden" in said


def test_a_file_of_homes_keeps_its_order_and_its_own_columns(run, tmp_path):
    (tmp_path / "homes.csv").write_text("id;Area;Kind;value\n007;120;detached;high\n002;n/a;terrace;low\n")
    run("--homes", "homes.csv", "--out", "out.parquet")
    table = pl.read_parquet("out.parquet")
    assert table.select("id", "value_given").rows() == [("007", "high"), ("002", "low")]
    assert table["value"][0] > table["value"][1]


def test_no_result_is_read_back_as_sales(run, tmp_path, town):
    town.sales.head(200).write_csv("sales.csv")
    run("--home", "region=East,area=90", "--out", "page.html")
    assert "Valuation of a home" in (tmp_path / "page.html").read_text(encoding="utf-8")
    run("--out", "values.csv", "--save", "model.safetensors")
    run("--home", "area=90", "--table", "comparables", "--out", "comparables.csv")
    town.result.track_record().write_csv("record.csv")
    assert len(dwellcast.read(tmp_path).table) == 200


def test_the_track_record_scores_the_last_year_out_of_sample(town):
    whole = town.result.track_record().row(0, named=True)
    assert whole["sales"] == (town.sales["date"].dt.year() == 2022).sum()
    # A sale's noise alone gives a median error of 2.7%, so less would mean that the model had seen the sale.
    assert 3 < whole["median_error"] < 6 and whole["in_80_band"] == pytest.approx(80, abs=7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--home", "large"], "not NAME=VALUE"),
        (["--home", "area=9", "--homes", "homes.csv"], "either --homes"),
        (["--out", "page.html"], "one home or a few"),
        (["--out", "sales.csv"], "one of the inputs"),
        (["--save", "sales.csv"], "one of the inputs"),
    ],
)
def test_a_bad_request_is_explained(run, options, message):
    with pytest.raises(DwellcastError, match=message):
        run(*options)
