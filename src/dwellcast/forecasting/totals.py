"""Forecasts for the whole market and for groups of regions, built up from the regions' own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy.sparse import csr_array

from dwellcast.data.panel import Panel
from dwellcast.forecasting.model import Model, forecastable
from dwellcast.forecasting.result import Forecast
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.forecasting.windows.window import from_logs, to_logs

MARKET = "the whole market"


def with_totals(forecast: Forecast, model: Model, *, levels: Sequence[float] = ()) -> Forecast:
    """Add the market's forecast, and each of the panel's groups'. Sales add up, and prices are averaged by sales.

    Regions' errors partly cancel and partly do not, so a total cannot take its band from theirs. The model is fitted
    to the totals' own histories, and the band that it finds there is put round the sum.
    """
    history = LogPanel(forecastable(forecast.panel))
    labels = [(MARKET,) * len(history.logs), *filter(None, [forecast.panel.groups])]
    parts = [_total(forecast, history, model, groups, levels) for groups in labels]
    values = np.concatenate([part.panel.values for part in parts], axis=1)
    regions = tuple(name for part in parts for name in part.panel.regions)
    panel = replace(parts[0].panel, regions=regions, price=values[0], volume=values[1] if len(values) > 1 else None)
    columns = {name: np.vstack([part.columns[name] for part in parts]) for name in parts[0].columns}
    notes = tuple(note for part in parts for note in part.notes)
    return replace(forecast, totals=replace(parts[0], panel=panel, columns=columns, notes=notes))


def _total(
    forecast: Forecast, history: LogPanel, model: Model, groups: Sequence[str], levels: Sequence[float]
) -> Forecast:
    names, member = np.unique(groups, return_inverse=True)
    weights = _weights(history, member)

    def combine(values: Float[np.ndarray, "region target period"]) -> Float[np.ndarray, "group target period"]:
        return np.stack([weight @ np.nan_to_num(values[:, t]) for t, weight in enumerate(weights)], axis=1)

    past = np.where(combine(history.seen.astype(float)) > 0, combine(from_logs(history.filled)), np.nan)
    source = history.panel
    panel = Panel(
        regions=tuple(names.tolist()),
        start=source.start,
        price=past[:, 0],
        volume=past[:, 1] if past.shape[1] > 1 else None,
        frequency=source.frequency,
        currency=source.currency,
    )
    future = combine(np.stack([forecast.columns[target] for target in source.targets], axis=1))
    fitted = model.fit(panel, horizon=forecast.horizon)
    return fitted.around(panel, fitted.history(panel), to_logs(np.maximum(future, 1e-12)), levels)


def _weights(history: LogPanel, member: np.ndarray) -> list[csr_array]:
    """[group, region] for each target. In a group where some region has no sales counts, prices weigh the same."""
    priced, weight = history.count[:, 0] > 0, np.ones(len(member))
    if history.logs.shape[1] > 1:
        sales = from_logs(history.filled)[:, 1, -history.per_year :].mean(1) + 1e-3
        counted = np.bincount(member, priced & np.isnan(sales)) == 0
        weight = np.where(counted[member], np.nan_to_num(sales), 1)
    weight = weight * priced / np.maximum(np.bincount(member, weight * priced), 1e-12)[member]
    columns = [weight, np.ones(len(member))][: history.logs.shape[1]]
    return [csr_array((column, (member, np.arange(len(member))))) for column in columns]
