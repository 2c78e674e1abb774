import polars as pl
import pytest

import dwellcast
from dwellcast import DwellcastError
from dwellcast.data.simulate_sales import simulate_sales
from dwellcast.report.valuation_page import valuation_page

SALES = simulate_sales(regions=2, months=15, buildings=4, monthly_sales=8).sales


def test_the_page_draws_each_homes_own_figures_and_keeps_its_name_as_text(visit, hostile):
    found = dwellcast.value(SALES, homes=pl.DataFrame({"unit": [hostile, SALES.table["unit"][0]], "area": [60, None]}))
    page = visit(valuation_page(found))
    page.evaluate("document.querySelectorAll('.chart').forEach(charts.draw)")
    page.wait_for_function("[...document.querySelectorAll('.chart')].every((chart) => chart._fullData)")
    drawn = page.evaluate("[...document.querySelectorAll('.chart')].map((chart) => chart._fullData.at(-1).x)")
    for row in range(2):
        assert drawn[2 * row][-1] == pytest.approx(found.figures["value"][row])
        assert drawn[2 * row + 1] == pytest.approx(found.comparables().filter(home=row + 1)["adjusted"].to_list())
    assert page.locator("h2").all_text_contents() == [*found.names, "Track record"] and found.names[0] == hostile
    assert "dearest fifth" in page.text_content("main")


def test_a_page_is_for_a_few_homes():
    with pytest.raises(DwellcastError, match="up to 50 homes"):
        valuation_page(dwellcast.value(SALES, homes=pl.DataFrame({"area": range(40, 91)})))
