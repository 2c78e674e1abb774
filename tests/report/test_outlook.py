"""An analyst's tasks in the report, and whether its words agree with its charts and tables."""

import re
from dataclasses import replace

import numpy as np
import plotly.graph_objects as go
import polars as pl
import pytest

import dwellcast
from dwellcast import wording
from dwellcast.explanation.what_if import WhatIf
from dwellcast.reading.result import Entry, Reading
from dwellcast.reconstruction import busiest
from dwellcast.report.explanation_page import explanation_page
from dwellcast.report.study_page import Section, study_page

from .browsing import cells, choose, draw_everything, drawn, in_sight, listed, number

NAMES = ("Austin, MN", "Austin, TX", "Camden", "Spiked", "Stale", "Young", "Quarterly", "Twice", "Boomtown")
ROW = {name: row for row, name in enumerate(NAMES)}


@pytest.fixture(scope="module")
def towns():
    """130 regions, of which a third have been falling, and each of `NAMES` has its quirk."""
    panel = dwellcast.simulate(regions=130, months=96, seed=1).panel
    price, volume, months = panel.price.copy(), panel.volume.copy(), np.arange(96)
    price[10::3] *= np.exp(-0.008 * months)
    volume[0], volume[1] = volume[0] // 10 + 1, volume[1] * 10
    price[ROW["Spiked"], -1] *= 1.3
    price[ROW["Stale"], -30:] = price[ROW["Young"], :-8] = price[ROW["Quarterly"], months % 3 < 2] = np.nan
    price[ROW["Twice"], 30:40] *= 1.6
    volume[ROW["Twice"], 60:70] *= 6
    price[ROW["Boomtown"], -36:] *= np.exp(0.0008 * np.arange(36) ** 2)
    price[20, 50] *= 100
    incomplete = np.where(months >= 93, volume, np.nan)
    volume[:, 93:], volume[100:] = np.nan, np.nan
    regions = (*NAMES, *panel.regions[len(NAMES) :])
    panel = replace(panel, regions=regions, price=price, volume=volume, provisional_volume=incomplete, currency="USD")
    entry = Entry(name="towns.csv", kind="a panel", noun="row", read=12_480, kept=12_480, dropped={})
    return dwellcast.run(Reading(found=panel, entries=(entry,), codes={"Camden": "E09000007"}), model="drift")


@pytest.fixture(scope="module")
def report(towns):
    return towns.to_html()


def shown(page):
    return page.text_content("#region-name")


def finding(page, label):
    return page.locator(".findings > div", has=page.locator(f"dt:text-is('{label}.')")).locator("dd").text_content()


def sign(words):
    return 1 if words in ("rise", "higher", "raised", "above") else -1


