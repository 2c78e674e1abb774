"""Leading indicators that come with the prices become covariates, or are reported."""

from datetime import date

import numpy as np
import polars as pl

MONTHS = [date(2021, month, 1) for month in (1, 2, 3)]


def zillow(*values, region='7,1,"Austin, TX"'):
    months = [f"2021-{month:02}-28" for month in range(1, len(values) + 1)]
    return f"RegionID,SizeRank,RegionName,{','.join(months)}\n{region},{','.join(map(str, values))}\n"


def grids(reading):
    return {name: grid.tolist() for name, grid in reading.data.covariates.items()}


def test_zillow_s_sibling_files_never_lengthen_the_panel(write, inspect):
    prices = write(zillow(3e5, 3e5, 3e5), "Metro_zhvi.csv")
    names = {
        "invt_fs": "inventory",
        "market_temp_index": "heat",
        "mean_doz_pending": "days_to_pending",
        "new_listings": "new_listings",
    }
    files = [write(zillow(n, 2, 3, 4, 5), f"Metro_{name}_uc_month.csv") for n, name in enumerate(names)]
    for reading in (inspect(prices.parent), inspect(*files, prices)):
        assert grids(reading) == {name: [[n, 2, 3]] for n, name in enumerate(names.values())}
        assert (reading.data.length, reading.data.volume, reading.data.scenario) == (3, None, {})


def test_an_indicator_that_does_not_fit_is_reported_and_one_that_is_asked_for_comes_first(write, inspect):
    prices = write(zillow(3e5, 3e5, 3e5), "d/Metro_zhvi.csv")
    write(zillow(1, 2, 3, region="9,1,Cook County"), "d/County_market_temp_index.csv")
    write(zillow(1, 2, 3), "d/Metro_invt_fs.csv")
    reading = inspect(prices.parent, covariates=pl.DataFrame({"date": MONTHS, "inventory": 9}))
    assert grids(reading) == {"inventory": [[9, 9, 9]]}
    assert ["heat is not used" in str(reading), "inventory is read from another file" in str(reading)] == [True, True]


def test_redfin_s_and_realtor_s_columns(write, inspect):
    redfin = "PERIOD END,PERIOD BEGIN,REGION TYPE,REGION NAME,MEDIAN SALE PRICE NSA ($),"
    redfin += "INVENTORY,NEW LISTINGS,MEDIAN DAYS ON MARKET (DAYS),MONTHS OF SUPPLY\n"
    realtor = "month_date_yyyymm,a,b,state,median_listing_price,"
    realtor += "active_listing_count,new_listing_count,median_days_on_market,pending_ratio\n"
    for header in (redfin, realtor):
        reading = inspect(write(header + "202101,x,Metro,Ely,5,1,2,3,4\n202102,x,Metro,Ely,5,6,7,8,9\n"))
        assert grids(reading) == {"inventory": [[1, 6]], "new_listings": [[2, 7]], "days_to_pending": [[3, 8]]}
        assert f"not used: {header.strip().rpartition(',')[2]}" in str(reading)


def test_a_nixtla_table_s_other_numbers_stop_where_its_prices_do(inspect):
    table = pl.DataFrame({"unique_id": "a", "ds": MONTHS, "y": [5, 6, None], "Rate": [-1, None, 3], "note": "x"})
    reading = inspect(table)
    np.testing.assert_array_equal(reading.data.covariates["Rate"], [[-1, np.nan]])
    assert list(inspect(reading.data, where="date=2021-01").data.covariates) == ["Rate"]
    crowded = inspect(table.with_columns(pl.lit(n).alias(f"x{n}") for n in range(8)))
    assert (len(crowded.data.covariates), crowded.warnings()[-1]) == (8, "not used, since 8 covariates is the most: x7")


def test_real_indicators(shared, inspect):
    panel = inspect(shared / "data/zillow", shared / "data/zillow-more").data
    row, column = panel.regions.index("New York, NY"), panel.periods.tolist().index(date(2018, 4, 1))
    assert {name: grid[row, column] for name, grid in panel.covariates.items()} == {
        "inventory": 80345,
        "heat": 57,
        "days_to_pending": 65,
    }
