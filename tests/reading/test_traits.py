"""What describes a home: in the sales, and in a table of homes to value."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from dwellcast import DwellcastError, Frequency
from dwellcast.reading.homes import read_homes

RNG = np.random.default_rng(0)
N = 300
AREA, BEDS = RNG.integers(40, 200, N), RNG.integers(1, 6, N)
PRICE = (3000 * AREA * RNG.lognormal(0, 0.15, N)).round()
DAYS = [date(2018, 1, 1) + timedelta(6 * n) for n in range(N)]
SALES = pl.DataFrame(
    {
        "Sold": DAYS,
        "Sale Price": PRICE,
        "Town": RNG.choice(["Ely", "Wells"], N),
        "Complex": RNG.choice(["Mill", "Yard", "Quay"], N),
        "Floor Area": AREA,
        "Beds": BEDS,
        "Year Built": RNG.integers(1900, 2018, N),
        "Kind": RNG.choice(["Flat", "House", "n/a"], N),
        "Zip Code": RNG.choice([10001, 10002], N),
    }
)


@pytest.mark.parametrize("as_file", [False, True])
def test_traits_are_numbers_or_labels(write, inspect, as_file):
    sales = inspect(write(SALES.write_csv(separator=";")) if as_file else SALES).data
    assert sales.traits == ("beds", "year_built", "kind", "zip_code")
    assert sales.to_polars().select(sales.traits).dtypes == [pl.Float64, pl.Float64, pl.String, pl.String]
    assert sales.table["beds"].to_list() == BEDS.tolist()
    assert set(sales.table["kind"]) == {"Flat", "House", None}
    assert inspect(sales, where="beds>2").data.traits == sales.before(date(2019, 1, 1)).traits == sales.traits


UNUSABLE = {
    "Price per m2": (RNG.random(N), "gives the price away"),
    "Buyer": (RNG.choice(["a", "b"], N), "not known before a sale"),
    "ListingID": (RNG.integers(0, 9, N), "names the row"),
    "per metre": ((PRICE / AREA).round(), "gives the price away"),
    "per bed": ((PRICE / BEDS).round(), "gives the price away"),
    "levy": (np.maximum(0, 0.05 * (PRICE - 250_000)), "gives the price away"),
    "wanted": (PRICE * RNG.lognormal(0, 0.05, N), "gives the price away"),
    "bracket": ([f"from {price // 1e5:.0f}00k" for price in PRICE], "gives the price away"),
    "akte": ([f"A{number}" for number in RNG.permutation(N)], "names the row"),
    "volgnummer": (np.arange(N), "follows the date"),
    "jaar": ([day.year for day in DAYS], "follows the date"),
    "entered": ([str(day + timedelta(40)) for day in DAYS], "not known before a sale"),
}


@pytest.mark.parametrize("name", UNUSABLE)
def test_what_gives_the_answer_away_is_left_out_and_said(inspect, name):
    values, reason = UNUSABLE[name]
    reading = inspect(SALES.with_columns(pl.Series(name, values)))
    assert reading.data.traits == ("beds", "year_built", "kind", "zip_code")
    assert reading.left_out[name].startswith(reason)
    assert f"{reading.left_out[name]}: {name}" in str(reading)


def test_a_trait_that_is_a_number_in_one_file_and_a_word_in_another_is_a_label(inspect):
    sales = inspect(SALES.head(5), SALES.tail(5).with_columns(Beds=pl.lit("studio")).drop("Kind")).data
    assert sales.table["beds"].to_list() == [*map(str, BEDS[:5]), *["studio"] * 5]


def test_flats_that_are_numbered_within_their_buildings_are_different_units(inspect):
    sales = inspect(SALES.with_columns(unit=pl.Series(["1", "2"] * (N // 2)))).data
    assert sales.table["unit"].n_unique() == 6


@pytest.mark.parametrize("form", ["{}-Q{}", "Q{1} {0}"])
def test_sales_dated_by_quarter_make_a_quarterly_panel(inspect, form):
    quarters = [form.format(day.year, (day.month + 2) // 3) for day in DAYS]
    sales = inspect(SALES.with_columns(Sold=pl.Series(quarters))).data
    panel = sales.to_panel()
    assert (sales.frequency, panel.frequency, panel.length) == (Frequency.QUARTERLY, Frequency.QUARTERLY, 20)
    assert np.nansum(panel.volume) == N
    assert inspect(SALES).data.frequency is Frequency.MONTHLY


@pytest.mark.parametrize("names", ["the file's", "dwellcast's"])
@pytest.mark.parametrize("as_file", [False, True])
def test_homes_are_read_as_the_sales_were(write, inspect, names, as_file):
    reading = inspect(SALES)
    expected = reading.data.to_polars().drop("date", "price")
    given = (SALES.drop("Sold", "Sale Price") if names == "the file's" else expected).with_columns(id=pl.lit("007"))
    homes = read_homes(write("Our homes\n\n" + given.write_csv() + "\n\n") if as_file else given, reading)
    assert homes.table.equals(expected)
    assert homes.given.equals(given.cast(pl.String) if as_file else given)
    assert (homes.unused, homes.warnings, homes.rows[0]) == (("id",), (), 4 if as_file else 1)


def test_one_home_takes_the_sales_spellings_and_its_building_s_region(inspect):
    reading = inspect(SALES.filter((pl.col("Town") == "Ely") == (pl.col("Complex") == "Mill")))
    homes = read_homes({"building": " MILL", "area": "85 m2", "kind": "flat", "Beds": "many", "moat": 1}, reading)
    assert homes.table.rows() == [("Ely", "Mill", 85, None, None, "Flat", None)]
    assert ('"many"' in homes.warnings[0], "nothing of moat" in homes.warnings[1]) == (True, True)
    with pytest.raises(DwellcastError, match="no column describes a home"):
        read_homes({"moat": 1}, reading)


@pytest.mark.parametrize(
    ("name", "traits"),
    [
        ("hdb/resale_2015_2016.csv.gz", "kind design built street"),
        ("molit/gwangju_3.csv.gz", "neighbourhood street built"),
        ("nyc/2023_manhattan.xlsx", "kind built lot street postcode"),
        ("price-paid/search_export_sw19.csv.gz", "kind new tenure street"),
        ("ireland/ppr_2017_dublin.csv.gz", "new flat size street locality postcode"),
    ],
)
def test_a_publisher_s_file_read_as_homes_holds_all_of_its_sales(shared, inspect, name, traits):
    reading = inspect(shared / "data" / name)
    sold = reading.data.to_polars().drop("date", "price")
    assert reading.data.traits == tuple(traits.split())
    homes = read_homes(shared / "data" / name, reading).table
    assert sold.join(homes, on=sold.columns, how="anti", nulls_equal=True).is_empty()


def test_each_flat_in_new_york_is_a_unit_of_its_own(shared, inspect):
    tower = inspect(shared / "data/nyc").data.to_polars().filter(building="220 CENTRAL PARK SOUTH")
    flats = {unit.rpartition(" ")[2]: rest for unit, *rest in tower.select("unit", "price", "floor").rows()}
    assert (len(flats), flats["64"][0], flats["19B"]) == (len(tower), 75e6, [5e6, 19])
