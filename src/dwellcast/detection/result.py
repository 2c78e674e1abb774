"""What a detector found, and its tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int

from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Panel
from dwellcast.detection.changes import LocalChanges, judged_logs, split_market
from dwellcast.detection.comparison import NAMED, Comparison
from dwellcast.detection.episodes import NONE, TURBULENCE, is_relative, quarter_before
from dwellcast.detection.graph import Graph
from dwellcast.detection.settings import DetectionSettings
from dwellcast.detection.shocks import market_shocks
from dwellcast.result import Result
from dwellcast.wording import counted, in_prose, listed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from dwellcast.charts.chart import Chart

BRIEF = ("score", "start", "peak", "end", "kind", "target", "size", "ongoing")
"""The columns that say most of an episode, for where there is no room for all."""
_TOLD = 3
"""The regions and the groups that get a sentence."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Scores:
    """A detector's findings, before any threshold."""

    score: Float[np.ndarray, " region"]
    judged: Bool[np.ndarray, " region"]
    episodes: pl.DataFrame
    """With the columns of `episodes.SCHEMA`. A region's best has the region's score."""
    graphs: Mapping[str, Graph] = field(default_factory=dict)
    """For each target, the regions that each was compared with."""
    groups: pl.DataFrame | None = None
    """The episodes of groups. None for a detector that only scores whole regions, and finds no episodes itself."""
    changes: Mapping[str, LocalChanges] = field(default_factory=dict)
    """Each target's split into the market's changes and the regions', where the detector has made it already."""


