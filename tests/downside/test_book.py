from datetime import date

import numpy as np
import polars as pl
import pytest

import dwellcast
from dwellcast.downside import shortfall
from dwellcast.downside.assess import assess
from dwellcast.downside.exposure import exposure
from dwellcast.downside.past import underlying_logs
from dwellcast.downside.settings import HomeSettings
from dwellcast.reading.surroundings.book import read_book

MONTHS = np.arange(120)
PANEL = dwellcast.Panel(
    regions=("Ayr", "Ely", "York"),
    start=date(2015, 1, 1),
    price=100 * np.stack([2 ** (MONTHS / 60), np.full(120, np.nan), 0.8 ** (MONTHS / 60)]),
)
BOOK = """Loans at year end

Loan;Town;Date of purchase;Price paid (€);Outstanding;Note
1;AYR;15/12/2019;100.000,00;50.000,00;=1+1
2;york ;15/12/2019;100.000,00;80.000,00;
3;York;20/02/2025;90.000,00;;
4;Hull;15/12/2019;1,00;1,00;
5;Ely;15/12/2019;1,00;1,00;
6;York;15/12/2009;1,00;1,00;
7;York;15/12/2031;1,00;1,00;
8;York;31/02/2019;1,00;1,00;
9;York;15/12/2019;0,00;1,00;
10;York;15/12/2019;5,00;-1,00;
11;York;15/12/2019;250,00;200.000,00;
12;;15/12/2019;1,00;1,00;
"""


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    (path := tmp_path_factory.mktemp("book") / "loans.csv").write_text(BOOK, encoding="utf-8")
    return dwellcast.risk(PANEL, model="naive", book=path, shock="down 50% in 1 year").book


def test_homes_are_revalued_by_their_regions(small):
    homes = small.to_polars()
    assert homes["value_today"].to_list() == pytest.approx([200_000, 80_000, 90_000], rel=0.005)
    assert homes["loan_to_value_today"].to_list() == pytest.approx([0.25, 1, None], abs=0.005)
    assert homes["chance_negative_equity_today"].to_list() == pytest.approx([0, 0.5, None], abs=0.02)
    assert homes["chance_negative_equity_stress"][1] > 0.99
    assert homes["Note (given)"][0] == "=1+1"
    assert small.regions()["region"].to_list() == ["York", "Ayr"]
    assert "no model of default" in small.lines()[-1]
    assert small.plot("stress").data[1].x[0] == pytest.approx(small.summary()["shortfall_p95"][2])


def test_every_other_row_is_listed_with_its_reason(small):
    reasons = ["Hull", "without prices", "before", "after", "not a date", "zero", "negative", "5 times", "no region"]
    assert small.left_out["row"].to_list() == list(range(7, 16))
    assert all(reason in problem for reason, problem in zip(reasons, small.left_out["problem"], strict=True))
    assert "3 of 12 rows valued" in small.lines()[0]


def test_without_balances_shortfalls_are_against_the_price():
    homes = pl.DataFrame({"Where": ["York"], "When": [date(2019, 12, 1)], "Cost": [100.0]})
    with pytest.raises(dwellcast.DwellcastError, match="--book-columns purchase_date=NAME"):
        dwellcast.risk(PANEL, book=homes)
    book = dwellcast.risk(PANEL, model="naive", book=homes, book_columns="purchase_date=When", home_spread=1).book
    assert book.summary()["shortfall_mean"][0] == pytest.approx(20, abs=0.3)
    assert book.to_polars()["chance_below_purchase_today"][0] > 0.99


@pytest.mark.parametrize(("count", "drawn"), [(3, 3), (300, 20)])
def test_the_books_percentiles_match_brute_force(known, monkeypatch, count, drawn):
    rng, paths = np.random.default_rng(2), 8000
    monkeypatch.setattr(shortfall, "_DRAWN", drawn * paths)
    rows, price = rng.integers(0, 24, count), rng.lognormal(12, 0.4, count)
    debt = price * rng.uniform(0.7, 1, count)
    homes = {"region": np.array(known.panel.regions)[rows], "date": date(2024, 11, 1), "price": price, "balance": debt}
    drawn = assess(known.forecast, paths=paths).simulation
    book = read_book(pl.DataFrame(homes), dwellcast.inspect(known.panel))
    found = exposure(book, drawn, underlying_logs(drawn.history), None, HomeSettings(percent=10, doubling_years=3))

    own = rng.normal(0, 0.1 * np.sqrt(2), (count, known.futures.shape[-1]))
    losses = np.maximum(debt[:, None] - price[:, None] * np.exp(known.futures[rows, -1] + own), 0)
    end, total = found.summary().row(1, named=True), losses.sum(0)
    assert end["shortfall_mean"] == pytest.approx(total.mean(), rel=0.04)
    assert [end["shortfall_p95"], end["shortfall_p99"]] == pytest.approx(np.percentile(total, [95, 99]), rel=0.1)
    np.testing.assert_allclose(found.to_polars()["chance_negative_equity_end"], (losses > 0).mean(1), atol=0.02)
    tail = np.bincount(rows, losses[:, total >= np.percentile(total, 95)].mean(1))[np.unique(rows)]
    np.testing.assert_allclose(found.regions().sort("region")["tail_share_end"], tail / tail.sum(), atol=0.03)


def test_the_sums_by_level_match_drawing_every_loan(monkeypatch):
    """With next to no movement in the regions, the spread of the total is all the homes' own."""
    rng = np.random.default_rng(3)
    loans = shortfall.Loans(np.arange(400) % 2, np.ones(400), rng.uniform(0.8, 1.2, 400), np.full(400, 0.15))
    changes = rng.normal(0, 0.002, (2, 4000))
    every = shortfall.shortfall(loans, changes, rng).total
    monkeypatch.setattr(shortfall, "_DRAWN", 1)
    summed = shortfall.shortfall(loans, changes, rng).total
    assert summed.mean() == pytest.approx(every.mean(), rel=0.005)
    assert summed.std() == pytest.approx(every.std(), rel=0.05)
