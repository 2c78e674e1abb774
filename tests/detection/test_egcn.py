import subprocess
import sys
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

from dwellcast import DwellcastError, Frequency, Panel
from dwellcast.data.simulate import simulate_market
from dwellcast.detection.egcn.detector import Egcn
from dwellcast.detection.egcn.expectation import reconstruction_errors
from dwellcast.detection.graph import Graph
from dwellcast.detection.planting import plant
from dwellcast.detection.settings import DetectionSettings

PANEL = simulate_market(regions=60, months=150, seed=3).panel
AGE = np.arange(150) - 80


def changed(target, effect, rows=7, panel=PANEL):
    grid = getattr(panel, target).copy()
    grid[rows] *= np.exp(effect)
    return replace(panel, **{target: grid})


def worst(panel):
    return Egcn().detect(panel).to_polars().row(0, named=True)


@pytest.mark.parametrize(
    ("target", "effect", "kind", "size", "months"),
    [
        ("price", 0.3 * np.clip((AGE + 1) / 6, 0, 1), "boom", 35, 6),
        ("price", -0.2 * ((AGE >= 0) & (AGE < 12)), "bust", -18, 12),
        ("volume", -1.5 * ((AGE >= 0) & (AGE < 12)), "volume freeze", -78, 12),
        ("volume", 1.2 * ((AGE >= 0) & (AGE < 6)), "volume surge", 232, 6),
    ],
)
def test_an_episode_gets_its_kind_dates_and_size(target, effect, kind, size, months):
    found = worst(changed(target, effect))
    assert (found["region"], found["flagged"], found["kind"], found["ongoing"]) == ("Region 08", True, kind, False)
    assert abs((found["start"] - PANEL.day(80)).days) < 100
    assert abs((found["end"] - PANEL.day(79 + months)).days) < 100
    assert np.log1p(found["size"] / 100) == pytest.approx(np.log1p(size / 100), rel=0.25)
    assert "Region 08" not in found["compared_with"]


def test_the_entropy_channels_alone_find_turbulence():
    noise = np.random.default_rng(0).normal(0, 0.025, 150) * ((AGE >= 0) & (AGE < 18))
    found = Egcn(scan=False).detect(changed("price", noise)).to_polars().row(0, named=True)
    assert (found["region"], found["flagged"], found["kind"]) == ("Region 08", True, "turbulence")
    assert abs((found["start"] - PANEL.day(80)).days) < 200


def test_an_episode_that_reaches_the_end_is_ongoing_and_an_earlier_one_is_in_the_second_table():
    found = Egcn().detect(changed("price", -0.06 * np.clip(AGE - 64, 0, None) + 0.15 * ((AGE > -40) & (AGE < -33))))
    both = pl.concat([found.to_polars().head(1), found.episodes()], how="diagonal").filter(region="Region 08")
    assert sorted(both.select("kind", "ongoing").rows()) == [("boom", False), ("bust", True)]
    assert "still going on" in found.lines()[0]


def test_a_market_wide_shock_is_reported_once_and_flags_nobody():
    found = Egcn().detect(changed("volume", -1.0 * ((AGE >= 0) & (AGE < 4)), rows=slice(None)))
    shocks = found.episodes().filter(scope="market", target="volume")
    assert shocks.select("kind", "start").rows() == [("volume freeze", PANEL.day(80))]
    assert shocks["size"][0] == pytest.approx(-63, abs=6)
    assert found.flagged.sum() <= 1


def test_quiet_markets_have_few_flags():
    panels = [simulate_market(regions=150, months=180, seed=seed).panel for seed in range(20, 24)]
    assert np.mean([Egcn().detect(panel).flagged for panel in panels]) <= 0.02


def test_planted_episodes_of_every_shape_rank_high():
    plantings = [plant(simulate_market(regions=180, seed=seed).panel, seed=seed) for seed in (30, 31)]
    assert np.mean([each.average_precision(Egcn().detect(each.panel).scores.score) for each in plantings]) > 0.8