@pytest.mark.parametrize("trend", [0.006, -0.012], ids=["rising", "falling"])
def test_every_direction_in_words_agrees_with_the_chart_and_the_table(visit, trend):
    panel = dwellcast.simulate(regions=12, months=72).panel
    price = panel.price * np.exp((trend + np.linspace(-0.008, 0.008, 12)[:, None]) * np.arange(72))
    price[:, -1] *= np.resize([1.12, 1, 0.9], 12) * (1 + 5 * trend)  # One month's noise, against some regions' trends.
    analysis = dwellcast.run(replace(panel, price=price), model="drift")
    page, tables = visit(analysis.to_html()), analysis.tables()

    move, size = re.search(r"to (rise|fall) (\S+%)", page.text_content("h1")).groups()
    again, comparison = re.search(r"to be (\S+%) (higher|lower)", finding(page, "Outlook")).groups()
    figures, line = page.locator("#summary .figures b").all_text_contents(), drawn(page, "market-price", "underlying")
    assert sign(move) == sign(comparison) == np.sign(trend) == np.sign(0.5 - number(figures[1]))
    assert sign(move) * number(size) == sign(move) * number(again) == number(figures[0])
    assert line[-1] / line[0] - 1 == pytest.approx(number(figures[0]), abs=5e-4)

    rows = {name: rest for name, *rest in cells(page, "#table tbody tr")}
    named = re.findall(r"(Region \d+) \((\S+%)\)", finding(page, "Regions"))
    assert named == [(name, rows[name][2]) for name in (*list(rows)[:2], *list(rows)[:-3:-1])]
    falling = {name for name, row in rows.items() if number(row[2]) < 0}
    assert 0 < len(falling) < 12
    assert finding(page, "Regions").startswith(f"{len(falling)} of the 12 regions")
    down = "charts.figure(byId('map')).data.filter((trace) => trace.marker?.symbol === 'triangle-down')"
    down += ".flatMap((trace) => trace.customdata)"
    assert {panel.regions[row] for row in page.evaluate(down)} == falling
    assert all((number(chance) - 0.5) * number(change) <= 0 for _, _, change, chance, _ in rows.values())
    for name, (_, _, change, chance, _) in sorted(rows.items())[::4]:
        page.evaluate("(name) => choose(keys.indexOf(name))", name)
        line = drawn(page, "price", "underlying")
        assert [page.text_content("#end-change"), page.text_content("#end-chance")] == [change, chance]
        assert line[-1] / line[0] - 1 == pytest.approx(number(change), abs=5e-4)
        assert number(page.text_content("#underlying-price")) == pytest.approx(line[0], rel=1e-3)

    news, changes = finding(page, "What changed"), tables["changes.csv"].filter(period=pl.col("period").max())
    assert sign(re.search(r"in \S+ (above|below)", news)[1]) == np.sign(trend)
    move, size = re.search(r"was (raised|lowered) by (\S+%)", news).groups()
    assert sign(move) * number(size) == number(figures[3])
    assert sign(move) == np.sign(trend) == np.sign((changes["new_forecast"] - changes["old_forecast"]).sum())
    most = changes.sort(pl.col("change").abs(), descending=True).select("region", "change").rows()
    expected = [(name, wording.signed(change)) for name, change in most]
    assert [(row[0], row[2]) for row in cells(page, "#changes tbody tr")] == expected[:6]
    assert re.findall(r"(Region \d+) \((\S+%)\)", news) == expected[:2]

    low, line = cells(page, "#downside tbody tr")[0][-1], drawn(page, "bad-path", "bad")
    assert low == figures[2]
    assert line.min() / line[0] - 1 == pytest.approx(number(low), abs=5e-4)
    assert f"drops {low[1:]} or more" in finding(page, "What could go wrong")


def test_the_first_screen_answers_the_four_questions(visit, report):
    page = visit(report)
    labels = page.locator(".findings dt").all_text_contents()
    assert labels[:5] == ["Outlook.", "Regions.", "How sure.", "What could go wrong.", "What changed."]
    box = page.locator(".findings > div").nth(4).bounding_box()
    assert box["y"] + box["height"] < 900
    assert "each counting equally" in finding(page, "Outlook")
    assert "cover 100 of the 130 regions, from counts up to September 2012" in page.text_content("#market-sales")
    assert "A year ahead the model missed by" in page.inner_text("#trust")


def test_sorting_finds_the_regions_most_likely_to_fall(visit, report, towns):
    page = visit(report)
    page.click("#table >> text=Chance of a fall")
    table = towns.tables()["forecast.csv"].filter(pl.col("region") != "Stale", horizon=12)
    chances = dict(table["region", "chance_below_today"].rows())
    assert [chances[name] for name in listed(page)[:10]] == pytest.approx(sorted(chances.values())[:-11:-1], abs=1e-6)


def test_a_click_on_the_map_shows_the_row_and_a_click_on_a_row_moves_nothing(visit, report, towns):
    page, row = visit(report), int(towns.ranked[-20])
    name = towns.forecast.panel.regions[row]
    page.fill("#search", "Camden")
    page.locator("#map").scroll_into_view_if_needed()
    page.wait_for_selector("#map .point")
    page.evaluate("(row) => byId('map').emit('plotly_click', {points: [{customdata: row}]})", row)
    assert page.text_content("#table [aria-current=true] button") == name == shown(page)
    assert in_sight(page, "#table [aria-current=true]")

    place = page.evaluate("scrollY")
    page.click("#table tr:has(+ [aria-current=true])")
    assert (page.evaluate("scrollY"), shown(page) != name) == (place, True)
    assert all(in_sight(page, part) for part in ("#table [aria-current=true]", "#region-name", "#price"))
    while page.is_visible("#earlier"):
        page.click("#earlier")
    names = listed(page)
    assert len(set(names)) == len(names) == 130


