"""The work of indexing, a portion of the regions at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl
from jaxtyping import Bool

from dwellcast import progress
from dwellcast.data.panel import Grid, Panel
from dwellcast.data.sales import Sales
from dwellcast.parallel import in_threads, one_blas_thread
from dwellcast.reconstruction.history import deal, place_key
from dwellcast.reconstruction.index import classical
from dwellcast.reconstruction.index.edge import elapsed, last_day, maturity, sale_counts
from dwellcast.reconstruction.index.effects import SET_ASIDE, PerSale
from dwellcast.reconstruction.index.hedonic import Hedonic
from dwellcast.reconstruction.index.keyed import Keyed, medians
from dwellcast.reconstruction.index.settings import INDEX
from dwellcast.reconstruction.index.smoothing import IndexVariances, Smoothed, smooth
from dwellcast.reconstruction.model.hierarchy import variance_against
from dwellcast.reconstruction.traits import learn_kinds, learn_numbers, localities

Marks = Bool[np.ndarray, "region period"]
Base = Bool[np.ndarray, " period"]
DEFAULT = "state-space"
FILTERED = "filtered"
METHODS = (DEFAULT, *classical.METHODS)
MOST_SALES = 1_000_000
"""The most sales that are keyed at once. A region with more is sampled by whole buildings."""
_MODEL_SALES = 200_000
_RARE_SALES = 50
"""A kind is rare if a sample would hold fewer of it."""
_HEDONIC_SALES = 50_000
"""Traits' effects are estimated on a sample of whole buildings with about this many sales."""


@dataclass(frozen=True, kw_only=True, eq=False)
class IndexModel:
    """What is learned for all regions alike."""

    hedonic: Hedonic
    variances: IndexVariances


@dataclass(frozen=True, kw_only=True, eq=False)
class Portion:
    """Some regions' sales, and the default index of them."""

    sales: Keyed
    adjusted: PerSale
    """Log prices less the effects of traits."""
    smoothed: Smoothed
    model: IndexModel

    def published(
        self, method: str, priced: Marks, base: Base | None = None, *, errors: bool = False
    ) -> tuple[Grid, Grid]:
        """The index where it is `priced`, and its standard error if that is asked for.

        It averages 100 over the `base`. Without one, half the sales of a region's first periods lie above it.
        Every method leaves out the sales that the default found wild.
        """
        sales, effects, used = self.sales, self.smoothed.effects, ~self.smoothed.effects.wild
        if method == FILTERED:
            price, error = self.published(DEFAULT, priced, base)
            return price * np.exp(-self.smoothed.hindsight), error
        if method == DEFAULT:
            level, covariance = self.smoothed.level, self.smoothed.covariance if errors else None
        else:
            level, covariance = classical.METHODS[method](sales, self.adjusted, used)
        known = ~np.isnan(level)
        # A smoothed path is known between sales too, so a base without any still serves.
        marks = first_marks(priced & known, INDEX.base_periods) if base is None else known & base
        with np.errstate(invalid="ignore"):
            if base is not None:
                price = 100 * np.exp(level) / (np.exp(level).sum(axis=1, where=marks) / marks.sum(axis=1))[:, None]
            elif method == "median":
                price = np.exp(level)
            else:
                # A wild sale counts at the price expected of it, since a median of few moves when one is taken out.
                first, mistake = marks.ravel()[sales.cell], ~used * effects.left_out(self.smoothed.residual)
                gap = (sales.log_price - mistake - level.ravel()[sales.cell])[first]
                price = np.exp(level + medians(gap, sales.region[first], len(level))[:, None])
            variance = variance_against(covariance, marks) if errors and covariance is not None else np.nan
        price = np.where(priced, price, np.nan)
        return price, np.where(np.isnan(price), np.nan, np.sqrt(variance))


