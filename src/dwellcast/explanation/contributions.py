"""A price forecast split among its causes, which add up exactly."""

from __future__ import annotations

from itertools import combinations
from math import comb

import numpy as np
import polars as pl

from dwellcast.forecasting.models.ex_kan.features import input_names, measure
from dwellcast.forecasting.models.ex_kan.model import ExKanPredictor
from dwellcast.forecasting.windows.log_panel import LogPanel, Rows
from dwellcast.forecasting.windows.window import Window, held_to

CAUSES = {
    "market": "the market",
    "season": "the season",
    "momentum": "its own momentum",
    "volume": "its sales",
    "neighbours": "its neighbours",
    "covariates": "the covariates",
}
_LOCAL = ("momentum", "volume", "neighbours", "covariates")


def contributions(predictor: ExKanPredictor, history: LogPanel, rows: Rows, horizon: int) -> pl.DataFrame:
    """A row for each region and horizon: `change`, the fraction by which the price moves from its last, and its parts.

    The parts add up in logs, and are scaled alike to add up as fractions.
    """
    logs = history.apply(lambda window: _parts(predictor, window), rows, predictor.length)[..., :horizon]
    total = logs.sum(1, keepdims=True)
    parts = logs * np.divide(np.expm1(total), total, out=np.ones_like(total), where=total != 0)
    row, step = np.indices((len(parts), horizon)).reshape(2, -1)
    keys = {"period": history.panel.dates(history.length + step), "horizon": step + 1}
    numbers = {"change": np.expm1(total).ravel()} | {cause: parts[:, c].ravel() for c, cause in enumerate(CAUSES)}
    table = pl.DataFrame(history.panel.region_columns(rows.region[row]) | keys | numbers)
    return table.filter(history.count[rows.region[row], 0] > 0).drop([] if predictor.covariates else "covariates")


def sentence(row: dict, period: str) -> str:
    """One row of `contributions` in words. Tenths are rounded so that those shown add up too."""
    causes = [cause for cause in CAUSES if cause in row]
    exact = np.array([1000 * row[cause] for cause in causes])
    tenths = np.floor(exact)
    tenths[np.argsort(tenths - exact)[: round(exact.sum()) - int(tenths.sum())]] += 1
    parts = [f"{tenth / 10 + 0:+.1f} from {CAUSES[cause]}" for tenth, cause in zip(tenths, causes, strict=True)]
    move = f"{'rise' if row['change'] >= 0 else 'fall'} {abs(tenths.sum()) / 10:.1f}%"
    name = row.get("name", row["region"])
    return f"{name}: the price is forecast to {move} by {period}. That is {', '.join(parts[:-1])} and {parts[-1]}."


def _parts(predictor: ExKanPredictor, window: Window) -> np.ndarray:
    """[row, cause, horizon], in logs. The inputs interact, so each local cause gets its Shapley value."""
    market, local = predictor.market(window, predictor.frequency), measure(window, predictor.frequency)
    inputs, horizon = predictor.scaler(local), market.logs.shape[-1]
    causes = np.array([c for c, _ in input_names(local.level.shape[1], predictor.covariates, predictor.frequency)])

    def effect(present: tuple[str, ...], season: float = 0) -> np.ndarray:
        kept = inputs.with_splines(inputs.splines * np.isin(causes, present))._replace(season=season * inputs.season)
        return held_to(horizon, predictor.outputs(kept)[0]) * inputs.unit

    effects = {group: effect(group) for size in range(len(_LOCAL) + 1) for group in combinations(_LOCAL, size)}
    parts = {cause: np.zeros_like(market.logs) for cause in CAUSES}
    for group, value in effects.items():
        for cause in group:
            others = tuple(other for other in group if other != cause)
            parts[cause] += (value - effects[others]) / (len(_LOCAL) * comb(len(_LOCAL) - 1, len(others)))
    local_season = local.held(horizon) - window.local.values[..., -1:] + effect(_LOCAL, 1) - effects[_LOCAL]
    parts["season"] += market.season + local_season
    parts["momentum"] += effects[()]
    parts["covariates"] += market.covariates + predictor.local_scenario(window, horizon)
    # For a region whose prices stop early, this includes the market's move since then.
    market_then = (window.latest - window.local.values[..., -1])[..., None]
    parts["market"] += market.logs - market_then - market.season - market.covariates
    return np.stack([part[:, 0] for part in parts.values()], axis=1)
