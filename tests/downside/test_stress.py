from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

import dwellcast
from dwellcast.downside import scenarios

MONTHLY = dwellcast.Panel(regions=("a",), start=date(2020, 1, 1), price=np.full((1, 60), 100.0))


def test_a_shock_moves_the_market_exactly_and_those_that_swing_most(known):
    weighted = replace(known.panel, weights=np.arange(24.0))
    found = dwellcast.risk(weighted, model="naive", horizon=4, shock="Market down 25% over two years", paths=1)
    end = found.path_table().filter(horizon=8, level="region")
    assert np.average(end["price_stress"], weights=range(24)) == pytest.approx(0.75 * found.totals.today[0])
    assert found.totals_table()["stress_worst_fall"][0] == pytest.approx(0.25)
    assert np.corrcoef(found.to_polars()["stress_worst_fall"], range(24))[0, 1] > 0.8  # Swings rise with the row.
    assert (end["price_stress_lo80"] < end["price_stress"]).all()
    assert "25.0% lower than today in 2026-Q4" in " ".join(found.lines())
    assert [len(line.y) for line in found.plot("R03").data if line.name == "Under stress"] == [9]


def test_a_replay_repeats_each_regions_own_fall_without_its_season():
    months = np.arange(180)
    crash = np.interp(months, [47, 71], [0, 1])  # From the end of 2008 to the end of 2010.
    logs = np.log([[0.6], [0.9], [0.75]]) * crash + 0.05 * np.sin(months * np.pi / 6 + 2)
    logs[2, :100] = np.nan
    panel = dwellcast.Panel(regions=("deep", "mild", "new"), start=date(2005, 1, 1), price=100 * np.exp(logs))
    found = dwellcast.risk(panel, model="naive", replay="2009..2012", paths=1)
    np.testing.assert_allclose(found.to_polars()["stress_change"][:2], [-0.4, -0.1], atol=0.01)
    assert -0.4 < found.to_polars()["stress_change"][2] < -0.1
    assert found.stress.length == 48
    assert "for 1 region without prices then" in found.stress.description


@pytest.mark.parametrize(
    ("text", "falls"),
    [
        ("date,index\n2025-06,100\n2026-06,90\n2027-06,72", {12: 10, 24: 28}),
        (
            "Scenario Name,Date,Real GDP growth,House Price Index (Level)\n"
            "Actual,2024 Q4,2.1,300\nSevere,2025 Q1,-8,270\nSevere,2025 Q2,-6,240",
            {3: 10, 6: 20},
        ),
        ("Adverse\n\nYear;Residential prices, growth (%)\n2025;-10,0\n2026;-20\nSource: a bank;", {12: 10, 24: 28}),
        ("quarter,cumulative change\n2025Q1,-10%\n2025Q2,-28%", {3: 10, 6: 28}),
        ("year,growth\n2025,-0.1\n2026,-0.2", {12: 10, 24: 28}),
        # What came before today is history if prices did so; if not, the scenario was just published earlier.
        ("date,hpi\n2020-12,50\n2023-12,200\n2024-12,200\n2025-12,150", {12: 25}),
        ("date,hpi\n2023-12,200\n2024-12,150\n2025-12,140", {12: 25, 24: 30}),
    ],
)
def test_a_supervisors_path(tmp_path, text, falls):
    (path := tmp_path / "path.csv").write_text(text)
    market = scenarios.shock(str(path), MONTHLY).market
    assert len(market) == max(falls)
    assert {month: -100 * np.expm1(market[month - 1]) for month in falls} == pytest.approx(falls)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Scenario Name,Date,HPI\nSevere,2024 Q1,261\nSevere,2024 Q2,240", "Add the row before it"),
        ("date,hpi\n2025Q1,261\n2025Q2,240", "Add a row dated 2024-12"),
        ("date,hpi\n2025Q1,100\n2025Q2,90\n2025Q2,80", "rows 3, 4: two values"),
        ("date,hpi\n2025Q1,100\n2025Q2,ninety\n2025Q3,80", 'row 3: "ninety" is not a number'),
        ("date,hpi\n2025Q1,100\n2025Q2,90\n2025Q5,80", 'row 4: "2025Q5" is not a date'),
        ("date,gdp,jobs\n2025Q1,100,4\n2025Q2,90,5", "FILE:COLUMN, of: gdp, jobs"),
        ("date,change\n2025Q1,-5\n2025Q2,-9", "on the row before or since the start"),
        ("date,growth\n2025Q1,-0.5\n2025Q2,-0.9", "percentages or fractions"),
        ("date,yoy\n2025Q1,-5\n2025Q2,-9", "one row for each year"),
        ("date,hpi\n2000-01,100\n2020-01,90", "from one month to 10 years"),
    ],
)
def test_a_doubtful_path_is_refused(tmp_path, text, message):
    (path := tmp_path / "path.csv").write_text(text)
    with pytest.raises(dwellcast.DwellcastError, match=message):
        scenarios.shock(path, MONTHLY)


def test_a_column_is_chosen_and_a_frame_will_do(tmp_path):
    frame = pl.DataFrame({"date": [date(2024, 12, 31), date(2025, 1, 31)], "mild": [100, 99], "severe": [100, 90]})
    frame.write_csv(path := tmp_path / "path.csv")
    assert np.exp(scenarios.shock(f"{path}:severe", MONTHLY).market) == pytest.approx([0.9])
    assert np.exp(scenarios.shock(frame.drop("severe"), MONTHLY).market) == pytest.approx([0.99])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shock": "market 25%"}, "neither a file nor a change"),
        ({"shock": "prices down 100%"}, "100% or more"),
        ({"shock": "-5% over 0 months"}, "from one month"),
        ({"replay": "2007..2011"}, "from 2020-01 to 2024-12"),
        ({"replay": "2023..2021"}, "an earlier and a later"),
        ({"replay": "2023..2025"}, "an earlier and a later"),
        ({"replay": "the crash"}, "two years or periods"),
        ({"replay": "2021", "shock": "-5%"}, "either a shock or a replay"),
    ],
)
def test_a_bad_stress_is_refused(options, message):
    with pytest.raises(dwellcast.DwellcastError, match=message):
        dwellcast.risk(MONTHLY, **options)
