"""The default detector: EGCN on what a region's neighbours do not explain, with a scan beside the entropy channels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Bool, Float

from dwellcast import progress
from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Grid, Panel
from dwellcast.detection import robust
from dwellcast.detection.changes import LocalChanges, split_market
from dwellcast.detection.comparison import Comparison
from dwellcast.detection.detector import Detector
from dwellcast.detection.egcn.expectation import reconstruction_errors
from dwellcast.detection.egcn.peaks import Peaks, Residual, best_stretches
from dwellcast.detection.egcn.residuals import Residuals, regress_on_neighbours
from dwellcast.detection.egcn.scan import Channel, scan
from dwellcast.detection.egcn.whitening import Whitening
from dwellcast.detection.episodes import BOX, NONE, SCHEMA, TURBULENCE
from dwellcast.detection.graph import Graph
from dwellcast.detection.groups import group_episodes, net_of_groups
from dwellcast.detection.result import Scores
from dwellcast.detection.thresholds import Fixed, Threshold
from dwellcast.errors import DwellcastError


class _View(NamedTuple):
    """One target at the periods in which some regions report. It judges those regions, against all that it holds."""

    target: str
    logs: Grid
    frequency: Frequency
    offset: int
    """The panel's column of the first period."""
    judges: Bool[np.ndarray, " region"]
    whole: bool = False
    """Whether it holds all that the panel has of the target."""


