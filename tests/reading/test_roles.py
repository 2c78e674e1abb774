"""A column's values outrank its name, and the option that a refusal shows works when it is pasted."""

import shlex
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from dwellcast import DwellcastError, Panel

RNG = np.random.default_rng(0)
MONTHS = pl.date_range(date(2019, 1, 1), date(2020, 12, 1), "1mo", eager=True)
PANEL = pl.DataFrame({"region": ["Ely", "Wells"]}).join(MONTHS.to_frame("date"), how="cross")
PANEL = PANEL.with_columns(price=pl.Series(RNG.integers(200_000, 300_000, 48)))
SALES = pl.DataFrame(
    {
        "date": [date(2019, 1, 1) + timedelta(n) for n in range(730)],
        "price": 100 * RNG.integers(2_000, 4_000, 730),
        "region": RNG.choice(["Ely", "Wells"], 730),
    }
)


@pytest.mark.parametrize(
    "column",
    [
        pl.lit("I15_Q").alias("unit"),
        pl.lit("Detached").alias("building"),
        pl.lit("East").alias("area"),
        pl.col("date").dt.year().alias("y"),
    ],
    ids=["unit", "building", "area", "y"],
)
def test_a_name_alone_gives_no_role(inspect, column):
    panel = inspect(PANEL.with_columns(column).rename({"price": "typical price"})).data
    assert isinstance(panel, Panel)
    assert panel.price.ravel().tolist() == PANEL["price"].to_list()


