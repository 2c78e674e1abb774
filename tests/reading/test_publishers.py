"""Each publisher's rules, on a few made-up rows in its layout."""

import re
from datetime import date

import numpy as np
import polars as pl
import pytest

from dwellcast import DwellcastError, Frequency

ZILLOW = "RegionID,SizeRank,RegionName,RegionType,StateName,2021-01-31,2021-02-28,2021-03-31\n"
MOLIT = "NO,시군구,단지명,전용면적(㎡),계약년월,계약일,거래금액(만원),층,해제사유발생일\n"


def paid(number, price, *, day="2020-01-15", kind="F", category="A", status="A", district="YORK"):
    fields = f"{price},{day} 00:00,YO1 7HH,{kind},N,L,{number},FLAT 2,HIGH ST,,YORK,{district},YORK,{category},{status}"
    return f"{{4E95D757-0000-EDA1-E050-{number:012}}},{fields}\n"


def test_zillow_files_join_by_id_and_other_measures_are_set_aside(write, inspect, cell):
    nation = "1,0,United States,country,,9,9,9\n"
    write(
        ZILLOW + nation + '7,1,"Austin, TX",msa,TX,300,,320\n8,2,"Waco, TX",msa,TX,1,2,3',
        "z/Metro_median_sale_price.csv",
    )
    write(ZILLOW + nation + '7,1,"Austin-Round Rock, TX",msa,TX,10,11,12', "z/Metro_sales_count_now.csv")
    write(ZILLOW + '7,1,"Austin, TX",msa,TX,5,5,5', "z/Metro_invt_fs.csv")
    folder = write(ZILLOW + '7,1,"Austin, TX",msa,TX,4,4,4', "z/Metro_zhvi.csv").parent
    reading = inspect(folder)
    assert reading.data.regions == ("Austin, TX", "Waco, TX")
    assert [cell(reading.data, "Austin, TX", f"2021-0{n}") for n in (1, 2)] == [(300, 10), (None, 11)]
    assert reading.data.coordinates[0] == pytest.approx([30.27, -97.74], abs=0.02)
    assert any("set aside" in line and "zhvi" in line for line in reading.warnings())
    assert inspect(folder / "Metro_zhvi.csv").data.price.tolist() == [[4, 4, 4]]


@pytest.mark.parametrize(
    ("columns", "rows", "regions"),
    [
        ("RegionID,RegionName,SizeRank", ["1,United States,0", '2,"Waco, TX",1'], ["Waco, TX"]),
        ("RegionID,RegionName,City,State,Metro,SizeRank", ["5,6520,New Haven,CT,x,1"], ["06520"]),
        (
            "RegionID,SizeRank,RegionName,RegionType,StateName,State",
            ["5,1,Cook County,county,IL,IL"],
            ["Cook County, IL"],
        ),
        (
            "RegionID,RegionName,State,Metro,CountyName,SizeRank",
            ["1,Troy,NY,a,b,1", "2,Troy,MI,a,b,2", "3,Troy,MI,a,c,3"],
            ["Troy, MI (2)", "Troy, MI (3)", "Troy, NY"],
        ),
    ],
)
def test_zillow_s_geographies_and_its_layout_before_2020(write, inspect, columns, rows, regions):
    text = f"{columns},1996-04,1996-05,1996-06,1996-07\n" + "".join(f"{row},90000,91000,92000,93000\n" for row in rows)
    panel = inspect(write(text, "Zhvi_AllHomes.csv")).data
    assert (list(panel.regions), panel.start, panel.currency) == (regions, date(1996, 4, 1), "USD")


def test_a_renamed_zillow_file_is_guessed_at_aloud_and_can_be_named(write, inspect):
    path = write(ZILLOW + '7,1,"Austin, TX",msa,TX,900,950,990', "mine.csv")
    assert inspect(path).found is None
    assert "read as numbers of sales" in inspect(path).warnings()[0]
    assert inspect(path, columns="price=mine.csv").data.price.tolist() == [[900, 950, 990]]


