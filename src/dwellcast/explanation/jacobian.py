"""Elasticities, by differentiating a model's whole pipeline.

JAX differentiates a network. A predictor that runs on NumPy in double precision has nothing to compile, and its
central differences agree with the derivative to about eight digits.
"""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from dwellcast import progress
from dwellcast.forecasting.predictor import Predictor
from dwellcast.forecasting.windows.channels import Rows
from dwellcast.forecasting.windows.edge import from_the_edge
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.forecasting.windows.window import OFFSETS, Array, Influence, Window, namespace
from dwellcast.parallel import in_threads

HEADLINE_PERIODS = 3
_STEP = 1e-6
_RISES = 256
"""At a time: few enough for their windows to stay in the processor's cache."""
_STABLE_DEVIATIONS = 4
Lags = Bool[np.ndarray, "row cause lag period"]
"""The periods of a window that each lag stands for."""


class Elasticities(NamedTuple):
    """d log(forecast) / d log(raw value). The causes are the targets, then the covariates that the model follows.

    The derivative runs through the season, the noise level and the region's share in the market. It is zero for a
    period that was not observed, and NaN where the region lacks the cause or the effect, or its forecast is zero.
    """

    by_lag: Float[np.ndarray, "row effect cause horizon lag"]
    replicas: Float[np.ndarray, "row effect cause horizon replica"]
    """Each replica's headline response."""

    @property
    def response(self) -> Float[np.ndarray, "row effect cause horizon"]:
        """To a rise in the last three periods together."""
        return self.by_lag[..., :HEADLINE_PERIODS].sum(-1)


def is_stable(response: Float[np.ndarray, " row"], replicas: Float[np.ndarray, "row replica"]) -> np.ndarray:
    """Whether a response lies so many of its replicas' deviations from zero that they all share its sign.

    A shared sign alone is too weak: where nothing was planted, nine replicas agree a quarter of the time.
    """
    return np.abs(response) > _STABLE_DEVIATIONS * np.sqrt(((replicas - response[:, None]) ** 2).mean(1))


class _Subject(NamedTuple):
    """What is differentiated."""

    window: Window
    influence: Influence
    driver_influence: Influence | None


def elasticities(
    predictor: Predictor, history: LogPanel, rows: Rows, lags: int, *, together: bool = False
) -> Elasticities:
    """Of the forecasts from these origins, for `lags` periods back from each cause's last observation.

    With `together` the lags rise at once, and come back as one.
    """
    return _relative(
        _slopes(predictor, history, rows, rows.origin, lags, together, False, None), 1 if together else lags
    )


def edge_elasticities(
    predictor: Predictor, history: LogPanel, regions: np.ndarray, lags: int, horizon: int
) -> Elasticities:
    """Of the forecast that is published, in which each series starts from its own last observation."""

    def evaluate(rows: Rows, as_market: bool, steps: int) -> np.ndarray:
        now = np.full_like(rows.origin, history.length - 1)
        return _slopes(predictor, history, rows, now, lags, False, as_market, steps)

    return _relative(from_the_edge(history, evaluate, regions, np.arange(1, horizon + 1)), lags)


def _relative(found: Float[np.ndarray, "row effect cause 1+lag+replica horizon"], lags: int) -> Elasticities:
    """Models forecast log(value + offset). This turns their slopes into those of log(value)."""
    factor = 1 - OFFSETS[: found.shape[1], None, None, None] * np.exp(-found[:, :, :, :1])
    found[:, :, :, 1:] /= np.where(factor > 0, factor, np.nan)
    slopes = found[:, :, :, 1:].swapaxes(-1, -2)
    return Elasticities(slopes[..., :lags], slopes[..., lags:])


