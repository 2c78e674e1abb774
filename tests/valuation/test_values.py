from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import dwellcast
from dwellcast import DwellcastError
from dwellcast.valuation.result import PARTS
from dwellcast.valuation.track_record import track_record

EDGES = ["value_lo95", "value_lo80", "value", "value_hi80", "value_hi95"]
HOME = {"region": "West", "area": 100.0, "rooms": 4, "kind": "terrace", "lat": 52.02, "lon": 0.02}


def width(table):
    return np.log(table["value_hi80"] / table["value_lo80"]).to_numpy()


def test_homes_that_never_sold_are_valued_and_their_own_sales_help(town):
    table = town.result.to_polars()
    error, sold = np.log(table["value"] / town.worth).to_numpy(), table["unit"].is_in(town.sales["unit"].to_list())
    assert_frame_equal(table[town.homes.columns], town.homes)
    assert abs(error.mean()) < 0.015
    assert error[~sold].std() < 0.075 and error[sold].std() < 0.045
    assert width(table)[sold].mean() < width(table)[~sold].mean()


@pytest.mark.parametrize("level", [80, 95])
def test_bands_hold_their_share_of_the_next_sales(town, level):
    table = town.result.to_polars()
    price = pl.Series(town.worth * np.random.default_rng(1).lognormal(0, 0.04, len(table)))
    assert (np.diff(table[EDGES].to_numpy()) > 0).all()
    inside = price.is_between(table[f"value_lo{level}"], table[f"value_hi{level}"])
    assert 100 * inside.mean() == pytest.approx(level, abs=5)


def test_the_parts_make_up_the_value_and_follow_the_planted_effects(town):
    table = town.result.to_polars()
    parts = np.log1p(table[list(PARTS)].to_numpy())
    np.testing.assert_allclose(table["typical"] * np.exp(parts.sum(axis=1)), table["value"])
    place = 0.2 * np.sin(68 * table["lon"]) + 0.05 * 111 * table["lat"]
    traits = 0.03 * table["rooms"] + 0.2 * (table["kind"] == "detached")
    for found, planted in zip(parts.T, (place, 0.8 * table["area"].log(), traits), strict=False):
        assert np.polyfit(planted, found, 1)[0] == pytest.approx(1, abs=0.1)
    assert (table.filter(~pl.col("unit").is_in(town.sales["unit"].to_list()))["from_history"].abs() < 1e-6).all()


def test_comparables_are_real_sales_nearby_brought_to_today(town):
    found = town.result.comparables()
    assert found["rank"].to_list() == [1, 2, 3, 4, 5] * len(town.homes)
    assert found.join(town.sales, on=["unit", "date", "price"], how="anti").is_empty()
    years = (date(2022, 12, 31) - found["date"]).dt.total_days() / 365
    assert np.polyfit(years, np.log(found["price_today"] / found["price"]), 1)[0] == pytest.approx(0.08, abs=0.01)
    home = found["home"].to_numpy() - 1
    assert np.median(111 * np.abs(found["lat"] - town.homes["lat"][home])) < 0.3
    assert np.log(found["adjusted"] / town.worth[home]).std() < 0.1


def test_what_is_missing_or_unheard_of_widens_the_band_and_is_noted(town):
    changes = {
        None: {},
        "area unknown": {"area": None},
        "kind unknown": {"kind": None},
        "coordinates unknown": {"lat": None, "lon": None},
        "unlike anything sold: no sale has this kind": {"kind": "lighthouse"},
        "unlike anything sold: area is beyond the range": {"area": 2000.0},
        "unlike anything sold: no sale lies within 2 km": {"lat": 53.0},
    }
    table = town.value(pl.DataFrame([HOME | change for change in changes.values()])).to_polars()
    assert table["note"][0] is None and (width(table)[1:] > 1.1 * width(table)[0]).all()
    for expected, note in list(zip(changes, table["note"], strict=True))[1:]:
        assert expected in note


def test_a_home_in_no_known_region_and_traits_with_awkward_names(town):
    awkward = {"rooms": "effect", "kind": "rank"}
    sales = town.sales.drop("lat", "lon").head(200).rename(awkward)
    found = dwellcast.value(sales, homes={"region": "Atlantis", "area": 100})
    assert "no sale is in this region" in found.figures["note"][0] and "effect unknown" in found.figures["note"][0]
    assert {"region", "effect", "rank_given"} <= set(found.comparables_of(0).columns)


def test_a_street_where_nothing_sold_is_noted(town):
    sales = town.sales.head(250).with_columns(street=pl.format("Street {}", (pl.col("lat") * 1000).cast(int)))
    notes = dwellcast.value(sales, homes=pl.DataFrame({"street": [sales["street"][0], "Stret 1"]})).figures["note"]
    assert notes.str.contains("no sale has this street").to_list() == [False, True]


