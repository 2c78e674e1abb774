from textwrap import dedent

import pytest
import xlsxwriter

import dwellcast


@pytest.fixture
def write(tmp_path):
    """Write text, less its indent, or bytes to a file, and return the path."""

    def write(content, name="data.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode(encoding))
        return path

    return write


@pytest.fixture(scope="session")
def inspect():
    """`dwellcast.inspect`, holding every reading to its account: rows read are rows kept plus rows dropped."""

    def inspect(*sources, **options):
        reading = dwellcast.inspect(*sources, **options)
        for entry in reading.entries:
            assert entry.read == entry.kept + sum(entry.dropped.values()), entry
        if isinstance(reading.found, dwellcast.Sales):
            assert sum(entry.kept for entry in reading.entries) == len(reading.found.table)
        assert reading.lines()
        return reading

    return inspect


@pytest.fixture(scope="session")
def cell():
    """The price and the count of one region in one period, None where missing."""

    def cell(data, region, label):
        panel = data.to_panel() if isinstance(data, dwellcast.Sales) else data
        row, column = panel.regions.index(region), [panel.label(n) for n in range(panel.length)].index(label)
        values = [None if grid is None else float(grid[row, column]) for grid in (panel.price, panel.volume)]
        return tuple(value if value == value else None for value in values)

    return cell


@pytest.fixture(scope="session")
def workbook():
    """Write each sheet's rows to a workbook, and return its path."""

    def workbook(path, **sheets):
        with xlsxwriter.Workbook(path, {"default_date_format": "mmm-yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name.replace("_", " "))
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
        return path

    return workbook
