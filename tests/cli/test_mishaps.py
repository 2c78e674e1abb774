"""An interruption, a full disk, a home folder that cannot be written, and next month's file."""

import logging
import os
import signal
import subprocess
import sys
from dataclasses import replace

import jax
import pytest

import dwellcast
from dwellcast import output

COMMAND = [sys.executable, "-m", "dwellcast"]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_full_disk_is_one_message_and_the_earlier_file_stands(tmp_path, name):
    pytest.importorskip("resource")
    (tmp_path / name).write_text("earlier")
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)); import dwellcast.__main__"
    done = subprocess.run(
        [sys.executable, "-B", "-c", limited, "simulate", "--out", name], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert f"cannot write {name}" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_an_interruption_while_writing_leaves_nothing_behind(tmp_path):
    with pytest.raises(KeyboardInterrupt), output.atomic(tmp_path / "out.csv") as temporary:
        temporary.write_text("half")
        signal.raise_signal(signal.SIGINT)
    assert not list(tmp_path.iterdir())


def test_a_reader_that_stops_early_does_not_lose_the_file(tmp_path):
    line = [*COMMAND, "forecast", "texas", "--model", "naive", "--out", "out.csv"]
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 0
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 1 + 46 * 12


def test_a_home_that_cannot_be_written_does_not_stop_a_run(tmp_path):
    (tmp_path / "home").write_text("a file, so that no folder can be made in it")
    home = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home" / ".cache")}
    done = subprocess.run([*COMMAND, "explain", "texas"], env=os.environ | home, capture_output=True, text=True)
    assert done.returncode == 0
    assert all(line.startswith("note: ") for line in done.stderr.splitlines())


def test_one_more_month_compiles_nothing(caplog):
    panel = dwellcast.simulate(regions=23, months=121).panel
    model = dwellcast.Gru(hidden=5, training=dwellcast.Training(epochs=1))
    with jax.log_compiles(), caplog.at_level(logging.WARNING):
        dwellcast.forecast(panel.head(120), model=model)
        assert "Compiling" in caplog.text
        caplog.clear()
        dwellcast.forecast(panel, model=model)
    assert "_epoch" not in caplog.text


def test_names_that_the_code_page_lacks_are_written_and_do_not_stop_the_printing(tmp_path):
    panel = dwellcast.simulate(regions=2, months=36).panel
    replace(panel, regions=("광산구", "북구")).to_polars().write_csv(tmp_path / "in.csv")
    line = [*COMMAND, "forecast", "in.csv", "--model", "naive", "--out", "out.csv"]
    done = subprocess.run(line, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert "광산구" in (tmp_path / "out.csv").read_text(encoding="utf-8")
