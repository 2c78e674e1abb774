"""Fitting the valuation, and valuing homes with it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from dwellcast import progress
from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.errors import DwellcastError
from dwellcast.parallel import in_threads, one_blas_thread
from dwellcast.reconstruction.history import column
from dwellcast.reconstruction.index.keyed import medians
from dwellcast.reconstruction.index.survey import IndexModel
from dwellcast.reconstruction.traits import Kind, Number, localities
from dwellcast.valuation.completion import UNLIKE, Caveats, completed
from dwellcast.valuation.evidence import Described, Evidence
from dwellcast.valuation.kriging import Covariance, Kriging, PerHome, factors, likeness
from dwellcast.valuation.market import MONTH_DAYS, NORMAL_WIDTHS, Market
from dwellcast.valuation.points import HOME, Layout
from dwellcast.valuation.settings import ValuationSettings
from dwellcast.valuation.trees import Inputs, Trees, from_neighbours
from dwellcast.wording import listed

COMPARABLES = 5
LEAST_SALES = 30
_CHUNK = 500
_MOST_LOCALITIES = 3
_LEAD_PERIODS = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class ValuationModel:
    """What was learned. It holds no sales: it values homes from those that it is given."""

    settings: ValuationSettings
    known_until: str
    """The last day of the sales that it learned from, as YYYY-MM-DD."""
    regions: Kind
    index: IndexModel
    layout: Layout
    covariance: Covariance
    trees: Trees
    resales: int
    """Among the sales that the trees learned from."""
    least_likeness: float
    """Of a sale to the likest of its neighbours, in all but a few in a thousand."""
    resale_premium: tuple[float, ...]
    """What the trees add to the median home, at each of the `held_months` since its last sale."""


class Estimates(NamedTuple):
    """Of some homes, in log price and without their region's index."""

    place: PerHome
    correction: PerHome
    history: PerHome
    variance: PerHome
    """In the units of `Trees.widths`."""
    likeness: PerHome
    comparables: Int[np.ndarray, "home comparable"]
    weights: Float[np.ndarray, "home comparable"]
    later_mean: Float[np.ndarray, "home day"]
    later_variance: Float[np.ndarray, "home day"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Appraisal:
    """Homes' log values on some days, the edges of their bands, and what lies behind them."""

    homes: Described
    estimates: Estimates
    caveats: Caveats
    value: Float[np.ndarray, "home day"]
    edges: Float[np.ndarray, "band home day"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Valuer:
    """A model with the sales that it values from."""

    model: ValuationModel
    market: Market
    evidence: Evidence

    @classmethod
    def of(cls, sales: Sales, model: ValuationModel | None = None, *, ahead: int = 0) -> Valuer:
        """Fit a model, unless one is given. Values can be had up to `ahead` periods after the last."""
        if model:
            _check_suits(model, sales)
        market = Market.of(sales, ahead=ahead + _LEAD_PERIODS, model=model.index if model else None)
        if model:
            return cls(model=model, market=market, evidence=Evidence.of(market, model.layout, model.settings))
        settings, layout = ValuationSettings(), _layout(market, sales)
        evidence = Evidence.of(market, layout, settings)
        start = ValuationModel(
            settings=settings,
            known_until=str(market.last_day),
            regions=Kind.of(market.sales, "region"),
            index=market.model,
            layout=layout,
            covariance=Covariance.start(evidence.sales.points, evidence.residual, settings),
            trees=Trees(corrections="", share=0, spread="", widths=NORMAL_WIDTHS),
            resales=0,
            least_likeness=0,
            resale_premium=(),
        )
        with progress.task("Learning from the sales"), one_blas_thread():
            return cls(model=start, market=market, evidence=evidence)._fitted()

    def following(self, forecast: pl.DataFrame, index: Panel) -> Valuer:
        """Later values then follow this forecast of the index."""
        return replace(self, market=self.market.following(forecast, index))

    def _fitted(self) -> Valuer:
        """Each of the latest sales is valued from those of earlier periods, as a home to come will be."""
        evidence, settings, count = self.evidence, self.model.settings, len(self.evidence.residual)
        rows = np.arange(max(int(settings.warm_up * count), count - settings.tree_sales), count)
        periods = self.market.periods(evidence.sales.table["date"].to_numpy())
        known = np.searchsorted(periods, periods[rows])
        known = np.where(known < settings.warm_up * count / 2, rows, known)
        sales, residual = evidence.sales[rows], evidence.residual[rows]
        draw = sales.table["_draw"].to_numpy()

        some = np.argsort(draw, kind="stable")[: settings.variance_sales]
        sample = evidence.krige(sales[some], known[some], self.model.covariance).around
        covariance = self.model.covariance.estimated(sample, residual[some], settings)

        def predict(part: slice) -> tuple[np.ndarray, ...]:
            found = evidence.krige(sales[part], known[part], covariance)
            resold = found.around.same[0].any(axis=1)
            return self._inputs(own[part], found), found.mean, found.variance, resold, self._likest(found)

        own = self._own_inputs(sales)
        inputs, mean, variance, resold, likest = _in_chunks(predict, len(rows))
        half = (draw % np.uint64(2)).astype(bool)
        trees = Trees.fit(inputs, self._kinds, residual - mean, np.sqrt(variance), half, settings)
        least = float(np.quantile(likest, 0.002)) / 2
        model = replace(self.model, covariance=covariance, trees=trees, resales=int(resold.sum()), least_likeness=least)
        premium = replace(self, model=model)._resale_premium()
        return replace(self, model=replace(model, resale_premium=premium))

    def _resale_premium(self) -> tuple[float, ...]:
        """Homes that resell soon have often been done up, so the trees expect a gain of any that sold lately.

        Most are simply kept. So the gain is measured on the homes of recent sales, valued now, and is taken off again.
        """
        market, evidence, model, settings = self.market, self.evidence, self.model, self.model.settings
        table, knots, count = evidence.sales.table, settings.held_months, len(evidence.residual)
        since = market.last_day - timedelta(knots[-1] * MONTH_DAYS)
        recent = table.filter(pl.col("date") > since, column(table, "unit", pl.String).is_not_null())
        if recent.is_empty():
            return (0.0,) * len(knots)
        sample = recent.bottom_k(settings.premium_sales, by="_draw").sort("_draw").with_columns(date=market.last_day)
        homes = Described.of(sample, market, model.layout, settings, first=count + 1)
        own = self._own_inputs(homes)

        def predict(part: slice) -> tuple[np.ndarray, ...]:
            found = evidence.krige(homes[part], np.full(len(own[part]), count), model.covariance)
            return found.around.months_held, model.trees.correction(self._inputs(own[part], found))

        months, correction = _in_chunks(predict, len(sample))
        nearest = np.abs(months[:, None].clip(max=knots[-1]) - knots).argmin(axis=1)
        return (*np.fmax(medians(correction, nearest, len(knots))[:-1], 0).tolist(), 0.0)

    def appraise(self, homes: pl.DataFrame, days: Float[np.ndarray, " day"]) -> Appraisal:
        """On these days since 1970. The trees judge each home as it is at the end of the sales."""
        market, model, settings = self.market, self.model, self.model.settings
        table, caveats = completed(homes.with_columns(date=market.last_day), market, self.evidence, model.layout)
        described = Described.of(table, market, model.layout, settings, first=len(self.evidence.residual) + 1)
        now, own = float(np.datetime64(market.last_day).astype(float)), self._own_inputs(described)
        soon = now + settings.lead_months * MONTH_DAYS
        # A sale that is dated by its period's first day took place, on average, half a period later.
        months = (np.append(days, soon) - now) / MONTH_DAYS - (not market.gives_days) * market.panel.frequency.value / 2
        with progress.task("Valuing"):
            found = Estimates(*_in_chunks(lambda part: self._estimate(described[part], own[part], months), len(table)))
        caveats.note(f"{UNLIKE} nearby", found.likeness < model.least_likeness, share=settings.unlike_variance)

        rows, hedonic = market.rows(table), model.index.hedonic
        a_year_on = hedonic.ageing(table.with_columns(pl.col("date").dt.offset_by("365d"))) - hedonic.ageing(table)
        value = (described.worth + found.place + found.correction + found.history)[:, None] + found.later_mean[:, :-1]
        value += market.on(market.level, days)[rows] + np.outer(a_year_on, days - now) / 365

        # The squared distance to an edge is the sum of the home's own, its region's, and a normal's for the rest.
        own_part = model.trees.widths[:, None, None] ** 2 * (found.variance * caveats.factor)[:, None]
        regional = market.on(market.edges, np.maximum(days, soon))[:, rows] ** 2
        drift = np.maximum(found.later_variance[:, :-1], found.later_variance[:, -1:]).clip(0)
        widths = NORMAL_WIDTHS[:, None, None]
        edges = value + np.sign(widths) * np.sqrt(own_part + regional + widths**2 * (caveats.added[:, None] + drift))
        return Appraisal(homes=described, estimates=found, caveats=caveats, value=value, edges=edges)

    def _estimate(self, homes: Described, own: Inputs, months: Float[np.ndarray, " day"]) -> Estimates:
        """A home's history is what its own sales add to the value that it would have without them."""
        model, evidence = self.model, self.evidence
        found = evidence.krige(homes, np.full(len(own), len(evidence.residual)), model.covariance)
        inputs, sold, unsold = self._inputs(own, found), found.around.same[0].any(axis=1), found.without_own_sales()
        as_known = model.trees.correction(inputs)
        correction = as_known.copy()
        correction[sold] = model.trees.correction(self._inputs(own, unsold)[sold])
        # Trees that saw few resales cannot know that a home's own price makes their correction needless.
        needed = 1 - np.sum(found.weights, axis=1, where=found.around.same[0])
        as_known -= np.interp(found.around.months_held, model.settings.held_months, model.resale_premium)
        learned = model.resales / (model.resales + model.settings.prior_resales)
        with_history = learned * as_known + (1 - learned) * needed * correction
        now = found.around.homes.expanded(-2).expanded(-2)
        then = replace(now, month=now.month + months[:, None, None].astype(np.float32))
        later = found.change(model.covariance.of(*factors(then, found.around.neighbours.expanded(-3), model.settings)))
        return Estimates(
            place=unsold.mean,
            correction=correction,
            history=found.mean + with_history - unsold.mean - correction,
            variance=found.variance * model.trees.scale(inputs) ** 2,
            likeness=self._likest(found),
            comparables=found.around.rows[:, :COMPARABLES],
            weights=found.weights[:, :COMPARABLES],
            later_mean=later[0],
            later_variance=later[1],
        )

    def _inputs(self, own: Inputs, found: Kriging) -> Inputs:
        theirs, first = self.evidence.sales.numbers[found.around.rows], self._kinds
        compared = own[:, first : first + theirs.shape[2]]
        place = found.mean + own[:, -1]
        dearness = np.column_stack([place, place + compared[:, 0]])
        return np.hstack(
            [own, dearness, from_neighbours(found, compared, theirs, self.model.settings)], dtype=np.float32
        )

    def _own_inputs(self, homes: Described) -> Inputs:
        """Categories, then numbers, then where and when; last, its region's level against the market's.

        A home without coordinates stands amid its region.
        """
        market, table = self.market, homes.table
        rows, periods = market.rows(table), market.periods(table["date"].to_numpy())
        inputs = [*homes.points.kinds, self.model.regions.values(table), *homes.numbers.T, *self._proportions(homes).T]
        if self.model.layout.centre:
            middles = market.sales.group_by("region").agg(_lat=pl.median("lat"), _lon=pl.median("lon"))
            placed = table.join(middles, on="region", how="left", maintain_order="left")
            placed = placed.select(pl.coalesce("lat", "_lat"), pl.coalesce("lon", "_lon"))
            north, east = (placed.to_numpy() - self.model.layout.centre).T
            inputs += [east, north, east + north, east - north]
        age = np.datetime64(market.last_day) - table["date"].to_numpy()
        return np.column_stack([*inputs, age.astype(float), market.level[rows, periods] - market.level[-1, periods]])

    def _proportions(self, homes: Described) -> Inputs:
        """Each number against the first, which is the area if there is one. Trees are slow to learn a difference."""
        knots = [trait.knots for trait in self.market.model.hedonic.traits if isinstance(trait, Number)]
        scaled = homes.numbers[:, 1:] / [np.ptp(np.quantile(each, [0.25, 0.75])) or 1 for each in knots]
        return scaled[:, 1:] - scaled[:, :1]

    @cached_property
    def _kinds(self) -> int:
        return len(self.evidence.sales.points.kinds) + 1

    def _likest(self, found: Kriging) -> PerHome:
        """1 for a home with no neighbours, which other notes cover."""
        around, real = found.around, found.around.real
        alike = likeness(around.homes.expanded(-2), around.neighbours, self.model.settings).T
        return np.where(real.any(axis=1), np.max(alike, axis=1, where=real, initial=0), 1)


def _in_chunks(work: Callable[[slice], tuple[np.ndarray, ...]], count: int) -> list[np.ndarray]:
    """Small enough for the processor's cache."""
    answers = in_threads(work, [slice(first, first + _CHUNK) for first in range(0, count, _CHUNK)])
    return [np.concatenate(parts) for parts in zip(*answers, strict=True)]


def _layout(market: Market, sales: Sales) -> Layout:
    table, hedonic = market.sales, market.model.hedonic
    places = [name for name in ("building",) if name in table] + list(localities(table, sales.traits))[
        :_MOST_LOCALITIES
    ]
    placed = table.select("lat", "lon").drop_nulls() if {"lat", "lon"} <= set(table.columns) else table.clear()
    scales = []
    for trait in hedonic.traits:
        if isinstance(trait, Number) and trait.scale == "cohort":
            effect = hedonic.effects(table)[[each.name == trait.name for each in hedonic.traits]].sum(axis=0)
            scales.append(float(2 * max(effect.std(), 0.02) / max(np.nanstd(trait.values(table)), 1)))
    centre = placed.median().row(0) if len(placed) else ()
    return Layout(places=(HOME, *places), centre=centre, year_scales=tuple(scales))


def _check_suits(model: ValuationModel, sales: Sales) -> None:
    table, refit = sales.table, "Fit a model to these sales: leave out --load."
    numeric = {trait.name: isinstance(trait, Number) for trait in model.index.hedonic.traits}
    numeric |= dict.fromkeys(model.layout.places[1:], False) | dict.fromkeys(
        ("lat", "lon")[: len(model.layout.centre)], True
    )
    if lacking := [
        name for name, kind in numeric.items() if name not in table or table.schema[name].is_numeric() != kind
    ]:
        raise DwellcastError(f"the saved model needs sales with {listed(lacking)}. {refit}")
    if np.isnan(model.regions.values(table.select("region").unique())).all():
        raise DwellcastError(f"the saved model is of other regions: {listed(model.regions.labels, 3, '; ')}. {refit}")
