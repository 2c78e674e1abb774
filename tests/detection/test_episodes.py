"""Every episode is what a reader finds in the data, working from the published tables alone."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dwellcast
from dwellcast.data.simulate import simulate_market
from dwellcast.detection.egcn.detector import Egcn
from dwellcast.detection.planting import plant
from dwellcast.detection.registry import get_detector

PANEL = simulate_market(regions=80, months=150, seed=5).panel
AGE = np.arange(150) - 70
EAST = np.argsort(-PANEL.coordinates.sum(1))[:7]


def changed(effect, rows=7, target="price", panel=PANEL):
    grid = getattr(panel, target).copy()
    grid[rows] *= np.exp(effect)
    return replace(panel, **{target: grid})


def column(panel, day):
    return panel.periods.tolist().index(day)


def check_every_episode(found):
    """Each region's worst episode, flagged or not, and all those of the second table but the market's."""
    panel, quarter = found.panel, found.panel.frequency.periods_in(3)
    table = pl.concat([found.to_polars(), found.episodes().filter(pl.col("scope") != "market")], how="diagonal")
    rows, checked = {name: row for row, name in enumerate(panel.shown_names)}, 0
    for each in table.filter(pl.col("compared_with").is_not_null() | pl.col("members").is_not_null()).to_dicts():
        values = getattr(panel, each["target"])
        start, peak, end = (column(panel, each[name]) for name in ("start", "peak", "end"))
        assert start <= peak <= end
        if each["members"]:
            check_group(each, np.log(np.maximum(values, 0.5)), rows, np.s_[max(start - quarter, 0) : start], peak)
            continue
        named = [*panel.rows_of([each["region"]]), *(rows[name] for name in each["compared_with"].split("; "))]
        logs = np.log(np.maximum(values[named], 0.5))
        gap = logs[0] - logs[1:].mean(0)
        known = np.flatnonzero(np.isfinite(gap))
        checked += 1
        if each["kind"] == "turbulence":
            steps = np.diff(gap[known])[(known[1:] >= start) & (known[1:] <= end)]
            assert np.log1p(each["size"] / 100) == pytest.approx(np.sqrt(np.mean(steps**2)))
            continue
        before = known[(known < start) & (known >= start - quarter)]
        moves, direction = (
            logs[:, peak] - logs[:, before].mean(1),
            1 if each["kind"] in ("boom", "volume surge") else -1,
        )
        expected = 100 * np.expm1([moves[0] - moves[1:].mean(), moves[0], moves[1:].mean()])
        assert [each["size"], each["change"], each["compared_change"]] == pytest.approx(expected, abs=1e-6)
        assert direction * each["size"] > 0
        assert direction * gap[peak] == pytest.approx(np.nanmax(direction * gap[start : end + 1]))
        assert direction * (gap[end] - gap[before].mean()) > 0
        if each["reversal"] is not None:
            back = column(panel, each["reversal_end"])
            assert back > end
            assert each["reversal"] == pytest.approx(100 * np.expm1(gap[back] - gap[peak]))
            assert direction * each["reversal"] < 0
    return checked


def check_group(each, logs, rows, before, peak):
    moves = logs[:, peak] - np.ma.masked_invalid(logs[:, before]).mean(1).filled(np.nan)
    members = [rows[name] for name in each["members"].split("; ")]
    rest = np.nanmean(np.delete(moves, members))
    assert each["size"] == pytest.approx(100 * np.expm1(moves[members].mean() - rest), abs=1e-6)
    assert ((moves[members] > rest) == (each["kind"] in ("boom", "volume surge"))).all()


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_sizes_are_the_readers_in_ragged_simulated_markets(seed):
    rng, panel = np.random.default_rng(seed), plant(PANEL, share=0.25, seed=seed).panel
    price = panel.price.copy()
    price[rng.random(price.shape) < 0.03] = price[:6, :50] = price[6:10, 120:] = np.nan
    price[10:20, np.arange(150) % 3 != 2] = np.nan
    panel = changed(0.4 * np.clip(AGE / 12, 0, 1), EAST, panel=replace(panel, price=price, volume=panel.volume // 40))
    assert check_every_episode(Egcn().detect(panel)) > 70


def quarterly(panel, rows):
    price = panel.price.copy()
    price[np.ix_(rows, np.arange(150) % 3 != 2)] = np.nan
    return replace(panel, price=price)


@pytest.mark.parametrize("cadence", [lambda panel, rows: panel, quarterly], ids=["monthly", "quarterly"])
def test_a_block_that_moves_together_is_reported_once_with_its_members(cadence):
    found = Egcn().detect(cadence(changed(0.5 * np.clip((AGE + 1) / 15, 0, 1), EAST), EAST))
    (group,) = found.episodes().filter(scope="group").to_dicts()
    assert set(group["members"].split("; ")) == {PANEL.regions[row] for row in EAST}
    assert (group["kind"], group["reversal"]) == ("boom", None)
    assert group["size"] == pytest.approx(65, abs=10)
    assert [column(PANEL, group[name]) for name in ("start", "peak")] == pytest.approx([70, 84], abs=3)
    assert not found.flagged[EAST].any()
    assert any(line.startswith("7 regions (") and "together: a boom" in line for line in found.lines())


def test_a_group_is_named_by_its_states():
    states = ["CA"] * 50 + ["FL"] * 30
    found = Egcn().detect(replace(PANEL, regions=tuple(f"Town {n}, {state}" for n, state in enumerate(states))))
    assert found.group_name([1, 60, 61, 62]) == "4 regions in FL and CA"
    assert found.groups.is_empty()


def test_a_quarterly_series_among_monthly_ones_has_episodes_of_its_own():
    found = Egcn().detect(quarterly(changed(-0.35 * np.clip((AGE + 1) / 6, 0, 1)), np.arange(5, 12)))
    worst = found.to_polars().row(0, named=True)
    assert (worst["region"], worst["kind"], found.flagged.sum()) == ("Region 08", "bust", 1)
    assert worst["change"] == pytest.approx(-30, abs=5)


def test_a_rise_is_told_from_the_fall_after_it():
    found = Egcn().detect(changed(0.5 * np.clip(1 - np.abs(AGE - 11) / 12, 0, 1)))
    worst = found.to_polars().row(0, named=True)
    dates = [column(PANEL, worst[name]) for name in ("start", "peak", "end", "reversal_end")]
    assert dates == pytest.approx([70, 81, 83, 93], abs=2)
    assert (worst["kind"], worst["size"], worst["reversal"]) == (
        "boom",
        pytest.approx(65, abs=8),
        pytest.approx(-38, abs=5),
    )
    assert f"then a fall of {-worst['reversal']:.1f}% by" in found.lines()[1]


def test_a_region_that_only_lagged_is_said_to_have_had_a_relative_bust():
    rise = np.clip((AGE + 1) / 6, 0, 1)
    found = Egcn().detect(changed(-0.3 * rise, panel=changed(0.08 * AGE, slice(None))))
    assert found.lines()[1].startswith("Region 08: a relative bust from")


def test_the_chart_shows_the_size_at_the_peak():
    found = Egcn().detect(changed(-1.2 * ((AGE >= 0) & (AGE < 9)), target="volume"))
    worst, chart = found.to_polars().row(0, named=True), found.plot()
    assert 100 * chart.data[0].y[column(PANEL, worst["peak"])] == pytest.approx(worst["size"])
    assert all(name in chart.layout.title.text for name in worst["compared_with"].split("; "))


def test_a_method_without_neighbours_measures_against_all_regions():
    panel = changed(0.4 * np.clip((AGE + 1) / 6, 0, 1))
    worst = get_detector("z-score").detect(panel).to_polars().row(0, named=True)
    start, logs = column(panel, worst["start"]), np.log(panel.price)
    moves = logs[:, column(panel, worst["peak"])] - logs[:, start - 3 : start].mean(1)
    assert worst["size"] == pytest.approx(100 * np.expm1(moves[7] - moves.mean()))


def test_a_markets_freeze_ends_before_the_surge_that_follows_it():
    effect = -1.0 * ((AGE >= 0) & (AGE < 3)) + 0.7 * ((AGE >= 8) & (AGE < 11))
    shocks = Egcn().detect(changed(effect, slice(None), "volume")).episodes().filter(scope="market", target="volume")
    assert shocks.select("kind", "start", "end").rows() == [
        ("volume freeze", PANEL.day(70), PANEL.day(72)),
        ("volume surge", PANEL.day(78), PANEL.day(80)),
    ]
    assert shocks["size"].to_list() == pytest.approx([-63, 101], rel=0.2)


def members(group):
    return group["members"].split("; ")


def test_the_uks_episodes_are_true_and_northern_ireland_is_one_group(shared):
    found = dwellcast.anomalies(shared / "data/uk-hpi", places=shared / "data/places/uk_local_authorities_current.csv")
    assert check_every_episode(found) > 350
    table = found.episodes()
    (boom,) = table.filter(pl.col("members").str.contains("Belfast"), kind="boom").to_dicts()
    assert len(members(boom)) == 11
    assert "Lisburn and Castlereagh" in members(boom)
    assert boom["start"] < date(2006, 7, 1) < date(2007, 1, 1) < boom["end"] < date(2008, 1, 1)
    freezes = table.filter(scope="market", kind="volume freeze")
    assert freezes.filter(peak=date(2020, 4, 1))["end"].item() < date(2020, 9, 1)
    assert freezes.filter(pl.lit(date(2021, 6, 1)).is_between("start", "end")).is_empty()


def test_zillows_episodes_are_true_and_the_fall_in_sales_of_2022_is_a_shock(shared):
    folder = shared / "data/zillow"
    found = dwellcast.anomalies(*folder.glob("*median_sale_price*"), *folder.glob("*sales_count*"))
    assert check_every_episode(found) > 600
    shock = found.episodes().filter(pl.col("start").dt.year() == 2022, scope="market", kind="volume freeze")
    totals, peak = np.nansum(found.panel.volume, 0), column(found.panel, shock["peak"].item())
    assert shock["size"].item() == pytest.approx(100 * (totals[peak] / totals[peak - 12] - 1), abs=3)
    assert shock["size"].item() < -38


def test_the_crash_of_four_states_is_one_group(shared):
    found = dwellcast.anomalies(*(shared / "data/zillow").glob("*zhvi*"))
    assert check_every_episode(found) > 850
    inside = pl.lit(date(2008, 6, 1)).is_between("start", "end")
    (crash,) = found.episodes().filter(inside, scope="group", kind="bust").to_dicts()
    assert {"Stockton, CA", "Las Vegas, NV", "Phoenix, AZ", "Miami, FL"} <= set(members(crash))
    assert np.mean([name[-2:] in ("CA", "NV", "AZ", "FL") for name in members(crash)]) > 0.9
