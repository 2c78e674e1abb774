"""Exact elasticities, by differentiating a model's whole pipeline."""

from __future__ import annotations

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from dwellcast import progress
from dwellcast.forecasting.model import Predictor
from dwellcast.forecasting.models.ex_kan.model import ExKanPredictor
from dwellcast.forecasting.models.ex_kan_paper import PaperPredictor
from dwellcast.forecasting.windows.log_panel import LogPanel, Rows
from dwellcast.forecasting.windows.window import OFFSETS, Window
from dwellcast.nn.ensemble import padded_size

HEADLINE_PERIODS = 3
_CHUNK, _PAPER_CHUNK = 64, 2048
"""As many rows as keep their derivatives in the processor's cache. The paper's model has a far shorter window."""


class Elasticities(NamedTuple):
    """d log(forecast) / d log(raw value). The causes are the targets, then the covariates that the model follows."""

    by_lag: Float[np.ndarray, "row effect cause horizon lag"]
    replicas: Float[np.ndarray, "row effect cause horizon replica"]
    """Each replica's headline response."""

    @property
    def response(self) -> Float[np.ndarray, "row effect cause horizon"]:
        """To a rise in the last three periods together."""
        return self.by_lag[..., :HEADLINE_PERIODS].sum(-1)


def covariates_of(predictor: Predictor) -> tuple[str, ...]:
    """The covariates that have elasticities."""
    return predictor.covariates if isinstance(predictor, ExKanPredictor) else ()


def elasticities(predictor: Predictor, history: LogPanel, rows: Rows, lags: int) -> Elasticities:
    """For `lags` periods, counted back from each cause's last observation.

    The derivative runs through the season, the noise level and the region's share in the market. It is zero for a
    period that was not observed, and NaN where the region lacks the cause or the effect, or its forecast is zero.
    """
    size = len(rows.origin)
    chunk = min(padded_size(size, least=_CHUNK), _PAPER_CHUNK) if isinstance(predictor, PaperPredictor) else _CHUNK
    padded = rows.select(np.minimum(np.arange(-(-size // chunk) * chunk), size - 1))

    def differentiate(window: Window) -> tuple[np.ndarray, np.ndarray]:
        # Elasticities are small differences of large logs, which single precision would blur.
        with jax.enable_x64(True):
            values = np.asarray(_differentiate(predictor, window, lags))
        return values[0].copy(), np.moveaxis(values[1:, ..., :HEADLINE_PERIODS].sum(-1), 0, -1)

    parts = []
    with progress.task("Differentiating", len(padded.origin)) as advance:
        for part in history.each(differentiate, padded, predictor.length, chunk=chunk):
            parts.append(part)
            advance(chunk)
    return Elasticities(*(np.concatenate(part)[:size] for part in zip(*parts, strict=True)))


@eqx.filter_jit
def _differentiate(predictor: Predictor, window: Window, lags: int) -> Float[Array, "1+replica row effect cause h lag"]:
    targets = window.latest.shape[1]
    drivers = window.drivers if covariates_of(predictor) else None
    channels = [window, drivers.past] if drivers else [window]
    logs, known, last = (
        jnp.concatenate(part, axis=1)
        for part in zip(*((c.logs, c.known, c.local.source[..., -1:]) for c in channels), strict=True)
    )
    is_lag = last[..., None] - jnp.arange(logs.shape[-1])[:, None] == jnp.arange(lags)

    def forecast(step: Float[Array, "#row cause lag"]) -> Float[Array, "1+replica row effect horizon"]:
        steps = (is_lag * step[:, :, None]).sum(-1)
        nudged = window.nudged(steps[:, :targets])
        if drivers:
            nudged = nudged._replace(drivers=drivers._replace(past=drivers.past.nudged(steps[:, targets:])))
        has_replicas = isinstance(predictor, ExKanPredictor | PaperPredictor)
        return predictor.each(nudged) if has_replicas else predictor(nudged)[None]  # type: ignore[attr-defined]

    # Rows do not affect each other, so one pass serves them all: forward for each input, or back from each output.
    still = jnp.zeros((*logs.shape[:2], lags))
    result = forecast(still)
    if result[:, 0].size < still[0].size:
        slopes = jnp.moveaxis(jax.jacrev(lambda step: forecast(step).sum(1))(still), 3, 1)
    else:
        slopes = jax.jacfwd(lambda step: forecast(step[None]))(still[0])
    # Models work on log(value + offset) and asinh(covariate). These factors turn both ends into log(value).
    lagged, offsets = (is_lag * logs[..., None]).sum(-2), OFFSETS[:targets, None]
    cause = jnp.concatenate([1 - offsets * jnp.exp(-lagged[:, :targets]), jnp.tanh(lagged[:, targets:])], axis=1)
    effect = 1 - offsets * jnp.exp(-result)
    defined = (window.known[..., None] & (effect > 0))[..., None, None] & known[:, None, None, :, None]
    return jnp.where(defined, slopes * cause[:, None, None] / effect[..., None, None], jnp.nan).swapaxes(3, 4)
