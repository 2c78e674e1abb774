"""What all studies share, tried on a study of sums."""

import json
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import dwellcast
from dwellcast import DwellcastError, Panel, Training
from dwellcast.report.study_page import Section
from dwellcast.studies.latex import to_latex
from dwellcast.studies.record import Record
from dwellcast.studies.registry import STUDIES, get_study
from dwellcast.studies.settings import with_settings
from dwellcast.studies.study import Study

HOSTILE = "=1+1 </script><img src=x> \\input{a} 50%"
PANEL = Panel(regions=(HOSTILE, "b"), start=date(2020, 1, 1), price=np.array([[1.0, 2.0], [3.0, 4.0]]))


class Calls(list):
    stop_at = None


CALLS = Calls()


@dataclass(frozen=True, kw_only=True)
class Sums(Study):
    name = "sums"
    title = "Sums"

    powers: tuple[int, ...] = (1, 2, 3)
    cutoff: date | None = None
    clip: bool = False
    extra: Path | None = None
    training: Training = field(default_factory=Training)

    def quick(self):
        return replace(self, powers=(1,))

    def run(self, data, cells):
        def total(power):
            if power == CALLS.stop_at:
                raise KeyboardInterrupt
            CALLS.append(power)
            return pl.DataFrame({"region": data.regions[0], "total": (data.price**power).sum()})

        table = cells.grid("sums", total, power=self.powers)
        figure = go.Figure(go.Bar(x=data.regions, y=[1, 2]))
        yield Section(title=data.regions[0], text=data.regions[0], figures=[figure], tables={"sums": table})


@pytest.fixture(autouse=True)
def _no_calls():
    CALLS.clear()
    CALLS.stop_at = None


def test_an_interrupted_run_resumes(tmp_path):
    CALLS.stop_at = 3
    with pytest.raises(KeyboardInterrupt):
        dwellcast.study(Sums(), PANEL, out=tmp_path)
    assert not (tmp_path / "study.html").exists()
    CALLS.stop_at = None
    result = dwellcast.study(Sums(), PANEL, out=tmp_path)
    assert (CALLS, result.resumed) == ([1, 2, 3], 2)
    assert result.to_polars().select("power", "total").rows() == [(1, 10), (2, 30), (3, 100)]


def test_a_damaged_cell_is_computed_again(tmp_path):
    first = dwellcast.study(Sums(), PANEL, out=tmp_path)
    cell = next((tmp_path / "cells").rglob("*.parquet"))
    cell.write_bytes(cell.read_bytes()[:40])
    assert_frame_equal(dwellcast.study(Sums(), PANEL, out=tmp_path).to_polars(), first.to_polars())
    assert len(CALLS) == 4


def test_cells_are_never_shared_between_inputs_settings_or_versions(tmp_path, monkeypatch):
    def resumed(panel=PANEL, **settings):
        return dwellcast.study(Sums(), panel, out=tmp_path / "out", settings=settings).resumed

    extra = tmp_path / "extra.csv"
    extra.write_text("1")
    assert [resumed(), resumed(), resumed(clip=True), resumed(extra=extra), resumed(extra=extra)] == [0, 3, 0, 0, 3]
    extra.write_text("2")
    assert resumed(extra=extra) == 0
    assert resumed(replace(PANEL, price=PANEL.price + 1e-9)) == 0
    assert resumed(replace(PANEL, covariates={"schools": PANEL.price})) == 0
    monkeypatch.setattr("dwellcast.studies.record.version", lambda _: "99")
    assert resumed() == 0


def test_the_record_and_the_page_say_what_ran(tmp_path):
    result = dwellcast.study(Sums(), PANEL, out=tmp_path, quick=True, settings={"training.epochs": "7"})
    record = json.loads((tmp_path / "record.json").read_text())
    assert (record["quick"], record["settings"]["powers"], record["settings"]["training"]["epochs"]) == (True, [1], 7)
    assert record["versions"]["polars"] == pl.__version__
    assert record["input_sha256"] == Record.of(Sums(), PANEL).input_sha256
    assert record["input_sha256"] in result.to_html()
    assert "This was a quick run" in result.to_html()


def test_text_stays_text(tmp_path):
    dwellcast.study(Sums(), PANEL, out=tmp_path, latex=True)
    page = (tmp_path / "study.html").read_text(encoding="utf-8")
    assert "<img src=x>" not in page
    assert page.count("&lt;img src=x&gt;") == 5
    assert pl.read_csv(tmp_path / "sums.csv")["region"][0] == "'" + HOSTILE
    assert r"\textbackslash{}input\{a\} 50\%" in (tmp_path / "sums.tex").read_text()


def test_latex():
    table = pl.DataFrame({"model_name": ["[a] & b", "1 ± 2"], "mae": [12345.6, None]})
    assert to_latex(table).splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"model\_name & mae \\",
        r"\midrule",
        r"{[}a] \& b & 12,346 \\",
        r"1 $\pm$ 2 &  \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_no_input_is_overwritten(tmp_path):
    source = tmp_path / "sums.csv"
    dwellcast.simulate(regions=2, months=24).panel.to_polars().write_csv(source)
    before = source.read_bytes()
    for data, settings in ((source, {}), (PANEL, {"extra": source})):
        with pytest.raises(DwellcastError, match="one of the inputs"):
            dwellcast.study(Sums(), data, out=tmp_path, settings=settings)
    assert source.read_bytes() == before


@pytest.mark.parametrize("name", ["sums.csv", "study.html", "record.json"])
def test_a_study_replaces_its_own_files_and_no_others(tmp_path, name):
    for _ in range(2):
        dwellcast.study(Sums(), PANEL, out=tmp_path)
    (tmp_path / name).write_text("mine")
    with pytest.raises(DwellcastError, match="would be replaced"):
        dwellcast.study(Sums(), PANEL, out=tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_a_folder_that_cannot_be_written_is_refused_before_any_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(DwellcastError, match="not a folder"):
        dwellcast.study(Sums(), PANEL, out=tmp_path / "file")
    assert not CALLS


def test_settings_are_read_from_text():
    given = {"powers": "4, 5", "cutoff": "2019-12-31", "clip": "yes", "training.rate": "1e-4", "training.seeds": 3}
    assert with_settings(Sums(), given) == Sums(
        powers=(4, 5), cutoff=date(2019, 12, 31), clip=True, training=Training(rate=1e-4, seeds=(3,))
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"power": 1}, "Choose from powers, cutoff"),
        ({"clip.x": 1}, 'no setting "clip.x"'),
        ({"powers": "1,x"}, "a whole number"),
        ({"cutoff": "soon"}, "a date"),
        ({"clip": "perhaps"}, "true or false"),
        ({"training": "fast"}, r"training\.PART"),
        ({"extra": "absent.csv"}, "cannot read absent.csv"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(DwellcastError, match=message):
        dwellcast.study(Sums(), PANEL, settings=settings)


@pytest.mark.parametrize("name", STUDIES)
def test_every_study_has_its_name_and_a_quick_form(name):
    study = get_study(name)
    assert study.name == name
    assert Record.of(study.quick(), PANEL).fingerprint != Record.of(study, PANEL).fingerprint


def test_an_unknown_study_lists_the_others():
    with pytest.raises(DwellcastError, match=r"Choose from .*reconstruction"):
        dwellcast.study("nonesuch", PANEL)
