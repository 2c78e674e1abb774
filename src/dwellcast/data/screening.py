"""Values that no market could have produced are set aside, and changes of unit or base are spliced.

Only the panel that is given is looked at, so a backtest screens each cutoff afresh.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
from jaxtyping import Bool, Float
from numpy.lib.stride_tricks import sliding_window_view

from dwellcast.data.gaps import last_seen
from dwellcast.data.medians import median, robust_deviation
from dwellcast.data.panel import Correction, Grid, Panel
from dwellcast.wording import counted, listed, money


@dataclass(frozen=True, kw_only=True)
class Screen:
    """Sizes are in logs. The least sizes lie above the real moves of fifty years of national and metro indices."""

    deviations: float = 8
    """How far beyond a series' usual change an impossible one lies."""
    least_price: float = 0.4
    """A fall of 30% is 0.36, and is believed even if it takes one period."""
    most_price: float = 2.0
    """The medians of a few sales are wild, but a slipped digit, 2.3, is never believed."""
    least_volume: float = 2.0
    per_year_of_gap: float = 0.2
    """What a region can gain on its market while it is not observed."""
    run: int = 3
    """Up to this many odd values in a row are errors. More are a new level."""
    regional_step: float = 1.1
    """A new level in one region is believed up to this, a factor of three."""
    shared_step: float = 0.17
    """The largest step that a whole market is believed to take from one period to the next, beyond those round it."""
    least_regions: int = 3
    """With fewer, there is no market to compare a region with, and its steps count as shared."""


_SCREENED: WeakKeyDictionary[Panel, Panel] = WeakKeyDictionary()


def screened(panel: Panel) -> Panel:
    """The panel as the verbs take it, with `corrections` saying what was changed. It is never screened twice."""
    if panel.corrections is None and panel not in _SCREENED:
        _SCREENED[panel] = _corrected(panel, Screen())
    return _SCREENED.get(panel, panel)


def _corrected(panel: Panel, screen: Screen) -> Panel:
    logs, year = np.log(panel.price), panel.frequency.per_year
    splices, found = _shared_steps(logs, year, screen)
    wrong, steps = _oddities(logs + splices, year, screen, screen.least_price, screen.most_price)
    splices += _before(steps)
    found += [Correction("price", panel.regions[r], int(c), factor=np.exp(steps[r, c])) for r, c in np.argwhere(steps)]
    changed = {"price": np.where(wrong, np.nan, panel.price * np.exp(splices))}
    masks = {"price": wrong}
    if panel.volume is not None:
        odd = _oddities(np.log1p(panel.volume), year, screen, screen.least_volume, np.inf)[0]
        masks["volume"] = odd & (panel.volume > 0)  # Any market can stand still.
        changed["volume"] = np.where(masks["volume"], np.nan, panel.volume)
    for target, mask in masks.items():
        values = getattr(panel, target)
        found += [Correction(target, panel.regions[r], int(c), value=values[r, c]) for r, c in np.argwhere(mask)]
    first = int(panel.frequency.number(panel.start))
    corrections = tuple(each._replace(period=first + each.period) for each in found)
    return replace(panel, corrections=corrections, **changed)  # type: ignore[arg-type]


def correction_lines(panel: Panel) -> list[str]:
    """What screening changes in this panel, in sentences."""
    corrections, names = screened(panel).corrections or (), dict(zip(panel.regions, panel.shown_names, strict=True))

    def when(correction: Correction) -> str:
        return panel.frequency.label(panel.frequency.day(correction.period))

    def step(correction: Correction) -> str:
        return f"a factor of {correction.factor:.3g} in {when(correction)}"

    lines = []
    for target, noun in (("price", "price"), ("volume", "sales count")):
        if own := [each for each in corrections if each.target == target and each.factor is None]:
            shown = listed(
                (f"{names[c.region or '']} in {when(c)} ({money(c.value or 0, None)})" for c in own), 5, "; "
            )
            lines.append(f"Set aside {counted(len(own), noun)} that no market could have produced: {shown}.")
    spliced = "That is taken for a change of unit or base, and earlier prices are rescaled to the new one."
    if shared := [step(each) for each in corrections if each.region is None]:
        lines.append(f"Prices step by {listed(shared, 5, '; ')}, in all regions together. {spliced}")
    if regional := [f"{names[each.region]} by {step(each)}" for each in corrections if each.region and each.factor]:
        lines.append(f"Prices step in {listed(regional, 5, '; ')}. {spliced}")
    return lines


def _changes(logs: Grid) -> tuple[Grid, Grid]:
    """Each observation's change from the one before it, or NaN; and the periods between the two."""
    periods = np.arange(logs.shape[1])
    before = last_seen(~np.isnan(logs))[:, np.maximum(periods - 1, 0)]
    return np.where(before < periods, logs - np.take_along_axis(logs, before, 1), np.nan), periods - before


