"""What a detector found, and its tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from jaxtyping import Bool, Float

from dwellcast.data.panel import Panel
from dwellcast.detection.episodes import TURBULENCE
from dwellcast.detection.graph import Graph
from dwellcast.detection.shocks import market_shocks
from dwellcast.result import Result

_NAMED = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class Scores:
    """A detector's findings, before any threshold."""

    score: Float[np.ndarray, " region"]
    judged: Bool[np.ndarray, " region"]
    episodes: pl.DataFrame
    """With the columns of `episodes.SCHEMA`. A region's best has the region's score."""
    graphs: Mapping[str, Graph] = field(default_factory=dict)
    """For each target, the regions that each was compared with."""
    gaps: Mapping[str, Float[np.ndarray, "region period"]] = field(default_factory=dict)
    """For each target, each region's log level less what its neighbours explain, if the detector finds that."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Anomalies(Result):
    panel: Panel
    method: str
    scores: Scores
    threshold: float

    @property
    def flagged(self) -> Bool[np.ndarray, " region"]:
        """In the panel's order."""
        return self.scores.judged & (self.scores.score > self.threshold)

    def to_polars(self) -> pl.DataFrame:
        """One row for every region, with its worst episode, highest score first."""
        rows = np.arange(len(self.panel.regions))
        regions = {
            "row": rows,
            "score": self.scores.score.astype(float),
            "flagged": self.flagged,
            "note": self._notes(),
        }
        worst = self._ranked.filter("worst").drop("score", "worst")
        table = pl.DataFrame(regions).join(worst, on="row", how="left").sort("score", "row", descending=[True, False])
        return self._labelled(table).select(pl.exclude("note"), "note")

    def episodes(self) -> pl.DataFrame:
        """The second table: market-wide shocks, then regions' episodes above the threshold other than their worst."""
        others = self._ranked.filter(~pl.col("worst"), pl.col("score") > self.threshold).drop("worst")
        table = self._labelled(pl.concat([self._shocks, others]))
        scope = pl.when(pl.col("region").is_null()).then(pl.lit("market")).otherwise(pl.lit("region"))
        return table.select(scope.alias("scope"), pl.all())

    def lines(self) -> list[str]:
        """What was found, in plain sentences."""
        judged, flagged = int(self.scores.judged.sum()), self.to_polars().filter("flagged")
        if judged:
            verb = "is" if len(flagged) == 1 else "are"
            ongoing = self._ranked.filter("ongoing", pl.col("score") > self.threshold)["row"].n_unique()
            still = f"; in {ongoing:,} an episode is still going on" if ongoing else ""
            lines = [f"{len(flagged):,} of {judged:,} regions {verb} flagged by {self.method}{still}."]
        else:
            lines = ["No region is flagged, as there are no others to compare with."]
        against = " against its neighbours" if self.scores.gaps else " against the market"
        for row in flagged.drop_nulls("kind").head(_NAMED).iter_rows(named=True):
            lines.append(f"{row.get('name', row['region'])}: {self._phrase(row, against)}.")
        if shocks := [self._phrase(row) for row in self._labelled(self._shocks).iter_rows(named=True)]:
            lines.append(f"Market-wide: {'; '.join(shocks)}.")
        if judged and (left := len(self.panel.regions) - judged):
            lines.append(f"Regions with too little data to judge are marked in the note column ({left:,} of them).")
        return lines

    @cached_property
    def _ranked(self) -> pl.DataFrame:
        ranked = self.scores.episodes.filter(self.scores.judged[self.scores.episodes["row"].to_numpy()])
        return ranked.sort("score", "row", descending=[True, False]).with_columns(
            worst=pl.col("row").is_first_distinct()
        )

    @cached_property
    def _shocks(self) -> pl.DataFrame:
        return market_shocks(self.panel).sort("first", "target")

    def _labelled(self, table: pl.DataFrame) -> pl.DataFrame:
        """Names and dates in place of rows and columns."""
        labels = self.panel.region_columns(np.arange(len(self.panel.regions)))
        periods, names = pl.Series(self.panel.periods), self.panel.shown_names

        def peers(row: int | None, target: str | None) -> str | None:
            if row is None or (graph := self.scores.graphs.get(target or "")) is None:
                return None
            return "; ".join(names[other] for other in graph.neighbours[row][graph.weights[row] > 0][:_NAMED]) or None

        compared = [peers(*pair) for pair in table.select("row", "target").iter_rows()]
        return table.select(
            *(label.gather(table["row"]).alias(key) for key, label in labels.items()),
            pl.exclude("row", "first", "last", "kind", "target", "size", "ongoing"),
            periods.gather(table["first"]).alias("start"),
            periods.gather(table["last"]).alias("end"),
            *("kind", "target", "size", "ongoing"),
            pl.Series("compared_with", compared, pl.String),
        )

    def _notes(self) -> pl.Series:
        isolated = bool(self.scores.graphs) & np.all([graph.isolated for graph in self.scores.graphs.values()], axis=0)
        unjudged = "not judged: too little data" if self.scores.judged.any() else "not judged: nothing to compare with"
        notes = np.select([~self.scores.judged, isolated], [unjudged, "isolated: no neighbours"], "")
        return pl.Series(notes, dtype=pl.String).replace("", None)

    def _phrase(self, row: dict[str, Any], against: str = "") -> str:
        start, end = (self.panel.frequency.label(row[side]) for side in ("start", "end"))
        when = f"since {start}" if row["ongoing"] else f"in {start}" if start == end else f"from {start} to {end}"
        noun = "prices" if row["target"] == "price" else "sales"
        if row["kind"] == TURBULENCE:
            return f"turbulence {when}, with {noun} swinging {row['size']:.1f}% a {self.panel.frequency.noun}{against}"
        return f"a {row['kind']} {when}, with {noun} {row['size']:+.1f}%{against}"

    def __repr__(self) -> str:
        return f"Anomalies({self.method}, {self.flagged.sum():,} flagged in {self.panel!r})"