def test_units_do_not_matter_and_a_second_run_agrees():
    scores = [Egcn().detect(panel).scores.score for panel in (PANEL, PANEL, replace(PANEL, price=PANEL.price * 1000))]
    np.testing.assert_array_equal(scores[0], scores[1])
    np.testing.assert_allclose(scores[0], scores[2], atol=0.02)


def test_gaps_and_ragged_edges_are_not_episodes():
    rng, price, volume = np.random.default_rng(0), PANEL.price.copy(), PANEL.volume.copy()
    price[rng.random(price.shape) < 0.1] = np.nan
    price[:, 100], price[10:20, :60], price[20:25, 110:], price[25:30, 40:70], volume[:, -12:] = [np.nan] * 5
    price[30, 5:], volume[30], volume[31], volume[32] = np.nan, np.nan, 0, rng.poisson(0.3, 150)
    found = Egcn().detect(changed("price", -0.25 * (AGE >= 0), panel=replace(PANEL, price=price, volume=volume)))
    table = found.to_polars()
    assert table["region"][0] == "Region 08"
    assert found.flagged.sum() <= 2
    assert table.filter(region="Region 31").select("score", "note").row(0) == (0, "not judged: too little data")


def test_noisy_series_that_lack_half_their_figures_are_not_flagged_for_it():
    rng, panel = np.random.default_rng(0), simulate_market(regions=300, months=240, seed=3).panel
    price = panel.price * np.exp(0.05 * rng.normal(size=panel.price.shape))
    price[:45][rng.random((45, 240)) < 0.5] = np.nan
    assert Egcn().detect(replace(panel, price=price)).flagged[:45].sum() <= 1


def test_quarters_without_volume_or_coordinates():
    price = changed("price", -0.3 * (AGE >= 1)).price[:, ::3]
    found = worst(Panel(regions=PANEL.regions, start=PANEL.start, price=price, frequency=Frequency.QUARTERLY))
    assert (found["region"], found["flagged"], found["start"]) == ("Region 08", True, date(2011, 10, 1))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("regions", [1, 2, 5])
@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize("months", [24, 150])
def test_tiny_and_constant_panels(regions, constant, months):
    panel = PANEL.select(np.arange(regions)).head(months)
    if constant:
        panel = replace(panel, price=np.full_like(panel.price, 100), volume=np.full_like(panel.price, 10))
    found = Egcn().detect(panel)
    assert np.isfinite(found.to_polars()["score"].to_numpy()).sum() == regions
    assert not found.flagged.any()
    assert "flagged" in found.lines()[0]
    assert found.episodes().filter(scope="region").is_empty()


def test_bad_input_names_the_remedy():
    with pytest.raises(DwellcastError, match=r"more than 20 months.*needs 24"):
        Egcn().detect(PANEL.head(20))
    with pytest.raises(DwellcastError, match="months is 2; it must be 6 or more"):
        Egcn(months=2)


def test_the_default_detector_loads_no_slow_library():
    script = (
        "import sys, dwellcast; dwellcast.anomalies(dwellcast.simulate(regions=9, months=40).panel).lines(); "
        "print({'jax', 'scipy.stats', 'scipy.signal', 'scipy.spatial', 'scipy.ndimage'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_graph_layer_expects_noise_where_the_neighbours_are_noisy():
    rng, settings = np.random.default_rng(0), DetectionSettings(own_noise_weight=0)
    deviation = np.ones((120, 200), np.float32)
    deviation[:30, 60:100] = deviation[119, 60:100] = 2.5
    blocks = np.arange(120) // 30 * 30
    neighbours = blocks[:, None] + (np.arange(120)[:, None] + np.arange(1, 13)) % 30
    graph, seen = Graph(neighbours, np.ones(neighbours.shape, np.float32)), np.ones(deviation.shape, bool)
    innovations = deviation * rng.normal(size=deviation.shape).astype(np.float32)
    left = reconstruction_errors(innovations, seen, graph, settings, window=18, quarter=3).innovations[:, 60:100]
    assert left[:30].std() == pytest.approx(1, abs=0.25)
    assert left[119].std() > 1.6 * left[:30].std()