def _market_changes(changes: Grid, gaps: Grid, screen: Screen) -> Float[np.ndarray, " period"]:
    """The median change of the regions that span the market's own last gap; NaN where they are too few."""
    spanning = np.where(gaps == median(np.where(np.isnan(changes), np.nan, gaps), 0), changes, np.nan)
    return np.where((~np.isnan(spanning)).sum(0) >= screen.least_regions, median(spanning, 0)[0], np.nan)


def _round_each(values: Float[np.ndarray, " period"], offsets: np.ndarray) -> Float[np.ndarray, " period"]:
    """The median of the values at these distances from each period, or zero."""
    reach = np.abs(offsets).max()
    windows = sliding_window_view(np.pad(values, reach, constant_values=np.nan), 2 * reach + 1)
    return np.nan_to_num(median(windows[:, reach + offsets], 1)[:, 0])


def _shared_steps(logs: Grid, year: int, screen: Screen) -> tuple[Grid, list[Correction]]:
    """What to add to the logs to undo the steps of the whole market, and those steps."""
    changes, gaps = _changes(logs)
    market = _market_changes(changes, gaps, screen)
    # step = the market's change - its season - the changes round it
    adjusted = market - _round_each(market, year * np.array([-4, -3, -2, -1, 1, 2, 3, 4]))
    step = adjusted - _round_each(adjusted, np.array([-3, -2, -1, 1, 2, 3]))
    span = np.nan_to_num(median(np.where(np.isnan(changes), np.nan, gaps - 1), 0)[0]) / year
    limit = np.fmax(screen.deviations * robust_deviation(step, 0), screen.shared_step) + screen.per_year_of_gap * span
    steps, found = np.zeros(logs.shape), []
    for column in np.flatnonzero((np.abs(step) > limit) & (np.abs(market) > limit)):
        own = changes[:, column] - market[column]
        usual = robust_deviation((changes - market).ravel(), 0)
        decade = np.log(10) * np.round(step[column] / np.log(10))
        size = decade if abs(step[column] - decade) < 0.1 else step[column]
        # An index that is rebased to 100 in every region steps by another factor in each.
        steps[:, column] = size + np.nan_to_num(own) * (robust_deviation(own, 0) > 3 * usual)
        found.append(Correction("price", None, int(column), factor=np.exp(size)))
    return _before(steps), found


def _before(steps: Grid) -> Grid:
    """At each period, the sum of the later steps."""
    return steps[:, ::-1].cumsum(1)[:, ::-1] - steps


def _oddities(
    logs: Grid, year: int, screen: Screen, least: float, most: float
) -> tuple[Bool[np.ndarray, "region period"], Grid]:
    """The impossible values; and the impossible steps to a new level, zero elsewhere. Both are against the market."""
    changes, gaps = _changes(logs)
    market = _market_changes(changes, gaps, screen)
    local = logs - np.nancumsum(market)
    changes = _changes(local)[0]
    changes -= np.nan_to_num(median(changes, 1))
    limits = np.clip(screen.deviations * np.nan_to_num(robust_deviation(changes, 1)), least, most)
    jumps = np.abs(changes) > limits + screen.per_year_of_gap * (gaps - 1) / year
    believed = screen.regional_step if np.isfinite(market).any() else least

    wrong, steps, near = np.zeros(logs.shape, bool), np.zeros(logs.shape), np.arange(-screen.run, screen.run + 1)
    for row in np.flatnonzero(jumps.any(1)):
        seen = np.flatnonzero(~np.isnan(local[row]))
        values, limit = local[row, seen], 0.75 * limits[row, 0]
        # The nearest values in time, which at either end all lie on one side.
        windows = np.median(sliding_window_view(values, min(len(near), len(seen))), axis=1)
        usual = windows[np.clip(np.arange(len(seen)) - screen.run, 0, len(windows) - 1)]
        by_a_jump = np.isin(np.arange(len(seen)), np.flatnonzero(jumps[row, seen])[:, None] + near[:-1])
        wrong[row, seen] = odd = by_a_jump & (np.abs(values - usual) > limit)
        seen, values = seen[~odd], values[~odd]
        allowed = max(believed, limits[row, 0]) + screen.per_year_of_gap * (np.diff(seen) - 1) / year
        for at in 1 + np.flatnonzero(np.abs(np.diff(values)) > allowed):
            lasting = np.median(values[at : at + screen.run]) - np.median(values[max(at - screen.run, 0) : at])
            steps[row, seen[at]] = (values[at] - values[at - 1]) * (abs(lasting) > 0.75 * allowed[at - 1])
    return wrong, steps
