"""A price forecast split among its causes, which add up exactly."""

from __future__ import annotations

import numpy as np
import polars as pl

from dwellcast.forecasting.predictor import CAUSES, Predictor
from dwellcast.forecasting.windows.channels import Rows
from dwellcast.forecasting.windows.edge import from_the_edge
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.forecasting.windows.window import Window


def contributions(predictor: Predictor, history: LogPanel, regions: np.ndarray, horizon: int) -> pl.DataFrame | None:
    """A row for each region and horizon: `change`, the fraction by which the price moves from its last, and its parts.

    The parts add up in logs, and are scaled alike to add up as fractions. None for a forecast that does not split.
    """
    if predictor.parts(history.window(history.now().select(regions[:1]), predictor.length), 1) is None:
        return None

    def evaluate(rows: Rows, as_market: bool, steps: int) -> np.ndarray:
        def split(window: Window) -> np.ndarray:
            parts = predictor.parts(window.as_market() if as_market else window, steps)
            assert parts is not None
            return np.repeat(parts[:, None], window.latest.shape[1], axis=1)

        return history.apply(split, rows, predictor.length)

    logs = from_the_edge(history, evaluate, regions, np.arange(1, horizon + 1))[:, 0]
    total = logs.sum(1, keepdims=True)
    parts = logs * np.divide(np.expm1(total), total, out=np.ones_like(total), where=total != 0)
    row, step = np.indices((len(parts), horizon)).reshape(2, -1)
    keys = {"period": history.panel.dates(history.length + step), "horizon": step + 1}
    numbers = {"change": np.expm1(total).ravel()} | {cause: parts[:, c].ravel() for c, cause in enumerate(CAUSES)}
    table = pl.DataFrame(history.panel.region_columns(regions[row]) | keys | numbers)
    return table.filter(history.count[regions[row], 0] > 0).drop([] if predictor.followed else "covariates")


def sentence(row: dict, period: str) -> str:
    """One row of `contributions` in words. Tenths are rounded so that those shown add up too."""
    causes = [cause for cause in CAUSES if cause in row]
    exact = np.array([1000 * row[cause] for cause in causes])
    tenths = np.floor(exact)
    tenths[np.argsort(tenths - exact)[: round(exact.sum()) - int(tenths.sum())]] += 1
    parts = [f"{tenth / 10 + 0:+.1f} from {CAUSES[cause]}" for tenth, cause in zip(tenths, causes, strict=True)]
    move = f"{'rise' if row['change'] >= 0 else 'fall'} {abs(tenths.sum()) / 10:.1f}%"
    name, why = row.get("name", row["region"]), f"{', '.join(parts[:-1])} and {parts[-1]}"
    return f"{name}: the price is forecast to {move} from its latest by {period}. That is {why}."
