"""What has changed since the earlier forecast, as the report words it."""

from __future__ import annotations

from typing import Any

import numpy as np

from dwellcast.report.outlook.changes import PARTS, Changes
from dwellcast.report.outlook.parts import Parts
from dwellcast.report.outlook.periods import when
from dwellcast.wording import counted, in_prose, signed

_LISTED = 6


def earlier_name(changes: Changes) -> str:
    latest = when(changes.panel, changes.known - 1)
    return "the earlier report's forecast" if changes.published else f"the forecast from {latest}"


def how_it_did(changes: Changes) -> str:
    panel, earlier = changes.panel, earlier_name(changes)
    if (outcome := changes.outcome) is None:
        return f"No price has come in to set against {earlier}."
    miss, scored = outcome.market_miss, int(np.isfinite(outcome.miss).sum())
    level = f"{abs(miss):.1%} {'above' if miss > 0 else 'below'}" if round(miss, 3) else "level with"
    if scored == 1:
        held = f"{'inside' if outcome.held else 'outside'} its 80% range"
    else:
        held = f"inside its 80% range in {'all' if outcome.held == 1 else f'{outcome.held:.0%} of'} regions"
    return f"Prices for {when(panel, outcome.column)} came in {level} {earlier}, and {held}."


def how_it_moved(changes: Changes) -> str:
    if (step := changes.step) is None:
        return "The two forecasts are too far apart in time to be compared."
    market, period = changes.of_market(step), when(changes.panel, changes.panel.length + step)
    change, parts = market["change"], ""
    move = f"was {'raised' if change > 0 else 'lowered'} by {abs(change):.1%}" if round(change, 3) else "is unchanged"
    if any(round(market[part], 3) for part in list(PARTS)[1:]):
        parts = ": " + in_prose([f"{signed(market[part])} from {words}" for part, words in PARTS.items()])
    return f"The forecast for {period} {move}{parts}."


def movers(analysis: Parts) -> np.ndarray:
    """The rows of the ranked regions whose forecasts moved, by enough to show, the most first."""
    changes, rows = analysis.changes, analysis.ranked
    if changes is None or changes.step is None or len(changes.panel.regions) < 2:
        return rows[:0]
    size = np.abs(changes.of_regions(changes.step)["change"][rows])
    return rows[np.argsort(-size, kind="stable")][: (size.round(3) > 0).sum()]


def changes_section(analysis: Parts) -> dict[str, Any] | None:
    if (changes := analysis.changes) is None:
        return None
    panel, step, outcome = changes.panel, changes.step, changes.outcome
    sentences, moved, rows = [how_it_did(changes)], {}, movers(analysis)[:_LISTED]
    if outcome and (scored := np.isfinite(outcome.miss)).sum() > 1:
        sentences.append(f"The median region's miss was {np.median(np.abs(outcome.miss[scored])):.1%}.")
    sentences.append(how_it_moved(changes))
    if step is not None and len(panel.regions) > 1:
        moved = changes.of_regions(step)
        up, down = (int((sign * moved["change"].round(3) > 0).sum()) for sign in (1, -1))
        sentences.append(f"It went up in {counted(up, 'region')} and down in {down:,}.")
    split = changes.published or any((np.abs(moved[part][rows]) >= 5e-4).any() for part in list(PARTS)[1:] if moved)
    return {
        "text": " ".join(sentences),
        "published": changes.published,
        "known": when(panel, changes.known - 1),
        "newest": outcome and when(panel, outcome.column),
        "period": when(panel, panel.length + (step or 0)),
        "parts": PARTS if split else {},
        "supposing": bool(panel.scenario),
        "rows": [
            {"key": panel.regions[row], "name": panel.shown_names[row], "miss": outcome and outcome.miss[row]}
            | {name: values[row] for name, values in moved.items()}
            for row in rows
        ],
    }
