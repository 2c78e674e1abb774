"""Every registered detector, and the verb."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import dwellcast
from dwellcast.cli.app import app
from dwellcast.data.simulate import simulate_market
from dwellcast.detection.autoencoders import GraphAutoencoder
from dwellcast.detection.planting import SHAPES, plant
from dwellcast.detection.registry import DETECTORS, get_detector
from dwellcast.detection.thresholds import MeanPlusSigma


def with_a_wild_region(seed):
    """The first region is wild, the second is empty, and the third has gaps and lies far from the rest."""
    clean, rng = simulate_market(regions=60, months=64, seed=seed).panel, np.random.default_rng(seed - 1)
    values, coordinates = clean.values, clean.coordinates.copy()
    values[:, 0, 20:] *= np.exp(rng.normal(0, 0.8, (2, 44)) * (rng.random((2, 44)) < 0.25))
    values[:, 1], values[:, 2, 30:34], coordinates[2] = np.nan, np.nan, (-30, 140)
    return replace(clean, price=values[0], volume=values[1].round(), coordinates=coordinates)


@pytest.fixture(scope="module")
def panel():
    return with_a_wild_region(1)


@pytest.mark.parametrize("name", DETECTORS)
def test_every_detector_gives_the_table_and_finds_the_wild_region(name, panel):
    found = get_detector(name).detect(panel)
    table = found.to_polars()
    assert found.method == name
    assert sorted(table["region"]) == list(panel.regions)
    assert table["score"].is_finite().all()
    assert table.filter(region="Region 02").select("flagged", "start").row(0) == (False, None)
    assert (
        table.filter("flagged").select(pl.col("start") <= pl.col("end"), pl.col("kind").is_not_null()).to_numpy().all()
    )
    if isinstance(get_detector(name), GraphAutoencoder):
        # The features are standardised, so an answer of zero has an error of about one, and about 0.75 in the
        # ordinary regions. The wild one is not meant to be learned.
        assert 0 < table.filter(pl.col("region") != "Region 01")["score"].mean() < 0.6
        assert "Region 01" in table.head(3).filter("flagged")["region"]
    else:
        assert table.select("region", "flagged").row(0) == ("Region 01", True)


def test_the_paper_flags_by_its_rule_and_reports_isolation(panel):
    found = get_detector("egcn-paper").detect(panel)
    score = np.delete(found.scores.score, 1)
    np.testing.assert_array_equal(np.delete(found.flagged, 1), score > score.mean() + 1.5 * score.std())
    assert found.to_polars().filter(region="Region 03")["note"][0] == "isolated: no neighbours"
    assert MeanPlusSigma().level(np.array([0.0, 2.0])) == 2.5


def test_planting_changes_only_the_chosen_regions_from_their_onsets():
    clean = simulate_market(regions=2 * len(SHAPES), months=120).panel
    planted = plant(clean, share=0.5)
    moved = (planted.panel.values != clean.values).any(0)
    assert set(planted.shapes) == set(SHAPES)
    np.testing.assert_array_equal(moved.any(1), planted.truth)
    assert (moved.argmax(1)[planted.rows] >= planted.onsets).all()
    assert [planted.average_precision(score) for score in (planted.truth * 1.0, np.ones(len(moved)))] == [1, 0.5]


def test_a_region_without_counts_is_planted_in_its_prices():
    clean = simulate_market(regions=22, months=120).panel
    clean = replace(clean, volume=np.where(np.arange(22)[:, None] < 3, clean.volume, np.nan))
    assert (plant(clean, share=1).panel.price != clean.price).any(1)[3:].all()


def test_the_command_writes_both_tables_and_never_over_its_input(panel, tmp_path):
    source = tmp_path / "flags-episodes.csv"
    panel.to_polars().write_csv(source)
    line = ["anomalies", str(source), "--method", "z-score", "--out"]
    assert "is one of the inputs" in str(CliRunner().invoke(app, [*line, str(tmp_path / "flags.csv")]).exception)
    done = CliRunner().invoke(app, [*line, str(tmp_path / "found.csv")])
    assert "flagged by z-score" in done.stdout
    assert pl.read_csv(tmp_path / "found.csv").select("region", "flagged").row(0) == ("Region 01", True)
    assert pl.read_csv(tmp_path / "found-episodes.csv").columns[:2] == ["scope", "region"]


def test_the_verb_takes_a_threshold_and_refuses_nonsense(panel):
    assert not dwellcast.anomalies(panel, method="z-score", threshold=1e6).flagged.any()
    with pytest.raises(dwellcast.DwellcastError, match="Choose from egcn, egcn-paper"):
        dwellcast.anomalies(panel, method="forest")
    with pytest.raises(dwellcast.DwellcastError, match="zero or more"):
        dwellcast.anomalies(panel, threshold=float("nan"))


@pytest.mark.parametrize("name", [name for name in DETECTORS if name not in ("egcn", "z-score")])
@pytest.mark.parametrize("seed", [2, 3])
def test_no_autoencoder_learns_a_wild_region_by_heart(name, seed):
    score = get_detector(name).detect(with_a_wild_region(seed)).scores.score
    assert (score >= score[0]).sum() <= 3
