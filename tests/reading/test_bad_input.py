"""Bad input gets one message that names the place and the remedy."""

import gzip
import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dwellcast import DwellcastError
from dwellcast.data import sales
from dwellcast.reading import limits

HEAD = "region,period,price\n"
MONTHS = [f"2020-{month:02}-01" for month in range(1, 13)]
BAD = {
    "": "is empty",
    HEAD: "no rows of data",
    "Town,Month,Betrag\na,2020-01,5": "holds the price.*--columns date=Month,price=Betrag,region=Town$",
    "Kreis,date,price\na,2020-01,5\nb,2020-01,6": "holds the region.*--columns date=date,price=price,region=Kreis",
    "region,period,volume\na,2020-01,5": "no prices in .*Add a file",
    HEAD + "a,2020-01,": "no rows of data.*1: no price",
    HEAD + "a,2020-01,5\n\na,2020-02,-5": "row 4: the price -5 is negative",
    HEAD + "a,2020-01,about 5": 'row 2: the price "about 5" is not a number',
    HEAD + "a,2020-01,inf": "row 2: the price .* is not a number",
    HEAD + "a,2020-13-45,5": 'row 2: "2020-13-45" is not a date',
    HEAD + "a,2019,5\na,2020,6": "years alone are too coarse",
    HEAD + "a,2018-01,5\na,2019-01,6\na,2020-01,7": "one figure a year",
    HEAD + "a,03/04/2021,5": 'row 2: "03/04/2021" could be 3 April or 4 March.*--dates day-first',
    HEAD + "a,13/04/2021,5\na,14/05/2021,5\na,06/15/2021,5": r"row 4: .* is not a date \(read day-first\)",
    "region;period;price\na;2020-01;141.777": "row 2: in 141.777, the mark could be.*--decimal",
    HEAD + "a,2020-01,5\na,2020-02,250,000": "row 3: more fields than the header's 3",
    HEAD + 'a,2020-01,5\n"a,2020-02,6\na,2020-03,7': "row 3: a quotation mark is not closed",
    "region,period,price,Price\na,2020-01,5,6": "two columns are named price",
    HEAD + "a,2020-01,5\na,2020-02,5\na,2020-03,5\na,2020-01,6": r"prices for 2020-01, in row 2 \(5\) and row 5 \(6\)",
    "region,period,type,price,volume\na,2020-01,A,5,1\na,2020-01,B,6,1": r"in type \(A, B\).*--where type=A",
    "region,period,type,price\n" + "".join(f"a,{m},flat,5\na,{m},house,6\n" for m in MONTHS): "--where type=flat",
    HEAD
    + "".join(
        f"a,2021-0{m}-{d:02},{d}\n"
        for m, d in [(2, 1), (2, 8), (2, 15), (2, 22), (3, 1), (3, 8), (3, 15), (3, 22), (3, 29)]
    ): "weekly",
    '[{"region": "a"}]': "is JSON",
    "<!DOCTYPE html><html><p>Not found</html>": "web page",
}


@pytest.mark.parametrize("text", BAD, ids=list(BAD.values()))
def test_bad_text(write, inspect, text):
    with pytest.raises(DwellcastError, match=BAD[text]):
        _ = inspect(write(text)).data


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress((HEAD * 99).encode())[:-9],
        b"PAR1 and no more",
        b"PK\x03\x04 and no more",
        b"\xd0\xcf\x11\xe0" * 9,
        bytes(range(256)),
    ],
)
def test_damaged_files(write, inspect, content):
    with pytest.raises(DwellcastError, match=r"data\.csv"):
        inspect(write(content))


def test_options_settle_what_the_file_does_not(write, inspect):
    panel = inspect(
        write("region;period;price\nŁódź;03/04/2021;141.777", encoding="cp1250"),
        dates="month-first",
        decimal="comma",
        encoding="cp1250",
    ).data
    assert (panel.regions, panel.label(0), panel.price.item()) == (("Łódź",), "2021-03", 141777)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "price=Cost"}, "no such column. There are: region, period, price"),
        ({"columns": "cost=price"}, "cost is not a role"),
        ({"columns": "price"}, "write ROLE=NAME"),
        ({"dates": "uk"}, "--dates must be"),
        ({"encoding": "klingon"}, "is unknown"),
        ({"colums": "a=b"}, "no option colums"),
    ],
)
def test_bad_options(write, inspect, options, message):
    with pytest.raises(DwellcastError, match=message):
        inspect(write(HEAD + "a,2020-01,5"), **options)


def test_bad_sources(tmp_path, write, inspect):
    monthly = pl.DataFrame({"period": MONTHS, "price": 5, "region": "a"})
    cases = {
        "nothing to read": (),
        "no such file": (tmp_path / "absent.csv",),
        "folder with no files": (tmp_path,),
        "cannot read a int": (5,),
        "Give one kind at a time": (monthly, monthly.with_columns(area=50)),
        "is quarterly and .* is monthly": (monthly, monthly.gather_every(3).rename({"price": "volume"})),
        "different units": (monthly.rename({"price": "price (£)"}), monthly.rename({"price": "price (€)"})),
    }
    for message, sources in cases.items():
        with pytest.raises(DwellcastError, match=message):
            inspect(*sources)


@pytest.mark.parametrize(
    ("module", "limit"), [(limits, "ROWS"), (limits, "COLUMNS"), (limits, "TEXT_BYTES"), (sales, "MOST_CELLS")]
)
def test_limits(write, inspect, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(DwellcastError, match="limit"):
        inspect(write(HEAD + "".join(f"a,{month},5\n" for month in MONTHS)))


NAMES = st.sampled_from(
    [
        "region",
        "period",
        "price",
        "volume",
        "unit",
        "area",
        "lat",
        "lon",
        "value",
        "year",
        "month",
        "2020-01",
        "2020-02",
        "x",
        "",
    ]
)
CELLS = st.sampled_from(
    [
        "",
        "a",
        "b",
        "Total",
        "2020-01",
        "2020-02-15",
        "1/2/2020",
        "2020",
        "1",
        "0",
        "-1",
        "1.234",
        '"1,5"',
        "n/a",
        '"',
        " ",
    ]
)


@settings(max_examples=150)
@given(st.permutations(["region", "period", "price"]), st.lists(NAMES, max_size=3), st.integers(0, 2), st.data())
def test_any_table_is_read_or_refused_but_never_crashes(tmp_path_factory, inspect, core, more, lost, data):
    names = core[lost:] + more
    usual = {"region": "a", "period": "2020-01", "price": "5"}
    row = st.tuples(*(st.one_of(st.just(usual.get(name, "1")), CELLS) for name in names))
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join(map(",".join, [names, *data.draw(st.lists(row, max_size=5))])))
    try:
        outcome = str(inspect(path))
    except DwellcastError as error:
        outcome = str(error)
    assert "any.csv" in outcome


def test_the_command_prints_the_account_or_one_message(write):
    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "dwellcast", "inspect", *arguments], capture_output=True, text=True
        )

    good = run(write(HEAD + "a,2020-01,5\nb,2020-01,6"), "--where", "region=a")
    assert (good.returncode, "2 rows read, 1 kept" in good.stdout) == (0, True)
    bad = run(write(HEAD + "a,2020-01,-5"))
    assert (bad.returncode, bad.stdout, bad.stderr.count("\n")) == (1, "", 1)