def test_a_known_home_needs_only_its_name(town):
    name = town.sales["unit"][0]
    alone, described = town.value({"unit": name.upper()}).figures, town.result.to_polars().filter(unit=name)
    np.testing.assert_allclose(alone[EDGES], described[EDGES], rtol=1e-5)


def test_without_homes_every_home_that_sold_is_valued_as_the_saved_model_did(town):
    table = town.value(None).to_polars()
    assert sorted(table["unit"]) == sorted(town.sales["unit"].unique())
    both = table.join(town.result.to_polars(), on="unit")
    np.testing.assert_allclose(both[EDGES], both.select(f"{name}_right" for name in EDGES), rtol=1e-6)


def test_an_earlier_date_uses_only_the_sales_known_then(town):
    day, homes = date(2020, 6, 30), town.homes.head(300)
    found = dwellcast.value(town.sales, homes=homes, date="2020-06").to_polars()
    assert_frame_equal(
        found, dwellcast.value(town.sales.filter(pl.col("date") <= day), homes=homes, date=day).to_polars()
    )
    assert np.log(found["value"] / town.worth[:300]).mean() == pytest.approx(-0.2, abs=0.03)


def test_a_later_date_follows_the_forecast_with_a_wider_band(town):
    now, later = town.value(HOME), town.value(HOME, date="2023-12-15")
    forecast = dwellcast.forecast(town.folder / "sales.csv").to_polars().filter(region="West", horizon=12)
    assert later.figures["value"][0] / now.figures["value"][0] - 1 == pytest.approx(forecast["growth"][0], abs=0.015)
    assert width(later.figures) > width(now.figures) and "the forecast" in later.lines()[0]


def test_the_ratio_statistics_are_the_assessors():
    price = np.random.default_rng(0).lognormal(12, 0.5, 200)
    value = price * np.random.default_rng(1).lognormal(0, 0.1, 200) * (price / price.mean()) ** -0.1
    sales = {"region": ["a", "b"] * 100, "price": price, "value": value, "value_lo80": 0.9 * value}
    table = track_record(pl.DataFrame(sales | {"value_hi80": 1.1 * value}))
    row, ratio, median = table.row(0, named=True), value / price, np.median(value / price)
    assert row["median_error"] == pytest.approx(100 * np.median(abs(ratio - 1)))
    assert row["within_10"] == pytest.approx(100 * np.mean(abs(ratio - 1) <= 0.1))
    assert row["cod"] == pytest.approx(100 * np.mean(abs(ratio - median)) / median)
    assert row["prd"] == pytest.approx(ratio.mean() / np.average(ratio, weights=price)) and row["prd"] > 1
    assert row["prb"] == pytest.approx(np.polyfit(np.log2((value / median + price) / 2), ratio / median - 1, 1)[0])
    assert table["sales"].to_list() == [200, *[40] * 5, 100, 100]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"date": "next spring"}, "not a date"),
        ({"date": "2030-01-01"}, "over 5 years later"),
        ({"date": "2020-01-03"}, "a valuation needs 30"),
        ({"date": "2022-01-01"}, "has seen sales up to 2022-12-31"),
    ],
)
def test_a_day_that_cannot_be_served_is_refused(town, settings, message):
    with pytest.raises(DwellcastError, match=message):
        town.value(HOME, **settings)


def test_a_saved_model_is_refused_where_it_does_not_belong(town):
    model = town.folder / "model"
    with pytest.raises(DwellcastError, match="dwellcast value"):
        dwellcast.load_model(model)
    with pytest.raises(DwellcastError, match="needs sales with rooms"):
        dwellcast.value(town.sales.drop("rooms"), load=model)
    with pytest.raises(DwellcastError, match="other regions"):
        dwellcast.value(town.sales.with_columns(region=pl.lit("Elsewhere")), load=model)
    assert b"House 1" not in model.read_bytes()


def test_one_odd_sale_among_the_neighbours_counts_for_less(town):
    """It is a third too cheap, which is not enough to have it set aside."""
    sale = town.result.comparables().filter(home=len(town.homes), rank=1).row(0, named=True)
    odd = (pl.col("unit") == sale["unit"]) & (pl.col("date") == sale["date"])
    sales = town.sales.with_columns(price=pl.when(odd).then(pl.col("price") * 0.66).otherwise("price"))
    found = dwellcast.value(sales, homes=town.homes.tail(1), load=town.folder / "model").comparables()
    assert 0 < found.filter(odd)["weight"].item() < 0.7 * sale["weight"]
