"""The command, its files, and the track record."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import dwellcast
from dwellcast.cli.app import app


@pytest.fixture(scope="module")
def crash():
    """Ten calm years, but for one region's fall of 30% during 2018."""
    logs = np.random.default_rng(0).normal(0.004, 0.002, (6, 40)).cumsum(1)
    logs[0] += np.log(0.7) * np.interp(np.arange(40), [31, 35], [0, 1])
    quarterly = dwellcast.Frequency.QUARTERLY
    return dwellcast.Panel(regions=tuple("abcdef"), start=date(2010, 1, 1), frequency=quarterly, price=np.exp(5 + logs))


def test_the_record_counts_falls_that_came_and_sees_no_future(crash):
    def record(panel):
        return dwellcast.risk(panel, model="drift", horizon=8, paths=1, track_record=True).track_record

    found = record(crash)
    regions = found.rows.filter(level="region")
    assert regions.filter(pl.col("worst_fall") > 0.05)["region"].unique().to_list() == ["a"]
    assert regions["worst_fall"].max() == pytest.approx(0.29, abs=0.03)
    table = found.to_polars()
    came = sum((regions["worst_fall"] >= fall).sum() for fall in (0.05, 0.1, 0.2))
    assert (table["cases"].sum(), (table["cases"] * table["share_came"]).sum()) == (3 * len(regions), came)
    assert found.plot().data[1].y.tolist() == table["share_came"].to_list()
    calm = record(replace(crash, price=np.hstack([crash.price[:, :32], crash.price[:, 31:32] * np.ones(8)])))
    assert calm.rows.drop("worst_fall").equals(found.rows.drop("worst_fall"))
    with pytest.raises(dwellcast.DwellcastError, match="too short a history for a track record"):
        record(crash.head(20))


def test_the_command_ranks_writes_and_knows_its_own_files(crash, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    crash.to_polars().with_columns(side=pl.col("region") < "c").write_csv("data/prices.csv")
    (tmp_path / "loans.csv").write_text("region,date,price,balance\na,01/02/2016,100,90\nz,01/02/2016,100,90\n")
    line = "risk data --model momentum --group side --fall 15 --replay 2018 --book loans.csv --dates day-first"
    line += " --track-record --paths 20 --samples data/all.parquet --out"
    for _ in range(2):
        done = CliRunner().invoke(app, [*line.split(), "data/r.csv"], catch_exceptions=False)
    assert all(part in done.stdout for part in (" 15% ", "Stress: each", "1 of 2 rows", "no model of default"))
    assert len(list((tmp_path / "data").iterdir())) == 9
    assert [path.name for path in dwellcast.inspect("data").paths] == ["prices.csv"]
    table = pl.read_csv("data/r.csv")
    assert table["level"].to_list() == ["market", "group", "group", *["region"] * 6]
    assert table["chance_fall_10"][3:].is_sorted(descending=True)
    assert pl.read_csv("data/r-book-left-out.csv")["row"].to_list() == [3]
    assert len(pl.read_parquet("data/all.parquet")) == 6 * 12 * 20
    with pytest.raises(dwellcast.DwellcastError, match="one of the inputs"):
        CliRunner().invoke(app, [*line.split(), "loans.csv"], catch_exceptions=False)


def test_a_saved_model_keeps_its_reach(crash, tmp_path):
    dwellcast.forecast(crash, model="drift", save=(path := tmp_path / "model.safetensors"))
    assert dwellcast.risk(crash, load=path).horizon == 4
