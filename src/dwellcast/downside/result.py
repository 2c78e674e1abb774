"""What `risk` returns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from scipy.special import ndtri

from dwellcast.data.panel import Panel
from dwellcast.downside.falls import Falls, Totals
from dwellcast.downside.paths import Paths, Rows
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.result import Forecast
from dwellcast.forecasting.totals import weighting
from dwellcast.result import Result
from dwellcast.wording import chance, counted, higher, in_prose

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from dwellcast.downside.exposure import Exposure
    from dwellcast.downside.record import TrackRecord
    from dwellcast.downside.stress import Stress

MOST_ROWS = 100_000_000
"""Of a frame of paths, which takes 48 bytes a row."""
_RANKING_FALL = 10.0
_PLOTTED_PATHS = 40
_ABOUT_SALES = r"[^;]*(sales count|volume)[^;]*;?"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Risk(Result):
    """Every change and fall is of the underlying price, from today's, as a fraction."""

    simulation: Paths
    kept: int
    """The number of paths that was asked for."""
    falls: tuple[float, ...]
    """In percent."""
    of_regions: Falls
    of_totals: Falls
    totals: Totals
    stress: Stress | None = None
    book: Exposure | None = None
    track_record: TrackRecord | None = None

    @property
    def forecast(self) -> Forecast:
        return self.simulation.forecast

    @property
    def panel(self) -> Panel:
        return self.forecast.panel

    @property
    def horizon(self) -> int:
        return self.forecast.horizon

    @property
    def end(self) -> str:
        """The last period of the paths, as it is printed."""
        return self.panel.label(self.panel.length + self.horizon - 1)

    def to_polars(self) -> pl.DataFrame:
        """A row for each region, in the panel's order."""
        keys = self.panel.region_columns(np.arange(len(self.panel.regions)))
        keys |= {"group": pl.Series(self.panel.groups)} if self.panel.groups else {}
        figures = self._figures(self.simulation.today, self.of_regions, self.stress.regions if self.stress else None)
        notes = pl.Series(self.forecast.notes, dtype=pl.String).str.replace_all(_ABOUT_SALES, "").str.strip_chars("; ")
        return pl.DataFrame(keys | figures | {"note": notes.replace("", None)}, nan_to_null=True)

    def totals_table(self) -> pl.DataFrame:
        """The same figures for the whole market, and then for each group. `level` says which."""
        figures = self._figures(self.totals.today, self.of_totals, self.stress.totals if self.stress else None)
        return pl.DataFrame(self._total_keys() | figures, nan_to_null=True)

    def table(self) -> pl.DataFrame:
        """The market, the groups, and then the regions from the riskiest down."""
        ranked = self.ranked()
        regions = self.to_polars()[np.append(ranked, np.setdiff1d(np.arange(len(self.panel.regions)), ranked))]
        regions = regions.select(pl.lit("region").alias("level"), pl.all())
        return pl.concat([self.totals_table(), regions], how="diagonal").select(regions.columns)

    def path_table(self) -> pl.DataFrame:
        """The median, 1-in-20 and stressed paths: a row for each period of the market, each group and each region."""
        rows, stress = np.arange(len(self.panel.regions)), self.stress
        regions = {"level": pl.repeat("region", len(rows), eager=True)} | self.panel.region_columns(rows)
        parts = [
            (regions, self.simulation.today, self.of_regions, stress and _with_range(stress.regions, stress.deviation)),
            (self._total_keys(), self.totals.today, self.of_totals, stress and {"stress": np.expm1(stress.totals)}),
        ]
        tables, length = [], max(self.horizon, stress.length if stress else 0)
        for keys, today, falls, stressed in parts:
            rows, steps = np.indices((len(today), length)).reshape(2, -1)
            columns = {"period": self.panel.dates(self.panel.length + steps), "horizon": steps + 1}
            for name, path in {"median": falls.median_path, "1_in_20": falls.bad_path, **(stressed or {})}.items():
                path = np.pad(path, ((0, 0), (0, length - path.shape[1])), constant_values=np.nan)
                columns |= {f"change_{name}": path.ravel(), f"price_{name}": (today[:, None] * (1 + path)).ravel()}
            tables.append(pl.DataFrame(keys)[rows].hstack(pl.DataFrame(columns, nan_to_null=True)))
        return pl.concat(tables[::-1], how="diagonal").select(tables[0].columns)

    @cached_property
    def paths(self) -> pl.DataFrame:
        """`path, region, period, horizon, price, underlying_price` for every region that has a price."""
        return self.paths_of()

    def paths_of(self, *regions: str) -> pl.DataFrame:
        """The rows of `paths` for these regions, without making the others'."""
        rows = self.panel.rows_of(regions) if regions else np.flatnonzero(np.isfinite(self.simulation.today))
        shape = (len(rows), self.horizon, self.kept)
        if np.prod(shape) > MOST_ROWS:
            raise DwellcastError(
                f"the paths would take {np.prod(shape):,} rows, and {MOST_ROWS:,} is the limit. "
                "Ask for fewer paths, or for some regions at a time with .paths_of(...)."
            )
        steps, path = np.indices(shape[1:]).reshape(2, -1)
        dates = self.panel.dates(self.panel.length + steps)
        keys = pl.DataFrame({"path": path.astype(np.int32), "period": dates, "horizon": steps + 1})

        def work(rows: Rows) -> list[pl.DataFrame]:
            changes, prices = (each[..., : self.kept] for each in self.simulation.with_prices(rows))
            underlying = self.simulation.today[rows, None, None] * np.exp(changes)
            return [
                keys.with_columns(
                    region=pl.lit(self.panel.regions[row]), price=price.ravel(), underlying_price=own.ravel()
                )
                for row, price, own in zip(rows, prices, underlying, strict=True)
            ]

        table = pl.concat((frame for part in self.simulation.each(work, rows) for frame in part), rechunk=False)
        return table.select("path", "region", "period", "horizon", "price", "underlying_price")

    def ranked(self) -> Rows:
        """The rows of the regions priced in the last year, by their chance of a 10% fall, then their 1-in-20 fall."""
        recent = np.isfinite(self.panel.price[:, -self.panel.frequency.per_year :]).any(1)
        order = np.lexsort((-self.of_regions.worst_1_in_20, -self._ranking_chance(self.of_regions)))
        return order[recent[order]]

    def headline(self) -> str:
        """The whole market's downside, in one sentence."""
        market = self.of_totals
        where = "The whole market" if len(self.panel.regions) > 1 else self.panel.shown_names[0]
        return (
            f"{where}: the chance that prices fall {_RANKING_FALL:g}% below today's at some time by {self.end} is "
            f"{chance(self._ranking_chance(market)[0])}, and the 1-in-20 fall is {market.worst_1_in_20[0]:.1%}."
        )

    def lines(self) -> list[str]:
        """The headline, and the rest in plain sentences."""
        rows, names, chances = self.ranked(), self.panel.shown_names, self._ranking_chance(self.of_regions)
        below = chance(self.of_totals.below_today[0])
        lines = [self.headline(), f"The chance that they are below today's in {self.end} is {below}."]
        if len(rows) > 1:
            most = in_prose([f"{names[row]} ({chance(chances[row])})" for row in rows[:3]])
            lines += [
                f"A {_RANKING_FALL:g}% fall is likeliest in {most}. In the median region its chance is "
                f"{chance(np.median(chances[rows]))}.",
                f"The whole market is the mean price of the regions, {weighting(self.panel)}.",
            ]
        return [
            *lines,
            *(self._stress_lines(self.stress) if self.stress else ()),
            f"From {counted(self.simulation.count, 'path')}. Falls are of the underlying price, without the season or "
            f"one {self.panel.frequency.noun}'s noise, and are not adjusted for inflation.",
        ]

    def plot(self, region: str | None = None) -> Figure:
        """Some paths of this region or group, or else of the whole market, with the median and the 1-in-20 path."""
        from dwellcast.charts.downside import paths_chart
        from dwellcast.charts.style import titled

        panel, totals, stress = self.panel, self.totals, self.stress
        if region is None or (region in totals.names and region not in panel.regions):
            row = totals.names.index(region or totals.names[0])
            name, today, past, changes = totals.names[row], totals.today[row], totals.past[row], totals.changes[row]
            falls, stressed = self.of_totals, stress.totals if stress else None
        else:
            row = (rows := panel.rows_of([region]))[0]
            name, today, past = panel.shown_names[row], self.simulation.today[row], panel.price[row]
            changes = self.simulation.changes(rows)[0]
            falls, stressed = self.of_regions, stress.regions if stress else None
        past = past[-10 * panel.frequency.per_year :]
        lines = {"median": falls.median_path[row], "bad": falls.bad_path[row]}
        lines |= {} if stressed is None else {"stress": np.expm1(stressed[row])}
        dates = panel.dates(panel.length + np.arange(-len(past), max(map(len, lines.values()))))
        chart = paths_chart(past, today, np.expm1(changes[:, :_PLOTTED_PATHS].T), lines, dates, panel.currency)
        return titled(chart, f"Paths of the underlying price: {name}")

    def _stress_lines(self, stress: Stress) -> list[str]:
        lowest, rows = stress.totals[0, stress.worst], self.ranked()
        when = self.panel.label(self.panel.length + stress.worst)
        line = f"Stress: {stress.description}. The market is {higher(np.expm1(lowest))} than today in {when}"
        if falling := round(lowest, 3) < 0:
            as_far = (self.totals.changes[0].min(0) <= lowest).mean()
            line += f", its lowest. The chance of so deep a fall by {self.end} is {chance(as_far)}"
        if len(rows) < 2 or not falling:
            return [f"{line}."]
        falls = _deepest(stress.regions[rows])
        least, most = (f"{falls[at]:.1%} in {self.panel.shown_names[rows[at]]}" for at in np.argsort(falls)[[0, -1]])
        return [f"{line}.", f"Under it, regions' worst falls run from {least} to {most}."]

    def _figures(self, today: np.ndarray, falls: Falls, stressed: np.ndarray | None) -> dict[str, np.ndarray]:
        return {
            "underlying_price": today,
            "change_median": falls.median_path[:, -1],
            "chance_below_today": falls.below_today,
            **{f"chance_fall_{fall:g}": chances for fall, chances in zip(self.falls, falls.chances.T, strict=True)},
            "worst_fall_median": falls.worst_median,
            "worst_fall_1_in_20": falls.worst_1_in_20,
            **(
                {}
                if stressed is None
                else {"stress_worst_fall": _deepest(stressed), "stress_change": np.expm1(stressed[:, -1])}
            ),
        }

    def _total_keys(self) -> dict[str, pl.Series]:
        names = self.totals.names
        return {"level": pl.Series(["market"] + ["group"] * (len(names) - 1)), "region": pl.Series(names)}

    def _ranking_chance(self, falls: Falls) -> np.ndarray:
        return falls.chances[:, self.falls.index(_RANKING_FALL)]

    def __repr__(self) -> str:
        return f"Risk({counted(self.kept, 'path')} to {self.end}, from {self.forecast!r})"


def _deepest(changes: np.ndarray) -> np.ndarray:
    """From [series, period] logs to the depth of each one's worst fall."""
    return np.abs(np.expm1(np.minimum(changes.min(1), 0)))


def _with_range(changes: np.ndarray, deviation: np.ndarray) -> dict[str, np.ndarray]:
    sides = {"stress": 0, "stress_lo80": ndtri(0.1), "stress_hi80": ndtri(0.9)}
    return {name: np.expm1(changes + side * deviation) for name, side in sides.items()}
