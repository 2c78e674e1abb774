from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import dwellcast
from dwellcast import DwellcastError, Frequency, Panel
from dwellcast.charts.explosive import MOST_ROWS
from dwellcast.cli.app import app
from dwellcast.exuberance.search import can_find_bubbles, find_bubbles
from dwellcast.exuberance.simulate import MARKETS, without_bubbles

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
CALM, MONTH = without_bubbles("season", regions=12, months=180), np.arange(180)


def boom(last):
    """In logs: growth that rises for three years to 40% a year, up to the column `last`, and then stops."""
    return 0.04 * (1.07 ** np.clip(MONTH - last + 36, 0, 36) - 1)


def with_paths(*paths, panel=CALM):
    price = panel.price.copy()
    price[: len(paths)] *= np.exp(paths)
    return replace(panel, price=price)


PANEL = with_paths(boom(179), boom(100), -boom(179))
FOUND = find_bubbles(PANEL)


def test_a_boom_is_dated_and_an_explosive_fall_is_no_bubble():
    table, episodes = FOUND.to_polars(), FOUND.episodes()
    assert table.filter("explosive")["region"].to_list() == ["Region 1"] == table["region"][:1].to_list()
    assert episodes.select("region", "kind", "ongoing").rows() == [
        ("Region 1", "explosive rise", True),
        ("Region 2", "explosive rise", False),
        ("Region 3", "explosive fall", True),
    ]
    past = episodes.row(1, named=True)
    assert PANEL.day(80) < past["start"] <= past["peak"] <= past["end"] < PANEL.day(112)
    start, end = (PANEL.periods.tolist().index(past[name]) for name in ("start", "end"))
    assert past["size"] == pytest.approx(100 * (PANEL.price[1, end] / PANEL.price[1, start - 12] - 1))
    assert table["since"][0] == episodes["start"][0]
    assert FOUND.headline() == (
        "Prices are rising explosively in 1 of the 12 regions tested (Region 1), but not in the market as a whole."
    )


def test_the_rebound_from_an_explosive_fall_is_no_bubble():
    found = find_bubbles(with_paths(-boom(150) + 0.004 * np.clip(MONTH - 150, 0, None)))
    assert found.episodes()["kind"].to_list() == ["explosive fall"]


@pytest.mark.parametrize("kind", MARKETS)
def test_markets_without_bubbles_have_few_false_alarms(kind):
    found = find_bubbles(without_bubbles(kind, regions=450, seed=1))
    assert found.explosive.mean() < 0.025
    assert found.episodes().filter(scope="region", kind="explosive rise")["region"].n_unique() < 0.07 * 450


@pytest.mark.parametrize("options", [{}, {"lags": 1, "window": 20}], ids=["default", "published"])
@settings(max_examples=5)
@given(st.integers(62, 179))
def test_no_date_uses_later_data(options, length):
    price = PANEL.price.copy()
    price[np.random.default_rng(length).random(price.shape) < 0.05] = price[5, :70] = np.nan
    panel = replace(PANEL, price=price, covariates={"cpi": np.exp(0.002 * MONTH) * np.ones((12, 1))})
    whole, early = (find_bubbles(each, against="cpi", **options).sequence() for each in (panel, panel.head(length)))
    whole = whole.filter(pl.col("period") < PANEL.day(length))
    assert whole.select("region", "period", "explosive").equals(early.select("region", "period", "explosive"))
    for name in ("statistic", "critical", "above_norm"):
        np.testing.assert_allclose(early[name].to_numpy(), whole[name].to_numpy(), atol=1e-8)


@pytest.mark.parametrize("lags", [None, 1])
def test_units_and_other_regions_do_not_matter(lags):
    alone = replace(PANEL, price=1e6 * PANEL.price).select(np.array([1]))
    gsadf = [
        find_bubbles(panel, lags=lags).to_polars().filter(region="Region 2")["gsadf"][0] for panel in (PANEL, alone)
    ]
    assert gsadf[0] == pytest.approx(gsadf[1])


def test_quarters_meet_the_same_test_alone_or_in_a_monthly_panel():
    quarters = replace(PANEL, price=PANEL.price[:, 2::3], frequency=Frequency.QUARTERLY)
    mixed = replace(PANEL, price=np.where((MONTH % 3 == 2) | (np.arange(12) > 2)[:, None], PANEL.price, np.nan))
    own, among = (find_bubbles(panel).to_polars().row(0, named=True) for panel in (quarters, mixed))
    assert (own["region"], own["explosive"], among["explosive"]) == ("Region 1", True, True)
    assert own["statistic"] == pytest.approx(among["statistic"])


