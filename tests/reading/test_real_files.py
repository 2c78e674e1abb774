"""Publishers' real files. The figures were worked out separately, with the csv module, openpyxl and pandas."""

import numpy as np
import pytest

ZILLOW = "zillow/Metro_{}_month.csv"
FILES = [
    # file, read, kept, region, period, price, count
    ("abs/643202.xlsx", 5376, 2736, "Sydney", "2020-Q2", 955, 9532),
    ("hdb/resale_2015_2016.csv.gz", 37153, 37153, "BEDOK", "2015-01", 369000, 89),
    ("hdb/resale_2017_2024.csv.gz", 191251, 191251, "BEDOK", "2017-01", 359000, 70),
    ("ireland/ppr_2017_dublin.csv.gz", 17952, 16794, "Dublin", "2017-03", 308370.05, 1339),
    ("london/UK House price index.xlsx", 2 * 14715 + 14625, 10791 + 10725, "Camden", "2020-06", 837718.8375, 73),
    ("molit/api_response.xml", 466, 466, "경기도 성남시 분당구", "2020-01", 73450, 466),
    ("molit/daegu_2023.xlsx", 22040, 20883, "대구광역시 수성구", "2023-03", 55000, 304),
    ("molit/gwangju_1.csv.gz", 15803, 14824, "광주광역시 남구", "2025-03", 31300, 189),
    ("molit/gwangju_2.csv.gz", 15125, 14271, "광주광역시 남구", "2024-03", 29100, 162),
    ("molit/gwangju_3.csv.gz", 11862, 11329, "광주광역시 남구", "2023-03", 33350, 136),
    ("molit/gwangju_4.csv.gz", 18517, 17604, "광주광역시 남구", "2022-03", 22000, 147),
    ("molit/gwangju_5.csv.gz", 31392, 29875, "광주광역시 남구", "2021-03", 24750, 322),
    ("molit/seoul_2022.csv", 12799, 12045, "서울특별시 강남구", "2022-03", 204350, 89),
    ("nyc/2023_manhattan.xlsx", 17010, 11199, "Chelsea, Manhattan", "2023-03", 1485000, 46),
    ("price-paid/bulk_monthly_15_rows.csv", 15, 10, "CARDIFF", "2002-04", 143000, None),
    ("price-paid/search_export_sw19.csv.gz", 13193, 12154, "MERTON", "2013-06", 500000, 97),
    ("realtor/RDC_Inventory_Core_Metrics_State_History.csv", 4540, 4539, "Texas", "2020-06", 309546, None),
    ("redfin/dashboard_export.csv", 973, 834, "Boston, MA metro area", "2020-06", 540000, 4114),
    ("redfin/us_national_market_tracker.tsv000.gz", 1826, 166, "National", "2020-06", 309631, 592890),
    ("uk-hpi/average_price-2023-01.parquet", 140302, 119330, "York", "2020-06", 259195.0578, None),
    ("uk-hpi/sales-2023-01.parquet", 135803, 118595, None, None, None, None),
    (ZILLOW.format("invt_fs_uc_sfrcondo_sm"), 86969, 0, None, None, None, None),
    (ZILLOW.format("median_sale_price_uc_sfr"), 117266, 117061, "Austin, TX", "2020-06", 360000, None),
    (ZILLOW.format("sales_count_now_uc_sfrcondo"), 19260, 19055, None, None, None, None),
    (ZILLOW.format("zhvi_uc_sfrcondo_tier_0.33_0.67_sm_sa"), 220129, 219828, "Austin, TX", "2020-06", 326779.73, None),
]


@pytest.mark.parametrize("case", FILES, ids=[case[0] for case in FILES])
def test_counts_and_a_sample_value(shared, inspect, cell, case):
    name, read, kept, region, period, price, count = case
    reading = inspect(shared / "data" / name)
    assert reading.to_polars().select("read", "kept").sum().row(0) == (read, kept)
    if region:
        assert cell(reading.data, region, period) == (pytest.approx(price), count)
    else:
        assert reading.found is None


