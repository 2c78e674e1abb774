"""What else lies in a folder of data, and files that are far larger inside than out."""

import zipfile
from datetime import date

import pytest
import xlsxwriter
from typer.testing import CliRunner

import dwellcast
from dwellcast import DwellcastError
from dwellcast.cli.app import app
from dwellcast.reading import limits
from dwellcast.reading.formats import delimited

PRICES = "region,period,price\n" + "".join(f"a,{2020 + n // 12}-{n % 12 + 1:02},{100 + n}\n" for n in range(36))


def test_a_result_in_the_source_folder_is_skipped_and_can_be_written_again(write, inspect):
    folder = write(PRICES, "d/prices.csv").parent
    mine = write("name,salary\nA,1", "d/salaries.csv")

    def forecast(out):
        options = ["--model", "naive", "--out", str(out), "--save", str(folder / "model.safetensors")]
        return CliRunner().invoke(app, ["forecast", str(folder), *options])

    assert [forecast(folder / "f.csv").exit_code for _ in range(2)] == [0, 0]
    reading = inspect(folder)
    assert (reading.paths, "f.csv" in reading.warnings()[0]) == ((folder / "prices.csv", mine), True)
    assert (forecast(mine).exit_code, mine.read_text()) == (1, "name,salary\nA,1")


def test_data_beside_an_earlier_report_is_read_and_the_report_s_tables_are_not(write, inspect):
    folder = write(PRICES, "d/prices.csv").parent
    dwellcast.run(folder, model="naive", out=folder / "old")
    assert inspect(folder / "old").data.regions == ("a",)
    mine = write(PRICES.replace("a,", "b,"), "d/old/more.csv")
    reading = inspect(folder)
    assert (reading.data.regions, reading.paths) == (("a", "b"), (mine, folder / "prices.csv"))
    assert reading.warnings()[0].startswith("skipped what dwellcast wrote earlier")


def test_the_account_of_what_was_used_names_no_other_file(write, inspect):
    write("name,salary\nA,1", "salaries.csv")
    write("RegionID,SizeRank,RegionName,2020-01-31,2020-02-29,2020-03-31\n1,1,a,5,5,5", "secret_zhvf_growth.csv")
    reading = inspect(write(PRICES, "prices.csv").parent)
    assert ["salaries" in str(reading), "secret" in str(reading)] == [True, True]
    assert ["salaries" in str(used := reading.used()), "secret" in str(used), "prices.csv" in str(used)] == [
        False,
        False,
        True,
    ]


@pytest.mark.parametrize("address", ["XFD1048576", "A1048576", "XFD200"])
def test_a_stray_cell_far_from_the_table_is_left_out_aloud(tmp_path, inspect, address):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for number, line in enumerate(PRICES.splitlines()):
            sheet.write_row(number, 0, line.split(","))
        sheet.write(address, "x")
    reading = inspect(tmp_path / "a.xlsx")
    assert (reading.entries[0].read, address in reading.warnings()[0]) == (36, True)


def test_a_flood_of_blank_lines_is_refused_after_the_first_few_pieces(tmp_path, inspect, monkeypatch):
    monkeypatch.setattr(limits, "EMPTY_ROWS", 1000)
    monkeypatch.setattr(delimited, "PIECE", 2**16)
    parsed, cells = [], delimited._cells
    monkeypatch.setattr(delimited, "_cells", lambda piece, *rest: parsed.append(len(piece)) or cells(piece, *rest))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", PRICES + "\n" * 2**22)
    with pytest.raises(DwellcastError, match="more than 1,000 empty rows"):
        inspect(tmp_path / "a.zip")
    assert sum(parsed) < 2**15


@pytest.mark.parametrize("encoding", ["utf-8", "cp949"])
def test_an_invalid_byte_is_reported_with_its_row(write, inspect, encoding):
    rows = [f'서울,{date(2000 + n // 12, n % 12 + 1, 1)},5,"two\nlines"\n'.encode(encoding) for n in range(200)]
    rows[150] = b"\xff" + rows[150]
    with pytest.raises(DwellcastError, match=f"row 152: a character is not {encoding}"):
        inspect(
            write(b"region,period,price,note\n" + b"".join(rows)), encoding=None if encoding == "utf-8" else encoding
        )
