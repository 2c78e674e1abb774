"""Forecasts for the whole market and for groups of regions, built up from the regions' own. Nothing is trained."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from dwellcast.data.gaps import carried_forward
from dwellcast.data.panel import Panel
from dwellcast.forecasting.bands import Band, Grid
from dwellcast.forecasting.columns import Bases, band_columns, change_columns, region_notes
from dwellcast.forecasting.dependence import Loadings, loadings
from dwellcast.forecasting.result import Forecast
from dwellcast.forecasting.underlying import Underlying, underlying_price
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.forecasting.windows.window import from_logs, held_to, to_logs

MARKET = "the whole market"
_YEARS = 10
_INDEX_BELOW = 1000
"""Prices in no currency and with no counts that are mostly under this are taken for an index."""


class Aggregate(NamedTuple):
    """Each region's group, and its share in that group."""

    names: tuple[str, ...]
    member: Int[np.ndarray, " region"]
    weight: Float[np.ndarray, " region"]

    def __call__(self, values: Float[np.ndarray, "region ..."]) -> Float[np.ndarray, "group ..."]:
        """The weighted sums. NaN counts as zero."""
        order = np.argsort(self.member, kind="stable")
        weighted = (np.nan_to_num(values[order]).T * self.weight[order].astype(values.dtype)).T
        return np.add.reduceat(weighted, np.searchsorted(self.member[order], np.arange(len(self.names))))


def aggregates(panel: Panel) -> list[Aggregate]:
    """The mean price of the whole market, then that of each of the panel's groups."""
    priced, sales = np.isfinite(panel.price).any(1), _sales(panel)
    found = []
    for labels in [(MARKET,) * len(priced), *filter(None, [panel.groups])]:
        names, member = np.unique(labels, return_inverse=True)
        counted = np.bincount(member, priced & np.isnan(sales)) == 0
        weight = priced * (
            np.where(counted[member], np.nan_to_num(sales), 1) * _per_level(panel)
            if panel.weights is None
            else panel.weights
        )
        # A group whose regions all weigh nothing still has a price.
        weight = np.where(np.bincount(member, weight)[member] > 0, weight, priced)
        found.append(
            Aggregate(tuple(names.tolist()), member, weight / np.bincount(member, weight).clip(1e-300)[member])
        )
    return found


def weighting(panel: Panel) -> str:
    """How the whole market's price is averaged, in words."""
    if panel.weights is not None:
        return "weighted by the weights that were given"
    counted = not np.isnan(_sales(panel)[np.isfinite(panel.price).any(1)]).any()
    return "weighted by the last year's sales" if counted else "each counting equally"


def with_totals(forecast: Forecast, *, levels: Sequence[float] = ()) -> Forecast:
    """Add the market's forecast, and each of the panel's groups'. Sales add up, and prices are averaged."""
    counted = np.isfinite(forecast.columns["volume"]).any()
    history = LogPanel.of(forecast.panel if counted else forecast.panel.prices_alone)
    shared, underlying = loadings(history), underlying_price(history)
    parts = [
        _total(forecast, history, mean, levels, _uncancelled(forecast, shared, underlying, mean))
        for mean in aggregates(forecast.panel)
    ]
    values = np.concatenate([part.panel.values for part in parts], axis=1)
    regions = tuple(name for part in parts for name in part.panel.regions)
    panel = replace(parts[0].panel, regions=regions, price=values[0], volume=values[1] if len(values) > 1 else None)
    columns = {name: np.vstack([part.columns[name] for part in parts]) for name in parts[0].columns}
    notes = tuple(note for part in parts for note in part.notes)
    return replace(forecast, totals=replace(parts[0], panel=panel, columns=columns, notes=notes))


def _per_level(panel: Panel) -> Float[np.ndarray, " region"] | float:
    """An index's level only says how far it has come from its base, so there it is the changes that are averaged."""
    latest = carried_forward(panel.price)[:, -1]
    unnamed = panel.currency is None and panel.volume is None and np.nanmedian(latest) < _INDEX_BELOW
    return np.nan_to_num(1 / latest) if unnamed or (panel.currency or "").startswith("index") else 1


def _sales(panel: Panel) -> Float[np.ndarray, " region"]:
    """The mean count of each region's last year with any; NaN for a region that has none."""
    if panel.volume is None:
        return np.full(len(panel.regions), np.nan)
    seen = np.isfinite(panel.volume)
    recent = seen & (seen[:, ::-1].cumsum(1)[:, ::-1] <= panel.frequency.per_year)
    return np.ma.masked_array(panel.volume, ~recent).mean(1).filled(np.nan) + 1e-3


