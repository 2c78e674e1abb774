"""Statistics offices' indices, on a few made-up rows in each layout."""

from datetime import date
from itertools import product

import pytest

import dwellcast
from dwellcast import DwellcastError, Frequency

QUARTERS = ("2020-Q1", "2020-Q2", "2020-Q3")
EUROSTAT = list(enumerate(product(["DW_NEW", "TOTAL"], ["I10_Q", "I15_Q", "RCH_A"], ["AT", "EA20", "EL"]), 1))
BIS = list(
    enumerate(
        product(
            [("N", "Nominal"), ("R", "Real")],
            [("628", "Index 2010 = 100"), ("771", "Changes in per cent")],
            [("AT", "Austria"), ("XM", "Euro area"), ("GR", "Greece")],
        ),
        1,
    )
)
SDMX = {
    "Eurostat": (
        "DATAFLOW,freq,purchase,unit,geo,TIME_PERIOD,OBS_VALUE,OBS_FLAG\n"
        + "".join(f"ESTAT:HPI,Q,{','.join(key)},{quarter},{n},p\n" for n, key in EUROSTAT for quarter in QUARTERS),
        [13, 15],
        "2015",
        "purchase=DW_NEW",
        [4, 6],
    ),
    "Eurostat, wide": (
        "freq,purchase,unit,geo\\TIME_PERIOD\t"
        + " \t".join(QUARTERS)
        + "\n"
        + "".join(f"Q,{','.join(key)}\t{n} \t{n} p\t: c\n" for n, key in EUROSTAT),
        [13, 15],
        "2015",
        "purchase=DW_NEW",
        [4, 6],
    ),
    "BIS, wide": (
        f"FREQ,VALUE,Value,UNIT_MEASURE,Unit of measure,REF_AREA,Reference area,{','.join(QUARTERS)}\n"
        + "".join(f"Q,{','.join(sum(key, ()))},{n},{n},{n}\n" for n, key in BIS),
        [1, 3],
        "2010",
        "Value=Real",
        [7, 9],
    ),
    "BIS, long": (
        "FREQ:Frequency,VALUE:Value,UNIT_MEASURE:Unit of measure,REF_AREA:Reference area,"
        "TIME_PERIOD:Time period,OBS_VALUE:Observation Value\n"
        + "".join(
            f"Q: Quarterly,{','.join(map(': '.join, key))},{quarter},{n}\n" for n, key in BIS for quarter in QUARTERS
        ),
        [1, 3],
        "2010",
        "VALUE=R*",
        [7, 9],
    ),
}


@pytest.mark.parametrize("name", SDMX)
def test_sdmx_gives_the_nominal_index_of_all_dwellings_unless_another_is_chosen(write, inspect, name):
    text, prices, base, where, chosen = SDMX[name]
    reading = inspect(write(text))
    panel = reading.data
    assert (panel.shown_names, panel.price[:, 0].tolist()) == (("Austria", "Greece"), prices)
    assert (panel.currency, panel.frequency) == (f"index, {base} = 100", Frequency.QUARTERLY)
    assert "--where chooses another" in reading.warnings()[0]
    assert inspect(write(text), where=where).data.price[:, 0].tolist() == chosen


def test_sdmx_rates_are_never_prices(write, inspect):
    with pytest.raises(DwellcastError, match="rates of change, not prices"):
        inspect(write(SDMX["Eurostat"][0]), where="unit=RCH_A")


def test_the_oecd_s_rents_can_go_beside_its_prices(write, inspect):
    series = {"HPI,Nominal house price indices": 1, "RHP,Real house price indices": 2, "RPI,Rent prices": 3}
    path = write(
        "STRUCTURE_ID,REF_AREA,Reference area,FREQ,MEASURE,Measure,UNIT_MEASURE,TIME_PERIOD,OBS_VALUE\n"
        + "".join(
            f"OECD:X,{area},{'QA'[len(time) == 4]},{measure},IX,{time},{value}\n"
            for area in ("AUT,Austria", "USA,United States", "OECD,OECD")
            for measure, value in series.items()
            for time in ("2020", *QUARTERS)
        )
    )
    panel = inspect(path, covariates=f"{path}:RPI").data
    assert (panel.regions, panel.price.tolist()) == (("Austria", "United States"), [[1] * 3] * 2)
    assert panel.covariates["RPI"].tolist() == [[3] * 3] * 2


