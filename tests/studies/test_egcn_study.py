from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import dwellcast
from dwellcast.data.simulate import simulate_market
from dwellcast.detection.planting import plant
from dwellcast.studies.cells import Cells
from dwellcast.studies.egcn.detections import Detections, shuffled, winsorised
from dwellcast.studies.egcn.forecasts import DETECTED, RANDOM, TO_SPLIT, Market

PANEL = plant(simulate_market(regions=40, months=120, seed=4).panel, share=0.2).panel
LIGHT = {"detectors": "egcn", "models": "momentum", "horizons": "12,24", "placebos": 0, "variants": 0, "plantings": 0}


def study(panel=PANEL, **settings):
    return dwellcast.study("egcn", panel, settings=LIGHT | settings)


def test_it_writes_every_experiment_and_resumes(tmp_path):
    simulate_market(regions=15, months=120, seed=9).panel.to_polars().write_csv(other := tmp_path / "other.csv")
    settings = LIGHT | {"models": "n-hits", "placebos": 3, "variants": 1, "plantings": 1, "test": other}
    first, again = (dwellcast.study("egcn", PANEL, out=tmp_path / "out", quick=True, settings=settings) for _ in "12")
    tables = first.tables
    assert {"price", "price_all_years", "volume", "other_price", "verdicts", "counts", "planted"} <= set(tables)
    assert tables["price"].select("model", "detector").rows()[1:] == [
        ("drift", "none"),
        ("n-hits", "none"),
        ("n-hits", "egcn"),
    ]
    assert len(tables["stability"]) == 5
    assert tables["placebo"]["placebo_flagged"][0] < tables["placebo"]["flagged"][0]
    assert again.resumed > 0
    assert again.tables["errors"].equals(tables["errors"])
    assert "egcn: " in (tmp_path / "out" / "study.html").read_text(encoding="utf-8")


def test_the_naive_row_is_what_numpy_gives_at_the_default_split():
    past, future = PANEL.price[:, :96], PANEL.price[:, 96:108]
    error = np.abs(future - past[:, -1:])
    standard = error / past.std(1, keepdims=True)
    expected = (error.mean(1) / np.abs(np.diff(past)).mean(1)).mean(), (standard**2).mean(), standard.mean()
    assert study().tables["price"].select("mase_12", "mse_12", "mae_12").row(0) == pytest.approx(expected)


def test_later_data_reaches_only_the_flags_fitted_on_all_years():
    price = PANEL.price.copy()
    price[:6, 110:] *= np.linspace(0.3, 0.6, 6)[:, None]
    before, after = (study(panel, winsorise=True).tables for panel in (PANEL, replace(PANEL, price=price)))
    assert before["price"]["mase_12"].equals(after["price"]["mase_12"])
    assert before["counts"]["up_to_the_split"].equals(after["counts"]["up_to_the_split"])
    assert not before["counts"]["all_years"].equals(after["counts"]["all_years"])


def test_the_random_split_has_the_detectors_sizes():
    market = Market(PANEL, {TO_SPLIT: Detections(PANEL, "panel", Cells())})
    detected, random = (market.members(TO_SPLIT, "egcn", split) for split in (DETECTED, RANDOM))
    assert len(detected) == len(set(random)) > 0
    assert detected != random


def test_placebos_keep_each_series_values_and_winsorising_clips_them():
    assert sorted(map(sorted, shuffled(PANEL, 0).price.tolist())) == sorted(map(sorted, PANEL.price.tolist()))
    assert np.abs(np.diff(shuffled(PANEL, 0).price)).mean() > 3 * np.abs(np.diff(PANEL.price)).mean()
    np.testing.assert_allclose(winsorised(PANEL).price.max(1), np.percentile(PANEL.price, 99, axis=1))


def test_a_panel_without_coordinates_or_volume():
    tables = study(replace(PANEL, volume=None, coordinates=None)).tables
    assert "volume" not in tables
    assert tables["errors"].select(pl.col("mase").is_finite().all()).item()


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"split": "2006-01-01"}, "cannot split at 2006-01"), ({"detectors": "forest"}, "no method called")],
)
def test_bad_settings(settings, message):
    with pytest.raises(dwellcast.DwellcastError, match=message):
        study(**settings)