def test_zillow_folder_joins_sale_prices_to_counts(shared, inspect, cell):
    panel = inspect(shared / "data/zillow").data
    assert (len(panel.regions), np.isfinite(panel.volume).any(1).sum()) == (680, 93)
    assert cell(panel, "Austin, TX", "2020-06") == (360000, 2982)
    assert np.isfinite(panel.coordinates).all(1).sum() >= 675


def test_bundled_towns_lie_near_the_census_centres_of_their_metros(shared, inspect):
    prices = shared / "data" / ZILLOW.format("median_sale_price_uc_sfr")
    census = inspect(prices, places=shared / "data/places/2021_Gaz_cbsa_national.txt").data
    apart = np.hypot(*(census.coordinates - inspect(prices).data.coordinates).T)
    assert (apart > 0).sum() > 650
    assert np.nanquantile(apart, 0.98) < 1


def test_uk_authorities_with_their_last_year_provisional(shared, inspect, cell):
    reading = inspect(shared / "data/uk-hpi", places=shared / "data/places/uk_local_authorities_current.csv")
    panel = reading.data
    assert len(panel.regions) == 373
    assert cell(panel, "York", "2020-06") == (pytest.approx(259195.0578), 182)
    assert cell(panel, "Belfast", "2020-06") == (pytest.approx(135613.9852), pytest.approx(325 / 3))
    assert [cell(panel, "Belfast", month)[1] for month in ("2019-09", "2020-03")] == pytest.approx([418, 1052 / 3])
    provisional = np.flatnonzero(np.isfinite(panel.provisional_volume).any(0))
    assert [panel.label(provisional[end]) for end in (0, -1)] == ["2021-12", "2022-11"]
    assert np.isnan(panel.volume[:, provisional[0] :]).all()
    assert np.isfinite(panel.coordinates).all(1).sum() > 350


def test_korean_downloads_that_meet_in_mid_month(shared, inspect, cell):
    sales = inspect(shared / "data/molit", places=shared / "data/places/sigungu_centroids.csv").data
    counts = {month: cell(sales, "광주광역시 남구", month)[1] for month in ("2020-08", "2021-08", "2025-08")}
    assert (counts["2020-08"], counts["2025-08"]) == (None, None)
    assert counts["2021-08"] > 100
    assert cell(sales, "서울특별시 강남구", "2023-03") == (None, None)
    assert np.isfinite(sales.to_panel().coordinates).all()


def test_singapore_s_last_month_keeps_its_price_but_not_its_count(shared, inspect, cell):
    price, count = cell(inspect(shared / "data/hdb").data, "BEDOK", "2024-10")
    assert price > 0
    assert count is None


WORLD = {
    # read, kept, regions, unit, a region, its price in 2020-Q2
    "HPI_AT_metro.csv.gz": (77568, 64075, 404, "index", "Waco, TX", 255.07),
    "WS_SPP_csv_col.csv.gz": (31972, 7816, 58, "index, 2010 = 100", "Canada", 188.5449),
    "cbs_corop.csv.gz": (4960, 4960, 40, "index", "CR23", 100.1),
    "hp2404.xlsx": (4 * 5600, 5200, 26, "index, 2005 = 100", "Canada", 219.339397),
    "oecd_house_prices.csv.gz": (28466, 6439, 47, "index", "Canada", 127.780167),
    "prc_hpi_q_linear.csv.gz": (27900, 2096, 30, "index, 2015 = 100", "AT", 134.09),
}


@pytest.mark.parametrize("name", WORLD)
def test_the_world_s_indices_need_no_options(shared, inspect, cell, name):
    *counts, region, price = WORLD[name]
    reading = inspect(shared / "data/world" / name)
    panel = reading.data
    assert [*reading.to_polars().select("read", "kept").sum().row(0), len(panel.regions), panel.currency] == counts
    assert cell(panel, region, "2020-Q2") == (pytest.approx(price), 3576 if name.startswith("cbs") else None)