@dataclass(frozen=True, eq=False)
class Survey:
    """Which of these sales an index rests on, and which regions and periods get a price."""

    sales: Sales
    ahead: int = 0
    """The periods by which the paths run past the last."""
    sampling: bool = True

    @cached_property
    def medians(self) -> Panel:
        return self.sales.to_panel()

    @cached_property
    def counts(self) -> Grid:
        return sale_counts(self.medians)

    @cached_property
    def maturity(self) -> Grid:
        return maturity(self.counts, elapsed(self.medians, last_day(self.sales)))

    @cached_property
    def stray(self) -> Bool[np.ndarray, " region"]:
        """The regions with a handful of sales, unless there are no others."""
        few = self.counts.sum(axis=1) < INDEX.handful
        return few & ~few.all()

    @cached_property
    def priced(self) -> Marks:
        return (self.counts > 0) & (self.maturity > 0) & ~self.stray[:, None]

    def portions(self, model: IndexModel | None = None) -> Iterator[Portion]:
        """Each portion finds the market's path from its own regions. The first estimates the model for all."""
        hands = self.hands
        with progress.task("Indexing", len(hands)) as advance:
            if model is None:
                yield (portion := self._portion(hands[0], None))
                model, hands = portion.model, hands[1:]
                advance(1)
            for each in in_threads(partial(self._portion, model=model), hands):
                yield each
                advance(1)

    def model(self) -> IndexModel:
        """The model alone, from the first portion or, to save time, from as many of its regions as are needed."""
        rows = self.hands[0]
        needed = 1 + np.searchsorted(self.counts[rows].sum(axis=1).cumsum(), _MODEL_SALES)
        return self._portion(rows[:needed], None).model

    @cached_property
    def hands(self) -> list[np.ndarray]:
        """The rows of the regions of each portion. A region also costs memory for a matrix of periods by periods."""
        return deal(self.counts.sum(axis=1) + self.medians.length**2 / 4, MOST_SALES)

    def keyed(self, rows: np.ndarray) -> Keyed:
        """These regions' sales; of a very large region, a sample."""
        panel, table = self.medians, self.sales.table
        names, shares = [panel.regions[row] for row in rows], MOST_SALES / self.counts[rows].sum(axis=1)
        if len(rows) < len(panel.regions):
            table = table.filter(pl.col("region").is_in(names))
        if self.sampling and (shares < 1).any():
            table = table.filter(_draw(table) < pl.col("region").cast(pl.String).replace_strict(names, shares))
        return self._key(table)

    def _key(self, table: pl.DataFrame) -> Keyed:
        return Keyed.of(table, self.medians, next(iter(localities(table, self.sales.traits)), None), ahead=self.ahead)

    @one_blas_thread()
    def _portion(self, rows: np.ndarray, model: IndexModel | None) -> Portion:
        keyed = self.keyed(rows)
        hedonic = model.hedonic if model else self._hedonic(keyed)
        adjusted = keyed.log_price - hedonic.predict(keyed.table)[keyed.order]
        weight = self.maturity[keyed.rows[keyed.region], keyed.period].clip(SET_ASIDE)
        smoothed = smooth(keyed, adjusted, weight, model.variances if model else None)
        model = model or IndexModel(hedonic=hedonic, variances=smoothed.variances)
        return Portion(sales=keyed, adjusted=adjusted, smoothed=smoothed, model=model)

    def _hedonic(self, keyed: Keyed) -> Hedonic:
        """A sample keeps every building with a rare kind, and the kinds are those of all the regions."""
        table, share = keyed.table, _HEDONIC_SALES / len(keyed.table)
        kinds = learn_kinds(self.sales.table, self.sales.traits)
        rare = [pl.len().over(kind.name) * share < _RARE_SALES for kind in kinds]
        drawn = table.select(draw=_draw(table), rare=pl.any_horizontal(False, *rare))
        sample = table.filter(drawn.select((pl.col("draw") < share) | pl.col("rare").any().over("draw")).to_series())
        keyed = self._key(sample) if _HEDONIC_SALES / 2 < len(sample) < len(table) else keyed
        return Hedonic.fit(keyed, (*learn_numbers(keyed.table, self.sales.traits), *kinds))


def _draw(table: pl.DataFrame) -> pl.Expr:
    """A fixed number from 0 to 1 for each building or, failing those, for each home or sale."""
    return place_key(table).fill_null(pl.struct("date", "price").hash()) / 2.0**64


def first_marks(marks: Marks, count: int) -> Marks:
    """Each row's first `count` marks."""
    return marks & (np.cumsum(marks, axis=1) <= count)
