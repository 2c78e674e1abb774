"""What the verbs make of Sales: a regional panel, now and as it stood at earlier cutoffs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales

if TYPE_CHECKING:
    from dwellcast.evaluation.backtest import Vintage


def as_panel(data: Panel | Sales) -> Panel:
    """A panel as it is; for sales, their constant-quality regional index."""
    if isinstance(data, Panel):
        return data
    from dwellcast.reconstruction.index import regional_panel

    return regional_panel(data)


def about_prices(data: Panel | Sales) -> list[str]:
    """For sales, a sentence on how `as_panel` measures their prices."""
    if isinstance(data, Panel):
        return []
    from dwellcast.reconstruction.index import describe

    return [describe(data)]


def vintages(data: Panel | Sales, panel: Panel) -> Callable[[int], Vintage] | None:
    """Later sales revise an index, so each cutoff gets its own, and the truth is rebased to that one's level."""
    if isinstance(data, Panel):
        return None
    from dwellcast.evaluation.backtest import Vintage
    from dwellcast.reconstruction.index import chain

    def vintage(length: int) -> Vintage:
        known = as_panel(data.before(panel.day(length)))
        truth = panel.select(panel.rows_of(known.regions))
        return Vintage(known, replace(truth, price=truth.price / chain(known, panel)[:, None]))

    return vintage
