"""The report's section on anomalies."""

from dataclasses import replace

import numpy as np
import pytest

import dwellcast
from dwellcast.detection.planting import plant
from dwellcast.report.outlook import unusual
from dwellcast.wording import signed


@pytest.fixture(scope="module")
def eventful(hostile):
    """Many regions have an episode, and the seven furthest north-east boom together."""
    panel = plant(dwellcast.simulate(regions=90, months=120, seed=2).panel, share=0.15, shapes=["dip", "jump"]).panel
    east, price, names = np.argsort(-panel.coordinates.sum(1))[:7], panel.price.copy(), list(panel.regions)
    price[east] *= np.exp(0.6 * np.clip((np.arange(120) - 50) / 15, 0, 1))
    names[east[0]] = hostile
    return dwellcast.run(replace(panel, price=price, regions=tuple(names)), model="naive")


def test_every_episode_and_every_member_is_within_reach(visit, eventful, hostile):
    found, page = eventful.anomalies, visit(eventful.to_html())
    lines = page.locator("#unusual tr[data-region]")
    assert lines.count() == len(found.flagged_episodes) > 8
    assert not lines.last.is_visible()
    page.click("#more-episodes > summary")
    lines.last.click()
    assert page.text_content("#region-name") == lines.last.get_attribute("data-region")
    page.click("#unusual td summary")
    assert hostile in page.inner_text("#unusual td details")


def test_the_words_and_the_chart_agree_with_the_table(eventful):
    found = eventful.anomalies
    worded = {each.row: each for each in reversed(unusual.episodes(found))}
    data, grids = unusual.region_parts(found, np.arange(90), 120)
    moves = [each for each in found.to_polars().filter("flagged").to_dicts() if each["kind"] != "turbulence"]
    assert len(moves) > 8
    for each in moves:
        row, peak = found.panel.regions.index(each["region"]), found.panel.periods.tolist().index(each["peak"])
        assert worded[row].size == signed(each["size"] / 100, 0)
        assert (
            f"{signed(each['change'] / 100, 0)}, against {signed(each['compared_change'] / 100, 0)}"
            in worded[row].detail
        )
        assert ("Then a" in worded[row].detail) == (each["reversal"] is not None)
        assert data["episodes"][row][0]["gap"] == row
        assert data["peers"][row] == each["compared_with"]
        assert 100 * grids["gap"][row, peak] == pytest.approx(each["size"])
