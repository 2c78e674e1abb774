"""What a detector found, and its tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from jaxtyping import Bool, Float

from dwellcast.data.panel import Panel
from dwellcast.detection.episodes import TURBULENCE
from dwellcast.detection.graph import Graph
from dwellcast.detection.shocks import market_shocks
from dwellcast.result import Result

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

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

    def gap(self, row: int) -> tuple[str, Float[np.ndarray, " period"], list[tuple[int, int]]]:
        """The target of a region's leading episode, its gap from its neighbours in that, and that target's episodes.

        The gap is a fraction, and is zero just before the episode. It is all NaN if the detector finds no gaps.
        """
        own = self._episodes_by_row.get(row, [])
        target = own[0][0] if own else "price"
        logs = self.scores.gaps[target][row] if target in self.scores.gaps else np.full(self.panel.length, np.nan)
        before = logs[: own[0][1] if own else 0]
        base = [*before[np.isfinite(before)][-3:]] or [*logs[np.isfinite(logs)]] or [0]
        return target, np.expm1(logs - np.mean(base)), [(first, last) for kind, first, last in own if kind == target]

    def gap_chart(self, row: int) -> Figure:
        from dwellcast.charts.over_time import gap_chart

        target, gap, spans = self.gap(row)
        return gap_chart(gap, self.panel.dates(np.arange(self.panel.length + 1)), spans, target)

    def plot(self, region: str | None = None) -> Figure:
        """This region against its neighbours, or the strangest. For a method that finds no gaps, the top scores."""
        from plotly.graph_objects import Bar

        from dwellcast.charts.style import NOUNS, figure, plain, titled

        panel, table = self.panel, self.to_polars().head(15)
        if self.scores.gaps:
            row = panel.rows_of([region or table["region"][0]])[0]
            return titled(
                self.gap_chart(row), f"{NOUNS[self.gap(row)[0]]}: {panel.shown_names[row]} against its neighbours"
            )
        if region is not None:
            return panel.plot(region)
        names = [plain(panel.shown_names[row]) for row in panel.rows_of(table["region"])]
        chart = figure(Bar(x=names, y=table["score"].to_list()), y="score", xaxis_type="category")
        return titled(chart.add_hline(self.threshold, line_dash="dot"), f"The highest scores by {self.method}")

    @cached_property
    def _episodes_by_row(self) -> dict[int, list[tuple[str, int, int]]]:
        """Each episode above the threshold as (target, first, last): those still going on, then by score."""
        above = self._ranked.filter(pl.col("score") > self.threshold).sort("ongoing", "score", descending=True)
        return dict(above.select("row", "target", "first", "last").rows_by_key("row"))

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
