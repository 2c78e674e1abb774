"""A finished forecast, and its table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from jaxtyping import Float

from dwellcast.data.panel import Panel
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.bands import PERCENTS
from dwellcast.result import Result, check_choice
from dwellcast.wording import chance, higher, signed

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from dwellcast.charts.chart import Chart

SUFFIXES = ("", *(f"_{side}{percent}" for percent in PERCENTS for side in ("lo", "hi")))
SETTLED_YEARS = 5
"""A shorter history may hold no downturn at all, and cannot support a small chance."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Forecast(Result):
    """`columns` holds a [region, horizon] grid for each numeric column of the table; NaN where nothing is known."""

    panel: Panel
    model: str
    columns: Mapping[str, Float[np.ndarray, "region horizon"]]
    notes: tuple[str | None, ...]
    """For each region, why its forecast deserves less trust, if it does."""
    facts: Mapping[str, float]
    totals: Forecast | None = None
    """The whole market's forecast, then each group's, if they were asked for."""

    @property
    def horizon(self) -> int:
        return self.columns["price"].shape[1]

    def to_polars(self) -> pl.DataFrame:
        """A row for each region and future period. With totals, theirs follow, and `level` tells them apart."""
        if self.totals is not None:
            own, totals = replace(self, totals=None).to_polars(), self.totals.to_polars()
            level = pl.when(pl.int_range(pl.len()) < self.horizon).then(pl.lit("market")).otherwise(pl.lit("group"))
            tables = own.select(pl.lit("region").alias("level"), pl.all()), totals.with_columns(level=level)
            return pl.concat(tables, how="diagonal")
        rows, steps = np.indices(self.columns["price"].shape).reshape(2, -1)
        keys = {"period": self.panel.dates(self.panel.length + steps), "horizon": steps + 1}
        numbers = {name: grid.ravel() for name, grid in self.columns.items()}
        note = {"note": pl.Series(self.notes, dtype=pl.String).gather(rows)}
        return pl.DataFrame(self.panel.region_columns(rows) | keys | numbers | note, nan_to_null=True)

    def to_nixtla(self, target: str = "price") -> pl.DataFrame:
        """One target as Nixtla's libraries give a forecast: `unique_id`, `ds`, `NAME`, `NAME-lo-80` and so on.

        NAME is the model's. Periods are dated by their last day if the source's were.
        """
        if target not in self.panel.targets:
            raise DwellcastError(f"there is no forecast of {target!r}. Choose from {', '.join(self.panel.targets)}.")
        bands = pl.col(rf"^{target}_(lo|hi).*$").name.replace(rf"^{target}_(lo|hi)", f"{self.model}-${{1}}-")
        return self.to_polars().select(
            pl.col("region").alias("unique_id"),
            self.panel.as_dated().alias("ds"),
            pl.col(target).alias(self.model),
            bands,
        )

    def select(self, rows: Sequence[int] | np.ndarray) -> Forecast:
        """The forecasts of the regions at these rows."""
        columns = {name: grid[rows] for name, grid in self.columns.items()}
        panel, notes = self.panel.select(np.asarray(rows)), tuple(self.notes[row] for row in rows)
        return replace(self, panel=panel, columns=columns, notes=notes, totals=None)

    @property
    def ahead(self) -> int:
        """The periods to the date that sentences speak of: a year, or the horizon if that is nearer."""
        return min(self.horizon, self.panel.frequency.per_year)

    def year_ahead(self, column: str) -> Float[np.ndarray, " region"]:
        """A column's values at that date."""
        return self.columns[column][:, self.ahead - 1]

    def by_change(self) -> np.ndarray:
        """The rows of the regions priced in the last year, from the largest `change` a year ahead to the smallest."""
        rows = np.flatnonzero(np.isfinite(self.panel.price[:, -self.panel.frequency.per_year :]).any(1))
        return rows[np.argsort(-self.year_ahead("change")[rows], kind="stable")]

    @property
    def least_chance(self) -> float:
        """The smallest chance that sentences state. By Laplace's rule, n years without a fall leave 1 / (n + 2)."""
        years = np.isfinite(self.panel.price).any(0).sum() // self.panel.frequency.per_year
        return 0.01 if years >= SETTLED_YEARS else round(1 / (int(years) + 2), 2)

    def lines(self) -> list[str]:
        """The outlook, in plain sentences."""
        rows, names, lines = self.by_change(), self.panel.shown_names, []
        change, below = self.year_ahead("change"), self.year_ahead("chance_below_today")
        if self.totals is not None:
            lines += self.totals.select([0]).lines()[:1]
        elif len(rows):
            where = names[rows[0]] if len(rows) == 1 else "the median region"
            fall = f", with a chance of a fall of {chance(below[rows[0]], self.least_chance)}" * (len(rows) == 1)
            lines.append(
                f"In {self.panel.label(self.panel.length + self.ahead - 1)}, the underlying price in {where} is "
                f"forecast to be {higher(float(np.median(change[rows])))} than now{fall}."
            )
        if len(rows) > 1:
            fastest, slowest = (f"{names[row]} ({signed(change[row])})" for row in rows[[0, -1]])
            falling = f"a fall is more likely than not in {(below[rows] > 0.5).sum():,} of {len(rows):,} regions"
            lines.append(f"The change runs from {slowest} to {fastest}; {falling}.")
        if (apart := self.facts.get("anomalous_regions")) is not None:
            lines.append(f"Anomalous regions: {apart:,}. The note column says if their cluster was too small to train.")
        if noted := sum(note is not None for note in self.notes):
            lines.append(f"Regions with a note, such as a short, stale or missing series: {noted:,}.")
        return lines

    def fan_lines(self, rows: np.ndarray | int, target: str, periods: int) -> dict[str, np.ndarray]:
        """[row, period] for each line of a fan: the last `periods` of history, and the forecast from the last."""
        past = getattr(self.panel, target)[rows, -periods:]
        lines = {f"{target}_past": past}
        if target == "volume" and self.panel.provisional_volume is not None:
            lines["provisional"] = self.panel.provisional_volume[rows, -periods:]
        if target == "price":
            today = self.columns["underlying_price"][rows, :1]
            lines["underlying"] = np.hstack([today, today * (1 + self.columns["change"][rows])])
        return lines | {target + end: np.hstack([past[..., -1:], self.columns[target + end][rows]]) for end in SUFFIXES}

    def fan_chart(self, row: int, target: str, periods: int) -> Chart:
        from dwellcast.charts.over_time import fan_chart

        dates = self.panel.dates(np.arange(max(self.panel.length - periods, 0), self.panel.length + self.horizon))
        return fan_chart(self.fan_lines(row, target, periods), target, dates, self.panel.currency)

    def plot(self, region: str | None = None, *, target: str = "price") -> Figure:
        """This region or group; or else the whole market, if it was forecast, or the largest region."""
        from dwellcast.charts.over_time import measure_title
        from dwellcast.charts.style import titled

        panel, totals = self.panel, self.totals
        check_choice("target", target, panel.targets)
        if totals and (region is None or (region in totals.panel.regions and region not in panel.regions)):
            return totals.plot(region or totals.panel.regions[0], target=target)
        row = panel.by_size()[0] if region is None else panel.rows_of([region])[0]
        chart = self.fan_chart(row, target, 10 * panel.frequency.per_year)
        return titled(chart, f"{measure_title(target, panel.currency)}: {panel.shown_names[row]}")

    def __repr__(self) -> str:
        return f"Forecast({self.model}, {self.horizon} {self.panel.frequency.noun}s on from {self.panel!r})"