@dataclass(frozen=True, kw_only=True)
class Egcn(Detector):
    """A region's score is that of its worst episode: how far it stands above other regions' worst, in deviations."""

    name = "egcn"

    threshold: Threshold = Fixed(score=5.0)  # noqa: RUF009
    neighbours: int = 24
    alpha: float = 0.5
    """The weight of closeness in an edge; the rest is correlation's."""
    months: int = 18
    """The window of the kernel densities."""
    entropy: bool = True
    scan: bool = True
    """Either family of channels can be switched off, to see what it adds."""

    def __post_init__(self) -> None:
        self._require(neighbours=0, months=6)
        if not (0 <= self.alpha <= 1 and (self.entropy or self.scan)):
            raise DwellcastError("egcn needs an alpha from 0 to 1, and at least one of `entropy` and `scan`.")

    def score(self, panel: Panel, logs: Float[np.ndarray, "target region period"]) -> Scores:
        views = [view for pair in zip(panel.targets, logs, strict=True) for view in _views(*pair, panel.frequency)]
        score, judged = np.zeros(len(panel.regions)), np.zeros(len(panel.regions), bool)
        if not views:
            return Scores(score=score, judged=judged, episodes=NONE, groups=NONE)

        year = panel.frequency.per_year
        grids = {target: logs[panel.targets.index(target)] for target in dict.fromkeys(view.target for view in views)}
        changes = {target: split_market(grid, year, self.settings) for target, grid in grids.items()}
        peaks: list[Peaks] = []
        graphs: dict[str, Graph] = {}
        for view in progress.track(views, "Comparing regions with their neighbours"):
            per_year = view.frequency.per_year
            local = changes[view.target] if view.whole else split_market(view.logs, per_year, self.settings)
            rest = regress_on_neighbours(
                local, panel.coordinates, per_year, self.settings, edges=self.neighbours, alpha=self.alpha
            )
            peaks += self._peaks(view, rest, panel.frequency)
            graphs[view.target] = graphs.get(view.target, rest.graph).with_rows(view.judges, rest.graph)
            judged |= view.judges & rest.seen.any(1)

        found = self._worth_measuring(best_stretches(peaks, year, self.settings))
        parts = [self._episodes(found, panel, target, graphs[target], changes[target]) for target in graphs]
        episodes, groups = (pl.concat(tables) for tables in zip(*parts, strict=True))
        np.maximum.at(score, episodes["row"].to_numpy(), episodes["score"].to_numpy())
        return Scores(score=score, judged=judged, episodes=episodes, graphs=graphs, groups=groups, changes=changes)

    def _peaks(self, view: _View, rest: Residuals, frequency: Frequency) -> Iterator[Peaks]:
        """With their dates in the panel's own periods."""
        residual = Residual(view.target, rest, view.frequency.periods_in(3), self.settings)
        step = view.frequency.value // frequency.value
        target_weight = self.settings.volume_weight if view.target == "volume" else 1
        # A line across a gap draws one figure's noise out into a move, so a series with gaps needs more evidence.
        completeness = robust.mean(rest.seen, robust.spanned(rest.seen)) ** self.settings.completeness_power
        for channel, weight in self._channels(rest, view.frequency):
            peaks = residual.peaks(channel._replace(evidence=channel.evidence * completeness), weight * target_weight)
            yield peaks._replace(
                first=view.offset + step * peaks.first, length=step * (peaks.length - 1) + 1, judged=view.judges
            )

    def _channels(self, rest: Residuals, frequency: Frequency) -> Iterator[tuple[Channel, float]]:
        settings, window = self.settings, max(frequency.periods_in(self.months), 4)
        whitening = Whitening.fit(rest.changes, rest.seen, frequency.per_year, settings)
        errors = reconstruction_errors(
            whitening(rest.changes), rest.seen, rest.graph, settings, window=window, quarter=frequency.periods_in(3)
        )
        if self.scan:
            for channel in scan(errors.innovations, rest.seen, whitening, rest.graph, frequency, settings):
                yield channel, settings.spike_weight if (channel.shape, channel.length) == (BOX, 1) else 1
        if self.entropy:
            # A window is dated by its first period. Divergence counts only where entropy rose, not where calm returned.
            rose = errors.entropy > np.roll(errors.entropy, window, axis=1)
            weighted = (errors.entropy, settings.entropy_weight), (errors.divergence * rose, settings.divergence_weight)
            for error, weight in weighted:
                yield Channel(TURBULENCE, window, np.roll(np.maximum(error, 0), 1 - window, axis=1) * rest.seen), weight

    def _worth_measuring(self, found: pl.DataFrame) -> pl.DataFrame:
        """Each region's best stretch, and its others unless they are far from being flagged."""
        best = pl.col("row").is_first_distinct()
        return found.filter(best | (pl.col("score") > self.threshold.level(found.filter(best)["score"].to_numpy()) / 2))

    def _episodes(
        self, found: pl.DataFrame, panel: Panel, target: str, graph: Graph, local: LocalChanges
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """One target's episodes: the regions', and the groups'."""
        comparison = Comparison(panel, target, graph, self.settings)
        groups = group_episodes(local, comparison.logs, graph, target, panel.frequency, self.settings)
        episodes = self._discounted(comparison.episodes(found.filter(target=target)), target)
        return net_of_groups(episodes, groups, comparison.logs, panel.frequency), groups

    def _discounted(self, episodes: pl.DataFrame, target: str) -> pl.DataFrame:
        """A move must be material against the named neighbours too, as it was against the regression on them all."""
        if episodes.is_empty():
            return NONE
        least = pl.when(kind=TURBULENCE).then(self.settings.material(target, turbulence=True))
        named = (pl.col("size") / 100).log1p().abs() / least.otherwise(self.settings.material(target))
        discounted = pl.col("score") * (named / pl.col("materiality")).clip(upper_bound=1)
        return episodes.with_columns(score=discounted).select(*SCHEMA)


def _views(target: str, logs: Grid, frequency: Frequency) -> Iterator[_View]:
    """A quarterly series in a monthly panel is judged by quarters, against the other regions in its own months."""
    seen, step = np.isfinite(logs), frequency.periods_in(3)
    phases = np.stack([seen[:, offset::step].any(1) for offset in range(step)], axis=1)
    quarterly = (phases.sum(1) == 1) & (step > 1)
    others = np.where(quarterly[:, None], np.nan, logs)
    views = [_View(target, others, frequency, 0, seen.any(1) & ~quarterly, whole=not quarterly.any())]
    for offset in range(step):
        views.append(_View(target, logs[:, offset::step], Frequency.QUARTERLY, offset, quarterly & phases[:, offset]))
    return (view for view in views if view.judges.any() and np.isfinite(view.logs).any(1).sum() > 1)
