import csv
import zipfile
from datetime import date

import polars as pl
import pytest

import dwellcast
from dwellcast import DwellcastError, output

REGIONS = [
    "=1+1",
    "+44",
    "-x",
    "@home",
    "'=quoted",
    "'s-Hertogenbosch",
    "06520",
    "서울특별시 강남구",
    'a "b", c',
    "{=A1}",
    "http://x",
]
TABLE = pl.DataFrame(
    {"region": REGIONS, "period": date(2020, 1, 1), "price": 5.25, "growth": -0.5, "gap": float("nan")}
)


@pytest.mark.parametrize("extension", ["csv", "parquet", "XLSX"])
def test_tables_read_back_to_the_same_regions(tmp_path, extension):
    path = tmp_path / "new" / f"out.{extension}"
    output.write_table(TABLE.with_columns(pl.col("region").cast(pl.Categorical)), path)
    panel = dwellcast.read(path)
    assert (panel.regions, panel.start, panel.price.max()) == (tuple(sorted(REGIONS)), date(2020, 1, 1), 5.25)
    assert [each.name for each in path.parent.iterdir()] == [path.name]


def test_csv_is_marked_as_utf8_and_holds_no_formula(tmp_path):
    output.write_table(TABLE, tmp_path / "out.csv")
    text = (tmp_path / "out.csv").read_text(encoding="utf-8")
    rows = list(csv.reader(text.splitlines()))[1:]
    assert text.startswith("\ufeff")
    assert rows[0] == ["'=1+1", "2020-01-01", "5.25", "-0.5", ""]
    assert not any(row[0].startswith(tuple("=+-@")) for row in rows)


def test_excel_holds_no_formula_and_no_link(tmp_path):
    output.write_table(TABLE, tmp_path / "out.xlsx")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "<t>=1+1</t>" in sheet
    assert not any(tag in sheet for tag in ("<f>", "<f ", "<hyperlink"))


def test_too_many_rows_for_excel(tmp_path):
    with pytest.raises(DwellcastError, match=r"1,048,576 rows.*Write \.csv"):
        output.write_table(pl.select(n=pl.int_range(2**20)), tmp_path / "out.xlsx")


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("earlier")
    with pytest.raises(DwellcastError, match="No space left"), output.atomic(path) as temporary:
        temporary.write_text("half")
        raise OSError(28, "No space left on device")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("link.csv", "one of the inputs"),
        (".", "is a folder"),
        ("in.csv/out.csv", "is a file, not a folder"),
        ("out.json", "must end in"),
    ],
)
def test_targets_are_checked_before_the_work(tmp_path, name, message):
    (tmp_path / "in.csv").write_text("data")
    (tmp_path / "link.csv").hardlink_to(tmp_path / "in.csv")
    with pytest.raises(DwellcastError, match=message):
        output.check_table_target(tmp_path / name, [tmp_path / "in.csv"])
