"""What a region's episode is measured against: a few named neighbours or, without any, the market."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from dwellcast.data.panel import Grid, Panel
from dwellcast.detection import robust
from dwellcast.detection.changes import judged_logs
from dwellcast.detection.episodes import NONE, RAMP, Paths, measured
from dwellcast.detection.graph import Graph
from dwellcast.detection.settings import DetectionSettings

NAMED = 3
Named = Int[np.ndarray, "episode named"]
"""Rows of the panel; -1 where there are fewer than `NAMED`."""
_CHUNK = 512


class Comparison:
    """For one target."""

    def __init__(self, panel: Panel, target: str, graph: Graph | None, settings: DetectionSettings) -> None:
        self._frequency, self._target, self._graph, self._settings = panel.frequency, target, graph, settings
        values = getattr(panel, target)
        self.logs: Grid = np.log(np.maximum(values, 0.5) if target == "volume" else values)
        """Of the figures as a reader has them. A count of zero is taken as half a sale."""

    def episodes(self, found: pl.DataFrame) -> pl.DataFrame:
        """The stretches that were found in regions, each with its `row`, dated and measured."""
        parts = [NONE]
        for part in found.iter_slices(_CHUNK):
            rows = part["row"].to_numpy()
            named = self.neighbours(rows, part["first"].to_numpy(), part["last"].to_numpy())
            part = part.with_columns(compared=pl.Series(named).arr.to_list().list.filter(pl.element() >= 0))
            parts.append(
                measured(part, self.logs[rows], self.path(named), self._target, self._frequency, self._settings)
            )
        return pl.concat(parts, how="diagonal")

    def neighbours(self, rows: np.ndarray, first: np.ndarray, last: np.ndarray) -> Named:
        """Those with the heaviest edges that have figures when the region has, from the quarter before `first`."""
        if self._graph is None:
            return self.closest(rows)
        periods, quarter = np.arange(self.logs.shape[1]), self._frequency.periods_in(3)
        wanted = self._seen[rows] & (periods >= first[:, None] - quarter) & (periods <= last[:, None])
        others = self._graph.neighbours[rows]
        shared = self._seen[others] & wanted[:, None]
        covering = shared.sum(2) >= self._settings.least_coverage * wanted.sum(1, keepdims=True)
        before = wanted & (periods < first[:, None])
        based = (shared & before[:, None]).sum(2) == before.sum(1, keepdims=True)
        return self.closest(rows, covering & based)

    def closest(self, rows: np.ndarray, usable: np.ndarray | bool = True) -> Named:
        """Those with the heaviest edges, among the `usable` edges."""
        named = np.full((len(rows), NAMED), -1)
        if self._graph is not None:
            others = np.where(usable & (self._graph.weights[rows] > 0), self._graph.neighbours[rows], -1)
            order = np.argsort(others < 0, axis=1, kind="stable")[:, :NAMED]
            named[:, : order.shape[1]] = np.take_along_axis(others, order, 1)
        return named

    def path(self, named: Named) -> Paths:
        """The mean of the named regions' logs, NaN where any lacks a figure; the market's where none is named."""
        present = named >= 0
        total = np.where(present[..., None], self.logs[named], 0).sum(1)
        paths = total / np.maximum(present.sum(1, keepdims=True), 1)
        return paths if present[:, 0].all() else np.where(present[:, :1], paths, self._market)

    @cached_property
    def _seen(self) -> np.ndarray:
        return np.isfinite(self.logs)

    @cached_property
    def _market(self) -> Float[np.ndarray, " period"]:
        return robust.chained(self.logs)


def worst_years(
    errors: Float[np.ndarray, "target region period"],
    score: Float[np.ndarray, " region"],
    panel: Panel,
    graph: Graph | None,
    settings: DetectionSettings,
) -> pl.DataFrame:
    """For a detector that does not date its findings: each region's largest move in its year of greatest error."""
    year, total = panel.frequency.per_year, np.nan_to_num(errors).cumsum(-1, dtype=float)
    yearly = np.where(
        np.isnan(robust.changes(judged_logs(panel))), -1, total - np.nan_to_num(robust.earlier(total, year))
    )
    target, last = np.divmod(yearly.swapaxes(0, 1).reshape(len(score), -1).argmax(1), panel.length)
    found = pl.DataFrame({"score": score, "first": np.maximum(last - year + 1, 1), "last": last}).with_row_index("row")
    found, judged = found.with_columns(shape=pl.lit(RAMP), direction=0), yearly.max((0, 2)) >= 0
    return pl.concat(
        Comparison(panel, name, graph, settings).episodes(found.filter(judged & (target == number)))
        for number, name in enumerate(panel.targets)
    )