def test_the_address_holds_the_region(visit, report):
    page = visit(report, fragment="#region=Austin%2C+MN")
    assert shown(page) == "Austin, MN"
    page.evaluate("location.hash = 'region=Camden'")
    page.wait_for_selector("#region-name >> text=Camden")
    choose(page, "Spiked")
    page.go_back()
    page.wait_for_selector("#region-name >> text=Camden")
    page.click("nav >> text=Downside")
    assert page.url.endswith("#region=Camden&section=downside")
    page = visit(report, fragment="#region=Camden&section=downside")
    assert shown(page) == "Camden"
    assert in_sight(page, "#downside h2")
    page.evaluate("location.hash = 'region=Atlantis'")
    page.wait_for_selector("#not-found >> text=No region matches")
    page.evaluate("location.hash = 'region=Austin'")
    page.wait_for_selector("#region-name >> text=Austin, TX")
    assert page.is_hidden("#not-found")


def test_a_search_finds_the_largest_match_whatever_the_punctuation_or_by_its_code(visit, report):
    page = visit(report, fragment="#region=Young")
    for text, name in [("Austin", "Austin, TX"), ("austin,mn", "Austin, MN"), ("e09000007", "Camden")]:
        page.fill("#search", text)
        page.press("#search", "Enter")
        assert shown(page) == name


def test_each_episode_is_drawn_in_its_own_measure_and_quarters_are_joined(visit, report, towns):
    page, episodes = visit(report), towns.anomalies.flagged_episodes.filter(row=ROW["Twice"])
    assert set(episodes["target"]) == {"price", "volume"}
    for each in episodes.to_dicts():
        page.dispatch_event(f"[data-region=Twice][data-episode='{each['target']} {each['first']}']", "click")
        assert page.text_content("#gap-title").startswith({"price": "Price", "volume": "Sales"}[each["target"]])
        assert 100 * drawn(page, "gap", "gap")[each["peak"]] == pytest.approx(each["size"], rel=1e-4)
    for name, joined in (("Quarterly", True), ("Camden", False)):
        choose(page, name)
        drawn(page, "price", "price_past")
        assert page.evaluate("byId('price')._fullData[0].connectgaps") == joined


def test_an_old_price_has_its_date_and_only_such_a_region_is_keyed_so(visit, report):
    page = visit(report)
    keyed = "charts.figure(byId('map')).data.find((trace) => trace.name?.startsWith('No price')).customdata"
    assert page.evaluate(keyed) == [ROW["Stale"]]
    for name, date in (("Stale", ["June 2010"]), ("Young", [])):
        page.fill("#search", name)
        assert page.locator("#table .dated").all_text_contents() == date


def test_a_regions_view_writes_its_sales_its_ranges_and_its_dangers(visit, report, towns):
    page, row = visit(report, fragment="#region=Boomtown"), ROW["Boomtown"]
    for (_, centre, _, wide), target in zip(cells(page, "#ranges tbody tr"), ("price", "volume"), strict=True):
        expected = [towns.forecast.columns[target + edge][row, -1] for edge in ("", "_lo95", "_hi95")]
        assert list(map(number, [centre, *wide.split(" to ")])) == pytest.approx(expected, rel=1e-3, abs=0.5)
    worst = towns.tables()["downside.csv"]["worst_fall_1_in_20"][row]
    assert f"low point is {wording.signed(-worst)}. Its prices have been rising explosively" in page.inner_text(
        "#regions"
    )
    assert "(Boomtown)" in page.text_content("#bubbles p")
    draw_everything(page)
    assert "Boomtown" in page.locator("#explosive .ytick").all_text_contents()


