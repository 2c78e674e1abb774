"""Each region's path, given a scenario."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from dwellcast.downside.past import Logs
from dwellcast.downside.paths import Draws, Paths, Rows
from dwellcast.downside.scenarios import Scenario
from dwellcast.downside.settings import StressSettings
from dwellcast.forecasting.totals import aggregates
from dwellcast.forecasting.windows.log_panel import LogPanel

Changes = Float[np.ndarray, "series period"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Stress:
    """In logs, from today's underlying price."""

    description: str
    regions: Changes
    deviation: Changes
    """Of each region around its path, from all that the scenario leaves open."""
    totals: Changes
    """The whole market, then each group."""

    @property
    def length(self) -> int:
        return self.totals.shape[1]

    @property
    def worst(self) -> int:
        """The step at which the market is lowest; the last, if it never falls."""
        return int(self.totals[0].argmin()) if self.totals[0].min() < 0 else self.length - 1

    def draws(self, paths: Paths, rows: Rows) -> Draws:
        """[region, path] changes at the `worst` step, which go together among neighbours as the paths' do."""
        errors = paths.apart_from_market(rows)[:, min(self.worst, paths.forecast.horizon - 1)]
        return self.regions[rows, self.worst, None] + self.deviation[rows, self.worst, None] * errors


def stressed(paths: Paths, past: Logs, scenario: Scenario) -> Stress:
    """A region departs from its forecast in proportion to its past swings:

        change = forecast change + swing * push

    The push, one number for each period, is that which puts the market's mean price on the scenario's path.
    """
    means, today, settings = aggregates(paths.forecast.panel), paths.today, StressSettings()
    swing, steps = swings(paths.history, past, settings)[:, None], np.arange(len(scenario.market))
    within = np.minimum(steps, paths.forecast.horizon - 1)
    own = (paths.deviation() * np.sqrt(1 - paths.loadings.market[:, None] ** 2))[:, within]
    own *= np.sqrt((steps + 1) / (within + 1))

    def totals(changes: Changes, count: int | None = None) -> Changes:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(
                np.vstack([mean(today[:, None] * np.exp(changes)) / mean(today[:, None]) for mean in means[:count]])
            )

    if scenario.regions is None:
        centre, push = np.log1p(paths.forecast.columns["change"][:, within]), np.zeros(len(steps))
        for _ in range(8):  # Newton's method, on a convex function that is nearly a line.
            market, nudged = (totals(centre + swing * (push + nudge), 1)[0] for nudge in (0, 1e-4))
            push -= (market - scenario.market) * 1e-4 / (nudged - market)
        changes, deviation = centre + swing * push, np.hypot(own, settings.doubt * push)
    else:
        known = np.isfinite(scenario.regions)
        changes = np.where(known, scenario.regions, swing * scenario.market)
        deviation = np.where(known, 0, np.hypot(own, settings.doubt * scenario.market))
    changes = np.where(np.isnan(today)[:, None], np.nan, changes)
    return Stress(description=scenario.description, regions=changes, deviation=deviation, totals=totals(changes))


def swings(history: LogPanel, past: Logs, settings: StressSettings) -> Float[np.ndarray, " region"]:
    """The deviation of each region's two-year changes over the usual region's, shrunk toward one."""
    year, seen = history.per_year, history.seen[:, 0]
    span, recent = min(2 * year, history.length // 2), np.s_[:, -settings.memory_years * year :]
    seen = (seen[:, span:] & seen[:, :-span])[recent]
    deviation = np.ma.masked_array((past[:, span:] - past[:, :-span])[recent], ~seen).std(1).filled(0)
    years = seen.sum(1) / year
    usual = np.average(deviation, weights=years + 1e-9)
    trust = settings.trust * years / (years + settings.prior_years)
    return 1 + trust * ((deviation + 1e-6) / (usual + 1e-6) - 1)