class Gaps(NamedTuple):
    """Each of some regions against those that its leading episode names."""

    target: list[str]
    compared: list[list[int]]
    gap: Float[np.ndarray, "region period"]
    """As a fraction, and zero in the quarter before that episode."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Anomalies(Result):
    panel: Panel
    method: str
    scores: Scores
    threshold: float
    settings: DetectionSettings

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
        return self._labelled(table).select(pl.exclude("members", "note"), "note")

    def episodes(self) -> pl.DataFrame:
        """The second table: market-wide shocks, groups, then regions' episodes above the threshold but their worst."""
        others = self._ranked.filter(~pl.col("worst"), pl.col("score") > self.threshold).drop("worst")
        shared = pl.when(pl.col("members").is_null()).then(pl.lit("market")).otherwise(pl.lit("group"))
        scope = pl.when(pl.col("region").is_null()).then(shared).otherwise(pl.lit("region"))
        return self._labelled(pl.concat([self.shocks, self.groups, others])).select(scope.alias("scope"), pl.all())

    @cached_property
    def flagged_episodes(self) -> pl.DataFrame:
        """The regions' episodes above the threshold, as in `episodes.SCHEMA`: those still going on, then by score."""
        above = self._ranked.filter(pl.col("score") > self.threshold).drop("worst")
        return above.sort("ongoing", descending=True, maintain_order=True)

    @cached_property
    def shocks(self) -> pl.DataFrame:
        """The market's episodes in the same form, by date."""
        frequency, parts = self.panel.frequency, [NONE]
        for target, logs in zip(self.panel.targets, judged_logs(self.panel), strict=True):
            if np.isfinite(logs).any():
                local = self.scores.changes.get(target) or split_market(logs, frequency.per_year, self.settings)
                parts.append(market_shocks(local, target, frequency, self.settings))
        return pl.concat(parts).sort("first", "target")

    @property
    def groups(self) -> pl.DataFrame:
        """The groups' episodes in the same form: those still going on, then by score times members."""
        groups = NONE if self.scores.groups is None else self.scores.groups
        return groups.sort("ongoing", pl.col("members").list.len() * pl.col("score"), descending=True)

    def lines(self) -> list[str]:
        """What was found, in plain sentences."""
        judged, flagged = int(self.scores.judged.sum()), int(self.flagged.sum())
        if judged:
            ongoing = self.flagged_episodes.filter("ongoing")["row"].n_unique()
            still = f"; in {ongoing:,} an episode is still going on" if ongoing else ""
            lines = [
                f"{flagged:,} of {judged:,} regions {'is' if flagged == 1 else 'are'} flagged by {self.method}{still}."
            ]
        else:
            lines = ["No region is flagged, as there are no others to compare with."]
        names = self.panel.shown_names
        for each in self._ranked.filter("worst", pl.col("score") > self.threshold).head(_TOLD).to_dicts():
            against = in_prose([names[row] for row in each["compared"]] or ["the market"])
            lines.append(f"{names[each['row']]}: {self._phrase(each, f' against {against}')}.")
        for each in self.groups.head(_TOLD).to_dicts():
            lines.append(f"{self.group_name(each['members'])}, together: {self._phrase(each, ' against the rest')}.")
        if (more := len(self.groups) - _TOLD) > 0:
            lines.append(f"The table of episodes has {counted(more, 'more move')} of groups.")
        lines += [f"Market-wide, without the season: {self._phrase(each)}." for each in self.shocks.to_dicts()]
        if judged and (left := len(self.panel.regions) - judged):
            lines.append(f"Regions with too little data to judge are marked in the note column ({left:,} of them).")
        return lines

    def group_name(self, members: list[int]) -> str:
        """`57 regions in CA, FL and AZ`, by the panel's groups or names such as `Tampa, FL`; or by its largest."""
        members = sorted(members, key=self._places_by_size.__getitem__)
        names, count = [self.panel.shown_names[row] for row in members], counted(len(members), "region")
        areas = [self.panel.groups[row] for row in members] if self.panel.groups else []
        areas = areas or [name.rpartition(", ")[2] for name in names if ", " in name]
        commonest = [area for area, _ in Counter(areas).most_common()]
        if len(areas) == len(names) > len(commonest):
            return f"{count} in {in_prose(commonest) if len(commonest) <= 5 else listed(commonest, 5)}"
        return f"{count} ({listed(names, NAMED, '; ')})"

    def gaps(self, rows: Int[np.ndarray, " region"]) -> Gaps:
        """Those of each region's leading episode. One without any has its price set against its closest neighbours'."""
        leading = self.flagged_episodes.unique("row", keep="first", maintain_order=True)
        asked = pl.DataFrame({"row": rows.astype(np.int64)})
        return self.gaps_of(asked.join(leading, on="row", how="left", maintain_order="left"))

    def gaps_of(self, table: pl.DataFrame) -> Gaps:
        """Those of these rows of `flagged_episodes`."""
        rows = table["row"].to_numpy()
        targets, plain = table["target"].fill_null("price"), table["first"].is_null().to_numpy()
        named = np.array([[*(each or ()), *[-1] * NAMED][:NAMED] for each in table["compared"].to_list()])
        gap, quarter = np.full((len(rows), self.panel.length), np.nan), self.panel.frequency.periods_in(3)
        for target in targets.unique():
            comparison = Comparison(self.panel, target, self.scores.graphs.get(target), self.settings)
            if target == "price":
                named[plain] = comparison.closest(rows[plain])
            these = (targets == target).to_numpy()
            gap[these] = comparison.logs[rows[these]] - comparison.path(named[these])
        first = np.where(plain, np.isfinite(gap).argmax(1) + 1, table["first"].fill_null(0).to_numpy())
        gap = np.expm1(gap - quarter_before(gap, first[:, None], quarter))
        return Gaps(targets.to_list(), [[row for row in each if row >= 0] for each in named.tolist()], gap)

    def gap_chart(self, row: int) -> Chart:
        from dwellcast.charts.over_time import gap_chart

        (target,), _, (gap,) = self.gaps(np.array([row]))
        spans = self.flagged_episodes.filter(row=row, target=target).select("first", "last").rows()
        chart = gap_chart(gap, self.panel.dates(np.arange(self.panel.length + 1)), spans, target)
        return chart.update_traces(connectgaps=True)

    def plot(self, region: str | None = None) -> Figure:
        """This region against its neighbours, or the strangest. For a method that dates nothing, the top scores."""
        from plotly.graph_objects import Bar

        from dwellcast.charts.style import NOUNS, figure, plain, titled

        panel, table = self.panel, self.to_polars().head(15)
        if self.scores.groups is not None:
            rows = panel.rows_of([region or table["region"][0]])
            (target,), (compared,), _ = self.gaps(rows)
            against = in_prose([panel.shown_names[row] for row in compared] or ["the market"])
            return titled(self.gap_chart(rows[0]), f"{NOUNS[target]}: {panel.shown_names[rows[0]]} against {against}")
        if region is not None:
            return panel.plot(region)
        names = [plain(panel.shown_names[row]) for row in panel.rows_of(table["region"])]
        chart = figure(Bar(x=names, y=table["score"].to_list()), y="score", xaxis_type="category")
        return titled(chart.add_hline(self.threshold, line_dash="dot"), f"The highest scores by {self.method}")

    @cached_property
    def _places_by_size(self) -> list[int]:
        return np.argsort(self.panel.by_size()).tolist()

    @cached_property
    def _ranked(self) -> pl.DataFrame:
        ranked = self.scores.episodes.filter(self.scores.judged[self.scores.episodes["row"].to_numpy()])
        return ranked.sort("score", "row", descending=[True, False]).with_columns(
            worst=pl.col("row").is_first_distinct()
        )

    def _labelled(self, table: pl.DataFrame) -> pl.DataFrame:
        """Names and dates in place of rows and columns."""
        labels = self.panel.region_columns(np.arange(len(self.panel.regions)))
        periods, names = pl.Series(self.panel.periods), dict(enumerate(self.panel.shown_names))

        def named(column: str) -> pl.Expr:
            each = pl.element().replace_strict(names, return_dtype=pl.String)
            return pl.col(column).list.eval(each).list.join("; ").replace("", None)

        def dated(column: str) -> pl.Series:
            return periods.gather(table[column])

        return table.select(
            *(label.gather(table["row"]).alias(key) for key, label in labels.items()),
            pl.col("score"),
            pl.col("^(flagged|note)$"),
            *(dated(column).alias(name) for column, name in (("first", "start"), ("peak", "peak"), ("last", "end"))),
            *("kind", "target", "size", "ongoing"),
            named("compared").alias("compared_with"),
            *("change", "compared_change", "reversal"),
            dated("reversal_last").alias("reversal_end"),
            named("members"),
        )

    def _notes(self) -> pl.Series:
        isolated = bool(self.scores.graphs) & np.all([graph.isolated for graph in self.scores.graphs.values()], axis=0)
        unjudged = "not judged: too little data" if self.scores.judged.any() else "not judged: nothing to compare with"
        notes = np.select([~self.scores.judged, isolated], [unjudged, "isolated: no neighbours"], "")
        return pl.Series(notes, dtype=pl.String).replace("", None)

    def _phrase(self, each: dict[str, Any], against: str = "") -> str:
        start, peak, end = (self.panel.label(each[column]) for column in ("first", "peak", "last"))
        when = f"since {start}" if each["ongoing"] else f"in {start}" if start == end else f"from {start} to {end}"
        noun = "prices" if each["target"] == "price" else "sales"
        if each["kind"] == TURBULENCE:
            period = Frequency(each["months"]).noun
            return f"turbulence {when}, with {noun} swinging {each['size']:.1f}% a {period}{against}"
        kind = "relative " * is_relative(each) + each["kind"]
        phrase = f"a {kind} {when}, with {noun} {each['size']:+.1f}%{against}" + f" in {peak}" * (start != end)
        if each["compared_change"] is not None:
            phrase += f" ({each['change']:+.1f}% against {each['compared_change']:+.1f}%)"
        if (reversal := each["reversal"]) is None:
            return phrase
        back = f"{'rise' if reversal > 0 else 'fall'} of {abs(reversal):.1f}%"
        return f"{phrase}, then a {back} by {self.panel.label(each['reversal_last'])}"

    def __repr__(self) -> str:
        return f"Anomalies({self.method}, {self.flagged.sum():,} flagged in {self.panel!r})"
