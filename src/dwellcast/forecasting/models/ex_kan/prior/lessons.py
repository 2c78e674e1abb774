"""What the KAN has learned, shown on made-up histories that differ in one way."""

import numpy as np
from jaxtyping import Float

from dwellcast.forecasting.models.ex_kan.prior.inputs import YEARS, market_cycle
from dwellcast.forecasting.models.ex_kan.prior.network import MEDIAN, Prior, along
from dwellcast.forecasting.predictor import Lesson

_PAST = np.linspace(-15, 25, 21)
_USUAL = 4.0
_HISTORIES = 32
"""Each with its own small shocks, since the KAN rightly takes a perfectly steady past for a steady future."""


def learned_lessons(prior: Prior) -> list[Lesson]:
    """For a quarterly index that otherwise grew by `_USUAL` percent a year."""
    stretches = {
        "The last year's growth": (slice(-4, None), None),
        "A boom or bust over the last five years": (slice(-20, None), None),
        "The four years before a flat year": (slice(-20, -4), slice(-4, None)),
    }
    return [Lesson(title, _PAST, _growth(prior, *where)) for title, where in stretches.items()]


def _growth(prior: Prior, varied: slice, flat: slice | None) -> dict[str, Float[np.ndarray, " point"]]:
    steps = np.full((len(_PAST), _HISTORIES, 4 * YEARS), np.log1p(_USUAL / 100) / 4)
    steps[..., varied] = np.log1p(_PAST / 100)[:, None, None] / 4
    if flat:
        steps[..., flat] = 0
    shocks = np.random.default_rng(0).normal(0, 0.005, (_HISTORIES // 2, 4 * YEARS))
    logs = (steps + np.vstack([shocks, -shocks])).cumsum(-1).reshape(-1, 4 * YEARS)
    cycle = market_cycle(logs, np.ones(logs.shape, bool))
    path = along(prior(cycle, cycle, 3), np.array([12, 24, 36]))[:, MEDIAN]
    yearly = np.diff(path, prepend=cycle.level[:, None]).reshape(len(_PAST), _HISTORIES, -1).mean(1)
    return {"next year": 100 * np.expm1(yearly[:, 0]), "third year": 100 * np.expm1(yearly[:, 2])}
