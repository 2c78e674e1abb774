import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file

import dwellcast
from dwellcast import DwellcastError, Naive
from dwellcast.forecasting import storage

GOOD = (Path(__file__).parent / "saved/v1/ex-kan.safetensors").read_bytes()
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


@pytest.mark.parametrize("place", ["pathlib:Path", "dwellcast.forecasting.storage:Path", "dwellcast.nn.absent:Net"])
def test_a_file_can_name_only_dwellcasts_own_parts(tmp_path, place):
    structure = json.dumps({"class": place, "fields": {}})
    header = {"format": storage.FORMAT, "version": "1", "model": structure, "sha256": storage._digest(structure, {})}
    save_file({}, tmp_path / "model", header)
    with pytest.raises(DwellcastError, match="not a saved dwellcast model"):
        dwellcast.load_model(tmp_path / "model")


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