@pytest.mark.parametrize("lags", [None, 1])
def test_empty_stale_constant_and_exact_series_are_not_flagged(lags):
    price = CALM.price.copy()
    price[0], price[1], price[2], price[3] = np.nan, 100, 100 + MONTH, PANEL.price[1]
    price[3, 100:] = np.nan
    found = find_bubbles(replace(CALM, price=price), lags=lags)
    assert not found.explosive[:4].any()
    notes = dict(found.to_polars().select("region", "note").rows())
    assert [notes[f"Region {n}"] for n in (1, 4, 5)] == ["not tested: too little data", "no recent data", None]
    assert found.episodes().filter(region="Region 4", ongoing=True).is_empty()
    assert "marked in the note column" in found.lines()[-1]


def test_the_market_is_tested_and_a_region_that_joins_does_not_move_it():
    price = CALM.price * np.exp(boom(179))
    price[0, :90], price[0, 90:] = np.nan, 1000 * price[0, 90:]
    found = find_bubbles(replace(CALM, price=price))
    assert found.market()["explosive"]
    assert found.episodes().filter(scope="market")["ongoing"].to_list() == [True]
    np.testing.assert_allclose(np.diff(np.log(found.tested[-1])), np.nanmean(np.diff(np.log(price)), 0), atol=1e-12)
    assert found.plot("the whole market").layout.title.text == "Price: the whole market"


def test_against_takes_out_what_inflation_explains_and_gives_the_gap_from_the_past(tmp_path):
    cpi = 100 * np.exp(boom(179))
    pl.DataFrame({"date": CALM.periods, "cpi": cpi, "other": cpi - 200}).write_csv(path := tmp_path / "series.csv")
    panel = with_paths(boom(179), panel=replace(CALM, price=CALM.price * cpi))
    assert dwellcast.bubbles(panel).explosive.all()
    table = dwellcast.bubbles(panel, against=f"{path}:cpi").to_polars()
    assert table.filter("explosive")["region"].to_list() == ["Region 1"]
    ratio = panel.price[0] / cpi
    assert table["above_norm"][0] == pytest.approx(100 * (ratio[-1] / np.exp(np.log(ratio[:-1]).mean()) - 1))
    with pytest.raises(DwellcastError, match="takes one series, and found cpi, other"):
        dwellcast.bubbles(panel, against=path)
    with pytest.raises(DwellcastError, match=r"other is -100 for Region 1 in 2000-01.*above zero"):
        dwellcast.bubbles(panel, against=f"{path}:other")


def test_a_ratio_that_ends_early_is_not_called_the_present():
    panel = replace(PANEL, covariates={"rent": np.where(MONTH < 100, 1.0, np.nan) * np.ones((12, 1))})
    assert dwellcast.bubbles(panel, against="rent").headline().startswith("In 2008-06, the last that can be tested,")


def test_cycles_are_dated_with_their_falls_recoveries_and_leads():
    def cycle(peak):
        return np.interp(MONTH, [0, peak, peak + 30, peak + 90, 300], [0, 0.4, 0.1, 0.4, 0.4 + 0.005 * (210 - peak)])

    falling = np.interp(MONTH, [0, 150, 179], [0, 0.5, 0.3])
    paths = np.array([cycle(48), *[cycle(60)] * 5, falling, 0.003 * MONTH]) + 0.03 * np.sin(MONTH * np.pi / 6)
    found = find_bubbles(Panel(regions=tuple("ABCDEFGH"), start=CALM.start, price=100 * np.exp(paths)))
    cycles, now = found.cycles(), found.to_polars().sort("region")
    first = cycles.filter(region="A").row(0, named=True)
    for name, column in (("peak", 48), ("trough", 78), ("recovered", 138)):
        assert abs((first[name] - CALM.day(column)).days) < 65
    assert [first["fall"], first["years_to_recover"], first["peak_lead"]] == pytest.approx([-26, 7.5, 12], abs=1.1)
    assert cycles["region"].to_list() == [None, *"ABCDEFG"]
    assert cycles.row(-1, named=True)["trough"] is None
    assert now["in_downturn"].to_list() == [False] * 6 + [True, False]
    assert now["from_peak"][6] == pytest.approx(-18, abs=1)
    assert any(line.startswith("First to turn down then: A (") for line in found.lines())


