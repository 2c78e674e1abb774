"""`--weights`, from the file to the totals."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import dwellcast

PANEL = dwellcast.Panel(
    regions=("Ayr", "Ely", "York"),
    start=date(2015, 1, 1),
    price=np.array([[100.0], [200], [400]]) * np.array([[1.01], [1.0], [0.995]]) ** np.arange(-47, 1),
)


def test_rows_are_matched_and_added_and_the_rest_are_named(write, inspect):
    text = "Stock at year end\nId;Town;Dwellings\n1;AYR;1.200,5\n2;york;3\n3;York;4\n\n4;Hull;9\n5;Ely;n/a\n"
    reading = inspect(PANEL, weights=(path := write(text)))
    assert reading.data.weights.tolist() == [1200.5, 0, 7]
    said = "\n".join(reading.warnings())
    assert all(part in said for part in ("no region of the data: Hull", "no Dwellings", "not in totals: Ely"))
    assert path in reading.paths
    assert dwellcast.read(reading, where="region=York,Ely").weights.tolist() == [0, 7]


def test_homes_weigh_prices_and_money_weighs_changes():
    def forecast(heading):
        weights = pl.DataFrame({"region": PANEL.regions, heading: [1, 1, 2]})
        return dwellcast.forecast(PANEL, model="drift", weights=weights)

    by_homes, by_money = forecast("stock"), forecast("Exposure (GBP)")
    assert by_homes.totals.columns["price"][0] == pytest.approx([0.25, 0.25, 0.5] @ by_homes.columns["price"])
    expected = [0.25, 0.25, 0.5] @ by_money.columns["change"]
    assert by_money.totals.columns["change"][0] == pytest.approx(expected, abs=1e-3)


def test_the_index_of_sales_keeps_the_weights():
    sales = dwellcast.simulate(sales=True, regions=2, months=36).sales
    weights = pl.DataFrame({"region": sales.to_panel().regions, "weight": [0, 5]})
    found = dwellcast.forecast(sales, model="naive", weights=weights)
    assert found.totals.columns["price"][0] == pytest.approx(found.columns["price"][1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("region,weight\nAyr,1\nEly,-2", "row 3: the weight -2 is negative"),
        ("region,weight\nAyr,0", "no region that has prices has a weight"),
        ("region,weight\nHull,1", "no column holds the code or the name of any region"),
        ("region,size\nAyr,1", "no column for the weight"),
        ("region,weight\nAyr,many", 'row 2: "many" is not a number'),
    ],
)
def test_bad_weights_are_refused(write, text, message):
    with pytest.raises(dwellcast.DwellcastError, match=message):
        dwellcast.read(PANEL, weights=write(text))


@pytest.mark.parametrize("currency", [None, "index, 2010 = 100"])
def test_the_total_of_indices_is_their_mean_change_whatever_their_levels(currency):
    months = np.arange(60)
    levels = np.array([[100], [120], [3000]]) * np.exp(np.array([[0], [0], [0.02]]) * (months - 59))
    panel = dwellcast.Panel(regions=("A", "B", "C"), start=date(2015, 1, 1), price=levels, currency=currency)
    made = dwellcast.forecast(panel, model="drift", market=True)
    assert made.totals.columns["change"][0, -1] == pytest.approx(made.columns["change"][:, -1].mean(), abs=1e-3)
