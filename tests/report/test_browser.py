"""The report, used in a real browser."""

from dataclasses import replace

import numpy as np
import pytest

import dwellcast
from dwellcast import wording
from dwellcast.report.explanation_page import explanation_page
from dwellcast.report.outlook import regions

from .browsing import choose, draw_everything, drawn, listed, number


def test_searching_and_choosing_a_region_draws_its_own_history_and_forecast(visit, html, market):
    page, forecast = visit(html), market.forecast
    before = drawn(page, "price", "price"), page.locator("#price .js-line").last.get_attribute("d")
    choose(page, "서구")
    assert listed(page) == ["광주광역시 서구"] == [page.text_content("#region-name")]
    for target in ("price", "volume"):
        for line in (target, f"{target}_lo80", f"{target}_hi95"):
            assert drawn(page, target, line)[1:] == pytest.approx(forecast.columns[line][1])
    assert drawn(page, "price", "price") != pytest.approx(before[0])
    assert page.locator("#price .js-line").last.get_attribute("d") != before[1]
    assert drawn(page, "price", "price_past") == pytest.approx(forecast.panel.price[1, -61:])
    page.click("#span >> text=All")
    assert drawn(page, "price", "price_past") == pytest.approx(forecast.panel.price[1])
    assert page.text_content("#latest-price") == f"£{forecast.panel.price[1, -1]:,.0f}"
    assert page.text_content("#end-chance") == wording.chance(forecast.columns["chance_below_today"][1, -1])
    parts = market.explanation.contributions.filter(region="광주광역시 서구", horizon=12)
    shown = page.locator("#drivers .number").all_text_contents()
    assert shown[-1] == wording.signed(forecast.columns["change"][1, -1])
    assert number(shown[0]) == pytest.approx(parts["market"].item(), abs=0.002)
    assert sum(map(number, shown[:-1])) == pytest.approx(number(shown[-1]), abs=0.0021)

    page.fill("#search", "CANON")
    page.press("#search", "Enter")
    assert page.text_content("#region-name") == "Cañon City"
    assert page.is_hidden("#sales")
    page.fill("#search", "nowhere")
    assert (listed(page), page.text_content("#matches")) == ([], "No region matches.")


def test_the_table_sorts_and_a_link_opens_on_a_region(visit, html, market):
    page, panel = visit(html, fragment="#region=Region+07"), market.forecast.panel
    assert page.text_content("#region-name") == "Region 07"
    assert listed(page) == market.summary()["region"].to_list()
    by_price = [panel.regions[row] for row in np.argsort(panel.price[:, -1])]
    for expected in (by_price[::-1], by_price):
        page.click("#table >> text=Latest price")
        assert listed(page) == expected


def test_the_map_shows_an_episode_and_a_click_on_it_opens_the_region(visit, html, market):
    page = visit(html)
    assert "now: Boomtown (price boom since" in page.text_content(".findings")
    page.click("#map-view >> text=Unusual regions")
    page.wait_for_selector("#map .point")
    assert "Unusual now" in page.text_content("#map-key")
    page.locator("#map").scroll_into_view_if_needed()
    box = page.locator("#map .trace").last.locator(".point").bounding_box()
    page.mouse.move(x := box["x"] + box["width"] / 2, y := box["y"] + box["height"] / 2)
    page.wait_for_selector("#map .hovertext")
    page.mouse.click(x, y)
    page.wait_for_selector("#region-name >> text=Boomtown")
    assert page.text_content("#episodes").startswith("Price boom, since")
    gap = drawn(page, "gap", "gap")
    assert abs(gap[-14]) < 0.1 < 0.3 < gap[-1]
    assert page.locator("#gap .shapelayer path").count() == 1

    width = "byId('map').layout.xaxis.range.reduce((low, high) => high - low)"
    opening = page.evaluate(width)
    page.click("[aria-label='Zoom in']")
    assert page.evaluate(width) == pytest.approx(opening / 2, rel=0.01)
    page.click("[aria-label='Reset the map']")
    assert page.evaluate(width) == pytest.approx(opening, rel=0.01)


