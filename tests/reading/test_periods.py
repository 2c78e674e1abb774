"""Periods as statistics offices spell them, and dates that stray."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwellcast import Frequency
from dwellcast.reading.cells import spellings

ORDINALS, ROMAN = ("", "first", "second", "third", "fourth"), ("", "I", "II", "III", "IV")
QUARTERS = {
    **{form: form.format for form in ("{}KW0{}", "{}K{}", "T{1} {0}", "{}T{}", "{}:Q{}", "{}.{}", "{} {}e kwartaal")},
    **{
        form: form.format
        for form in ("{}年第{}四半期", "{1}st quarter {0}", "{1}e trimestre {0}", "{1}. Quartal {0}", "{}년 {}분기")
    },
    "prose": lambda year, n: f"{ORDINALS[n].title()} quarter of {year}",
    "Roman": lambda year, n: f"{year} {ROMAN[n]}",
    "months": lambda year, n: f"{date(1, 3 * n - 2, 1):%b}-{date(1, 3 * n, 1):%b} {year}",
    "Taiwan": lambda year, n: f"{year - 1911}Q{n}",
    "Reiwa": lambda year, n: f"令和{year - 2018}年第{n}四半期",
}
FRENCH = ("", "janv.", "février", "mars", "avr.", "mai", "juin", "juil.", "août", "sept.", "oct.", "nov.", "décembre")
MONTHS = {
    **{form: form.format for form in ("{}MM{:02}", "{}M{}", "{}年{}月")},
    "French": lambda year, n: f"{FRENCH[n]} {year}",
    "Taiwan": lambda year, n: f"民國{year - 1911}年{n}月",
    "Taiwan's days": lambda year, n: f"{year - 1911}/{n:02}/01",
}
YEARS = (2019, 2020)


def written(periods, layout):
    prices = [str(number) for number in range(101, 101 + len(periods))]
    rows = [("period", "North", "South"), *zip(periods, prices, prices, strict=True)]
    if layout == "long":
        rows = [("region", "period", "price"), *((name, row[0], row[1]) for name in rows[0][1:] for row in rows[1:])]
    elif layout == "across":
        rows = zip(("region", *rows[0][1:]), *rows[1:], strict=True)
    return "\n".join(map(";".join, rows))


@pytest.mark.parametrize("layout", ["long", "across", "down"])
@pytest.mark.parametrize(("per_year", "form"), [*((4, form) for form in QUARTERS), *((12, form) for form in MONTHS)])
def test_any_spelling_in_any_layout(write, inspect, per_year, form, layout):
    spell = (QUARTERS if per_year == 4 else MONTHS)[form]
    panel = inspect(write(written([spell(year, n + 1) for year in YEARS for n in range(per_year)], layout))).data
    assert (panel.start, panel.frequency.per_year) == (date(2019, 1, 1), per_year)
    assert panel.price.tolist() == [list(range(101, 101 + 2 * per_year))] * 2


@pytest.mark.parametrize("text", ["zone 48", "T1 20", "2020Q5", "Q1", "1.5", "Flat 2020", "K2", "SW19 3"])
def test_codes_are_not_periods(text):
    assert spellings.period(text) is None


@pytest.mark.parametrize("layout", ["long", "across", "down"])
@pytest.mark.parametrize(
    ("shortest", "longer", "length"), [("{}-Q{}", ["{}"], 4), ("{}MM{:02}", ["{}JJ00", "{}KW01"], 12)]
)
def test_longer_periods_among_shorter_ones_are_left_out_and_counted(write, inspect, shortest, longer, length, layout):
    periods = [
        form.format(year, n + 1)
        for year in YEARS
        for form, n in [*((each, 0) for each in longer), *((shortest, n) for n in range(length))]
    ]
    reading = inspect(write(written(periods, layout)))
    assert (reading.data.length, reading.data.price[0, 0]) == (2 * length, 101 + len(longer))
    assert reading.entries[0].dropped == {"years or quarters among shorter periods": 4 * len(longer)}


@pytest.mark.parametrize("names", [("year", "period"), ("y", "q"), ("jaar", "deel"), ("year", "month")])
def test_the_values_tell_quarters_from_months(inspect, names):
    def read(within):
        rows = [(year, n, 5) for year in YEARS for n in within]
        return inspect(pl.DataFrame(rows, [*names, "price"], orient="row")).data

    assert [read(each).frequency for each in ([1, 2, 3, 4], [3, 6, 9, 12], range(1, 13))] == [
        Frequency.QUARTERLY,
        Frequency.QUARTERLY,
        Frequency.MONTHLY,
    ]


def test_five_digits_are_quarters_where_every_one_can_be(inspect):
    panel = inspect(pl.DataFrame({"period": [20193, 20194, 20201, 20202], "price": 5})).data
    assert (panel.label(0), panel.length) == ("2019-Q3", 4)


def test_taiwan_s_years_had_two_digits_until_2010(inspect):
    sales = inspect(pl.DataFrame({"date": [991231, 1000105], "price": 5, "floor area": 50})).data
    assert sales.table["date"].to_list() == [date(2010, 12, 31), date(2011, 1, 5)]


@pytest.mark.parametrize(
    "zone", ["Europe/Amsterdam", "Europe/London", "Asia/Seoul", "Pacific/Auckland", "America/Chicago"]
)
@pytest.mark.parametrize("form", ["text", "typed", "pandas", "milliseconds"])
def test_month_starts_written_in_utc(inspect, zone, form):
    starts = [datetime(2021, month, 1, tzinfo=ZoneInfo(zone)).astimezone(ZoneInfo("UTC")) for month in range(1, 13)]
    column = {
        "text": [f"{day:%Y-%m-%dT%H:%M:%SZ}" for day in starts],
        "milliseconds": [int(1000 * day.timestamp()) for day in starts],
    }
    table = pl.DataFrame({"date": column.get(form, starts), "price": range(1, 13)})
    panel = inspect(table.to_pandas() if form == "pandas" else table).data
    assert (panel.start, panel.price.tolist()) == (date(2021, 1, 1), [list(range(1, 13))])


@pytest.mark.parametrize("time", ["T23:59:59Z", "T12:00:00Z", " 23:00:00", "T23:00:00+01:00"])
def test_month_ends_with_a_time_stay_in_their_month(inspect, time):
    days = [f"2021-{day}{time}" for day in ("01-31", "02-28", "03-31")]
    assert inspect(pl.DataFrame({"date": days, "price": 5})).data.start == date(2021, 1, 1)


DAYS = [date(2018, 1, 1) + timedelta(n // 2) for n in range(2 * 1096)]
SALES = pl.DataFrame({"date": DAYS, "price": 1e5 + np.arange(len(DAYS)), "region": "a"})


@given(st.lists(st.integers(-4000, -60) | st.integers(1160, 4000), min_size=1, max_size=3))
def test_stray_sales_at_either_end_or_both_change_nothing(inspect, offsets):
    strays = SALES.head(len(offsets)).with_columns(date=pl.Series([DAYS[0] + timedelta(n) for n in offsets]))
    reading = inspect(pl.concat([SALES, strays]))
    assert reading.data.to_panel().to_polars().equals(inspect(SALES).data.to_panel().to_polars())
    assert sum(reading.entries[0].dropped.values()) == len(offsets)


@pytest.mark.parametrize("regions", [1, 30])
@pytest.mark.parametrize("months", [1, 3])
def test_a_row_a_year_late_is_dropped_and_one_a_period_ahead_is_kept(inspect, regions, months):
    periods = pl.date_range(date(2010, 1, 1), date(2019, 12, 1), f"{months}mo", eager=True).to_frame("period")
    panel = pl.DataFrame({"region": [f"r{n}" for n in range(regions)], "price": 5}).join(periods, how="cross")
    late, ahead = (panel.tail(1).with_columns(pl.col("period").dt.offset_by(by)) for by in ("1y", f"{months}mo"))
    assert inspect(pl.concat([panel, late])).data.length == len(periods)
    assert inspect(pl.concat([panel, ahead])).data.length == len(periods) + 1


def test_a_thin_market_keeps_its_last_sales(inspect):
    days = date(2000, 1, 1) + np.random.default_rng(0).exponential(40, 150).cumsum().round() * timedelta(1)
    assert not inspect(pl.DataFrame({"date": list(days), "price": 5, "floor area": 50})).entries[0].dropped