def _total(forecast: Forecast, history: LogPanel, mean: Aggregate, levels: Sequence[float], least: Grid) -> Forecast:
    """At `least` this share of the regions' price bands is left in the total's."""
    source, columns = history.panel, forecast.columns
    sums = [mean, mean._replace(weight=np.ones(len(mean.weight)))][: len(source.targets)]
    filled, edges = from_logs(history.filled), history.edge[:, None] >= np.arange(history.length)
    past = [
        np.where((total(history.seen[:, t] * 1.0) > 0) & edges[t], total(filled[:, t]), np.nan)
        for t, total in enumerate(sums)
    ]
    panel = Panel(
        regions=mean.names,
        start=source.start,
        price=past[0],
        volume=past[1] if len(past) > 1 else None,
        frequency=source.frequency,
        currency=source.currency,
        month_ends=source.month_ends,
    )
    own = LogPanel(panel)

    def summed(suffix: str) -> Float[np.ndarray, "group target horizon"]:
        values = [total(columns[target + suffix]) for target, total in zip(source.targets, sums, strict=True)]
        return np.where(own.count[..., None] > 0, to_logs(np.maximum(np.stack(values, axis=1), 1e-12)), np.nan)

    logs, bands = summed(""), []
    # Summed edges are the band if every region missed together.
    distances = np.stack([summed(suffix) - logs for suffix in ("_lo95", "_lo80", "_hi80", "_hi95")])
    for t, total in enumerate(sums):
        ratio = _diversification(history.filled[:, t], own.filled[:, t], filled[:, t, -1], total, history.per_year)
        ratio = np.maximum(held_to(forecast.horizon, ratio), least if t == 0 else 0)
        bands.append(Band.through(distances[:, :, t]).times(ratio))

    def mean_log(prices: np.ndarray) -> np.ndarray:
        return np.log(np.where(own.count[:, :1] > 0, mean(prices), np.nan))

    today = mean_log(columns["underlying_price"])
    change = mean_log(columns["underlying_price"] * (1 + columns["change"])) - today
    bases = Bases(mean_log(columns["price"] / (1 + columns["growth"])), today[:, 0], change)
    totals = band_columns(logs, bands, levels) | change_columns(logs[:, 0], bands[0], bases, underlying_price(own))
    return replace(forecast, panel=panel, columns=totals, notes=region_notes(panel, own))


def _uncancelled(forecast: Forecast, shared: Loadings, underlying: Underlying, mean: Aggregate) -> Grid:
    """The deviation of a mean price's error over the mean of its regions', if theirs are correlated as `shared` says.

    Noise, which cancels, is most of a month's swing but little of a forecast's error three years on.
    """
    columns = forecast.columns
    size = np.nan_to_num(columns["price_hi80"] - columns["price_lo80"])
    lasting = size * np.nan_to_num(underlying.lasting_share(price_band(forecast)))
    variance = mean(((shared.own[:, None] ** 2 - 1) * lasting**2 + size**2) * mean.weight[:, None])
    for loading in (shared.market, *shared.local.T):
        variance += mean._replace(weight=mean.weight * loading)(lasting) ** 2
    return np.minimum(np.sqrt(variance) / np.maximum(mean(size), 1e-300), 1)


def price_band(forecast: Forecast) -> Band:
    """As the forecast's columns give it."""
    columns = forecast.columns
    return Band.through(
        np.log([columns[f"price_{end}"] / columns["price"] for end in ("lo95", "lo80", "hi80", "hi95")])
    )


def _diversification(
    regions: Float[np.ndarray, "region period"],
    groups: Float[np.ndarray, "group period"],
    sizes: Float[np.ndarray, " region"],
    total: Aggregate,
    year: int,
) -> Float[np.ndarray, "group year"]:
    """How far regions' errors cancel in their total: its past swings over the mean of theirs, at each horizon.

    A swing is a change less the same change a year before, which takes out the season and any steady trend.
    """

    def swings(logs: np.ndarray) -> np.ndarray:
        yearly = (logs[:, year:] - logs[:, :-year])[:, -_YEARS * year :]
        return np.stack([np.abs(yearly[:, step:] - yearly[:, :-step]).sum(1) for step in range(1, year + 1)], axis=1)

    theirs = total(swings(regions) * sizes[:, None]) / np.maximum(total(sizes[:, None]), 1e-12)
    return np.minimum((swings(groups) + 1e-9) / (theirs + 1e-9), 1)
