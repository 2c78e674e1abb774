"""The manual's `sh` and `python` examples run, and its links lead somewhere.

An example that needs a publisher's files, or installs something, is marked `console`.
"""

import re
import shlex
import sys
from pathlib import Path
from types import ModuleType

import pytest
from typer.testing import CliRunner

import dwellcast
from dwellcast.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
EXAMPLES = {path.name: re.findall(r"^```(sh|python)\n(.*?)^```", text, re.M | re.S) for path, text in PAGES.items()}


@pytest.mark.parametrize("page", [page for page, examples in EXAMPLES.items() if examples])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "example", module := ModuleType("example"))
    table = dwellcast.simulate(regions=12, months=60).panel.to_polars()
    table.drop("volume").write_csv("prices.csv")
    table.select("region", "period", "volume").write_csv("counts.csv")
    dwellcast.simulate(sales=True, regions=2, months=48).sales.to_polars().write_csv("sales.csv")
    for language, text in EXAMPLES[page]:
        if language == "python":
            exec(text, vars(module))
            continue
        for program, *words in filter(None, (shlex.split(line, comments=True) for line in text.splitlines())):
            assert program == "dwellcast"
            done = CliRunner().invoke(app, words, catch_exceptions=False)
            assert done.exit_code == 0, done.output


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target], re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
