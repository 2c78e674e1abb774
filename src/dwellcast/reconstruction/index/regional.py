"""The index that the other verbs take for the prices of sales."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dwellcast import progress
from dwellcast.data.panel import Grid, Panel
from dwellcast.data.sales import Sales
from dwellcast.reconstruction.index import survey as surveys
from dwellcast.reconstruction.index.settings import INDEX
from dwellcast.reconstruction.index.survey import DEFAULT, FILTERED, Base, IndexModel, Survey, first_marks
from dwellcast.reconstruction.traits import Number, Trait, learn_kinds, learn_numbers
from dwellcast.wording import counted, in_prose, listed


def regional_panel(sales: Sales, *, as_of: bool = False) -> Panel:
    """Each region's price index and number of sales, for a forecaster to learn from.

    The index is filtered, not smoothed. A smoothed one turns before the market does, and would teach a forecaster
    momentum that is not there, and bands that are too narrow. Both end at the same estimate.

    The price is NaN where the region had no sale, in a last period that has too few as yet, and throughout a region
    with a handful in all. With `as_of`, each period's value is the one that would have been found at its end.
    """
    survey = Survey(sales)
    return replace(survey.medians, price=(first_releases(survey) if as_of else measure(survey, FILTERED)).price)


class Measured(NamedTuple):
    price: Grid
    error: Grid
    """The standard error of the log price against its base; NaN unless it was asked for."""
    model: IndexModel
    wild: int = 0


def measure(
    survey: Survey,
    method: str = DEFAULT,
    *,
    base: Base | None = None,
    errors: bool = False,
    model: IndexModel | None = None,
) -> Measured:
    """One method's index. Without a `base`, it is at the level of the sales of each region's first periods."""
    (price, error), wild = np.full((2, *survey.counts.shape), np.nan), 0
    for portion in survey.portions(model):
        rows, model = portion.sales.rows, portion.model
        price[rows], error[rows] = portion.published(method, survey.priced[rows], base, errors=errors)
        wild += int(portion.smoothed.effects.wild.sum())
    assert model is not None
    return Measured(price, error, model, wild)


def first_releases(survey: Survey, method: str = DEFAULT, *, errors: bool = False) -> Measured:
    """Each period's index as it would have been found at the period's end."""
    panel, model, estimated_on = survey.medians, None, 0
    price, error = np.full((2, *panel.price.shape), np.nan)
    for period in progress.track(np.flatnonzero(survey.counts.sum(axis=0)).tolist(), "Indexing each period"):
        known = Survey(survey.sales.before(panel.day(period + 1)))
        if len(known.sales.table) >= INDEX.reestimate_at * estimated_on:
            model, estimated_on = None, len(known.sales.table)
        found, rows = measure(known, method, errors=errors, model=model), panel.rows_of(known.medians.regions)
        price[rows, period], error[rows, period], model = found.price[:, -1], found.error[:, -1], found.model
    return found._replace(price=price, error=error)


def chain(panel: Panel, onto: Panel) -> Float[np.ndarray, " region"]:
    """The factors that bring the regions of `panel`, and forecasts made from it, to the level of a later index.

    Later sales revise an index. Matching the last twelve periods that the two share leaves only a forecast's own error.
    """
    rows = {region: row for row, region in enumerate(onto.regions)}
    _, own, other = np.intersect1d(panel.periods, onto.periods, return_indices=True)
    gap = np.log(onto.price[[rows[region] for region in panel.regions]][:, other] / panel.price[:, own])
    return np.exp(mean_of_first(gap[:, ::-1], INDEX.base_periods))


def describe(sales: Sales, *, base: str | None = None) -> str:
    """One sentence on how `regional_panel` measures these sales' prices."""
    survey = Survey(sales)
    linked = np.zeros(len(survey.counts), bool)
    for keyed in map(survey.keyed, survey.hands):
        linked[keyed.rows] = keyed.linked
    traits, linked = trait_names(sales), linked[~survey.stray]
    if traits or linked.any():
        kind = "constant-quality" if linked.any() else "hedonic"
        allowed = in_prose([*traits, *["which homes sold"] * bool(linked.any())])
        level = f"with {base} at 100" if base else "at the level of each region's median sale in its first year"
        parts = [f"Prices are a {kind} index, {level}", f"it allows for {allowed}"]
    else:
        parts = ["Prices are smoothed averages, which move with the mix of homes sold: the sales have no traits"]
        parts[0] += " and too few repeats" if {"unit", "building"} & set(sales.table.columns) else " and no unit key"
    if linked.any() and not linked.all():
        rest = "only their traits" if traits else "nothing"
        parts.append(f"in {(~linked).sum():,} of {len(linked):,} regions few homes resell, and it allows for {rest}")
    return "; ".join(parts + omissions(survey)) + "."


def trait_names(sales: Sales) -> list[str]:
    """What the hedonic regression allows for, as a reader would call it."""
    table = sales.table.gather_every(1 + len(sales.table) // 50_000)
    traits: tuple[Trait, ...] = (*learn_numbers(table, sales.traits), *learn_kinds(sales.table, sales.traits))
    ages = {trait.name for trait in traits if isinstance(trait, Number) and trait.scale == "age"}
    return [f"age (from {name})" if name in ages else name for name in dict.fromkeys(trait.name for trait in traits)]


def omissions(survey: Survey) -> list[str]:
    """Clauses on the regions and periods that have sales and no price, and on sampling."""
    panel, parts = survey.medians, []
    if strays := [panel.regions[row] for row in np.flatnonzero(survey.stray)]:
        parts.append(f"there is none for {counted(len(strays), 'region')} with under {INDEX.handful} sales")
        parts[-1] += f" ({listed(strays, 3, '; ')})"
    waiting = np.where(survey.maturity > 0, 0, survey.counts).sum(axis=0)
    if periods := [panel.label(period) for period in np.flatnonzero(waiting).tolist()]:
        parts.append(f"{counted(int(waiting.sum()), 'sale')} in {listed(periods, 3)} cannot yet give a price")
    if sampled := (survey.counts.sum(axis=1) > surveys.MOST_SALES).sum():
        parts.append(f"{sampled:,} of the regions are indexed on a sample of about {surveys.MOST_SALES:,} sales each")
    return parts


def mean_of_first(values: Grid, count: int) -> Float[np.ndarray, " region"]:
    """The mean of each row's first `count` values that are not NaN; 0 for a row with none."""
    used = first_marks(~np.isnan(values), count)
    return np.sum(values, axis=1, where=used) / np.maximum(used.sum(axis=1), 1)
