"""The ragged edge: every series is forecast from its own last observation, for the same future periods.

With T the panel's last period, s a series' last observation and e the market's,

    forecast(T + h) = f(region at s)[T + h - s]  +  f(market at e)[T + h - e] - f(market at s)[T + h - s]

where the last two terms, the market's news since s, are there only if s < e. The sum is linear in f, so it serves
a forecast, its parts and its derivatives alike.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int

from dwellcast.forecasting.windows.channels import Rows
from dwellcast.forecasting.windows.log_panel import LogPanel

Paths = Float[np.ndarray, "row target *other step"]
Evaluate = Callable[[Rows, bool, int], Paths]
"""From rows, whether to see their windows `as_market`, and the steps that are needed, to paths of any length."""


def from_the_edge(
    history: LogPanel, evaluate: Evaluate, regions: Int[np.ndarray, " row"], steps: Int[np.ndarray, " step"]
) -> Paths:
    """Paths at `steps` periods after the panel's last. A step that is not after a series' edge means nothing."""
    edge = np.broadcast_to(history.edge, history.count[regions].shape)
    own = np.where(history.count[regions] > 0, history.source[regions, :, -1], edge)

    def read(rows: np.ndarray, origins: Int[np.ndarray, "row target"], as_market: bool) -> Paths:
        pairs, place = np.unique(origins * len(history.logs) + regions[rows, None], return_inverse=True)
        ahead = np.maximum(history.length - 1 - origins[..., None] + steps, 1)
        paths = evaluate(Rows(*np.divmod(pairs, len(history.logs))[::-1]), as_market, int(ahead.max()))
        paths = paths[place.reshape(origins.shape), np.arange(origins.shape[1])]
        at = _within_reach(ahead, paths.shape[-1], history.per_year) - 1
        return np.take_along_axis(paths, np.expand_dims(at, tuple(range(2, paths.ndim - 1))), -1)

    paths = read(np.arange(len(regions)), own, False)
    if len(stale := np.flatnonzero((own < edge).any(1))):
        then, now = (read(stale, origins[stale], True) for origins in (own, np.maximum(own, edge)))
        paths[stale] += now - then
    return paths


def _within_reach(ahead: Int[np.ndarray, "row target step"], reach: int, per_year: int) -> np.ndarray:
    """Past a path's last step, price stays where it got to and sales repeat their last year."""
    repeated = np.where(ahead > reach, reach - (reach - ahead) % min(per_year, reach), ahead)
    return np.where(np.arange(ahead.shape[1])[:, None] == 0, np.minimum(ahead, reach), repeated)