@pytest.mark.parametrize(
    ("row", "region"), [('"Waco, TX",47380,2020,{},{},( 1.20)', "Waco, TX"), ("TX,2020,{},{}", "TX")]
)
def test_fhfa_s_files_with_no_header(write, inspect, row, region):
    panel = inspect(write("\n".join(row.format(*each) for each in enumerate(["100.00", "-", "102.50"], 1)))).data
    assert (panel.regions, panel.start, panel.price[0, ::2].tolist()) == ((region,), date(2020, 1, 1), [100, 102.5])
    assert (panel.frequency, panel.currency) == (Frequency.QUARTERLY, "index")


def test_fhfa_s_master_file(write, inspect):
    series = [
        "traditional,purchase-only,monthly,USA or Census Division,Pacific Division,DV_PAC",
        "traditional,purchase-only,monthly,USA or Census Division,United States,USA",
        'traditional,purchase-only,quarterly,MSA,"Waco, TX",47380',
        'traditional,all-transactions,quarterly,MSA,"Waco, TX",47380',
        "traditional,all-transactions,quarterly,State,Texas,TX",
        "non-metro,all-transactions,quarterly,State,Texas,TX",
    ]
    rows = [f"{each},2020,{period},{number},99" for number, each in enumerate(series, 1) for period in (1, 2, 3)]
    path = write(
        "\n".join(["hpi_type,hpi_flavor,frequency,level,place_name,place_id,yr,period,index_nsa,index_sa", *rows])
    )
    panels = [inspect(path, where=where).data for where in (None, "level=State", "frequency=monthly")]
    assert [(panel.regions, panel.price[0, 0], panel.label(2)) for panel in panels] == [
        (("Waco, TX",), 4, "2020-Q3"),
        (("Texas",), 5, "2020-Q3"),
        (("Pacific Division",), 1, "2020-03"),
    ]


def test_freddie_mac(write, inspect):
    places = ["State,AK,.", "State,TX,.", "CBSA,Waco TX,47380", "US,USA,."]
    rows = [f"2020,{month},{place},{number},9" for number, place in enumerate(places, 1) for month in (1, 2, 3, 4)]
    path = write("\n".join(["Year,Month,GEO_Type,GEO_Name,GEO_Code,Index_NSA,Index_SA", *rows]))
    panel = inspect(path).data
    assert (panel.regions, panel.price.tolist(), panel.label(3)) == (("Waco, TX",), [[3] * 4], "2020-04")
    assert inspect(path, where="GEO_Type=State").data.regions == ("AK", "TX")


def test_fred_s_house_prices_are_told_from_its_other_series(write, inspect):
    def download(name, *ids):
        rows = [
            f"2020-0{month}-01," + ",".join(["."] if month == 2 and len(ids) == 1 else [str(month)] * len(ids))
            for month in (1, 2, 3)
        ]
        return write("\n".join([",".join(["observation_date", *ids]), *rows]), name)

    prices = download("d/fredgraph.csv", "SFXRNSA", "UNRATE", "CSUSHPINSA")
    consumer_prices = download("d/CPIAUCSL.csv", "CPIAUCSL")
    download("d/BOXRNSA.csv", "BOXRNSA")
    panel = inspect(prices.parent, covariates=consumer_prices).data
    assert (panel.regions, panel.currency) == (("BOXRNSA", "SFXRNSA"), "index")
    assert panel.covariates["CPIAUCSL"][0, ::2].tolist() == [1, 3]
    assert dwellcast.read(download("MSPUS.csv", "MSPUS")).currency == "USD"


def test_statistics_netherlands_in_dutch(write, inspect, cell):
    periods = ("2020KW01", "2020KW02", "2020JJ00")
    rows = [
        f'"1";"{region}  ";"{period}";"   101.5";"   250"'
        for region in ("NL01", "LD01", "PV20", "PV21")
        for period in periods
    ]
    panel = inspect(
        write("\n".join(['"ID";"RegioS";"Perioden";"PrijsindexVerkoopprijzen_1";"VerkochteWoningen_4"', *rows]))
    ).data
    assert (panel.regions, panel.length, cell(panel, "PV21", "2020-Q2")) == (("PV20", "PV21"), 2, (101.5, 250))