def test_a_zone_beside_a_region_is_a_label_and_a_few_sizes_are_an_area(inspect):
    zoned = inspect(SALES.with_columns(area=pl.Series(RNG.integers(1, 6, 730)))).data
    assert "area" not in zoned.table
    sized = SALES.drop("region").with_columns(area=pl.col("price") // 50_000 * 15)
    assert inspect(sized).data.table["area"].n_unique() == 4


RATES = PANEL.with_columns(price=pl.Series(RNG.normal(0, 2, 48)), shown=pl.lit("change,%"))
UNCLEAR = {
    "foreign names": PANEL.rename({"region": "Kreis", "date": "Stand", "price": "Betrag (€, netto)"}).with_columns(
        y=pl.col("Stand").dt.year(), nis=pl.lit("01100")
    ),
    "zones": SALES.drop("region").with_columns(area=pl.Series(RNG.choice([11, 42, 79], 730))),
    "no region": PANEL.rename({"region": "Kreis"}),
    "an index among its rates": pl.concat(
        [RATES, PANEL.with_columns(pl.col("price") / 1000, shown=pl.lit("level,2015"))]
    ),
    "kinds of two sorts": pl.concat(
        PANEL.with_columns(pl.col("price") + n, kind=pl.lit("ab"[n % 2]), age=pl.lit("xy"[n // 2]), volume=5)
        for n in range(4)
    ),
}


@pytest.mark.parametrize("case", UNCLEAR)
def test_a_suggested_option_works_when_it_is_pasted(write, inspect, case):
    path = write(UNCLEAR[case].write_csv())
    with pytest.raises(DwellcastError) as refusal:
        inspect(path)
    words = shlex.split(str(refusal.value).partition("as with ")[2].partition(" or, ")[0])
    options = {
        name: [value for flag, value in zip(words[::2], words[1::2], strict=True) if flag == f"--{name}"] or None
        for name in ("columns", "where")
    }
    table = inspect(path, **options).data.to_polars()
    assert (table["region"].n_unique(), table["price"].min() > 100) == (3 if case == "zones" else 2, True)


def test_a_column_of_rates_is_called_one(inspect):
    with pytest.raises(DwellcastError, match="rates of change"):
        inspect(RATES)


@pytest.mark.parametrize("header", [True, False])
def test_one_date_and_one_number_need_no_options(write, inspect, header):
    one = PANEL.filter(region="Ely").select(Stand="date", Betrag="price")
    assert inspect(write(one.write_csv(include_header=header))).data.price.tolist() == [one["Betrag"].to_list()]


def test_a_file_with_no_header_keeps_its_first_row(write, inspect):
    parts = PANEL.select("region", year=pl.col("date").dt.year(), month=pl.col("date").dt.month(), price="price")
    for table in (PANEL, parts):
        assert (
            inspect(write(table.write_csv(include_header=False))).data.price.ravel().tolist()
            == PANEL["price"].to_list()
        )
    named = inspect(
        write(PANEL.with_columns(n=7).write_csv(include_header=False)), columns="region=column 1,price=column 3"
    )
    assert named.entries[0].kept == 48


@pytest.mark.parametrize("stray", ["x", "`", "see note", "7"])
def test_a_stray_cell_in_a_column_with_no_name(write, inspect, stray):
    lines = [f"{line}," for line in PANEL.write_csv().splitlines()]
    lines[5] += stray
    assert inspect(write("\n".join(lines))).data.price.ravel().tolist() == PANEL["price"].to_list()


@pytest.mark.parametrize("code", [".", "-", " ", "n/a", "0", "99999"])
def test_a_placeholder_code_joins_no_regions(inspect, code):
    assert inspect(PANEL.with_columns(region_code=pl.lit(code))).data.regions == ("Ely", "Wells")


@pytest.mark.parametrize(
    ("regions", "kept"), [("AT DE US", 3), ("FRA GBR USA", 3), ("Chile Peru UK", 3), ("CA DE NY TX WY US", 5)]
)
def test_a_country_is_a_total_only_among_smaller_places(inspect, regions, kept):
    table = pl.DataFrame({"region": regions.split(), "period": "2020-01", "price": 5})
    assert len(inspect(table).data.regions) == kept


@pytest.mark.parametrize("nation", [True, False])
def test_sums_of_sums_are_totals_even_among_more_regions_than_periods(inspect, nation):
    towns = RNG.poisson(RNG.lognormal(3, 0.7, (60, 1)), (60, 24))
    sums = [towns.reshape(parts, -1, 24).sum(1) for parts in (12, 3, 1)[: 2 + nation]]
    counts = np.vstack([towns, *sums])
    table = pl.DataFrame({"region": [f"r{n:02}" for n in range(len(counts))], "price": 5}).join(
        MONTHS.to_frame("date"), how="cross"
    )
    assert inspect(table.with_columns(volume=counts.ravel())).data.volume.tolist() == towns.tolist()


@pytest.mark.parametrize("key", ["sale_id", "parcel"])
def test_the_parts_of_one_sale_count_once_as_the_largest(inspect, key):
    homes = SALES.with_columns(pl.format("k{}", pl.int_range(730)).alias(key), floor_area=80)
    reading = inspect(pl.concat([homes.head(50).with_columns(floor_area=12), homes]))
    assert reading.data.table["area"].to_list() == [80] * 730
    assert reading.entries[0].dropped == {"parts of a sale that another row gives": 50}


@pytest.mark.parametrize(
    ("flats", "price", "dropped"),
    [(30, 9e6, 30), (2, 5e6, 2), (12, 201_234.57, 12), (20, 250_000, 20), (3, 350_000, 0), (1, 9e6, 0)],
)
def test_a_block_of_flats_at_one_price_is_dropped_and_counted(inspect, flats, price, dropped):
    block = SALES.tail(1).with_columns(price=float(price))
    reading = inspect(pl.concat([SALES, *[block] * flats], how="vertical_relaxed"))
    assert reading.entries[0].dropped.get("blocks of flats at one price", 0) == dropped


@pytest.mark.parametrize(("heading", "unit"), [("Price index (2015=100)", "index, 2015 = 100"), ("hpi", "index")])
def test_an_index_is_not_money(inspect, heading, unit):
    assert inspect(PANEL.with_columns(pl.col("price") / 2000).rename({"price": heading})).data.currency == unit
