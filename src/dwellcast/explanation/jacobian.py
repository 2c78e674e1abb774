"""Exact elasticities, by differentiating a model's whole pipeline."""

from __future__ import annotations

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dwellcast import progress
from dwellcast.forecasting.history import History, Rows
from dwellcast.forecasting.model import Predictor
from dwellcast.forecasting.window import OFFSETS, Window

_CHUNK = 64


def elasticities(
    predictor: Predictor, history: History, rows: Rows, lags: int
) -> Float[np.ndarray, "row effect cause horizon lag"]:
    """d log(forecast) / d log(raw value), for `lags` periods counted back from each cause's last observation.

    The derivative runs through the season, the noise level and the region's share in the market. It is zero for a
    period that was not observed, and NaN where the region lacks the target or its forecast is zero.
    """
    size = len(rows.origin)
    padded = rows.select(np.minimum(np.arange(-(-size // _CHUNK) * _CHUNK), size - 1))
    parts = []
    # Elasticities are small differences of large logs, which single precision would blur.
    with jax.enable_x64(True), progress.task("Differentiating", len(padded.origin)) as advance:
        for window in history.windows(padded, predictor.length, chunk=_CHUNK):
            parts.append(np.asarray(_differentiate(predictor, window, lags)))
            advance(_CHUNK)
    return np.concatenate(parts)[:size]


@eqx.filter_jit
def _differentiate(predictor: Predictor, window: Window, lags: int) -> Float[Array, "row effect cause horizon lag"]:
    offsets = OFFSETS[: window.latest.shape[1], None]
    last = window.local.source[..., -1:]
    is_lag = last[..., None] - jnp.arange(window.logs.shape[-1])[:, None] == jnp.arange(lags)

    def forecast(step: Float[Array, "target lag"]) -> tuple[Array, Array]:
        # Rows do not affect each other, so one step serves them all.
        logs = predictor(window.nudged((is_lag * step[:, None]).sum(-1)))
        return logs, logs

    slopes, logs = jax.jacfwd(forecast, has_aux=True)(jnp.zeros((len(offsets), lags)))
    # Models work on log(value + offset). These are the factors between that and log(value), at both ends.
    cause = 1 - offsets * jnp.exp(-(is_lag * window.logs[..., None]).sum(-2))
    effect = 1 - offsets * jnp.exp(-logs)
    defined = (window.known[..., None] & (effect > 0))[..., None, None] & window.known[:, None, None, :, None]
    return jnp.where(defined, slopes * cause[:, None, None] / effect[..., None, None], jnp.nan).swapaxes(2, 3)
