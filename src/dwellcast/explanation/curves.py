"""The curves that a KAN has learned."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from dwellcast.forecasting.model import Predictor
from dwellcast.forecasting.models.ex_kan.features import Inputs, input_names
from dwellcast.forecasting.models.ex_kan.model import ExKanPredictor
from dwellcast.forecasting.models.ex_kan_paper import PaperPredictor
from dwellcast.nn.splines import BOUND

POINTS = np.linspace(-BOUND, BOUND, 41)
"""Each input's values, in deviations."""


class Curves(NamedTuple):
    names: list[str]
    effect: Float[np.ndarray, "input point"]
    """The percent change in the price forecast as one input moves and the others stay at zero."""
    edges: Float[np.ndarray, "unit input point"] | None
    """The first layer's splines: the default's into that forecast, or the paper's model's for its first seed.

    None where validation kept only the linear path.
    """


def learned_curves(predictor: Predictor, horizon: int) -> Curves | None:
    """None for a model that is not a KAN."""
    if isinstance(predictor, ExKanPredictor):
        return _default(predictor, min(horizon, predictor.linear.shape[-1]))
    if isinstance(predictor, PaperPredictor):
        return _paper(predictor, min(horizon, len(predictor.networks)))
    return None


def _default(predictor: ExKanPredictor, horizon: int) -> Curves:
    targets = len(predictor.scaler.noise)
    names = [name for _, name in input_names(targets, predictor.covariates, predictor.frequency)]
    sweep = _sweep(len(names))
    zeros = [
        np.zeros((len(sweep), targets, n))
        for n in (predictor.scaler.moves.shape[1] + 1, predictor.frequency.per_year - 1, 1)
    ]
    inputs = Inputs(zeros[0], sweep[:, :0], *zeros[1:]).with_splines(sweep)
    splines, unit = predictor.splines, 100 * predictor.scaler.noise[0]
    edges = None if splines is None else unit * _centred(splines(sweep)[0, :, horizon - 1])[None]
    return Curves(names, unit * _centred(predictor.outputs(inputs)[0, :, 0, horizon - 1]), edges)


def _paper(predictor: PaperPredictor, horizon: int) -> Curves:
    scaler, network = predictor.scaler, predictor.networks[horizon - 1]
    names = [
        f"{noun}, lag {lag}" for noun in ("price", "sales")[: len(scaler.mean)] for lag in range(predictor.lags, 0, -1)
    ]
    outputs = network.each(_sweep(len(names)))[: predictor.seeds, :, 0].mean(0)
    effect = 100 * _centred(np.asarray(outputs)) * scaler.deviation[0] / scaler.mean[0]
    return Curves(names, effect, np.asarray(network.member(0).layers[0].edges(POINTS)))


def _sweep(inputs: int) -> Float[np.ndarray, "input*point input"]:
    return np.kron(np.eye(inputs), POINTS[:, None])


def _centred(outputs: np.ndarray) -> Float[np.ndarray, "input point"]:
    curves = outputs.reshape(-1, len(POINTS))
    return curves - curves[:, [len(POINTS) // 2]]
