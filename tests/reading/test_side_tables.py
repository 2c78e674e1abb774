"""Small tables beside the data, and the regions that their labels mean."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from dwellcast import DwellcastError, Panel
from dwellcast.reading.side_tables import Field, read_table
from dwellcast.reading.surroundings.matching import match_regions

FIELDS = {
    "region": Field("text", ["zip"]),
    "balance": Field("number", ["outstanding"]),
    "valued": Field("date", ["valuation date"], required=False),
    "rate": Field("number", required=False),
    "term": Field("number", required=False),
}
BOOK = """
    Loans at year end
    Loan;ZIP;Outstanding (€);Valuation date;Rate
    a;06520;1.200,50;13/01/2020;3,5%

    b;10001;lots;01/02/2020;4%
    c;;5;;
    d;10001;7;;
"""


def test_rows_are_typed_or_listed_with_their_problems(write):
    found = read_table(write(BOOK), FIELDS)
    assert found.table.rows() == [(3, "06520", 1200.5, date(2020, 1, 13), 0.035), (7, "10001", 7, None, None)]
    assert found.unreadable.rows() == [(5, '"lots" is not a number, under Outstanding (€)'), (6, "it has no ZIP")]
    assert (found.given["Loan"].to_list(), found.percents) == (["a", "d"], {"rate"})
    with pytest.raises(DwellcastError, match=r"row 5: .*2 rows cannot be read"):
        found.refuse_unreadable()


@pytest.mark.parametrize("extension", ["parquet", "xlsx", None])
def test_any_format_and_named_columns(tmp_path, extension):
    source = frame = pl.DataFrame({"Place": [6520], "balance": [1.5], "valued": [date(2020, 2, 1)]})
    if extension:
        getattr(frame, f"write_{extension.replace('xlsx', 'excel')}")(source := tmp_path / f"book.{extension}")
    assert read_table(source, FIELDS, columns="region=place").table.drop("row").rows() == [
        ("6520", 1.5, date(2020, 2, 1))
    ]
    with pytest.raises(DwellcastError, match=r"no column for the region.*Place, balance.*--book-columns region=NAME"):
        read_table(source, FIELDS, flag="--book-columns")


def test_a_doubtful_date_is_refused_with_its_row(write):
    with pytest.raises(DwellcastError, match=r"row 3: .*--dates day-first"):
        read_table(write("region,balance,valued\na,1,\na,1,03/04/2020"), FIELDS, dates=None)


def test_labels_find_their_regions_by_name_code_or_town(inspect):
    regions = ("06520", "Barking & Dagenham", "St. Louis, MO", "Troy, MI (2)", "Troy, MI (3)")
    panel = Panel(regions=regions, start=date(2020, 1, 1), price=np.ones((5, 1)))
    labels = pl.Series(["6520", "barking and dagenham ", "Saint Louis, MO-IL Metro Area", "Troy, MI", "Ely", None])
    assert match_regions(labels, panel).to_list() == [*regions[:3], None, None, None]
    reading = inspect(pl.DataFrame({"area_name": ["York"], "area_code": "E06", "period": "2020-01", "price": 5}))
    assert match_regions(pl.Series(["e06", "YORK"]), reading).to_list() == ["York", "York"]
