"""How an index is revised, and how the methods compare by the three measures of R's hpiR."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view

from dwellcast import progress
from dwellcast.data.panel import Panel
from dwellcast.reconstruction.index import classical
from dwellcast.reconstruction.index.survey import DEFAULT, METHODS, Survey

Indices = Float[np.ndarray, "method region period"]
VINTAGES = 12
_FOLDS = 5
_VOLATILITY_PERIODS = 3


def revisions(survey: Survey, method: str) -> pl.DataFrame:
    """For each of the last periods: the index as `first` published, a period later, and now, at the sales' level."""
    panel, found = survey.medians, _vintages(survey, [method])[:, 0]
    periods = np.arange(panel.length - len(found), panel.length - 1)
    turns = np.arange(len(periods))
    first, second, latest = found[turns, :, periods].T, found[turns + 1, :, periods].T, found[-1][:, periods]
    rows, columns = np.indices(latest.shape).reshape(2, -1)
    numbers = {"first": first, "second": second, "latest": latest, "revision": latest / first - 1}
    labels = panel.region_columns(rows) | {"period": panel.dates(periods)[columns]}
    table = pl.DataFrame(labels | {name: grid.ravel() for name, grid in numbers.items()}, nan_to_null=True)
    return table.drop_nulls("latest")


def comparison(survey: Survey) -> pl.DataFrame:
    """A row for each method, in percent. A measure that the sales cannot give is null.

    `held_out_error` is the median error in a home's next price, moved from its last by an index that did not see it.
    `volatility` is the mean standard deviation of three successive changes. `revision` is the mean change in a past
    period's value when one more period arrives.
    """
    found = np.log(_vintages(survey, METHODS))
    changes, errors = np.diff(found[-1], axis=-1), _held_out_errors(survey)
    padded = np.pad(changes, [(0, 0), (0, 0), (0, _VOLATILITY_PERIODS)], constant_values=np.nan)
    volatility = sliding_window_view(padded, _VOLATILITY_PERIODS, axis=-1).std(axis=-1, ddof=1)
    revision = np.abs(np.diff(found, axis=0)).swapaxes(0, 1)

    def known(values: np.ndarray) -> list[pl.Series]:
        return [100 * pl.Series(each.ravel()).drop_nans() for each in values]

    return pl.DataFrame(
        {
            "method": METHODS,
            "held_out_error": [each.median() for each in known(errors)],
            "volatility": [each.mean() for each in known(volatility)],
            "revision": [each.mean() for each in known(revision)],
            "resales": [len(each) for each in known(errors)],
        },
        schema_overrides=dict.fromkeys(("held_out_error", "volatility", "revision"), pl.Float64),
    )


def _vintages(survey: Survey, methods: Sequence[str]) -> Float[np.ndarray, "vintage method region period"]:
    """The indices at the end of each of the last periods, oldest first."""
    panel = survey.medians
    ends = range(max(1, panel.length - VINTAGES), panel.length + 1)
    each = (Survey(survey.sales.before(panel.day(end))) for end in progress.track(ends, "Indexing earlier periods"))
    return np.stack([_indices(known, methods, panel) for known in each])


def _indices(survey: Survey, methods: Sequence[str], onto: Panel) -> Indices:
    """On the regions and periods of a panel that covers them."""
    found, own = np.full((len(methods), *onto.price.shape), np.nan), survey.medians
    rows, periods = onto.rows_of(own.regions), np.flatnonzero(np.isin(onto.periods, own.periods))
    for portion in survey.portions():
        for grid, method in zip(found, methods, strict=True):
            price, _ = portion.published(method, survey.priced[portion.sales.rows])
            grid[np.ix_(rows[portion.sales.rows], periods)] = price
    return found


def _held_out_errors(survey: Survey) -> Float[np.ndarray, "method resale"]:
    """Of the resales in the first portion of the regions, those that every method can price.

    The methods that take ageing out of the index get it back here.
    """
    portion = next(survey.portions())
    sales, panel = portion.sales, survey.medians
    pairs = classical.resales(sales, np.ones(len(sales.order), bool))
    if pairs.is_empty():
        return np.empty((len(METHODS), 0))
    (region, first), (_, second) = (np.divmod(pairs[name].to_numpy(), sales.periods) for name in ("first", "second"))
    homes = sales.table[pairs["rows"].list.first()]
    then, now = (portion.model.hedonic.ageing(homes.with_columns(date=panel.dates(at))) for at in (first, second))
    errors = np.outer([method in (DEFAULT, "hedonic") for method in METHODS], now - then) - pairs["change"].to_numpy()
    fold, rows = np.arange(len(pairs)) % _FOLDS, sales.rows[region]
    for turn in progress.track(np.unique(fold), "Holding out resales"):
        held = fold == turn
        kept = ~np.isin(np.arange(len(sales.table)), pairs["rows"].filter(held).explode())
        found = np.log(_indices(Survey(replace(survey.sales, table=sales.table.filter(kept))), METHODS, panel))
        errors[:, held] += (found[:, rows, second] - found[:, rows, first])[:, held]
    scored = ~np.isnan(errors).all(axis=1)
    return np.abs(errors[:, ~np.isnan(errors[scored]).any(axis=0)])
