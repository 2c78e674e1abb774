"""Covariates, scenarios and groups; and labels that come back as they were given."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import dwellcast
from dwellcast import DwellcastError

NAN = np.nan
MONTHS = [date(2020, month, 1) for month in range(1, 8)]
PRICES = pl.DataFrame({"region": ["Austin, TX", "Dallas, TX", "Tulsa, OK"], "zone": ["south", "north", None]}).join(
    pl.DataFrame({"period": MONTHS, "price": 100.0}), how="cross"
)


def read(tmp_path, text, name="rate.csv", **options):
    (tmp_path / name).write_text(text)
    return dwellcast.inspect(PRICES, covariates=tmp_path / name, **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("date,rate\n2020-01-23,1\n2020-01-30,2\n2020-02-06,3\n2020-02-13,4\n", [2, 4, 4, 4, 4, 4, 4]),
        ("Date;Rate\n19/03/2020;-0,1\n02/08/2018;0,75\n16/12/2021;9\n", [0.75, 0.75, -0.1, -0.1, -0.1, -0.1, -0.1]),
        ("quarter,rate\n2020-Q1,1\n2020-Q2,2\n2020-Q3,3\n", [NAN, NAN, 1, 1, 1, 2, 2]),
        ("date,rate\n2018-01-01,1\n2019-01-01,2\n2020-01-01,3\n", [2] * 7),
        ("month,rate\n2020-02,1\n2020-03,2\n2020-04,3\n2020-05,4\n2020-07,5\n", [NAN, 1, 2, 3, 4, NAN, 5]),
    ],
    ids=["weekly", "decisions", "quarterly", "yearly", "monthly"],
)
def test_a_period_has_the_latest_value_known_at_its_end(tmp_path, text, expected):
    reading = read(tmp_path, text)
    np.testing.assert_array_equal(*reading.data.covariates.values(), [expected] * 3)
    assert not reading.data.scenario
    assert tmp_path / "rate.csv" in reading.paths


@pytest.mark.parametrize(
    "text",
    [
        'region,date,stock\n"austin, tx",2020-06,1\n"austin, tx",2020-07,2\n"Tulsa, OK",2020-07,3\nReno,2020-07,4\n',
        'region,2020-05,2020-06,2020-07\n"Austin, TX",,1,2\n"Tulsa, OK",,,3\nReno,,,4\n',
        'date,"Austin, TX","Tulsa, OK",Reno\n2020-05,,,\n2020-06,1,,\n2020-07,2,3,4\n',
    ],
    ids=["long", "across", "down"],
)
def test_a_regional_series_is_joined_by_name_and_the_rest_is_counted(tmp_path, text):
    reading = read(tmp_path, text, "stock.csv")
    np.testing.assert_array_equal(reading.data.covariates["stock"][:, -2:], [[1, 2], [NAN, NAN], [NAN, 3]])
    assert reading.to_polars().select("read", "kept").row(1) == (4, 3)
    assert "1 region without stock: Dallas, TX" in reading.warnings()


def test_a_scenario_takes_only_the_future(tmp_path):
    text = "month,rate\n2020-06,1\n2020-07,2\n2020-09,3\n2020-11,4\n"
    panel = read(tmp_path, text, scenario=tmp_path / "rate.csv").data
    np.testing.assert_array_equal(panel.scenario["rate"][0], [NAN, 3, 3, 4])
    assert not panel.head(6).scenario


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,a,b,c,d\n2020-01,1,2,3,4\n", "FILE:COLUMN"),
        ("date,rate\n2020-01,1\n2020-01,2\n", "rows 2, 3"),
        ("date,rate\n2020-01,1\n2020-02,high\n2020-03,1\n", 'row 3: the value "high"'),
        ("date,rate\n2021-01,1\n", "no value from 2020-01 to 2020-07"),
        ("region,date,rate\nA,2020-01,1\nB,2020-01,1\n", "none of its regions"),
        ("rate\n1\n", "the date"),
    ],
)
def test_unusable_covariates_are_refused(tmp_path, text, message):
    with pytest.raises(DwellcastError, match=message):
        read(tmp_path, text)


def test_one_column_can_be_chosen(tmp_path):
    (tmp_path / "many.csv").write_text("date,a,b,c,d\n2020-01,1,2,3,4\n")
    assert dwellcast.read(PRICES, covariates=f"{tmp_path / 'many.csv'}:C").covariates["c"][0, 0] == 3


def test_groups_come_from_a_column_or_from_the_names():
    assert dwellcast.read(PRICES, group="Zone").groups == ("south", "north", "no Zone")
    assert dwellcast.read(PRICES, group="state").groups == ("TX", "TX", "OK")
    with pytest.raises(DwellcastError, match="There are: region, zone"):
        dwellcast.read(PRICES, group="county")


def test_surroundings_outlast_a_second_reading(tmp_path):
    first = read(tmp_path, "region,date,stock\nTX,2020-06,1\nTX,2020-07,2\nOK,2020-07,3\n", group="state").data
    second = dwellcast.read(first, where=["region=Tulsa*,Dallas*", "date=2020-06.."])
    assert second.groups == ("TX", "OK")
    np.testing.assert_array_equal(second.covariates["stock"], [[1, 2], [NAN, 3]])


def test_sales_hand_their_surroundings_to_each_cutoff():
    table = dwellcast.simulate(sales=True, regions=2, months=30).sales.table.with_columns(side=pl.lit("east"))
    rate = pl.DataFrame(
        {"date": pl.date_range(date(2015, 1, 1), date(2018, 1, 1), "1mo", eager=True), "rate": range(37)}
    )
    sales = dwellcast.read(table, group="side", covariates=rate, scenario=rate)
    early = sales.before(date(2016, 1, 1)).to_panel()
    assert (early.groups, early.covariates["rate"][1].tolist(), early.scenario) == (("east",) * 2, list(range(12)), {})
    assert sales.to_panel().scenario["rate"][0].tolist() == list(range(30, 37))


def test_real_rates_and_inventory(shared):
    zillow = shared / "data/zillow"
    extra = [shared / "data/rates/MORTGAGE30US.csv", f"{zillow / 'Metro_invt_fs_uc_sfrcondo_sm_month.csv'}:inventory"]
    panel = dwellcast.read(zillow / "Metro_median_sale_price_uc_sfr_month.csv", covariates=extra, group="state")
    row, column = panel.regions.index("New York, NY"), panel.periods.tolist().index(date(2018, 4, 1))
    assert [grid[row, column] for grid in panel.covariates.values()] == [4.58, 80345]
    assert panel.groups[row] == "NY"


def test_a_label_that_is_always_written_one_way_comes_back_unchanged(tmp_path):
    odd = PRICES.with_columns(pl.col("region").replace("Tulsa, OK", "Tulsa, OK "))
    odd.write_csv(tmp_path / "odd.csv")
    assert dwellcast.read(tmp_path / "odd.csv").regions[-1] == "Tulsa, OK "
    assert dwellcast.read(pl.concat([odd[:-1], PRICES[-1]])).regions[-1] == "Tulsa, OK"
    assert dwellcast.read(PRICES.with_columns(pl.col("region") + " ")).regions[-1] == "Tulsa, OK"
    sales = pl.DataFrame({"date": MONTHS[0], "price": 1e5, "region": "a", "unit": ["1", "2", "3 ", "3 "]})
    assert dwellcast.read(sales).table["unit"].to_list() == ["1", "2", "3 ", "3 "]


def test_a_coordinate_called_y_is_not_the_price():
    with pytest.raises(DwellcastError, match="holds the price"):
        dwellcast.read(PRICES.rename({"price": "y"}).with_columns(x="y"))


def test_a_quarterly_series_that_has_ended_is_not_carried_on(tmp_path):
    reading = read(tmp_path, "quarter,income\n2019-Q2,1\n2019-Q3,2\n2019-Q4,3\n2020-Q1,4\n")
    np.testing.assert_array_equal(reading.data.covariates["income"][0], [3, 3, 4, 4, 4, NAN, NAN])


def test_incomes_come_from_the_dallas_fed_s_workbook_by_country(tmp_path, workbook):
    def sheet(value):
        head = [None, "S. Korea", "UK", "US", "Aggregate - Dynamic Weights"]
        return [head, [], *([f"2020:Q{n}", value + n, value, 2 * value, 1] for n in (1, 2, 3, 4))]

    path = workbook(
        tmp_path / "hp.xlsx", Note=[["About"]], HPI=sheet(10), RHPI=sheet(20), PDI=sheet(30), RPDI=sheet(40)
    )
    prices = pl.DataFrame({"region": ["Korea", "GBR"]}).join(
        pl.DataFrame({"period": MONTHS[::3], "price": 5}), how="cross"
    )

    def last(source, chosen=""):
        covariates = dwellcast.read(source, covariates=f"{path}{chosen}").covariates
        return {name: grid[:, -1].tolist() for name, grid in covariates.items()}

    assert last(prices) == {"income": [30, 33]}
    assert last(prices, ":RPDI") == {"RPDI": [40, 43]}
    assert last(PRICES, ":US") == {"income": [60] * 3}
    assert last(path) == {"income": [34, 30, 60]}
    assert [dwellcast.read(path, where=where).price[1, 0] for where in (None, "series=RHPI")] == [10, 20]


def test_real_rents_and_incomes(shared):
    prices = shared / "data/zillow/Metro_median_sale_price_uc_sfr_month.csv"
    rents, incomes = (
        shared / "data/zillow-more/Metro_zori_uc_sfrcondomfr_sm_month.csv.gz",
        shared / "data/world/hp2404.xlsx",
    )
    panel = dwellcast.read(prices, covariates=[rents, f"{incomes}:US"])
    row, column = panel.regions.index("New York, NY"), panel.periods.tolist().index(date(2015, 1, 1))
    assert panel.covariates["rent"][row, column] == pytest.approx(2147.623)
    assert dwellcast.read(incomes, covariates=incomes).covariates["income"][0, -1] == pytest.approx(205.8993)
