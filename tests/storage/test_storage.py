import json
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from safetensors.numpy import save_file

import dwellcast
from dwellcast import DwellcastError, Naive
from dwellcast.storage import files
from dwellcast.storage.encoding import decode
from dwellcast.storage.tags import CLASSES

GOOD = (Path(__file__).parents[1] / "forecasting/saved/v1/ex-kan.safetensors").read_bytes()
PANEL = dwellcast.simulate(regions=3, months=40).panel


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(GOOD) - 1), st.booleans())
def test_a_cut_or_a_changed_byte_is_noticed(tmp_path, place, cut):
    (tmp_path / "model").write_bytes(GOOD[:place] + (b"" if cut else bytes([GOOD[place] ^ 0x80]) + GOOD[place + 1 :]))
    with pytest.raises(DwellcastError, match="damaged"):
        dwellcast.load_model(tmp_path / "model")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "model").write_bytes(GOOD.replace(b'"version":"1"', b'"version":"9"'))
    with pytest.raises(DwellcastError, match=r"version 9.*Upgrade"):
        dwellcast.load_model(tmp_path / "model")


def written(path, node, version):
    structure = json.dumps(node)
    header = {"format": files.FORMAT, "version": version, "model": structure, "sha256": files._digest(structure, {})}
    save_file({}, path, header)
    return path


@pytest.mark.parametrize("place", ["pathlib:Path", "dwellcast.forecasting.storage:Path", "dwellcast.nn.absent:Net"])
@pytest.mark.parametrize(("key", "version"), [("class", "1"), ("tag", "2")])
def test_a_file_can_name_only_dwellcasts_own_parts(tmp_path, place, key, version):
    with pytest.raises(DwellcastError, match="not a saved dwellcast model"):
        dwellcast.load_model(written(tmp_path / "model", {key: place, "fields": {}}, version))


def test_a_field_that_the_file_lacks_takes_its_default_and_an_unknown_one_is_named(tmp_path):
    assert decode({"tag": "Momentum", "fields": {"price_share": 0.1}}, {}) == dwellcast.Momentum(price_share=0.1)
    with pytest.raises(DwellcastError, match=r"Momentum.mood.*upgrade"):
        dwellcast.load_model(written(tmp_path / "model", {"tag": "Momentum", "fields": {"mood": 1}}, "2"))


def test_every_tag_leads_to_its_own_class_and_a_file_names_no_module(tmp_path):
    classes = [resolve_name(f"dwellcast.{place}") for place in CLASSES.values()]
    assert [f"{kind.__module__}:{kind.__name__}" for kind in classes] == [f"dwellcast.{p}" for p in CLASSES.values()]
    dwellcast.forecast(PANEL, save=tmp_path / "model")
    assert b"dwellcast." not in (tmp_path / "model").read_bytes()


def test_loading_does_not_train_and_keeps_to_its_reach(tmp_path, monkeypatch):
    dwellcast.forecast(PANEL, model="naive", horizon=3, save=tmp_path / "model")
    monkeypatch.setattr(Naive, "learn", None)
    assert [dwellcast.forecast(PANEL, load=tmp_path / "model", horizon=h).horizon for h in (None, 12)] == [3, 12]
    with pytest.raises(DwellcastError, match="reaches 12 months"):
        dwellcast.forecast(PANEL, load=tmp_path / "model", horizon=13)


def test_a_model_is_never_saved_over_an_input(tmp_path):
    PANEL.to_polars().write_csv(tmp_path / "panel.csv")
    with pytest.raises(DwellcastError, match="one of the inputs"):
        dwellcast.forecast(tmp_path / "panel.csv", model="naive", save=tmp_path / "panel.csv")


def test_a_loaded_model_trains_nothing_for_totals_and_names_what_it_cannot_use(tmp_path, monkeypatch):
    panel = dwellcast.simulate(regions=4, months=48).panel
    dwellcast.forecast(panel, save=tmp_path / "model.safetensors")
    monkeypatch.setattr(dwellcast.ExKan, "learn", lambda *_: pytest.fail("it trained"))
    more = replace(panel, covariates={"inventory": panel.volume})
    table = dwellcast.forecast(more, load=tmp_path / "model.safetensors", market=True).to_polars()
    assert set(table["level"]) == {"region", "market"}
    assert set(table.filter(level="region")["note"]) == {"the model was fitted without inventory"}


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[1].glob("*/saved/v*/valuation.safetensors")))
def test_valuation_models_saved_in_every_format_so_far_give_the_same_values(path):
    sales, expected = pl.read_parquet(path.with_name("sales.parquet")), pl.read_parquet(path.with_suffix(".parquet"))
    made = dwellcast.value(sales, homes=sales.drop("date", "price").head(20), load=path).to_polars()
    assert_frame_equal(made.select(expected.columns), expected, rel_tol=1e-4)
