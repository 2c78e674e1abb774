"""What the verbs make of Sales: a regional panel, now and as it stood at earlier cutoffs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from dwellcast.data.gaps import carried_forward
from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.data.screening import screened

if TYPE_CHECKING:
    from dwellcast.evaluation.backtest import Vintage


def as_panel(data: Panel | Sales) -> Panel:
    """A panel, or the constant-quality regional index of sales, screened for impossible values."""
    if isinstance(data, Panel):
        return screened(data)
    from dwellcast.reconstruction.index import regional_panel

    return screened(regional_panel(data))


def about_prices(data: Panel | Sales) -> list[str]:
    """For sales, a sentence on how `as_panel` measures their prices."""
    if isinstance(data, Panel):
        return []
    from dwellcast.reconstruction.index import describe

    return [describe(data)]


def vintages(data: Panel | Sales, panel: Panel) -> Callable[[int], Vintage]:
    """Later data revise an index and what screening finds, so each cutoff gets its own panel, and truth on its base."""
    from dwellcast.evaluation.backtest import Vintage

    def vintage(length: int) -> Vintage:
        known = as_panel(data.head(length) if isinstance(data, Panel) else data.before(panel.day(length)))
        truth = panel.select(panel.rows_of(known.regions))
        if isinstance(data, Panel):
            rebased = np.nan_to_num(carried_forward(truth.price[:, :length] / known.price)[:, -1], nan=1)
        else:
            from dwellcast.reconstruction.index import chain

            rebased = chain(known, panel)
        return Vintage(known, replace(truth, price=truth.price / rebased[:, None]))

    return vintage
