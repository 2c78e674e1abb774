"""From a model's forecast logs and their bands to the columns and notes of the table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dwellcast.data.panel import TARGETS, Panel
from dwellcast.forecasting.bands import PERCENTS, Band, Grid
from dwellcast.forecasting.underlying import Underlying
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.forecasting.windows.window import from_logs
from dwellcast.wording import counted, listed


class Bases(NamedTuple):
    """The log prices that a forecast is compared with."""

    year_before: Grid
    today: Float[np.ndarray, " region"]
    """The underlying price."""
    change: Grid
    """Of the underlying price since today."""


def band_columns(
    logs: Float[np.ndarray, "region target horizon"], bands: Sequence[Band], levels: Sequence[float]
) -> dict[str, Grid]:
    """Each target, and its edges at 80%, 95% and the other `levels`."""
    paths = {"": logs}
    for percent in sorted({*PERCENTS, *levels}):
        low, high = logs + np.stack([band.edges(percent) for band in bands], axis=2)
        paths |= {f"_lo{percent:g}": low, f"_hi{percent:g}": high}
    return {
        target + suffix: from_logs(path)[:, t] if t < len(bands) else np.full_like(logs[:, 0], np.nan)
        for t, target in enumerate(TARGETS)
        for suffix, path in paths.items()
    }


def change_columns(logs: Grid, band: Band, bases: Bases, underlying: Underlying) -> dict[str, Grid]:
    """The price's growth on a year earlier and its change from today, each with the chance that it is negative."""
    year, steps, growth = underlying.season.shape[1], np.arange(logs.shape[1]), logs - bases.year_before
    # Beyond a year both ends of the growth are forecasts, and the error that they share cancels.
    shared = band.scale[:, np.maximum(steps - year, 0)] * (steps >= year)
    yearly = np.sqrt(np.maximum(band.scale**2 - shared**2, band.scale[:, np.minimum(steps, year - 1)] ** 2))
    return {
        "growth": np.expm1(growth),
        "chance_of_fall": band.chance_below(-growth * band.scale / yearly),
        "underlying_price": np.exp(bases.today)[:, None] * np.ones(len(steps)),
        "change": np.expm1(bases.change),
        "chance_below_today": band.chance_below(-bases.change / underlying.lasting_share(band)),
    }


def region_notes(panel: Panel, history: LogPanel) -> tuple[str | None, ...]:
    notes: list[list[str]] = [[] for _ in panel.regions]
    for t, noun in enumerate(("price", "sales count")[: len(panel.targets)]):
        if t == len(history.panel.targets):
            for note in notes:
                note.append("too few sales counts when the model was fitted")
            continue
        count, last = history.count[:, t], history.source[:, t, -1]
        for row in np.flatnonzero(count == 0):
            notes[row].append(f"no {noun}s")
        for row in np.flatnonzero((count > 0) & (count < history.per_year)):
            notes[row].append(f"short: only {counted(count[row], noun)}, so its band is widened")
        for row in np.flatnonzero((count > 0) & (last < panel.length - 1)):
            notes[row].append(f"stale: last {noun} in {panel.label(last[row])}")
    if unused := [name for name in panel.covariates if name not in history.panel.covariates]:
        for note in notes:
            note.append(f"the model was fitted without {listed(unused)}")
    first = int(panel.frequency.number(panel.start))
    rows = {region: row for row, region in enumerate(panel.regions)}
    for each in panel.corrections or ():
        what = (
            f"{each.target} {'rescaled before' if each.factor else 'set aside in'} {panel.label(each.period - first)}"
        )
        if each.region is None:
            for note in notes:
                note.append(what)
        elif each.region in rows and each.period - first >= panel.length - history.per_year:
            notes[rows[each.region]].append(what)
    return tuple("; ".join(note) or None for note in notes)