def test_two_releases_are_never_spliced(write, inspect):
    old = write(ZILLOW + '7,1,"Austin, TX",msa,TX,300,310,', "old_zhvi.csv")
    new = write(ZILLOW + '7,1,"Austin, TX",msa,TX,305,310,320', "new_zhvi.csv")
    with pytest.raises(DwellcastError, match=r"two different prices for 2021-01: .*old_zhvi.csv, row 2 \(300\)"):
        inspect(old, new)


def test_northern_irish_counts_in_thirds_and_whole_mean_the_same(write, inspect):
    rows = [
        f"2019-{3 * quarter + month:02}-01,{name},{code},100000,{count / 3 if quarter < 2 else count:.7f}"
        for name, code, counts in (
            ("Ards", "N09000011", (90, 100, 91, 93)),
            ("Belfast", "N09000003", (301, 300, 310, 330)),
        )
        for quarter, count in enumerate(counts)
        for month in (1, 2, 3)
    ]
    panel = inspect(write("Date,RegionName,AreaCode,AveragePrice,SalesVolume\n" + "\n".join(rows))).data
    assert panel.provisional_volume.tolist() == [[90, 100, 91, 93], [301, 300, 310, 330]]


def test_uk_full_file(write, inspect, cell):
    places = {"York": "E06000014", "England": "E92000001", "Belfast": "N09000003"}
    rows = [
        f"01/{month:02}/{year},{name},{code},{1000 * month},99,{30 if (year, month) < (2021, 11) else ''},5"
        for year in (2020, 2021)
        for month in range(1, 13)
        for name, code in places.items()
    ]
    path = write("Date,RegionName,AreaCode,AveragePrice,Index,SalesVolume,FlatPrice\n" + "\n".join(rows))
    panel = inspect(path).data
    assert (panel.regions, panel.currency) == (("Belfast", "York"), "GBP")
    assert [cell(panel, "York", month) for month in ("2020-10", "2020-11")] == [(10000, 30), (11000, None)]
    assert np.isfinite(panel.provisional_volume[1]).sum() == 12
    assert [cell(panel, "Belfast", month) for month in ("2020-05", "2020-06")] == [(None, None), (6000, 10)]
    assert cell(inspect(path, where="date<=2020-10").data, "York", "2020-10") == (10000, 30)
    assert inspect(path, where="region=Belfast").data.frequency is Frequency.QUARTERLY
    assert inspect(path, where="region=England").data.regions == ("England",)
    assert cell(inspect(path, columns="price=FlatPrice").data, "York", "2020-10") == (5, 30)


