"""A track record: the chances that would have been given at past cutoffs, beside the falls that came."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.downside.falls import measure_all
from dwellcast.downside.past import price_history, underlying_logs
from dwellcast.downside.paths import Paths
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import Model, periods_with
from dwellcast.forecasting.totals import MARKET, aggregates
from dwellcast.parallel import each_done
from dwellcast.result import Result
from dwellcast.wording import counted

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from dwellcast.evaluation.backtest import Vintage

_LEAST_YEARS = 4
_MOST_CUTOFFS = 20
_PATHS = 500
_BINS = {"under 3%": 0.03, "3-7%": 0.07, "7-13%": 0.13, "13-25%": 0.25, "25-35%": 0.35, "35-60%": 0.6, "over 60%": 2}
"""By their upper edges. Three lie around 5%, 10% and 30%."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TrackRecord(Result):
    panel: Panel
    horizon: int
    falls: tuple[float, ...]
    rows: pl.DataFrame
    """For each `cutoff`, the market and each region: what `risk` would have said, and the `worst_fall` that came."""

    def to_polars(self) -> pl.DataFrame:
        """The regions' chances of every fall, binned by their size: their mean, and the share that came."""
        regions = self.rows.filter(level="region")
        cases = pl.concat(
            regions.select("cutoff", chance=f"chance_fall_{fall:g}", came=pl.col("worst_fall") >= fall / 100)
            for fall in self.falls
        )
        place = np.searchsorted(list(_BINS.values()), cases["chance"].to_numpy(), side="right")
        return (
            cases.group_by(chance_given=pl.Series(list(_BINS), dtype=pl.Enum(list(_BINS))).gather(place))
            .agg(
                cases=pl.len(),
                cutoffs=pl.col("cutoff").n_unique(),
                mean_chance=pl.col("chance").mean(),
                share_came=pl.col("came").mean(),
            )
            .sort("chance_given")
            .cast({"chance_given": pl.String})
        )

    def lines(self) -> list[str]:
        cutoffs, label = self.rows["cutoff"].unique().sort(), self.panel.frequency.label
        worse = pl.col("worst_fall") > pl.col("worst_fall_1_in_20")
        regions, market = (self.rows.filter(level=level).select(worse).to_numpy() for level in ("region", "market"))
        apart = int(np.ptp(self.panel.frequency.number(cutoffs.to_numpy()))) // self.horizon + 1
        return [
            f"Track record: refitted at {counted(len(cutoffs), 'cutoff')} from {label(cutoffs[0])} to "
            f"{label(cutoffs[-1])}, each followed for {counted(self.horizon, self.panel.frequency.noun)}.",
            f"A region fell further than its 1-in-20 fall in {regions.mean():.1%} of {counted(len(regions), 'case')}, "
            f"and the whole market in {market.sum():,} of {len(market):,}.",
            f"Regions fall together, so this is little more than {counted(apart, 'separate trial')}.",
        ]

    def plot(self) -> Figure:
        from dwellcast.charts.downside import reliability_chart
        from dwellcast.charts.style import titled

        table = self.to_polars()
        chart = reliability_chart(*(table[name].to_numpy() for name in ("mean_chance", "share_came", "cases")))
        return titled(chart, "The chances given to falls, and how often they came")

    def __repr__(self) -> str:
        return f"TrackRecord({counted(self.rows['cutoff'].n_unique(), 'cutoff')}, on {self.panel!r})"


def record_cutoffs(panel: Panel, model: Model, horizon: int) -> range:
    """Numbers of known periods, back from the last that leaves a whole horizon to score."""
    year, known = panel.frequency.per_year, periods_with(panel.price)
    least = max(_LEAST_YEARS, model.least_years(panel)) * year
    first, last = int(np.searchsorted(known, least)) + 1, panel.length - horizon
    if last < first:
        raise DwellcastError(
            f"too short a history for a track record: there are prices for {counted(known[-1], panel.frequency.noun)}, "
            f"and it needs {least + horizon}. Add earlier data, or shorten the horizon."
        )
    return range(last, first - 1, -max(year // 2, (last - first) // _MOST_CUTOFFS + 1))


def track_record(
    panel: Panel, model: Model, vintage: Callable[[int], Vintage], *, horizon: int, falls: Sequence[float], seed: int
) -> TrackRecord:
    """`vintage` gives the panel as it was known after so many periods, and all of it on the same base."""

    def scored(length: int) -> pl.DataFrame:
        known, truth = vintage(length)
        paths = Paths.of(model.fit(known, horizon=horizon).forecast(known), _PATHS, seed)
        regions, market, totals = measure_all(paths, falls)

        after, year = np.s_[:, length : length + horizon], panel.frequency.per_year
        prices, seen = np.exp(underlying_logs(price_history(truth))[after]), np.isfinite(truth.price[after])
        real = np.isfinite(known.price[:, -1]) & (seen.mean(1) >= 0.25) & seen[:, -year:].any(1)
        lowest = np.append(aggregates(known)[0](prices).min() / totals.today[0], prices.min(1) / paths.today)
        chances = np.vstack([market.chances[:1], regions.chances])
        columns = {
            "cutoff": panel.day(length - 1),
            "level": ["market"] + ["region"] * len(real),
            "region": [MARKET, *known.regions],
            **{f"chance_fall_{fall:g}": chance for fall, chance in zip(falls, chances.T, strict=True)},
            "worst_fall_1_in_20": np.append(market.worst_1_in_20[0], regions.worst_1_in_20),
            "worst_fall": np.maximum(1 - lowest, 0),
        }
        return pl.DataFrame(columns).filter(np.append(real.any(), real))

    done = dict(each_done(scored, record_cutoffs(panel, model, horizon), "Refitting at past cutoffs"))
    rows = pl.concat(done[place] for place in sorted(done, reverse=True))
    if rows.is_empty():
        raise DwellcastError("no region has prices both at a past cutoff and after it, so there is no track record.")
    return TrackRecord(panel=panel, horizon=horizon, falls=tuple(falls), rows=rows)
