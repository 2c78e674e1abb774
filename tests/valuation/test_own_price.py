"""Where flats have no area, each is worth about what it sold for, and not its building's average."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import dwellcast

VERBS = {
    "value": lambda sales: dwellcast.value(sales).to_polars().select("unit", price="value"),
    "reconstruct": lambda sales: dwellcast.reconstruct(sales).to_polars(),
    "as-of": lambda sales: dwellcast.reconstruct(sales, as_of=True).to_polars(),
    "forecast": lambda sales: dwellcast.forecast(sales, by="unit", horizon=1).to_polars(),
}


def latest(verb, sales):
    return dict(VERBS[verb](sales).select("unit", "price").iter_rows())


@pytest.mark.parametrize("verb", VERBS)
def test_a_penthouse_and_a_studio_keep_their_own_prices(verb):
    rng, building = np.random.default_rng(0), np.arange(280) // 7
    price = 1e6 * rng.lognormal(0, 0.5, 40)[building] * rng.lognormal(0, 0.45, 280)
    price[:2] = np.median(price[:7]) * np.array([5, 0.3])
    days = np.datetime64(date(2023, 1, 1)) + np.append([200, 210], rng.integers(365, size=278)).astype("m8[D]")
    flats = {"unit": [f"Flat {number}" for number in range(280)], "building": [f"Block {each}" for each in building]}
    found = latest(verb, pl.DataFrame({"date": days, "price": price, "region": "Island", **flats}))
    np.testing.assert_allclose([found["Flat 0"], found["Flat 1"]], price[:2], rtol=0.25)


def test_two_flats_on_central_park_south(shared):
    sales = dwellcast.read(shared / "data/nyc")
    for found in (latest(verb, sales) for verb in ("value", "reconstruct")):
        flats = [found[f"220 CENTRAL PARK SOUTH, {flat}"] for flat in ("64", "19B")]
        np.testing.assert_allclose(np.log(flats), np.log([75e6, 5e6]), atol=0.25)


def test_homes_that_are_done_up_and_resold_do_not_lift_those_that_are_kept():
    rng, count, flips = np.random.default_rng(0), 1600, 200
    worth, day = rng.lognormal(12, 0.2, count), rng.integers(1800, size=count)
    home, day = (
        np.append(np.arange(count), np.arange(flips)),
        np.append(day, day[:flips] + rng.integers(90, 300, flips)),
    )
    price = worth[home] * np.where(np.arange(count + flips) < count, 1, 1.3) * rng.lognormal(0, 0.03, count + flips)
    sales = {
        "date": np.datetime64("2018-01-01") + day.astype("m8[D]"),
        "price": price,
        "unit": [f"House {each}" for each in home],
    }
    found = dwellcast.value(pl.DataFrame(sales).filter(day < 1800)).to_polars()
    lately = found.filter(pl.col("last_sold") > date(2022, 3, 1))
    assert (lately["value"] / lately["last_price"]).median() == pytest.approx(1, abs=0.04)
