from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dwellcast
from dwellcast.data.screening import correction_lines, screened

PANEL = dwellcast.simulate(regions=12, months=72, seed=5).panel
MONTH = np.arange(72)


def test_a_clean_panel_is_left_as_it_is():
    assert correction_lines(PANEL) == []
    np.testing.assert_array_equal(screened(PANEL).values, PANEL.values)


@given(st.integers(0, 11), st.integers(0, 71), st.sampled_from([10, 0.1, 1000]), st.integers(1, 2))
def test_a_short_run_of_slipped_digits_is_set_aside(region, month, factor, run):
    price = PANEL.price.copy()
    price[region, month : month + run] *= factor
    np.testing.assert_array_equal(np.isnan(screened(replace(PANEL, price=price)).price), price != PANEL.price)


@given(st.integers(0, 11), st.integers(6, 65))
def test_one_region_that_changes_its_unit_is_spliced(region, month):
    factor = np.where(np.arange(12) == region, 0.001, 1)[:, None]
    found = screened(replace(PANEL, price=PANEL.price * factor ** (month <= MONTH)))
    np.testing.assert_allclose(found.price, PANEL.price * factor, rtol=0.08)


@given(st.integers(12, 70))
def test_an_index_that_is_rebased_to_100_in_every_region_keeps_its_growth(month):
    rebased = 100 * PANEL.price / PANEL.price[:, [month - 1]]
    found = screened(replace(PANEL, price=np.where(month <= MONTH, rebased, PANEL.price / 1000)))
    np.testing.assert_allclose(found.price, rebased, rtol=0.08)


@given(st.integers(0, 11), st.integers(12, 71), st.integers(1, 12))
def test_a_fall_of_30_percent_in_one_region_is_believed(region, month, months):
    price = PANEL.price.copy()
    price[region] *= 0.7 ** np.clip((MONTH - month + 1) / months, 0, 1)
    assert not screened(replace(PANEL, price=price)).corrections


def test_a_month_with_no_sales_is_believed_and_a_thousandfold_count_is_not():
    volume = PANEL.volume.copy()
    volume[0, 30], volume[1, 40] = 0, 1000 * volume[1, 40]
    assert [(each.target, each.region) for each in screened(replace(PANEL, volume=volume)).corrections] == [
        ("volume", "Region 02")
    ]


@pytest.mark.parametrize("said", [lambda reading: reading.lines(), lambda reading: reading.warnings()])
def test_every_correction_is_told_with_its_date(said):
    price = PANEL.price * np.where(MONTH >= 60, 0.001, 1)
    price[3, 20] *= 10
    text = "\n".join(said(dwellcast.inspect(replace(PANEL, price=price))))
    assert "Set aside 1 price that no market could have produced: Region 04 in 2006-09" in text
    assert "a factor of 0.001 in 2010-01, in all regions together" in text


def test_a_fit_never_sees_a_typo():
    typed, blank = PANEL.price.copy(), PANEL.price.copy()
    typed[2, -1], blank[2, -1] = 10 * typed[2, -1], np.nan
    result, expected = (dwellcast.forecast(replace(PANEL, price=price)) for price in (typed, blank))
    np.testing.assert_array_equal(result.columns["price_lo95"], expected.columns["price_lo95"])
    assert "price set aside in 2010-12" in result.notes[2]
