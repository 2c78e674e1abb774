"""The sales with their index: what every home in a region shares."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl
from jaxtyping import Float, Int
from scipy.special import ndtri

from dwellcast.data.gaps import last_seen
from dwellcast.data.panel import Grid, Panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.reconstruction.index.edge import dating, last_day
from dwellcast.reconstruction.index.survey import IndexModel, Survey
from dwellcast.reconstruction.model.hierarchy import variance_against
from dwellcast.reconstruction.model.state_space import BANDS

NORMAL_WIDTHS = ndtri(list(BANDS.values()))
MONTH_DAYS = 30.44


@dataclass(frozen=True, kw_only=True, eq=False)
class Market:
    """Grids run past the last period, and have a last row for a home whose region is unknown."""

    panel: Panel
    """For its regions and periods."""
    model: IndexModel
    last_day: date
    gives_days: bool
    """False where each date stands for a whole month or quarter."""
    sales: pl.DataFrame
    """By date, with each one's `_weight`, and `_wild` for those that were set aside."""
    level: Grid
    """The log price of a home with average traits."""
    edges: Float[np.ndarray, "band region period"]
    """The distance from the level to each edge of its bands."""

    @classmethod
    def of(cls, sales: Sales, *, ahead: int, model: IndexModel | None = None) -> Market:
        survey, tables = Survey(sales, ahead=ahead, sampling=False), []
        panel = survey.medians
        level, variance = np.empty((2, len(panel.regions), panel.length + ahead))
        recent = np.isin(np.arange(level.shape[1]), range(panel.length - panel.frequency.per_year, panel.length))
        # The paths always come from a finished model, so that one which was saved gives the same values again.
        model = model or survey.model()
        for portion in survey.portions(model):
            keyed, smoothed = portion.sales, portion.smoothed
            level[keyed.rows] = smoothed.level
            # An error in the mean level is cancelled by the local effects, which are measured from it.
            variance[keyed.rows] = variance_against(smoothed.covariance, np.tile(recent, (len(keyed.rows), 1)))
            effects = smoothed.effects
            tables.append(keyed.table[keyed.order].with_columns(_weight=effects.weights, _wild=effects.wild))
        shares = survey.counts.sum(axis=1) / survey.counts.sum()
        # Files often list a day's sales by price, and that order must not pass for history.
        table = pl.concat(tables).cast({pl.Categorical: pl.String})
        table = table.with_columns(_draw=pl.struct(pl.exclude("price", "_weight", "_wild")).hash())
        return cls(
            panel=panel,
            model=model,
            last_day=last_day(sales),
            gives_days=dating(sales) is None,
            sales=table.sort("date", "_draw", "price"),
            level=np.vstack([level, shares @ level]),
            edges=NORMAL_WIDTHS[:, None, None] * np.sqrt(np.vstack([variance, shares @ variance])),
        )

    @cached_property
    def between_regions(self) -> float:
        """The variance of the regions' levels."""
        return float(np.var(self.level[:-1, self.panel.length - 1]))

    def rows(self, table: pl.DataFrame) -> Int[np.ndarray, " home"]:
        known = table["region"].cast(pl.Enum(self.panel.regions), strict=False).to_physical()
        return known.cast(pl.Int64).fill_null(len(self.panel.regions)).to_numpy()

    def periods(self, days: np.ndarray) -> Int[np.ndarray, " day"]:
        return self.panel.frequency.number(days) - self.panel.frequency.number(self.panel.start)

    @cached_property
    def middles(self) -> Float[np.ndarray, " period"]:
        """The middle of each period, in days since 1970."""
        firsts = self.panel.dates(np.arange(self.level.shape[1] + 1)).astype(float)
        return (firsts[:-1] + firsts[1:] - 1) / 2

    def on(self, grid: np.ndarray, days: Float[np.ndarray, " day"]) -> Float[np.ndarray, "*batch day"]:
        """A grid's values on these days, joined by straight lines between the middles of its periods."""
        return grid @ np.stack([np.interp(days, self.middles, row) for row in np.eye(len(self.middles))])

    def following(self, forecast: pl.DataFrame, index: Panel) -> Market:
        """With a `forecast` of this `index` in place of the paths' own extension, wherever it has a figure."""
        columns, panel = ["price", *BANDS], self.panel
        if missing := [name for name in ("region", "period", *columns) if name not in forecast.columns]:
            raise DwellcastError(f"the regional forecast needs the columns {', '.join(missing)}.")
        rows, last = np.arange(len(panel.regions)), last_seen(~np.isnan(index.price))[:, -1]
        gap = np.append(np.log(index.price[rows, last]) - self.level[rows, last], np.nan)
        rows, periods = self.rows(forecast.cast({"region": pl.String})), self.periods(forecast["period"].to_numpy())
        given = np.log(forecast.select(columns).cast(pl.Float64).to_numpy().T) - gap[rows]
        usable = np.isfinite(given).all(axis=0) & (periods >= panel.length) & (periods < self.level.shape[1])
        level, edges, given = self.level.copy(), self.edges.copy(), given[:, usable]
        level[rows[usable], periods[usable]], edges[:, rows[usable], periods[usable]] = given[0], given[1:] - given[0]
        return replace(self, level=level, edges=edges)
