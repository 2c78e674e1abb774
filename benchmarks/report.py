"""The time and memory of a cold `dwellcast run`, and the size and speed of its page in Chromium.

python benchmarks/report.py texas                     any sources and options of `dwellcast run`
python benchmarks/report.py --simulate 2000 256       so many regions and months
python benchmarks/report.py --open DIR/report.html    only the page
"""

import argparse
import shutil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright
from timing import COMMAND, simulated, whole_process

QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"
REPEATS = 3
PAINTED = "await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));"
# From the start of loading until the table is filled and the map and a region's chart have been painted.
USABLE = f"""async () => {{
  byId("regions").scrollIntoView();
  while (!byId("price").data || (byId("map") && !byId("map").data)) {{ {PAINTED} }}
  {PAINTED}
  return performance.now() / 1000;
}}"""
CHOOSE = f"""async () => {{
  const start = performance.now();
  byId("search").value = regions.name.at(-1);
  byId("search").dispatchEvent(new Event("input"));
  byId("table").tBodies[0].rows[0].click();
  {PAINTED}
  return (performance.now() - start) / 1000;
}}"""


def time_page(path):
    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split())
        for _ in range(REPEATS):
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            page.goto(path.resolve().as_uri())
            times.append((page.evaluate(USABLE), page.evaluate(CHOOSE)))
            page.close()
    usable, choice = map(median, zip(*times, strict=True))
    print(
        f"page: {path.stat().st_size / 1e6:.1f} MB, usable in {usable:.2f} s, {choice:.2f} s to find and show a region"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--simulate", nargs=2, metavar=("REGIONS", "MONTHS"))
    parser.add_argument("--open", type=Path)
    options, words = parser.parse_known_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        if options.simulate:
            size = ["--regions", options.simulate[0], "--months", options.simulate[1]]
            words.insert(0, simulated(folder / "simulated.parquet", *size))
        if not options.open:
            whole_process("run", *COMMAND, "run", *words, "--out", folder)
        time_page(options.open or folder / "report.html")