def test_noise_and_a_season_make_no_cycle():
    assert FOUND.cycles().filter(~pl.col("region").is_in(["Region 2", "Region 3"])).is_empty()
    assert find_bubbles(without_bubbles("noisy median", regions=200)).cycles()["region"].n_unique() < 5


def test_the_timeline_draws_each_episode_and_stays_small():
    rises, falls = FOUND.timeline().data
    assert [(bar.type, len(bar.x)) for bar in (rises, falls)] == [("bar", 2), ("bar", 1)]
    assert list(rises.base) == FOUND.episodes()["start"][:2].cast(str).to_list()
    many = without_bubbles("season", regions=400, months=180)
    chart = find_bubbles(replace(many, price=many.price * np.exp(boom(100)))).timeline()
    assert len(set(chart.data[0].y)) == MOST_ROWS + 1
    assert chart.layout.yaxis.title.text == f"{MOST_ROWS} of the 400 regions with an episode"
    assert "No explosive episode" in find_bubbles(CALM).timeline().to_json()
    assert find_bubbles(CALM).plot().layout.title.text == "Price: the whole market"


def test_names_stay_text_in_the_charts():
    found = find_bubbles(replace(PANEL, regions=("<b>$x$", *PANEL.regions[1:])))
    assert found.timeline().data[0].hovertext[0].startswith("&lt;b&gt;&#36;x")
    assert "<b>" not in found.plot("<b>$x$").layout.title.text


def test_the_command_writes_four_tables_and_never_over_an_input(tmp_path):
    PANEL.to_polars().write_csv(source := tmp_path / "prices.csv")
    pl.DataFrame({"date": PANEL.periods, "cpi": 100 + MONTH / 10}).write_csv(cpi := tmp_path / "real-cycles.csv")
    line = ["bubbles", str(source), "--against", str(cpi), "--out"]
    assert "is one of the inputs" in str(CliRunner().invoke(app, [*line, str(tmp_path / "real.csv")]).exception)
    done = CliRunner().invoke(app, [*line, str(tmp_path / "found.csv")], catch_exceptions=False)
    assert done.stdout.startswith("Prices against cpi are rising explosively in 1 of the 12")
    assert pl.read_csv(tmp_path / "found.csv").select("region", "explosive").row(0) == ("Region 1", True)
    assert {path.stem for path in tmp_path.glob("found-*")} == {"found-episodes", "found-cycles", "found-sequence"}


@pytest.mark.parametrize(
    ("months", "options", "message"),
    [
        (30, {}, "more than 30 months, and testing for bubbles needs 36"),
        (60, {"lags": 1, "window": 70}, "needs 72"),
        (60, {"lags": -1}, "from 0 to 12"),
        (60, {"window": 20}, "Give --lags too"),
        (60, {"lags": 2, "window": 3}, "5 or more"),
        (60, {"lags": 1, "critical": 2}, "Leave out"),
        (60, {"critical": float("nan")}, "above zero"),
    ],
)
def test_bad_input_names_the_remedy(months, options, message):
    assert can_find_bubbles(PANEL.head(months)) == (months >= 36)
    with pytest.raises(DwellcastError, match=message):
        dwellcast.bubbles(PANEL.head(months), **options)


def test_a_lower_critical_value_flags_sooner():
    assert dwellcast.bubbles(PANEL, critical=3).to_polars()["since"][0] < FOUND.to_polars()["since"][0]


def test_zillow_at_the_end_of_2005(shared):
    found = dwellcast.bubbles(*(shared / "data/zillow").glob("*zhvi*"), where="date=2000..2005")
    now = dict(found.to_polars().select("region", "explosive").rows())
    assert [now[name] for name in ("Phoenix, AZ", "Orlando, FL", "Miami, FL")] == [True] * 3
    assert [now[name] for name in ("Detroit, MI", "Cleveland, OH")] == [False] * 2
    vegas = found.episodes().filter(region="Las Vegas, NV", kind="explosive rise")
    assert date(2004, 1, 1) <= vegas["start"].item() < date(2005, 1, 1)


def test_publishers_rents_and_incomes_work_as_they_are(shared):
    (values,), (rents,) = (shared / "data/zillow").glob("*zhvi*"), (shared / "data/zillow-more").glob("*zori*")
    new_york = dwellcast.bubbles(values, against=rents).to_polars().filter(region="New York, NY")
    assert 150 < new_york["ratio"].item() < 260
    workbook = shared / "data/world/hp2404.xlsx"
    sequence = dwellcast.bubbles(workbook, against=workbook).sequence()
    assert sequence.filter(region="Ireland", period=date(2006, 10, 1))["above_norm"].item() > 40