def test_the_account_says_what_was_kept_but_not_used(visit, report):
    page = visit(report)
    incomplete, aside = (row[-1] for row in cells(page, "#account .unused"))
    assert incomplete == "390: sales counts of October 2012 to December 2012, which are incomplete"
    assert aside.endswith("values that no market could have produced")
    assert "Region 021 in 2009-03" in page.inner_text("#account .notes >> nth=0")


def test_two_years_of_quarters_support_no_small_chance(visit):
    panel = dwellcast.simulate(regions=3, months=24).panel
    steady = 100 * 1.03 ** np.arange(8) * (panel.price[:, :8] / panel.price[:, :1]) ** 0.05
    analysis = dwellcast.run(replace(panel, price=steady, volume=None, frequency=type(panel.frequency).QUARTERLY))
    assert analysis.totals.year_ahead("chance_below_today")[0] < 0.25
    page = visit(analysis.to_html())
    assert page.locator("#summary .figures b").all_text_contents()[1] == "under 25%"
    assert "no chance is put below 25%" in page.text_content(".findings .caution")
    assert "under 1%" not in page.inner_text("main") + " ".join(analysis.forecast.lines())


def test_sensitivities_state_their_finding_and_bracket_what_is_not_settled(visit, html, market):
    page, summary = visit(html), market.explanation.summary()
    response = summary.filter(direction="P<-P", horizon=12)["median"].item()
    assert f"raises the median region's price forecast, 12 months ahead, by {response:.3f}%" in page.inner_text(
        "#responses"
    )
    rows = summary.filter(pl.col("horizon").is_in([1, 3, 6, 12]), ~pl.col("stable"), pl.col("median").round(3) != 0)
    expected = [f"({wording.signed(median / 100, 3)})" for median in rows["median"]]
    assert sorted(page.locator(".unsettled").all_text_contents()) == sorted(expected) != []
    assert f"KAN is the {market.forecast.facts['kan_vintage']} vintage" in page.inner_text("footer")


def test_homes_says_how_many_it_holds_and_a_miss_shows_no_chart(visit, homes, monkeypatch):
    monkeypatch.setattr(busiest, "MOST_UNITS", 6)
    sales = homes.reading.data
    page = visit(replace(homes, units=busiest.busiest_units(sales)).to_html())
    assert f"holds 6 of the {sales.table['unit'].n_unique():,} units" in page.inner_text("#units")
    page.fill("#unit-search", "no such flat")
    assert (page.is_visible("#unit-chart"), page.is_visible("#no-unit")) == (False, True)
    page.fill("#unit-search", "")
    assert len(drawn(page, "unit-chart", "sales"))


def test_the_explanation_shows_before_and_after_under_names_and_plain_headings(visit, market):
    supposing = WhatIf.parse("sales 20% lower over the last three months")
    explanation = replace(market.explanation, rows=np.array([2, 4]), supposing=supposing)
    page = visit(explanation_page(explanation), width=390)
    draw_everything(page)
    last = explanation.what_if.filter(region="Boomtown", horizon=12).row(0, named=True)
    before, after = (wording.money(last[name], "GBP") for name in ("price", "price_what_if"))
    assert cells(page, "#part-2 tbody tr")[0][:4] == ["Boomtown", "Price", before, after]
    captions = page.locator("figcaption").all_text_contents()
    assert {"Boomtown: price", "Region 05: what drives the forecast"} < set(captions)
    assert {lesson.title for lesson in explanation.lessons} & set(captions)
    assert not re.search(r"iqr|seed_low|True|False", page.inner_text("main"))
    overflowing = "(all) => all.filter((each) => each.scrollWidth > each.clientWidth).length"
    assert (page.locator("figcaption").evaluate_all(overflowing), page.locator(".annotation-text").count()) == (0, 0)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_study_has_contents_and_titled_figures(visit):
    sections = [Section(title=name, figures={f"Of {name}": go.Figure(go.Bar(y=[1]))}) for name in ("One", "Two", "Six")]
    page = visit(study_page("Study", sections, facts={}))
    page.click(".contents >> text=Six")
    assert in_sight(page, "figcaption >> text=Of Six")
