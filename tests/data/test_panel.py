from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dwellcast import DwellcastError, Frequency, Panel


def panel(**changes):
    return Panel(**{"regions": ("a", "b"), "start": date(2020, 11, 30), "price": [[1, 2, 3], [4, np.nan, 6]]} | changes)


@given(st.sampled_from(Frequency), st.dates(date(1900, 1, 1), date(2100, 1, 1)), st.integers(0, 1000))
def test_a_shuffled_table_gives_the_panel_back(frequency, start, seed):
    rng = np.random.default_rng(seed)
    price, volume = np.where(rng.random((2, 2, 9)) < 0.3, np.nan, rng.integers(1, 99, (2, 2, 9)))
    price[:, [0, -1]] = 5
    first = panel(start=start, frequency=frequency, price=price, volume=volume, coordinates=[[1, 2], [np.nan] * 2])
    second = Panel.from_table(first.to_polars().sample(fraction=1, shuffle=True, seed=seed), frequency=frequency)
    assert second.to_polars().equals(first.to_polars())
    assert second.start == date(start.year, start.month - (start.month - 1) % frequency.value, 1)


def test_periods_cross_a_year_end():
    assert panel().periods.tolist() == [date(2020, 11, 1), date(2020, 12, 1), date(2021, 1, 1)]
    assert [panel(frequency=Frequency.QUARTERLY).label(column) for column in (0, 1)] == ["2020-Q4", "2021-Q1"]


def test_a_panel_cannot_be_changed_afterwards():
    price = np.ones((2, 3))
    made = panel(price=price)
    price[0, 0] = 9
    assert made.price[0, 0] == 1
    with pytest.raises(ValueError, match="read-only"):
        made.price[0, 0] = 9


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"price": [[1, 2, 3], [4, -5, 6]]}, "b, 2020-12: the price is -5"),
        ({"price": [[1, 2, np.inf], [4, 5, 6]]}, "a, 2021-01: the price is inf"),
        ({"volume": [[0, 0, -1], [0, 0, 0]]}, "the volume is -1"),
        ({"volume": [[1, 2]]}, r"should be \(2, 3\)"),
        ({"regions": ("a", "a")}, "must differ"),
    ],
)
def test_bad_values_are_refused_at_the_door(changes, message):
    with pytest.raises(DwellcastError, match=message):
        panel(**changes)


def test_a_repeated_period_is_refused():
    table = pl.DataFrame({"region": "a", "period": [date(2020, 1, 1), date(2020, 1, 31)], "price": [1, 2]})
    with pytest.raises(DwellcastError, match="several rows"):
        Panel.from_table(table)


def test_regions_are_found_by_code_or_name():
    named = panel(names=("Leeds", "Leicester"))
    assert named.rows_of(["b", " leeds"]).tolist() == [1, 0]
    with pytest.raises(DwellcastError, match="Did you mean: a; b"):
        named.rows_of(["Le"])