def _slopes(
    predictor: Predictor,
    history: LogPanel,
    rows: Rows,
    known_at: Int[np.ndarray, " row"],
    lags: int,
    together: bool,
    as_market: bool,
    steps: int | None,
) -> Float[np.ndarray, "row effect cause 1+lag+replica horizon"]:
    """The forecast logs, then their slopes in the log of each lag, then each replica's in the headline's lags."""
    length, targets = predictor.length, history.logs.shape[1]
    channels = [history, *([history.drivers] if predictor.followed and history.drivers else [])]
    last = np.hstack([each.source[rows.region, :, known_at] for each in channels])
    known = np.hstack([each.count[rows.region] > 0 for each in channels]) & (last <= known_at[:, None])

    def differentiate(places: np.ndarray) -> np.ndarray:
        part = rows.select(places)
        subject = _Subject(
            history.window(part, length), history.influence(part, length), history.driver_influence(part, length)
        )
        age = (last[places] - part.origin[:, None])[..., None, None] + np.arange(length)[::-1]
        is_lag = (age >= 0) & (age < lags) if together else age == np.arange(lags)[:, None]
        method = _traced if predictor.traced_rows else _differenced
        forecast, slopes = method(predictor, subject, is_lag, as_market, steps)
        replicas = slopes[1:, ..., :HEADLINE_PERIODS].sum(-1)
        found = np.concatenate([np.moveaxis(slopes[0], -1, 0), replicas])
        found = np.concatenate([np.broadcast_to(forecast[None, ..., None], found[:1].shape), found])
        defined = known[places, :targets, None] & known[places, None]
        return np.where(defined[..., None, None], found.transpose(1, 2, 4, 0, 3), np.nan)

    # A compiled function takes chunks of one size, so the last is filled up with repeats.
    count = len(rows.origin)
    size = (
        min(predictor.traced_rows, 1 << max(count - 1, 63).bit_length())
        if predictor.traced_rows
        else min(-(-count // 2), 512)
    )
    padded = np.minimum(np.arange(-(-count // size) * size), count - 1).reshape(-1, size)
    parts = []
    with progress.task("Differentiating", len(padded)) as advance:
        for found in in_threads(differentiate, list(padded)):
            parts.append(found)
            advance(1)
    return np.concatenate(parts)[:count]


def _nudged(subject: _Subject, rise: Float[Array, "row cause period"], as_market: bool) -> Window:
    """Had the logs of the raw values been higher by `rise`. Models take log(value + offset) and asinh(covariate)."""
    xp, window, targets = namespace(rise), subject.window, subject.window.latest.shape[1]
    nudged = window.nudged(
        rise[:, :targets] * (1 - OFFSETS[:targets, None] * xp.exp(-window.logs.clip(0))), subject.influence
    )
    if rise.shape[1] > targets and (drivers := window.drivers) and subject.driver_influence:
        past = drivers.past.nudged(rise[:, targets:] * xp.tanh(drivers.past.logs), subject.driver_influence)
        nudged = nudged._replace(drivers=drivers._replace(past=past))
    return nudged.as_market() if as_market else nudged


def _differenced(
    predictor: Predictor, subject: _Subject, is_lag: Lags, as_market: bool, steps: int | None
) -> tuple[Float[np.ndarray, "row effect horizon"], Float[np.ndarray, "1+replica row effect horizon cause lag"]]:
    """Each rise of each row is a row of its own. Replicas are differenced only in the headline's lags."""
    still = predictor.each(_nudged(subject, np.zeros(is_lag[:, :, 0].shape), as_market), steps)
    slopes, rises = np.zeros((*is_lag.shape[:3], len(still), *still.shape[2:])), np.argwhere(is_lag.any(-1))

    for forecast, headline in ((predictor.each, True), (predictor.without_replicas().each, False)):
        own = rises[(rises[:, 2] < HEADLINE_PERIODS) == headline]
        for start in range(0, len(own), _RISES):
            row, cause, lag = own[start : start + _RISES].T
            rise = _STEP * is_lag[row, :, lag] * (np.arange(is_lag.shape[1]) == cause[:, None])[..., None]
            part = _rows_of(subject, row)
            up, down = (forecast(_nudged(part, sign * rise, as_market), steps) for sign in (1, -1))
            slopes[row, cause, lag, : len(up)] = (up - down).swapaxes(0, 1) / (2 * _STEP)
    return still[0], slopes.transpose(3, 0, 4, 5, 1, 2)


def _rows_of(tree: Any, rows: np.ndarray) -> Any:
    """Of every array in nested named tuples."""
    if isinstance(tree, tuple):
        return type(tree)(*(_rows_of(part, rows) for part in tree))
    return tree if tree is None else tree[rows]


def _traced(
    predictor: Predictor, subject: _Subject, is_lag: Lags, as_market: bool, steps: int | None
) -> tuple[np.ndarray, np.ndarray]:
    import jax

    # Elasticities are small differences of large logs, which single precision would blur.
    with jax.enable_x64(True):
        forecast, slopes = _compiled()(predictor, subject, is_lag, as_market)
    return np.asarray(forecast), np.asarray(slopes)


@cache
def _compiled() -> Any:
    import jax
    import jax.numpy as jnp

    from dwellcast.nn.compiling import compiled

    @compiled
    def differentiate(predictor: Predictor, subject: _Subject, is_lag: Lags, as_market: bool) -> tuple[Any, Any]:
        def forecast(rise: Float[Array, "#row cause lag"]) -> Float[Array, "1+replica row effect horizon"]:
            return predictor.each(_nudged(subject, (is_lag * rise[..., None]).sum(2), as_market), None)

        # Rows do not affect each other, so one pass serves them all: forward for each input, or back from each output.
        still: Any = jnp.zeros(is_lag.shape[:3])
        result = forecast(still)
        if result[:, 0].size < still[0].size:
            return result[0], jnp.moveaxis(jax.jacrev(lambda rise: forecast(rise).sum(1))(still), 3, 1)
        return result[0], jax.jacfwd(lambda rise: forecast(rise[None]))(still[0])

    return differentiate
