"""What a stress supposes: a path of the whole market, in words or from a file, or a past episode of the data."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Panel
from dwellcast.downside.past import price_history, underlying_logs
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import MOST_YEARS_AHEAD
from dwellcast.phrases import Change, parse_change
from dwellcast.reading.cells import spellings
from dwellcast.reading.options import TableSource
from dwellcast.reading.surroundings.national_path import NationalPath, read_national_path
from dwellcast.reading.surroundings.series import split
from dwellcast.wording import counted, quoted

_SUBJECT = {r"(?:the )?(?:whole |national )?(?:(?:housing )?market|(?:house |home )?prices?|hpi)|": "market"}
_USUAL_MONTHS = 24
_AS_IT_WAS = 0.05
"""A file's last year before today is history if it is this close to the market's, in logs."""


class Scenario(NamedTuple):
    """Log changes from today, for each period that follows."""

    description: str
    market: Float[np.ndarray, " period"]
    regions: Float[np.ndarray, "region period"] | None = None
    """For a replay. NaN for a region that had no prices then, which follows `market`."""


def shock(given: TableSource, panel: Panel) -> Scenario:
    """From "market down 25% over two years", or from a table with a national path."""
    if isinstance(given, str) and not Path(str(split(given)[0])).expanduser().exists():
        change = parse_change(" ".join(given.split()), _SUBJECT)
        if change is None or change.points:
            raise DwellcastError(
                f'--shock {quoted(given)} is neither a file nor a change such as "market down 25% over two years".'
            )
        return _in_words(change, panel)
    return _from_path(read_national_path(given), panel)


def replay(given: str, panel: Panel) -> Scenario:
    """From "2007..2011": each region's changes over those periods, counted from the one before them."""
    ends = [spellings.period(text) for text in str(given).split("..")]
    first, last = ends[0], ends[-1]
    if len(ends) > 2 or first is None or last is None:
        raise DwellcastError(
            f"--replay {quoted(given)}: write two years or periods, as in 2007..2011 or 2007-10..2009-03."
        )
    frequency, start = panel.frequency, int(panel.frequency.number(panel.start))
    begin = int(frequency.number(first.start)) - start
    end = int(Frequency.MONTHLY.number(last.start) + last.months - 1) // frequency.value - start
    base = max(begin - 1, 0)
    # The last year that is named may be the one under way.
    if begin < 0 or end >= panel.length + last.months // frequency.value - 1 or min(end, panel.length - 1) <= base:
        raise DwellcastError(
            f"--replay {given}: name an earlier and a later date within the data, "
            f"which run from {panel.label(0)} to {panel.label(panel.length - 1)}."
        )
    end, history, year = min(end, panel.length - 1), price_history(panel), frequency.per_year
    _check_length((end - base) * frequency.value, f"--replay {given}")
    logs, seen = underlying_logs(history), history.seen[:, 0]
    present = seen[:, max(base - year // 2, 0) : base + year // 4 + 1].any(1) & seen[
        :, max(end - year // 2, base + 1) :
    ].any(1)
    if not present.any():
        raise DwellcastError(f"--replay {given}: no region has prices at both its start and its end.")
    changes = np.where(present[:, None], logs[:, base + 1 : end + 1] - logs[:, base, None], np.nan)
    description = f"each region's changes from {panel.label(base)} to {panel.label(end)}, again from today"
    if absent := int((~present & seen.any(1)).sum()):
        description += f"; the market's for {counted(absent, 'region')} without prices then"
    return Scenario(description, changes[present].mean(0), changes)


def _in_words(change: Change, panel: Panel) -> Scenario:
    """At a steady rate."""
    months = _USUAL_MONTHS if change.months is None else change.months
    if change.size <= -1:
        raise DwellcastError("--shock: the market cannot fall by 100% or more.")
    _check_length(months, "--shock")
    periods = -(-months // panel.frequency.value)
    what = f"{'down' if change.size < 0 else 'up'} {100 * abs(change.size):g}%"
    path = np.log1p(change.size) * np.arange(1, periods + 1) / periods
    return Scenario(f"the market {what} over {counted(periods, panel.frequency.noun)}", path)


def _from_path(path: NationalPath, panel: Panel) -> Scenario:
    """A path that runs through today as prices really did keeps its dates. Any other is moved to start today."""
    step, months = panel.frequency.value, path.months
    today = int(Frequency.MONTHLY.number(panel.day(panel.length))) - 1
    if path.has_start is False:
        raise DwellcastError(
            f"{path.name}: its first row is already within the scenario, and may hold a fall. "
            "Add the row before it, from the historical data, with Actual as its scenario."
        )
    if path.has_start is None and months[0] > today + 2:
        raise DwellcastError(
            f"{path.name}: the path begins after the data end, and its first row may already hold a fall. "
            f"Add a row dated {panel.label(panel.length - 1)} with the level that it starts from, or start it at 100."
        )
    start = today if months[0] < today < months[-1] and _is_history(path, today, panel) else int(months[0])
    _check_length(months[-1] - start, path.name, " Keep the scenario's rows, and the one before them.")
    logs = np.interp(np.arange(start, months[-1] + step, step), months, path.logs)
    since = Frequency.MONTHLY.label(Frequency.MONTHLY.day(start))
    moved = "" if start == today else ", taken as today"
    return Scenario(f"{path.heading} in {path.name}, from its level in {since}{moved}", logs[1:] - logs[0])


def _is_history(path: NationalPath, today: int, panel: Panel) -> bool:
    step = panel.frequency.value
    back = min(min(today - int(path.months[0]), 12) // step, panel.length - 1)
    logs = underlying_logs(price_history(panel))
    before, now = np.interp([today - back * step, today], path.months, path.logs)
    as_it_was = abs(now - before - np.nanmean(logs[:, -1] - logs[:, -1 - back])) < _AS_IT_WAS
    return bool(as_it_was) and today - path.months[0] >= 12


def _check_length(months: int, name: str, advice: str = "") -> None:
    if not 1 <= months <= 12 * MOST_YEARS_AHEAD:
        raise DwellcastError(
            f"{name}: the stress would last {counted(int(months), 'month')}; "
            f"it must be from one month to {MOST_YEARS_AHEAD} years.{advice}"
        )
