from datetime import date

import numpy as np
import polars as pl
import pytest

from dwellcast import DwellcastError

SALES = pl.DataFrame(
    {
        "Sold": [date(2019, 12, 31), date(2020, 1, 1), date(2020, 3, 31), date(2020, 4, 1), date(2021, 1, 1)],
        "price": [1, 2, 3, 4, 5],
        "region": ["Austin, TX", "Waco, TX", "Austin, TX", "Reno, NV", "Reno, NV"],
        "area": 80,
        "Home Type": ["F", "T", "D", "f", None],
        "beds": [1, 2, 3, 10, 2],
    }
)
PANEL = pl.DataFrame(
    {
        "area_name": ["Barking & Dagenham", "York", "Atlantis"],
        "area_code": ["E1", "E2", "E3"],
        "period": "2020-01",
        "price": 5,
    }
)


@pytest.mark.parametrize(
    ("where", "prices"),
    [
        ("home_type=F,T", [1, 2, 4]),
        ("home type!=F", [2, 3, 5]),
        ("region=Austin, TX,Waco, TX", [1, 2, 3]),
        (["region=Austin, TX", "region=Waco, TX", "beds>1"], [2, 3]),
        ("region=*TX,beds<=2", [1, 2]),
        ("date=2020", [2, 3, 4]),
        ("date=2020-Q1", [2, 3]),
        ("sold=2020-02..2020-04", [3, 4]),
        ("date=..2020-01-01", [1, 2]),
        ("date>2020", [5]),
        ("year=2019,2021", [1, 5]),
        ("beds=2..3", [2, 3, 5]),
        ("price>=4", [4, 5]),
        ({"beds": [2, 10], "region": "Reno, NV"}, [4, 5]),
    ],
)
def test_where(inspect, where, prices):
    assert inspect(SALES, where=where).data.table["price"].to_list() == prices


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("colour=red", "has no column colour. It has: .*Home Type"),
        ("region=Austin", "no row has Austin as its region. Near it are: Austin, TX"),
        ("home_type=F,Z", "no row has Z"),
        ("date=03/04/2020", "is not a date such as"),
        ("beds>many", "many is not a number"),
        ("flats", "write COLUMN=VALUES"),
        ("date=1990", "no rows of data.*5: outside --where date=1990"),
    ],
)
def test_a_condition_that_cannot_be_meant_is_refused(inspect, where, message):
    with pytest.raises(DwellcastError, match=message):
        inspect(SALES, where=where)


@pytest.mark.parametrize(
    "text",
    [
        "gss-code,pop,Latitude,Longitude  \nE1,3,51.5,0.1\nE2,4,54,-1.1\n",
        "name;lat;lng\nBarking and Dagenham;51,5;0,1\nYORK;54;-1,1\nAtlantis;1;1\nAtlantis;2;2\n",
    ],
)
def test_places_join_by_code_or_name_and_list_the_unmatched(write, inspect, text):
    path = write(text, "places.csv")
    reading = inspect(PANEL, places=path)
    np.testing.assert_array_equal(reading.data.coordinates, [[np.nan, np.nan], [51.5, 0.1], [54, -1.1]])
    assert reading.warnings() == [f"1 region not in {path}: Atlantis"]
    assert reading.paths == (path,)


def test_places_come_before_the_bundled_towns_and_reach_the_panel_of_sales(inspect):
    places = pl.DataFrame({"NAME": ["Austin-Round Rock, TX Metro Area"], "INTPTLAT": 30.0, "INTPTLONG": -97.0})
    found = inspect(SALES, places=places).data.to_panel().coordinates
    np.testing.assert_allclose(found, [[30, -97], [39.53, -119.81], [31.55, -97.15]], atol=0.02)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,x,y\nYork,1,2", "no columns of latitude and longitude"),
        ("name,lat,lon\nLeeds,1,2", "no column holds the code or the name of any region"),
        ("name,lat,lon\nYork,451000,460000", "row 2: .* is not a latitude and a longitude"),
        ("", "is empty"),
    ],
)
def test_bad_places(write, inspect, text, message):
    with pytest.raises(DwellcastError, match=message):
        inspect(PANEL, places=write(text))
