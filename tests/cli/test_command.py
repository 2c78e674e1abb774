"""The command as users meet it: in a process of its own."""

import os
import re
import subprocess
import sys

import polars as pl
import pytest

import dwellcast

PANEL = dwellcast.simulate(regions=12, months=60).panel
COMMAND = [sys.executable, "-m", "dwellcast"]


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    PANEL.to_polars().write_csv("panel.csv")
    return lambda *words: subprocess.run([*COMMAND, *words], capture_output=True, encoding="utf-8")


def test_run_texas_writes_a_report_and_its_tables_without_progress_bars(command, tmp_path):
    done = command("run", "texas")
    assert done.returncode == 0, done.stderr
    assert "\x1b" not in done.stdout + done.stderr
    folder = tmp_path / "dwellcast-report"
    forecast = pl.read_csv(folder / "forecast.csv")
    assert (forecast["region"].n_unique(), forecast["period"].min()) == (46, "2015-08-01")
    assert pl.read_csv(folder / "elasticities.csv")["direction"].n_unique() == 4
    scores = pl.read_csv(folder / "backtest.csv").filter(pl.col("horizon").is_null())
    assert scores.sort("mape").group_by("target").first()["model"].to_list() == ["ex-kan", "ex-kan"]
    assert "Housing outlook to July 2016" in (folder / "report.html").read_text(encoding="utf-8")


def test_each_verb_prints_a_summary_and_writes_its_table(command):
    assert "true P<-V response" in command("simulate", "--regions", "3", "--months", "40", "--out", "s.xlsx").stdout
    assert "3 regions" in command("inspect", "s.xlsx").stdout
    assert (
        "Region 1" in command("forecast", "s.xlsx", "--horizon", "2", "--model", "drift", "--out", "f.parquet").stdout
    )
    assert "P<-V" in command("explain", "s.xlsx", "--region", "Region 2", "--out", "e.csv").stdout
    assert "vs_naive" in command("backtest", "s.xlsx", "--models", "naive,drift", "--out", "b.csv").stdout
    assert [len(pl.read_parquet("f.parquet")), len(pl.read_csv("e.csv")), len(pl.read_csv("b.csv"))] == [6, 48, 52]


def test_simulated_sales_are_forecast_by_unit(command):
    command("simulate", "--sales", "--regions", "2", "--months", "30", "--out", "sales.csv")
    done = command("forecast", "sales.csv", "--by", "unit", "--horizon", "2", "--out", "units.csv")
    assert done.returncode == 0, done.stderr
    assert len(pl.read_csv("units.csv").drop_nulls("price_hi95")) == 2 * pl.read_csv("sales.csv")["unit"].n_unique()


BAD_TABLES = {
    "price": PANEL.to_polars().rename({"price": "first"}).with_columns(second="first"),
    "too short a history": PANEL.head(9).to_polars(),
    "row 5": PANEL.to_polars().with_columns(
        pl.col("price") * pl.when(pl.int_range(pl.len()) == 3).then(-1).otherwise(1)
    ),
    "Region 01": pl.concat([PANEL.to_polars(), PANEL.to_polars()[2].with_columns(price=5.0)]),
    "bad.csv": None,
}


@pytest.mark.parametrize("expected", BAD_TABLES)
def test_bad_input_gets_one_message_and_leaves_earlier_outputs(command, tmp_path, expected):
    if BAD_TABLES[expected] is not None:
        BAD_TABLES[expected].write_csv("bad.csv")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "report.html").write_text("earlier")
    done = command("run", "bad.csv", "--out", "out")
    assert (done.returncode, done.stdout, done.stderr.count("error: ")) == (1, "", 1)
    assert expected in done.stderr
    assert "Traceback" not in done.stderr
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("forecast panel.csv --out panel.csv", "one of the inputs"),
        ("run panel.csv --out .", "one of the inputs"),
        ("forecast panel.csv --horizon 0", "from 1 to 120"),
        ("forecast panel.csv --model prophet", "Choose from ex-kan"),
        ("forecast panel.csv --by unit", "one row for each sale"),
        ("explain panel.csv --region Regin", "Did you mean: Region"),
        ("backtest panel.csv --cutoffs 0", "at least 1"),
    ],
)
def test_bad_options_are_refused_with_a_remedy(command, words, expected):
    done = command(*words.split())
    assert done.returncode == 1
    assert expected in done.stderr
    assert len(pl.read_csv("panel.csv")) == 12 * 60


def test_help_loads_no_numerical_library():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True)
    assert "forecast" in done.stdout
    assert not re.search(r"\| +(numpy|polars|jax|plotly)$", done.stderr, re.MULTILINE)


def test_a_terminal_shows_progress(command):
    pty = pytest.importorskip("pty")
    shown = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TERM", "xterm")
        ours, theirs = pty.openpty()
        process = subprocess.Popen(
            [*COMMAND, "backtest", "panel.csv", "--models", "naive"], stdout=theirs, stderr=theirs
        )
    os.close(theirs)
    try:
        while chunk := os.read(ours, 4096):
            shown.append(chunk)
    except OSError:
        pass  # Linux signals the end of a terminal's output with an error.
    os.close(ours)
    assert process.wait() == 0
    assert b"Backtesting" in b"".join(shown)


def test_a_failure_while_writing_replaces_nothing(tmp_path, monkeypatch):
    dwellcast.run(PANEL, model="naive", out=tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    write = dwellcast.output.write_table

    def fail_late(table, path):
        if path.name == "backtest.csv":
            raise OSError(28, "No space left on device")
        write(table, path)

    monkeypatch.setattr(dwellcast.output, "write_table", fail_late)
    with pytest.raises(dwellcast.DwellcastError, match="No space left"):
        dwellcast.run(PANEL, model="drift", out=tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before
