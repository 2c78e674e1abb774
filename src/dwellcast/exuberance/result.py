"""What the bubble test found: its tables, sentences and charts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int

from dwellcast.data.gaps import carried_forward, last_seen
from dwellcast.data.panel import Panel
from dwellcast.exuberance.cycles import PEAK, TROUGH, Cycles
from dwellcast.exuberance.explosive import RISE, Dating
from dwellcast.exuberance.series import above_norm
from dwellcast.exuberance.settings import BubbleSettings
from dwellcast.result import Result
from dwellcast.wording import counted, in_prose, signed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from dwellcast.charts.chart import Chart

_NAMED = 3
_RISE, _FALL = "explosive rise", "explosive fall"
_MARKET = "the whole market"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Bubbles(Result):
    """Every array has a row for each of the panel's regions, and a last for the market."""

    panel: Panel
    against: str | None
    """The name of what prices were divided by, if anything."""
    tested: Float[np.ndarray, "series period"]
    dating: Dating
    turning: Cycles
    settings: BubbleSettings

    @property
    def explosive(self) -> Bool[np.ndarray, " region"]:
        """Whether each region is in an explosive rise now, in the panel's order."""
        return self._state_now[:-1] == RISE

    def to_polars(self) -> pl.DataFrame:
        """One row for every region. Those that are explosive now are first, then the highest statistics."""
        regions = self._standing.head(-1).sort("explosive", "statistic", descending=True, nulls_last=True)
        return self._labelled(regions).drop("scope")

    def market(self) -> dict[str, Any]:
        """The same figures for the whole market."""
        return self._standing.drop("row").row(-1, named=True)

    def episodes(self) -> pl.DataFrame:
        """Every explosive rise and fall: the market's, then each region's."""
        return self._labelled(self._market_first(self._dated(self._episodes, "start", "peak", "end")))

    def sequence(self) -> pl.DataFrame:
        """The backward sequence: each period's statistic, from the data up to it, and what it had to exceed."""
        row, column = np.nonzero(np.isfinite(self.dating.statistic))
        grids = {"statistic": self.dating.statistic, "critical": self.dating.critical}
        grids |= {"explosive": self.dating.state == RISE} | self._ratios
        table = {"row": row, "period": self.panel.dates(column)} | {k: grid[row, column] for k, grid in grids.items()}
        return self._labelled(self._market_first(pl.DataFrame(table, nan_to_null=True)))

    def cycles(self) -> pl.DataFrame:
        """Every downturn in prices, from its peak to its trough and its recovery: the market's, then each region's."""
        return self._labelled(self._market_first(self._dated(self._downturns, "peak", "trough", "recovered")))

    def headline(self) -> str:
        """One sentence on where things stand now."""
        names, current = self.panel.shown_names, int((self._latest[:-1] >= 0).sum())
        subject = "prices" if self.against is None else f"prices against {self.against}"
        if not current:
            return f"No region has enough recent {subject} to be tested for a bubble."
        latest, rows, verb = int(self._latest.max()), np.flatnonzero(self.explosive), "are"
        if latest < self.panel.length - self.panel.frequency.periods_in(3):
            subject, verb = f"in {self.panel.label(latest)}, the last that can be tested, {subject}", "were"
        subject = subject[0].upper() + subject[1:]
        if len(names) == 1:
            return f"{subject} in {names[0]} {verb} {'' if len(rows) else 'not '}rising explosively."
        whole = self.market()["explosive"]
        if not len(rows):
            where = "in the market as a whole, but " * whole + f"in none of the {counted(current, 'region')} tested"
            return f"{subject} {verb} rising explosively {where}."
        leading = in_prose([names[row] for row in rows[np.argsort(-self._now(self.dating.statistic)[rows])][:_NAMED]])
        which = "most clearly " * (len(rows) > _NAMED) + leading
        return (
            f"{subject} {verb} rising explosively in {len(rows):,} of the {counted(current, 'region')} tested "
            f"({which}), {'and' if whole else 'but not'} in the market as a whole."
        )

    def lines(self) -> list[str]:
        """What was found, in plain sentences."""
        lines = [self.headline(), *self._about_the_past(), *self._about_the_norm(), *self._about_the_cycle()]
        if left := int((self._latest[:-1] < 0).sum()):
            lines.append(f"Regions with too little recent data are marked in the note column ({left:,} of them).")
        return lines

    def timeline(self) -> Figure:
        """The episodes as a picture of regions by time, without a title."""
        return self.timeline_chart().figure()

    def timeline_chart(self) -> Chart:
        from dwellcast.charts.explosive import episode_timeline

        spans = self._episodes.select("row", "start", "end", rising=pl.col("kind") == _RISE)
        dates = self.panel.dates(np.arange(self.panel.length + 1))
        return episode_timeline(spans, (*self.panel.shown_names, _MARKET), dates)

    def plot(self, region: str | None = None) -> Figure:
        """The timeline of all episodes; or the series and the statistic of one region, or of "the whole market".

        Without any episode, it is the market's.
        """
        from dwellcast.charts.explosive import sequence_chart
        from dwellcast.charts.style import titled

        measure = "Price" if self.against is None else f"Price over {self.against}"
        if region is None and len(self._episodes):
            chart = self.timeline()
            height = chart.layout.height + 60
            return titled(chart, f"{measure}: explosive episodes").update_layout(height=height)
        if region is None or (region.strip().casefold() == _MARKET and region not in self.panel.regions):
            row = len(self.panel.regions)
        else:
            row = self.panel.rows_of([region])[0]
        lines = {"tested": self.tested, "statistic": self.dating.statistic, "critical": self.dating.critical}
        spans = self._episodes.filter(row=row).select("start", "end", pl.col("kind") == _RISE).rows()
        dates = self.panel.dates(np.arange(self.panel.length + 1))
        chart = sequence_chart({name: grid[row] for name, grid in lines.items()}, spans, dates, measure)
        return titled(chart, f"{measure}: {(*self.panel.shown_names, _MARKET)[row]}")

    @cached_property
    def _latest(self) -> Int[np.ndarray, " series"]:
        """The period that is each series' "now": its last tested, if within a quarter of any other's. Otherwise -1."""
        tested = np.isfinite(self.dating.statistic)
        last = np.where(tested.any(1), last_seen(tested)[:, -1], -1)
        return np.where(last > last.max() - self.panel.frequency.periods_in(3), last, -1)

    def _now(self, grid: np.ndarray) -> Float[np.ndarray, " series"]:
        return np.where(self._latest >= 0, grid[np.arange(len(grid)), self._latest], np.nan)

    @cached_property
    def _state_now(self) -> Float[np.ndarray, " series"]:
        return self._now(self.dating.state)

    @cached_property
    def _ratios(self) -> dict[str, np.ndarray]:
        if self.against is None:
            return {}
        least = self.settings.norm_years * self.panel.frequency.per_year
        grids = {"ratio": self.tested, "above_norm": 100 * above_norm(self.tested, least)}
        return {name: carried_forward(grid) for name, grid in grids.items()}

    @cached_property
    def _standing(self) -> pl.DataFrame:
        rows, (level, turns) = np.arange(len(self.tested)), self.turning
        gsadf, peak = np.fmax.reduce(self.dating.statistic, axis=1), last_seen(turns == PEAK)[:, -1]
        peaked, end = (turns == PEAK).any(1), last_seen(np.isfinite(level))[:, -1]
        notes = np.select([np.isnan(gsadf), self._latest < 0], ["not tested: too little data", "no recent data"], "")
        columns = {
            "row": rows,
            "gsadf": gsadf,
            "gsadf_critical": np.full(len(rows), self.dating.gsadf_critical),
            "explosive": self._state_now == RISE,
            "statistic": self._now(self.dating.statistic),
            "critical": self._now(self.dating.critical),
            **{name: self._now(grid) for name, grid in self._ratios.items()},
            "last_peak": np.where(peaked, peak, np.nan),
            "from_peak": np.where(peaked, 100 * np.expm1(level[rows, end] - level[rows, peak]), np.nan),
            "in_downturn": turns[rows, last_seen(turns != 0)[:, -1]] == PEAK,
        }
        since = self._episodes.filter("ongoing", kind=_RISE).select("row", since="start")
        table = pl.DataFrame(columns, nan_to_null=True).join(since, on="row", how="left", maintain_order="left")
        table = table.with_columns(note=pl.Series(notes, dtype=pl.String).replace("", None))
        table = table.select("row", "gsadf", "gsadf_critical", "explosive", "since", *list(columns)[4:], "note")
        return self._dated(table, "since", "last_peak")

    @cached_property
    def _episodes(self) -> pl.DataFrame:
        """Runs of one state among the periods that were tested, so that a gap does not split an episode."""
        row, column = np.nonzero(np.isfinite(self.dating.statistic))
        state = self.dating.state[row, column]
        run = ((np.diff(row, prepend=-1) != 0) | (np.diff(state, prepend=0) != 0)).cumsum()
        cells = {"run": run, "row": row, "column": column, "state": state}
        inside = pl.DataFrame({name: values[state != 0] for name, values in cells.items()})
        runs = (
            inside.with_columns(statistic=self.dating.statistic[row, column][state != 0])
            .group_by("run", maintain_order=True)
            .agg(
                pl.col("row").first(),
                kind=pl.when(pl.col("state").first() == RISE).then(pl.lit(_RISE)).otherwise(pl.lit(_FALL)),
                start=pl.col("column").first(),
                peak=pl.col("column").get(pl.col("statistic").arg_max()),
                end=pl.col("column").last(),
                statistic=pl.col("statistic").max(),
            )
        )
        row, start, end = (runs[name].to_numpy() for name in ("row", "start", "end"))
        known = carried_forward(self.tested)
        before = known[row, np.maximum(start - self.panel.frequency.per_year, np.isfinite(known).argmax(1)[row])]
        return runs.drop("run").with_columns(
            size=100 * (known[row, end] / before - 1), ongoing=end == self._latest[row]
        )

    @cached_property
    def _downturns(self) -> pl.DataFrame:
        frequency, table = self.panel.frequency, self.turning.downturns()
        leads = {}
        for name, turn in (("peak", PEAK), ("trough", TROUGH)):
            markets = np.append(np.flatnonzero(self.turning.turns[-1] == turn), np.inf)
            ahead = markets - table[name].cast(float).to_numpy()[:, None]
            lead = ahead[np.arange(len(ahead)), np.abs(ahead).argmin(1)] * frequency.value
            lead[~(np.abs(lead) <= 12 * self.settings.matching_years)] = np.nan
            leads[f"{name}_lead"] = pl.Series(lead, nan_to_null=True).cast(int)
        return table.with_columns(years_to_recover=(pl.col("recovered") - pl.col("peak")) / frequency.per_year, **leads)

    def _about_the_past(self) -> list[str]:
        market, label = len(self.panel.regions), self.panel.label
        rises = self._episodes.filter(kind=_RISE)
        spans = [
            f"since {label(start)}" if ongoing else " to ".join(dict.fromkeys((label(start), label(end))))
            for start, end, ongoing in rises.filter(row=market).select("start", "end", "ongoing").rows()
        ]
        lines = [f"The market's explosive rises: {'; '.join(spans)}."] if spans else []
        rising = self.dating.state[:-1] == RISE
        if market > 1 and rising.any():
            ever, counts = counted(int(rising.any(1).sum()), "region"), rising.sum(0)
            most = f"the most at once was {counts.max():,}, in {label(int(counts.argmax()))}"
            lines.append(f"{ever} had an explosive rise at some time; {most}.")
        if falling := int((self._state_now[:-1] == -RISE).sum()):
            lines.append(f"An explosive fall, which is no bubble, is going on in {counted(falling, 'region')}.")
        return lines

    def _about_the_norm(self) -> list[str]:
        if self.against is None or (gap := self.market()["above_norm"]) is None:
            return []
        return [f"The market's ratio of prices to {self.against} is {signed(gap / 100)} against its past average."]

    def _about_the_cycle(self) -> list[str]:
        market, label, lines = len(self.panel.regions), self.panel.label, []
        for last in self._downturns.filter(pl.col("peak").is_not_null(), row=market).tail(1).to_dicts():
            fall = f"{-last['fall']:.0f}%"
            if last["trough"] is None:
                after = f"have since fallen by up to {fall}"
            elif last["recovered"] is None:
                after = f"fell {fall} to {label(last['trough'])}; they have not recovered"
            else:
                after = f"fell {fall} to {label(last['trough'])}; they recovered in {label(last['recovered'])}"
            lines.append(f"The market's prices last peaked in {label(last['peak'])}, and {after}.")
            matched = pl.col("peak_lead") == (last["peak"] - pl.col("peak")) * self.panel.frequency.value
            leaders = self._downturns.filter(matched, pl.col("peak_lead") > 0).sort("peak", "fall").head(_NAMED)
            if first := [f"{self.panel.shown_names[row]} ({label(at)})" for row, at in leaders["row", "peak"].rows()]:
                lines.append(f"First to turn down then: {in_prose(first)}.")
        recent = np.isfinite(self.panel.price[:, -self.panel.frequency.periods_in(3) :]).any(1)
        if falling := self._standing.head(-1).filter("in_downturn", pl.Series(recent)).height:
            lines.append(f"Past a peak, with no trough yet: {counted(falling, 'region')}.")
        return lines

    def _market_first(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.sort(pl.col("row") < len(self.panel.regions), maintain_order=True)

    def _dated(self, table: pl.DataFrame, *names: str) -> pl.DataFrame:
        periods = pl.Series(self.panel.periods)
        return table.with_columns(periods.gather(table[name].cast(int)).alias(name) for name in names)

    def _labelled(self, table: pl.DataFrame) -> pl.DataFrame:
        """`scope` and the regions' names in place of rows. The market has no name, as in the anomalies' tables."""
        regions = len(self.panel.regions)
        labels = self.panel.region_columns(np.arange(regions))
        return table.select(
            pl.when(pl.col("row") < regions).then(pl.lit("region")).otherwise(pl.lit("market")).alias("scope"),
            *(label.extend_constant(None, 1).gather(table["row"]).alias(key) for key, label in labels.items()),
            pl.exclude("row"),
        )

    def __repr__(self) -> str:
        return f"Bubbles({self.explosive.sum():,} explosive in {self.panel!r})"
