"""Anyone's own table, however it was saved, gives the same panel."""

import gzip
import zipfile
from datetime import date, datetime
from io import BytesIO

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dwellcast
from dwellcast import Frequency, Panel, Sales
from dwellcast.reading.cells import dates
from dwellcast.reading.cells.numbers import NumberReader
from dwellcast.reading.formats import delimited

MONTHS = [date(2020 + n // 12, n % 12 + 1, 1) for n in range(10, 16)]
PRICE = np.array([[250_100.5 + 1000 * n for n in range(6)], [98_000.0 - 100 * n for n in range(6)]])
VOLUME = np.array([[1200.0 + n for n in range(6)], [0.0, 3, 4, 5, 6, 7]])
REGIONS = ("Dún Laoghaire", "Waco, East")
LONG = pl.DataFrame(
    {
        "region": np.repeat(REGIONS, 6),
        "period": MONTHS * 2,
        "price": PRICE.ravel(),
        "volume": VOLUME.ravel().astype(int),
    }
)
CSV = LONG.write_csv()


def assert_is_the_panel(panel, volume=True):
    assert (panel.regions, panel.start, panel.frequency) == (REGIONS, MONTHS[0], Frequency.MONTHLY)
    np.testing.assert_allclose(panel.price, PRICE)
    assert panel.volume.tolist() == VOLUME.tolist() if volume else panel.volume is None


def spelled(pattern):
    return LONG.with_columns(pl.col("period").dt.strftime(pattern)).write_csv()


def zipped(**members):
    content = BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name.replace("_", "."), text)
    return content.getvalue()


def saved(method):
    content = BytesIO()
    getattr(LONG, method)(content)
    return content.getvalue()


HEADER, *ROWS = CSV.splitlines()
FORMS = {
    "plain": CSV,
    "semicolons and decimal commas": LONG.write_csv(separator=";", decimal_comma=True),
    "tabs": LONG.write_csv(separator="\t"),
    "Windows line ends": CSV.replace("\n", "\r\n"),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "spaces after separators": LONG.write_csv(quote_style="always").replace('","', '", "'),
    "title, units, blanks, total, footnote": "\n".join(
        ["House prices,,,", "", HEADER, ",,£,count", *ROWS[:3], ",,,", *ROWS[3:], "Total,,999,99", "Source: us, 2021"]
    ),
    "a header repeated": "\n".join([HEADER, *ROWS[:5], HEADER, *ROWS[5:]]),
    "rows repeated": "\n".join([HEADER, *ROWS, *ROWS]),
    "other names": CSV.replace(HEADER, " Town ,Month,Median Price (£),Number of Sales"),
    "Nixtla": CSV.replace(HEADER, "unique_id,ds,y,volume"),
    "area as the place": CSV.replace("region", "Area"),
    "a dollar volume beside the count": LONG.rename({"volume": "sales"}).with_columns(volume=10**9).write_csv(),
    "inches in a note": "\n".join([HEADER + ",note", ROWS[0] + ',a 5" pipe', *ROWS[1:]]),
    "letter case": CSV.replace("Dún Laoghaire", "DÚN LAOGHAIRE ", 1),
    "a national row": CSV + "".join(f"United Kingdom,{month},5,5\n" for month in MONTHS),
    "month ends among month starts": CSV.replace("2020-11-01", "2020-11-30").replace("2021-02-01", "2021-02-28", 1),
    "merged cells": LONG.with_columns(pl.when(pl.col("region").is_first_distinct()).then("region")).write_csv(),
    "year and month": LONG.with_columns(year=pl.col("period").dt.year(), month=pl.col("period").dt.strftime("%B"))
    .drop("period")
    .write_csv(),
    "a column of measures": LONG.unpivot(index=["region", "period"]).write_csv(),
    "wide with a column of measures": LONG.unpivot(index=["region", "period"])
    .pivot("period", values="value")
    .write_csv(),
    **{
        pattern: spelled(pattern)
        for pattern in ("%d/%m/%Y", "%m/%d/%y", "%b-%y", "%Y%m", "%YM%m", "%Y.%m", "%Y년 %m월")
    },
    "Windows-1252": CSV.encode("cp1252"),
    "UTF-16": CSV.encode("utf-16"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "gzip": gzip.compress(CSV.encode()),
    "zip": zipped(a_csv=LONG.drop("volume").write_csv(), b_csv=LONG.drop("price").write_csv(), readme_md="About"),
    "Parquet": saved("write_parquet"),
    "Excel": saved("write_excel"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_in_any_form(write, inspect, form):
    assert_is_the_panel(inspect(write(FORMS[form])).data)


@pytest.mark.parametrize("time", ["across", "down"])
@pytest.mark.parametrize("extension", ["csv", "xlsx", "parquet"])
def test_wide_files_of_prices_and_of_sales(tmp_path, inspect, time, extension):
    on, index = ("period", "region") if time == "across" else ("region", "period")
    for name, values in (("prices", "price"), ("homes sold", "volume")):
        wide = LONG.pivot(on, index=index, values=values)
        getattr(wide, f"write_{extension.replace('xlsx', 'excel')}")(tmp_path / f"{name}.{extension}")
    assert_is_the_panel(inspect(tmp_path).data)
    assert_is_the_panel(inspect(tmp_path / f"prices.{extension}").data, volume=False)


def test_frames(inspect):
    frame = LONG.to_pandas()
    zoned = frame.assign(period=frame["period"].dt.tz_localize("Asia/Seoul"), region=frame["region"].astype("category"))
    periods = frame.assign(period=frame["period"].dt.to_period("M"), volume=frame["volume"].astype("Int64"))
    for source in (LONG, LONG.lazy(), frame, frame.set_index(["region", "period"]), zoned, periods):
        assert_is_the_panel(inspect(source).data)
    assert_is_the_panel(inspect(frame.pivot(index="period", columns="region", values="price")).data, volume=False)
    assert_is_the_panel(inspect(frame.pivot(index="region", columns="period", values="price")).data, volume=False)
    assert inspect(pd.Series(PRICE[0], pd.DatetimeIndex(MONTHS), name="price")).data.price.tolist() == [list(PRICE[0])]


def test_a_file_read_in_many_pieces(write, inspect, monkeypatch):
    noted = LONG.with_columns(note=pl.lit('two\nlines, "quoted"')).write_csv().replace("\n2", "\r\n2")
    monkeypatch.setattr(delimited, "PIECE", 101)
    assert_is_the_panel(inspect(write(noted), encoding="utf-8").data)
    with pytest.raises(dwellcast.DwellcastError, match="row 13: the price -97500"):
        inspect(write(noted.replace("97500", "-97500")))


def test_what_has_been_read_passes_through_or_is_filtered(write, inspect):
    reading = inspect(write(CSV), currency="EUR")
    assert inspect(reading) is reading
    assert dwellcast.read(reading.data) is reading.data
    again = inspect(reading, where="region=Waco*")
    assert (again.data.regions, again.data.currency, again.paths) == (REGIONS[1:], "EUR", reading.paths)


def test_columns_names_what_is_not_recognised(write, inspect):
    path = write(CSV.replace(HEADER, "Gemeente,Maand,Bedrag,Aantal"))
    assert_is_the_panel(inspect(path, columns="region=Gemeente,price=bedrag,volume=Aantal").data)
    assert_is_the_panel(inspect(path, columns={"region": "Gemeente", "price": "Bedrag"}).data, volume=False)


def test_codes_stay_text(write, inspect):
    codes = ["06520", "6520", "NA", "1e3", "=1+1"]
    path = write("region,period,price\n" + "".join(f"{code},2020-01,5\n" for code in codes))
    assert inspect(path).data.regions == tuple(sorted(codes))


def test_towns_of_one_name_are_told_apart_by_their_state(write, inspect):
    panel = inspect(write("city,state,month,price\nPortland,OR,2020-01,5\nPortland,Maine,2020-01,4")).data
    assert panel.regions == ("Portland, Maine", "Portland, OR")
    np.testing.assert_allclose(panel.coordinates, [[43.66, -70.26], [45.52, -122.68]], atol=0.03)


def test_absent_and_empty_months_are_gaps_and_are_reported(write, inspect):
    reading = inspect(write("date,price\n2020-01-31,1\n2020-02-29,\n2020-04-30,4\n2020-05-31,0\n2020-06-30,6"))
    np.testing.assert_array_equal(reading.data.price, [[1, np.nan, np.nan, 4, np.nan, 6]])
    assert "3 missing in gaps" in str(reading)
    assert reading.entries[0].dropped == {"no price": 1, "a price of 0": 1}


@pytest.mark.parametrize("quarters", [("2020Q1", "2020-Q2", "Q4 2020"), ("2020-03-31", "2020-06-30", "2020-12-31")])
def test_quarters(inspect, quarters):
    panel = inspect(pl.DataFrame({"period": quarters, "price": [1, 2, 4]})).data
    assert (panel.frequency, panel.start) == (Frequency.QUARTERLY, date(2020, 1, 1))
    np.testing.assert_array_equal(panel.price, [[1, 2, np.nan, 4]])


def test_a_sum_of_the_other_regions_is_not_a_region_but_countries_are(inspect):
    counts = np.random.default_rng(0).integers(10, 99, (3, 6))
    table = pl.DataFrame({"region": np.repeat([*"abc", "Texas"], 6), "period": MONTHS * 4, "price": 5.0})
    assert inspect(table.with_columns(volume=np.vstack([counts, counts.sum(0)]).ravel())).data.regions == tuple("abc")
    assert len(inspect(table.with_columns(pl.col("region").replace(["a", "b"], ["UK", "France"]))).data.regions) == 4


@pytest.mark.parametrize("year", ["0202", "9999", "2102", "1921"])
def test_a_mistyped_year_is_reported_and_moves_nothing(write, inspect, year):
    months = "".join(f"a,{2000 + n // 12}-{n % 12 + 1:02}-01,5\n" for n in range(48))
    reading = inspect(write(f"region,period,price\n{months}a,{year}-03-01,5\n"))
    assert (reading.data.start, reading.data.length) == (date(2000, 1, 1), 48)
    assert "1 of 49 rows: dated" in reading.warnings()[0]


def test_sales_are_told_from_panels(inspect):
    few = pl.DataFrame({"date": MONTHS, "price": 5.0, "region": "a"})
    assert isinstance(inspect(few).data, Panel)
    assert isinstance(inspect(few.with_columns(unit=pl.lit("USD"))).data, Panel)
    assert isinstance(inspect(few.with_columns(area=80)).data, Sales)
    assert inspect(few.with_columns(unit=pl.lit("007"))).data.table["unit"].to_list() == ["007"] * 6
    assert isinstance(inspect(pl.concat([few, few.with_columns(price=6.0)])).data, Sales)


def test_a_folder_s_other_files_are_set_aside_aloud(write, inspect):
    write("date,rate\n2020-01-01,3\n2020-02-01,4\n2020-03-01,4\n2020-04-01,4", "rates.csv")
    write("region,period,horizon,price,price_lo80\na,2021-05-01,1,5,4", "forecast.csv")
    write(b"%PDF", "notes.pdf")
    write("x", ".hidden")
    reading = inspect(write(CSV).parent)
    assert_is_the_panel(reading.data)
    assert [line.split()[0] for line in reading.warnings()] == ["skipped", "set", "set"]


def test_files_without_a_region_column_are_named_by_their_titles(write, inspect):
    for name in ("Cork prices 2020", "Sligo prices 2020"):
        folder = write("month,price\n2020-01,5\n2020-02,6", f"{name}.csv").parent
    assert inspect(folder).data.regions == ("Cork", "Sligo")


@given(
    st.lists(st.dates(date(1950, 1, 1), date(2049, 12, 31)), min_size=1, max_size=9),
    st.sampled_from(
        ["%Y-%m-%d", "%Y/%m/%d 23:59", "%Y%m%d", "%d %b %Y", "%A, %B %d, %Y", "%d-%b-%y", "%Y-%m-%dT01:00:00+09:00"]
    ),
)
def test_unambiguous_dates(days, pattern):
    assert dates.DateReader()(pl.Series([day.strftime(pattern) for day in days])).to_list() == days


@given(
    st.lists(st.dates(date(1990, 1, 1), date(2030, 12, 31)), max_size=9),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"]),
)
def test_one_date_settles_the_order_of_day_and_month(days, pattern):
    days = [*days, date(2001, 5, 13)]
    assert dates.DateReader()(pl.Series([day.strftime(pattern) for day in days])).to_list() == days


def test_dates_as_numbers():
    seconds = int((datetime(2022, 1, 1) - datetime(1970, 1, 1)).total_seconds())
    for number in (44562, 20220101, 202201.0, seconds, seconds * 1000):
        assert dates.DateReader()(pl.Series([number])).to_list() == [date(2022, 1, 1)]
    assert dates.DateReader()(pl.Series([2020.09, 2020.10])).to_list() == [date(2020, 9, 1), date(2020, 10, 1)]


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=9),
    st.sampled_from([(",", "."), (".", ","), ("\xa0", ","), ("'", "."), ("", ","), ("", ".")]),
    st.sampled_from(["{}", "${}", "{} €", "GBP {}"]),
)
def test_numbers_in_any_convention(cents, marks, form):
    texts = [form.format(f"{n / 100:,.2f}".translate({44: marks[0], 46: marks[1]})) for n in cents]
    found = NumberReader(separator=";")(pl.DataFrame({"price": texts}))
    assert found["price"].to_list() == [n / 100 for n in cents]


def test_numbers_as_accountants_and_dashboards_write_them():
    texts = {
        "$545K": 545e3,
        "1.2M": 1.2e6,
        "(12)": -12,
        "12-": -12,
        "12,34,567": 1234567,
        "\uff11\uff12": 12,
        "n/a": None,
    }
    assert NumberReader()(pl.DataFrame({"price": list(texts)}))["price"].to_list() == list(texts.values())


def test_a_column_for_each_region_and_measure(write, inspect):
    wide = LONG.to_pandas().pivot(index="period", columns="region", values=["price", "volume"])
    assert_is_the_panel(inspect(wide).data)
    assert_is_the_panel(inspect(write(wide.to_csv())).data)


def test_time_running_down_in_a_year_and_a_month_column(write, inspect):
    wide = LONG.pivot("region", index="period", values="price")
    year = pl.col("period").dt.year()
    parts = wide.select(Year=pl.when(year.is_first_distinct()).then(year), Month=pl.col("period").dt.strftime("%b"))
    assert_is_the_panel(inspect(write(parts.hstack(wide.drop("period")).write_csv())).data, volume=False)


@pytest.mark.parametrize(
    ("heading", "cells", "currency"),
    [
        ("Price (£)", "55", "GBP"),
        ("price_usd", "55", "USD"),
        ("Price (€000s)", "55", "1,000 EUR"),
        ("price", ("£5", "£5"), "GBP"),
        ("price", ("£5", "€5"), None),
    ],
)
def test_currency(inspect, heading, cells, currency):
    assert inspect(pl.DataFrame({"date": MONTHS[:2], heading: list(cells)})).data.currency == currency
