import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

import dwellcast

HOSTILE = '</script><b>$x$ %{y} <a href="#">&amp;'
QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"


@pytest.fixture(scope="session")
def hostile():
    """Text that would be markup to a browser, and to Plotly."""
    return HOSTILE


@pytest.fixture(scope="session")
def market():
    """A run on 14 regions. Row 0 has a hostile name, 1 a Korean one, 2 is in a boom now, and 3 has no sales counts."""
    panel = dwellcast.simulate(regions=14, months=84).panel
    price, volume = panel.price.copy(), panel.volume.copy()
    price[2, -12:] *= np.linspace(1, 1.6, 12)
    volume[3] = np.nan
    regions = (HOSTILE, "광주광역시 서구", "Boomtown", "Cañon City", *panel.regions[4:])
    return dwellcast.run(replace(panel, regions=regions, price=price, volume=volume, currency="GBP"))


@pytest.fixture(scope="session")
def html(market):
    return market.to_html()


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """A run on a file of sales. The file, the currency and every unit have hostile names."""
    table = dwellcast.simulate(regions=2, months=40, sales=True).to_polars()
    path = tmp_path_factory.mktemp("private-folder") / "<i>sales.csv"
    table.with_columns(unit=HOSTILE + table["unit"]).write_csv(path)
    return dwellcast.run(path, model="drift", currency="<u>won")


@pytest.fixture(scope="module")
def tab():
    """One for all of a module's tests, since a new one costs more than most tests do."""
    lacking = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        lacking("the browser tests need playwright, which is in the test extra")
    if program is None:
        lacking("the browser tests need chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[*QUIET.split(), "--disable-gpu"])
        yield browser.new_page(reduced_motion="reduce", offline=True)


@pytest.fixture
def visit(tab, tmp_path):
    """Opens HTML as a file. The test then fails on any console error, and on any request but for such a file."""
    faults, opened = [], []
    listeners = {
        "pageerror": lambda error: faults.append(error.stack),
        "console": lambda message: message.type == "error" and faults.append(message.text),
        "request": lambda request: request.url.startswith(opened[-1].as_uri()) or faults.append(request.url),
    }

    def open_page(html, *, width=1280, fragment=""):
        opened.append(tmp_path / f"report-{len(opened)}.html")
        opened[-1].write_text(html, encoding="utf-8")
        tab.set_viewport_size({"width": width, "height": 900})
        tab.goto(opened[-1].as_uri() + fragment)
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []
