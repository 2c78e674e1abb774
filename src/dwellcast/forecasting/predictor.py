"""What a fitted model can be asked. Forecasts and explanations go through this protocol, and know no model by name."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import combinations
from math import comb
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from jaxtyping import Float

from dwellcast.data.panel import Panel
from dwellcast.forecasting.windows.window import Array, Window
from dwellcast.nn.splines import BOUND

CAUSES = {
    "market": "the market",
    "season": "the season",
    "momentum": "its own momentum",
    "volume": "its sales",
    "neighbours": "its neighbours",
    "covariates": "the covariates",
}
POINTS = np.linspace(-BOUND, BOUND, 41)
"""Where a curve is drawn, in deviations of its input."""


class Curves(NamedTuple):
    names: list[str]
    effect: Float[np.ndarray, "input point"]
    """The percent change in the price forecast as one input moves and the others stay at zero."""
    edges: Float[np.ndarray, "unit input point"] | None
    """The splines of a first layer that was fitted to this panel, if there is one."""


class Lesson(NamedTuple):
    """How a pretrained forecast of growth depends on one thing about the past. Both are in percent a year."""

    title: str
    past: Float[np.ndarray, " point"]
    growth: dict[str, Float[np.ndarray, " point"]]


class Predictor(ABC):
    """A function from windows to forecast logs. Only `length` and the call must be written."""

    if TYPE_CHECKING:

        @property
        def length(self) -> int:
            """The periods in a window."""

    @abstractmethod
    def __call__(self, window: Window, steps: int | None = None) -> Float[Array, "row target horizon"]:
        """To the horizon that was fitted. A predictor that can go further, for a stale series, goes to `steps`."""

    def taken(self, panel: Panel) -> Panel:
        """As much of the panel as the predictor was fitted to take."""
        return panel

    def matched(self, panel: Panel) -> Self:
        """The predictor for this panel's windows, with regions and covariates found by name."""
        return self

    def with_quantiles(self, window: Window, steps: int) -> Float[np.ndarray, "row target 1+quantile horizon"]:
        """The forecast, then any distances from it that the predictor knows: to its 95% and 80% bands' four edges."""
        return np.array(self(window, steps))[:, :, None]

    def without_replicas(self) -> Self:
        """The same forecasts, and quicker if its replicas can be left out."""
        return self

    def each(self, window: Window, steps: int | None = None) -> Float[Array, "1+replica row target horizon"]:
        """The forecast, then each replica's."""
        return self(window, steps)[None]

    @property
    def followed(self) -> tuple[str, ...]:
        """The covariates that have elasticities."""
        return ()

    @property
    def traced_rows(self) -> int | None:
        """The rows for JAX to differentiate at once. None for a predictor that runs on NumPy in double precision."""
        return None

    def parts(self, window: Window, steps: int) -> Float[np.ndarray, "row cause horizon"] | None:
        """The price's change from its last value, split among `CAUSES` in logs. None if it does not split."""
        return None

    def curves(self, horizon: int) -> Curves | None:
        """None for a model that is not a KAN."""
        return None

    def lessons(self) -> list[Lesson]:
        """What a pretrained part has learned."""
        return []


def shapley_values(causes: tuple[str, ...], effect: Callable[[tuple[str, ...]], np.ndarray]) -> dict[str, np.ndarray]:
    """What each cause adds to the `effect` of the others, averaged over every order in which they could arrive."""
    effects = {group: effect(group) for size in range(len(causes) + 1) for group in combinations(causes, size)}
    values = {cause: np.zeros_like(effects[()]) for cause in causes}
    for group, value in effects.items():
        for cause in group:
            others = tuple(other for other in group if other != cause)
            values[cause] += (value - effects[others]) / (len(causes) * comb(len(causes) - 1, len(others)))
    return values


def sweep(inputs: int) -> Float[np.ndarray, "input*point input"]:
    """Each input in turn at every point, with the others at zero."""
    return np.kron(np.eye(inputs), POINTS[:, None])


def centred(outputs: Float[np.ndarray, " input*point"]) -> Float[np.ndarray, "input point"]:
    """A sweep's outputs, as a curve through zero for each input."""
    curves = outputs.reshape(-1, len(POINTS))
    return curves - curves[:, [len(POINTS) // 2]]