def test_a_regions_name_stays_text_in_the_page_and_in_its_charts(visit, html, hostile):
    assert "</script><b>" not in html
    page = visit(html)
    choose(page, "</script>")
    draw_everything(page)
    assert listed(page) == [hostile] == [page.text_content("#region-name")]
    assert hostile in page.locator("#map .annotation-text").all_text_contents()
    assert page.locator("main a[href='#'], svg a, #region-name *").count() == 0


def test_a_units_sales_lie_over_its_line_and_users_text_stays_text(visit, homes):
    html, history = homes.to_html(), homes.units.history
    assert not any(text in html for text in ("<i>sales", "<u>won", "</script><b>", "private-folder"))
    page, name = visit(html), history.units["unit"][5]
    page.fill("#unit-search", name)
    page.select_option("#unit", "5")
    assert page.text_content("#unit-name") == name
    assert drawn(page, "unit-chart", "sales") == pytest.approx(history.price[history.unit == 5], rel=1e-5)
    assert drawn(page, "unit-chart", "price") == pytest.approx(homes.units.price[5])
    assert "<i>sales.csv" in page.text_content("#account table")
    assert "Source: <i>sales.csv." in page.text_content("header")
    assert "(in <u>won)" in page.text_content(".findings")


def test_on_a_phone_nothing_is_wider_than_the_screen_and_a_choice_scrolls_into_view(visit, html):
    page = visit(html, width=360)
    page.click("#response-details > summary")
    page.click("#direction >> text=Price, from past sales")
    page.wait_for_selector("[data-direction='1'] .main-svg")
    assert page.is_hidden("[data-direction='0']")
    page.click("#downside [data-region] >> nth=-1")
    assert 0 < page.locator("#price").bounding_box()["y"] < 900 - 270
    draw_everything(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_printing_draws_every_chart_at_the_width_of_the_paper(visit, html):
    page = visit(html)
    shown = "[...document.querySelectorAll('.chart')].filter((box) => box.clientWidth)"
    page.evaluate(f"addEventListener('beforeprint', () => window.printed = {shown}.map((box) => box.layout?.width))")
    assert page.pdf().startswith(b"%PDF")
    widths = page.evaluate("printed")
    assert len(widths) > 10
    assert page.locator("details.printed[open]").count() == 0
    assert all(150 < width <= 1000 for width in widths)


def test_one_short_region_gets_a_page_that_says_what_is_missing(visit):
    panel = replace(dwellcast.simulate(regions=1, months=24).panel, volume=None, coordinates=None)
    page = visit(dwellcast.run(panel, model="naive", horizon=3).to_html())
    assert page.text_content("h1").startswith("Prices in Region 1 are forecast")
    assert drawn(page, "price", "price_past") == pytest.approx(panel.price[0])
    assert page.locator("#map, #unusual, #units, #responses, #trust, #volume, #downside, #bubbles").count() == 0
    assert {"Sales forecasts.", "What is unusual.", "A track record.", "Single homes."} < set(
        page.locator("#missing b").all_text_contents()
    )


def test_a_large_panel_draws_less_history_and_lists_its_rows_by_degrees(visit, monkeypatch):
    monkeypatch.setattr(regions, "NUMBERS", 150 * 233)
    monkeypatch.setattr(regions, "MOST_REGIONS", 150)
    analysis = dwellcast.run(dwellcast.simulate(regions=160, months=48).panel, model="naive")
    page, panel = visit(analysis.to_html()), analysis.forecast.panel
    assert len(listed(page)) == 60
    page.evaluate("byId('more').scrollIntoView()")
    page.wait_for_selector("#table tbody tr:nth-child(61)", state="attached")
    assert "The 10 smallest regions are in the CSV files only" in page.text_content("#regions")
    name = listed(page)[7]
    choose(page, name)
    assert drawn(page, "price", "price_past") == pytest.approx(panel.price[panel.regions.index(name), -30:])


def test_the_explanations_page_draws_its_charts(visit, market):
    page = visit(explanation_page(market.explanation))
    draw_everything(page)
    assert page.locator(".chart .cartesianlayer").count() == page.locator(".chart").count() > 8
