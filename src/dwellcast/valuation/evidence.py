"""The sales as evidence, and the search for those that tell most about a home."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from jaxtyping import Float, Int
from scipy.spatial import KDTree

from dwellcast.reconstruction.history import column
from dwellcast.reconstruction.traits import Number
from dwellcast.valuation.kriging import Covariance, Kriging, Neighbourhoods, factors
from dwellcast.valuation.market import Market
from dwellcast.valuation.points import Layout, Points, home_key
from dwellcast.valuation.settings import ValuationSettings

Rows = Int[np.ndarray, "home candidate"]
"""Rows of the sales; -1 for none."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Described:
    """Sales or homes, with what the hedonic regression says of them."""

    table: pl.DataFrame
    effects: Float[np.ndarray, "trait home"]
    numbers: Float[np.ndarray, "home number"]
    """The sum of the effects, then each trait that is a number."""
    points: Points

    @classmethod
    def of(
        cls, table: pl.DataFrame, market: Market, layout: Layout, settings: ValuationSettings, first: int
    ) -> Described:
        effects = market.model.hedonic.effects(table)
        points = layout.points(table, market.model.hedonic, effects, settings, first=first)
        numbers = [trait.values(table) for trait in market.model.hedonic.traits if isinstance(trait, Number)]
        return cls(
            table=table, effects=effects, numbers=np.column_stack([effects.sum(axis=0), *numbers]), points=points
        )

    @property
    def worth(self) -> Float[np.ndarray, " home"]:
        """The sum of the traits' effects."""
        return self.numbers[:, 0]

    def __getitem__(self, rows: np.ndarray | slice) -> Described:
        return Described(
            table=self.table[rows], effects=self.effects[:, rows], numbers=self.numbers[rows], points=self.points[rows]
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Evidence:
    """The sales that were not set aside, by date."""

    sales: Described
    residual: Float[np.ndarray, " sale"]
    """The log price less the index and the traits."""
    settings: ValuationSettings
    tiers: Float[np.ndarray, " edge"]
    ledgers: tuple[_Ledger, ...]
    trees: tuple[KDTree, ...]

    @classmethod
    def of(cls, market: Market, layout: Layout, settings: ValuationSettings) -> Evidence:
        # Like homes that sell on one day at one price are one deal, and tell as much as one sale.
        deal = pl.struct("region", "date", "price", home=home_key(market.sales))
        apart = deal.is_first_distinct() | home_key(market.sales).is_null() if market.gives_days else pl.lit(True)
        table = market.sales.filter(~pl.col("_wild") & apart)
        sales = Described.of(table, market, layout, settings, first=1)
        # Where a home's area is unknown, an unusual price is more likely its size than noise, and so will last.
        best = table.select(pl.col("_weight").max().over(pl.Series(sales.points.keys[0])).clip(upper_bound=1))
        unsized = table.with_columns(column(table, "area", pl.Float64))["area"].is_null().to_numpy()
        own_variance = np.where(unsized, 1 / best["_weight"].to_numpy(), 1).astype(np.float32)
        sales = replace(sales, points=replace(sales.points, own_variance=own_variance))
        level = market.level[market.rows(table), market.periods(table["date"].to_numpy())]
        tiers = np.quantile(sales.worth, np.linspace(0, 1, settings.tiers + 1)[1:-1])
        residual = np.log(table["price"].to_numpy()) - level - sales.worth
        return cls(
            sales=sales,
            residual=residual,
            settings=settings,
            tiers=tiers,
            ledgers=tuple(_Ledger.of(keys, residual) for keys in _groups(sales, tiers)),
            trees=tuple(KDTree(space, balanced_tree=False) for space in _spaces(sales.points, settings)),
        )

    def around(self, homes: Described, known: Int[np.ndarray, " home"], covariance: Covariance) -> Neighbourhoods:
        """Of the first `known` sales, those that covary most with each home, the closest first."""
        groups = zip(self.ledgers, _groups(homes, self.tiers), strict=True)
        spans = {ledger: ledger.span(keys, known) for ledger, keys in groups}
        rows, sold = self._candidates(homes, known, spans), self.sales.points
        closeness = covariance.of(*factors(homes.points.expanded(-2), sold[rows.T], self.settings)).T
        rows = np.take_along_axis(rows, np.argsort(np.where(rows < 0, np.inf, -closeness), axis=1, kind="stable"), 1)
        rows = rows[:, : self.settings.neighbours]
        neighbours = sold[rows.T]
        own = (neighbours.keys[0] == homes.points.keys[0]) & (rows.T >= 0)
        subjects = replace(homes.points, own_variance=np.max(neighbours.own_variance, axis=0, where=own, initial=1))
        return Neighbourhoods(
            homes=subjects,
            neighbours=neighbours,
            rows=rows,
            real=rows >= 0,
            residual=self.residual[rows],
            weight=np.ones(rows.shape),
            averages=np.column_stack([ledger.mean(span, self.settings.averaged) for ledger, span in spans.items()]),
            stock=self._stock(homes, known, list(spans.items())[1 : len(sold.keys) - 2]),
        )

    def krige(self, homes: Described, known: Int[np.ndarray, " home"], covariance: Covariance) -> Kriging:
        around = self.around(homes, known, covariance)
        plain = Kriging(around, covariance.of(*around.factors(self.settings)), covariance.noise)
        return plain.reweighed(self.settings.neighbour_degrees)

    def nearest(self, position: Float[np.ndarray, "axis home"]) -> tuple[np.ndarray, Int[np.ndarray, " home"]]:
        """The kilometres to each home's nearest sale, and its row."""
        reach = 2 * min(self.settings.kilometres)
        distance, rows = self.trees[0].query(position.T / reach)
        return np.asarray(distance) * reach, np.asarray(rows)

    def _stock(
        self, homes: Described, known: Int[np.ndarray, " home"], places: list[tuple[_Ledger, np.ndarray]]
    ) -> Float[np.ndarray, "home figure"]:
        """Each place's share of the sales and its homes' worth; in the finest, how the home's numbers compare."""
        figures = [np.empty((len(known), 0))]
        for turn, (ledger, span) in enumerate(places):
            rows, width = ledger.latest(span, self.settings.averaged).T, 1 if turn else None
            theirs = np.where(rows[..., None] >= 0, self.sales.numbers[rows, :width], np.nan)
            count = np.sum(~np.isnan(theirs), axis=0)
            mean, own = np.nansum(theirs, axis=0) / np.where(count, count, np.nan), homes.numbers[:, :width]
            figures += [(span[1] - span[0]) / known.clip(1), mean[:, 0], own - mean]
            figures += [] if turn else [own - np.fmax.reduce(theirs, axis=0)]
        return np.column_stack(figures)

    def _candidates(self, homes: Described, known: Int[np.ndarray, " home"], spans: dict[_Ledger, np.ndarray]) -> Rows:
        """Each sale once, the latest first."""
        own, each, nearest = self.settings.candidates
        found = [ledger.latest(span, each if turn else own) for turn, (ledger, span) in enumerate(spans.items())]
        for tree, space in zip(self.trees, _spaces(homes.points, self.settings), strict=True):
            rows = tree.query(space, nearest)[1]
            found.append(np.where(rows < known[:, None], rows, -1))
        rows = -np.sort(-np.hstack(found), axis=1)
        rows[:, 1:][rows[:, 1:] == rows[:, :-1]] = -1
        rows = -np.sort(-rows, axis=1)
        return rows[:, : max(self.settings.neighbours, np.sum(rows >= 0, axis=1).max())]


@dataclass(frozen=True, kw_only=True, eq=False)
class _Ledger:
    """The sales in order of a key, and then of date."""

    keys: Int[np.ndarray, " key"]
    entries: Int[np.ndarray, " sale"]
    """The key's place in `keys` times the number of sales, plus the sale's row."""
    totals: Float[np.ndarray, " sale+1"]
    """The sum of the residuals before each entry."""

    @classmethod
    def of(cls, keys: Int[np.ndarray, " sale"], residual: Float[np.ndarray, " sale"]) -> _Ledger:
        distinct, place = np.unique(keys, return_inverse=True)
        entries = np.sort(place * len(keys) + np.arange(len(keys)))
        return cls(keys=distinct, entries=entries, totals=np.append(0, np.cumsum(residual[entries % len(keys)])))

    def span(self, keys: Int[np.ndarray, " home"], known: Int[np.ndarray, " home"]) -> Int[np.ndarray, "2 home"]:
        """Where the entries of each key's sales among the first `known` start and stop."""
        place = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        first = place * len(self.entries)
        return np.searchsorted(self.entries, np.stack([first, first + known * (self.keys[place] == keys)]))

    def latest(self, span: Int[np.ndarray, "2 home"], count: int) -> Rows:
        at = span[1, :, None] - 1 - np.arange(count)
        return np.where(at >= span[0, :, None], self.entries[at.clip(0)] % len(self.entries), -1)

    def mean(self, span: Int[np.ndarray, "2 home"], count: int) -> Float[np.ndarray, " home"]:
        """Of the latest residuals; NaN where there are none."""
        start, stop = np.maximum(span[0], span[1] - count), span[1]
        return (self.totals[stop] - self.totals[start]) / np.where(stop > start, stop - start, np.nan)


def _groups(homes: Described, tiers: np.ndarray) -> list[Int[np.ndarray, " home"]]:
    """Each place up to the region; then each from the building to the market, within a tier."""
    keys = homes.points.keys
    return [*keys[:-2], *(keys[1:] ^ (np.searchsorted(tiers, homes.worth) << 48))]


def _spaces(points: Points, settings: ValuationSettings) -> list[Float[np.ndarray, "home axis"]]:
    """Position alone, and position with traits."""
    position = points.position.T / (2 * min(settings.kilometres))
    return [position, np.hstack([position, points.traits.T])] if position.size else []
