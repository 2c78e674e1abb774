"""The report's account of its data. The page gets forwarded, so it names only files that were used, and no folder."""

from __future__ import annotations

import os
from functools import reduce
from typing import Any

import numpy as np

from dwellcast.data.panel import Panel
from dwellcast.data.screening import correction_lines
from dwellcast.report.outlook.parts import Parts
from dwellcast.report.outlook.periods import when
from dwellcast.wording import listed


def account_section(analysis: Parts) -> dict[str, Any]:
    reading, panel = analysis.reading.used(), analysis.forecast.panel
    folders = sorted({f"{path.parent}{os.sep}" for path in reading.paths if path.parent.name}, key=len, reverse=True)

    def short(text: str) -> str:
        return reduce(lambda rest, folder: rest.replace(folder, ""), folders, text)

    # A publisher's name has a capital; the kind of a user's own table does not, and says less than its name.
    sources = [entry.kind if entry.kind[:1].isupper() else short(entry.name) for entry in reading.entries]
    notes = [*analysis.about_prices, *correction_lines(panel), *map(short, reading.cautions)]
    vintage = analysis.forecast.facts.get("kan_vintage")
    return {
        "sources": listed(dict.fromkeys(sources), 3, "; "),
        "entries": [(short(entry.name), entry) for entry in reading.entries],
        "unused": _unused(panel) if isinstance(reading.found, Panel) else {},
        "notes": list(dict.fromkeys(notes)),
        "lines": [short(line) for line in reading.lines()],
        "vintage": vintage and int(vintage),
    }


def _unused(panel: Panel) -> dict[str, int]:
    """The values that were read without fault, and that no model saw, by reason."""
    unused = {}
    if panel.provisional_volume is not None:
        incomplete = np.isfinite(panel.provisional_volume)
        span = " to ".join(dict.fromkeys(when(panel, at) for at in np.flatnonzero(incomplete.any(0))[[0, -1]]))
        unused[f"sales counts of {span}, which are incomplete"] = int(incomplete.sum())
    if aside := sum(each.factor is None for each in panel.corrections or ()):
        unused["values that no market could have produced"] = aside
    return unused