def test_london_workbook(tmp_path, workbook, inspect, cell):
    def sheet(value):
        months = [[date(2000 + n // 12, n % 12 + 1, 1), value + n, value, None, value] for n in range(15)]
        return [[None, "Camden", "Brent", None, "LONDON"], [None, "E09000007", "E09000005", None, "E12000007"], *months]

    path = workbook(
        tmp_path / "a.xlsx",
        Metadata=[["Name", "x"]],
        Index_Price=sheet(20),
        Average_price=sheet(50000),
        Sales_Volume=sheet(70),
    )
    panel = inspect(path).data
    assert panel.regions == ("Brent", "Camden")
    assert cell(panel, "Camden", "2000-02") == (50001, 71)
    assert cell(inspect(path, sheet="index price").data, "Camden", "2000-02") == (21, None)


def test_abs_workbook(tmp_path, workbook, inspect, cell):
    series = [
        "Median Price of Established House Transfers (Unstratified) ;  Sydney ;",
        "Median Price of Attached Dwelling Transfers (Unstratified) ;  Sydney ;",
        "Number of Established House Transfers ;  Sydney ;",
    ]
    quarters = [[date(2020, month, 1), 900.5 + month, 700, 9000] for month in (3, 6, 9, 12)]
    top = [
        [None, *series],
        ["Unit", "$'000", "$'000", "Number"],
        ["Series Type", *["Original"] * 3],
        ["Series ID", "A1", "A2", "A3"],
    ]
    path = workbook(tmp_path / "a.xlsx", Index=[["Time Series Workbook"]], Data1=top + quarters)
    panel = inspect(path).data
    assert (panel.frequency, panel.start, panel.currency) == (Frequency.QUARTERLY, date(2020, 1, 1), "1,000 AUD")
    assert cell(panel, "Sydney", "2020-Q2") == (906.5, 9000)
    assert cell(inspect(path, where="dwelling=attached").data, "Sydney", "2020-Q2") == (700, None)


def test_redfin_tracker_keeps_one_segment_and_windows_that_do_not_overlap(write, inspect, cell):
    header = "period_begin period_end period_duration table_id is_seasonally_adjusted region property_type"
    header += " median_sale_price homes_sold"
    rows = [
        f"x\t2021-{month:02}-28\t90\t1\t{adjusted}\tZip Code: 06520\t{kind}\t{price + month}\t30"
        for month in range(1, 10)
        for kind, adjusted, price in (
            ("All Residential", "f", 100),
            ("All Residential", "t", 200),
            ("Townhouse", "f", 300),
        )
    ]
    path = write("\n".join([header.replace(" ", "\t"), *rows]))
    assert inspect(path).data.price.tolist() == [[103, 106, 109]]
    assert cell(inspect(path, where="property_type=townhouse").data, "06520", "2021-Q2") == (306, 30)


def test_redfin_dashboard_export(write, inspect, cell):
    rows = "Region\tMonth of Period End\tMedian Sale Price\tHomes Sold\n National\tJuly 2023\t$422K\t449,000\n"
    path = write(rows + "Boston, MA metro area\tJuly 2023\t$1,045K\t3,700\n", encoding="utf-16")
    reading = inspect(path)
    assert cell(reading.data, "Boston, MA metro area", "2023-07") == (1_045_000, 3700)
    assert reading.entries[0].dropped == {"totals": 1}


def test_realtor_counties_and_the_footnote(write, inspect):
    path = write("""
        month_date_yyyymm,county_fips,county_name,median_listing_price,active_listing_count
        202302,1001,"autauga, al",310000,5
        202301,1001,"autauga, al",300000,5
        quality_flag = 1: year-over-year figures may be impacted,,,,
    """)
    panel = inspect(path).data
    assert (panel.regions, panel.price.tolist(), panel.volume) == (("Autauga, AL",), [[300000, 310000]], None)


@pytest.mark.parametrize("update_first", [False, True])
def test_price_paid_changes_and_deletions_reach_the_earlier_file(write, inspect, update_first):
    rows = [paid(n, 1000 * n) for n in (1, 2, 3, 4)] + [
        paid(5, 5000, category="B"),
        paid(6, 6000, kind="O"),
        paid(7, 1),
    ]
    whole = write("".join(rows), "pp-complete.csv")
    changes = paid(1, 1500, status="C") + paid(2, 2000, status="D") + paid(3, 3000, status="C", category="B")
    update = write(changes + paid(4, 4000), "pp-monthly.csv")
    reading = inspect(*([update, whole] if update_first else [whole, update]))
    assert reading.data.table.sort("price").select("price", "building", "unit").rows() == [
        (1500, "YO1 7HH 1", "FLAT 2, 1 HIGH ST, YO1 7HH"),
        (4000, "YO1 7HH 4", "FLAT 2, 4 HIGH ST, YO1 7HH"),
    ]
    assert reading.to_polars()["dropped: changed or deleted by a later row"].sum() == 3


def test_price_paid_export_s_first_sale_shares_the_header_s_line(write, inspect):
    header = (
        "unique_id,price_paid,deed_date,postcode,property_type,saon,paon,district,transaction_category,linked_data_uri"
    )
    rows = [f'"E5{n}","{n}40000","2013-06-07","SW19 1AA","S","","1B","MERTON","A","uri"\n' for n in (1, 2)]
    assert inspect(write(header + "".join(rows))).data.table["price"].to_list() == [140000, 240000]


def test_molit_download(write, inspect):
    sale = '1,서울특별시 중구 신당동,현대,84.9800,202203,5,"41,500",7,-\n'
    others = '2,대구광역시 중구 대봉동,현대,84.98,202203,31,"9,700",2,\n'
    others += '3,경기도 성남시 분당구 정자동,파크뷰,59.9,202203,1,"80,000",1,-\n'
    cancelled = '4,서울특별시 중구 신당동,현대,84.98,202203,6,"99,000",7,20220401\n'
    reading = inspect(
        write('"□ 본 자료는 계약일 기준입니다."\n""\n' + MOLIT + sale * 2 + others + cancelled, encoding="cp949")
    )
    assert reading.data.currency == "10,000 KRW"
    assert reading.data.to_polars().rows()[1:] == [
        (date(2022, 3, 5), 41500, "서울특별시 중구", "신당동 현대", 84.98, 7, "신당동"),
        (date(2022, 3, 31), 9700, "대구광역시 중구", "대봉동 현대", 84.98, 2, "대봉동"),
        (date(2022, 3, 1), 80000, "경기도 성남시 분당구", "정자동 파크뷰", 59.9, 1, "정자동"),
    ]
    assert reading.entries[0].dropped == {"cancelled": 1}


def test_a_later_molit_download_cancels_a_sale_in_an_earlier_one(write, inspect):
    sale = '{},서울특별시 중구 신당동,현대,84.98,202203,5,"41,500",7,{}\n'
    earlier = write(MOLIT + sale.format(1, "-") + sale.format(2, "-"), "a.csv")
    later = write(MOLIT + sale.format(8, "20220401") + sale.format(9, "-"), "b.csv")
    assert len(inspect(earlier, later).data.table) == len(inspect(later, earlier).data.table) == 1


@pytest.mark.parametrize(
    "tags",
    [
        "거래금액 년 월 일 전용면적 아파트 법정동 지역코드 해제여부",
        "dealAmount dealYear dealMonth dealDay excluUseAr aptNm umdNm sggCd cdealType",
    ],
)
def test_molit_api_in_either_language_agrees_with_the_download(write, inspect, tags):
    def item(cancelled):
        values = ["  80,000", 2022, 3, 1, 59.9, "파크뷰", "정자동", 41135, cancelled]
        return "<item>" + "".join(f"<{t}>{v}</{t}>" for t, v in zip(tags.split(), values, strict=True)) + "</item>"

    sales = inspect(write(f"<response><body><items>{item(' ')}{item('O')}</items></body></response>", "a.xml")).data
    assert sales.to_polars().rows() == [
        (date(2022, 3, 1), 80000, "경기도 성남시 분당구", "정자동 파크뷰", 59.9, "정자동")
    ]


def test_an_api_s_refusal_is_passed_on(write, inspect):
    with pytest.raises(DwellcastError, match="SERVICE KEY IS NOT REGISTERED"):
        inspect(write("<response><header><resultMsg>SERVICE KEY IS NOT REGISTERED</resultMsg></header></response>"))


def test_hdb(write, inspect, cell):
    sales = inspect(
        write("""
        month,town,flat_type,block,street_name,storey_range,floor_area_sqm,resale_price
        2024-09,BEDOK,3 ROOM,012A,BEDOK RD,07 TO 09,60,300000
        2024-10,Bedok,3 ROOM,012A,Bedok Rd,01 TO 03,60.0,320000
    """)
    ).data
    assert sales.table.select("building", "floor").rows() == [("012A BEDOK RD", 8), ("012A BEDOK RD", 2)]
    assert [cell(sales, "BEDOK", month) for month in ("2024-09", "2024-10")] == [(300000, 1), (320000, None)]


def test_irish_register(write, inspect):
    text = """
        Date of Sale (dd/mm/yyyy),Address,County,Price (€),Not Full Market Price,Description of Property
        "02/01/2017","1 Dún Laoghaire Rd","Dublin","€242,424.00","No","New Dwelling house /Apartment"
        "03/01/2017","2 Main St","Dublin","€100,000.00","Yes","Second-Hand Dwelling house /Apartment"
        "04/01/2017","3 Main St","Cork","€300,000.00","No","Second-Hand Dwelling house /Apartment"
    """
    sales = inspect(write(text, encoding="cp1252"), where={"new_build": True}).data
    assert (sales.to_polars().rows(), sales.currency) == (
        [(date(2017, 1, 2), 242424, "Dublin", "Y", "N", "DÚN LAOGHAIRE RD")],
        "EUR",
    )


def test_nyc_keeps_single_homes_sold_for_money(tmp_path, workbook, inspect):
    header = [
        "BOROUGH",
        "NEIGHBORHOOD",
        "BUILDING CLASS CATEGORY",
        "BLOCK",
        "LOT",
        "ADDRESS",
        "SALE\nPRICE",
        "SALE DATE",
    ]
    sales = [
        ("13 CONDOS", 1, "5 WEST 3RD STREET, 2A", 900_000),
        ("47 CONDO STORAGE", 2, "5 WEST 3RD STREET, S1", 900_000),
        ("13 CONDOS", 3, "5 WEST 3RD STREET, 3A", 0),
        ("13 CONDOS", 4, "5 WEST 3RD STREET, 4A", 5_000_000),
        ("13 CONDOS", 5, "5 WEST 3RD STREET, 4B", 5_000_000),
    ]
    rows = [[1, "SOHO ", kind, 7, lot, address, price, date(2023, 3, 4)] for kind, lot, address, price in sales]
    reading = inspect(workbook(tmp_path / "a.xlsx", Manhattan=[["MANHATTAN ANNUAL SALES"], [], header, *rows]))
    assert reading.data.to_polars().rows() == [
        (date(2023, 3, 4), 900_000, "Soho, Manhattan", "5 WEST 3 ST", "5 WEST 3 ST, 2A", 2, "CONDOS", "WEST 3 ST")
    ]
    assert [re.sub(r" \(.*", "", reason) for reason in reading.entries[0].dropped] == [
        "not homes",
        "one price for several homes",
        "nominal prices",
    ]


def test_texas(inspect, cell):
    panel = inspect("texas").data
    assert (len(panel.regions), panel.length, panel.currency) == (46, 187, "USD")
    assert cell(panel, "Abilene", "2000-02") == (58700, 98)
    assert (
        pl.DataFrame(panel.coordinates)
        .select(pl.nth(0).is_between(25.8, 36.5) & pl.nth(1).is_between(-106.7, -93.5))
        .to_series()
        .all()
    )


def test_zillow_s_counts_must_be_of_the_homes_that_its_prices_are(write, inspect):
    row = ZILLOW + '7,1,"Austin, TX",msa,TX,{0},{0},{0}'
    prices, houses = (
        write(row.format(300), f"Metro_median_sale_price_uc_{kind}_month.csv") for kind in ("sfrcondo", "sfr")
    )
    counts = write(row.format(20), "Metro_sales_count_now_uc_sfrcondo_month.csv")
    new = write(row.format(2), "Metro_new_con_sales_count_raw_uc_sfrcondo_month.csv")
    assert (inspect(prices, new).data.volume, inspect(prices, new, counts).data.volume[0, 0]) == (None, 20)
    assert "it counts houses and condos, and the prices are of houses" in inspect(houses, counts).warnings()[0]


def test_redfin_s_rolling_three_months_since_june_2026(write, inspect, cell):
    header = (
        "FREQUENCY,PERIOD BEGIN,PERIOD END,REGION ID,REGION TYPE,REGION NAME,HOMES SOLD,MEDIAN SALE PRICE NSA ($)\n"
    )
    rows = [f"Rolling 3 Months,x,2026-{month:02}-28,25,Zip,07002,{month},{100 + month}\n" for month in range(1, 9)]
    panel = inspect(write(header + "".join(rows))).data
    assert (panel.length, cell(panel, "07002", "2026-Q2")) == (2, (106, 6))


def test_price_paid_s_changes_do_not_stretch_the_history(write, inspect):
    whole = write(
        "".join(paid(n, 1000 + n, day=f"{2020 + n // 12}-{n % 12 + 1:02}-01") for n in range(24)), "pp-2020.csv"
    )
    changes = write(
        paid(50, 900, day="1999-05-01") + paid(51, 900, day="2020-03-01") + paid(52, 900, day="2022-02-01"),
        "pp-monthly.csv",
    )
    reading = inspect(whole, changes)
    panel = reading.data.to_panel()
    assert (panel.start, reading.entries[1].kept, panel.volume[0, 2]) == (date(2020, 1, 1), 2, 2)
    assert np.isnan(panel.volume[0, 24:]).all()
    assert inspect(changes).data.to_panel().volume is None


def molit_page(number, total, code=11110, items=2):
    tags = {"dealAmount": "50,000", "dealYear": 2026, "dealMonth": 8, "dealDay": 1, "excluUseAr": 84.9, "sggCd": code}
    item = "<item>" + "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags.items()) + "</item>"
    return (
        f"<response><items>{item * items}</items><pageNo>{number}</pageNo><totalCount>{total}</totalCount></response>"
    )


def test_molit_s_pages_are_one_answer_and_must_all_be_there(write, inspect):
    pages = [write(molit_page(number, 5, items=2 - number // 3), f"{number}.xml") for number in (1, 2, 3)]
    assert len(inspect(*pages, write(molit_page(2, 5), "copy.xml")).data.table) == 5
    with pytest.raises(DwellcastError, match=r"only 3 of the 5 .*pages \(2\)"):
        inspect(pages[0], pages[2], write(molit_page(2, 5, code=11140), "other.xml"))


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("강원도 춘천시", "강원특별자치도 춘천시", 51110),
        ("전라북도 전주시 완산구", "전북특별자치도 전주시 완산구", 45111),
        ("광주광역시 서구", "전남광주통합특별시 서구", 12240),
        ("전라남도 광양시", "전남광주통합특별시 광양시", 12190),
        ("경기도 부천시", "경기도 부천시 원미구", 41192),
        ("경기도 화성시", "경기도 화성시 동탄구", 41597),
    ],
)
def test_a_korean_district_is_one_under_all_its_names_and_codes(write, inspect, old, new, code):
    files = [
        write(MOLIT + f'1,{name} 가동,현대,84.9,202607,1,"41,500",7,-\n', f"{n}.csv")
        for n, name in enumerate((old, new))
    ]
    assert len(inspect(*files).data.table) == 1
    assert inspect(*files, write(molit_page(1, 2, code), "a.xml")).data.to_panel().regions == (old,)


def test_the_newest_irish_months_and_australian_quarter_are_provisional(write, workbook, tmp_path, inspect):
    header = "Date of Sale (dd/mm/yyyy),Address,County,Price (€),Not Full Market Price\n"
    irish = inspect(write(header + "".join(f"01/{month:02}/2020,a,Cork,{month}00000,No\n" for month in range(1, 6))))
    assert np.isfinite(irish.data.to_panel().volume[0]).tolist() == [True, True, False, False, False]
    series = [
        "Median Price of Established House Transfers ; Perth ;",
        "Number of Established House Transfers ; Perth ;",
    ]
    rows = [
        [None, *series],
        ["Unit", "$", "Number"],
        ["Series ID", "A1", "A2"],
        *([date(2020, m, 1), 9, 5] for m in (3, 6, 9)),
    ]
    assert np.isfinite(inspect(workbook(tmp_path / "a.xlsx", Data1=rows)).data.volume[0]).tolist() == [
        True,
        True,
        False,
    ]


def test_dvf_as_the_tax_office_gives_it(write, inspect):
    header = "No disposition|Date mutation|Nature mutation|Valeur fonciere|No voie|Type de voie|Voie|Commune|"
    header += "Code departement|Code commune|Section|Type local|Surface reelle bati|Nombre pieces principales"
    sales = {
        "100000,00": ["Maison|80|4", "Maison|80|4", "Dépendance|0|0", "||"],
        "200000,00": ["Appartement|40|2", "Appartement|50|2"],
        "300000,00": ["Maison|90|4", "Local industriel|200|0"],
    }
    rows = [
        f"1|03/01/2024|Vente|{price}|7|RUE|HAUTE|GEX|01|173|AB|{part}"
        for price, parts in sales.items()
        for part in parts
    ]
    reading = inspect(write("\n".join([header, *rows, rows[0].replace("Vente|1", "Echange|4")])))
    assert reading.data.to_polars().rows() == [
        (date(2024, 1, 3), 100000, "GEX", *["7 RUE HAUTE, GEX"] * 2, 80, "Maison", "N", 4, "RUE HAUTE")
    ]
    assert reading.codes == {"GEX": "01173"}
