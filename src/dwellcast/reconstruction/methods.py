"""The four ways to fill the months in which a unit did not sell."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from jaxtyping import Bool, Float

from dwellcast import progress
from dwellcast.data.gaps import carried_forward, interpolated
from dwellcast.errors import DwellcastError
from dwellcast.reconstruction.history import History, UnitGrid, check_size
from dwellcast.reconstruction.model import filtering, state_space
from dwellcast.reconstruction.result import Reconstruction

Units = Bool[np.ndarray, " unit"]
Layers = Float[np.ndarray, "layer chosen month"]
"""The price, then the edges of its bands if the method has any."""


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A way to fill the gaps. Observed months are never altered."""

    name: ClassVar[str]
    min_observations: int = 1
    """Leave out units that sold in fewer months. Their sales still inform their building and region."""

    def __post_init__(self) -> None:
        if self.min_observations < 1:
            raise DwellcastError(f"the minimum of observed months must be 1 or more, not {self.min_observations}.")

    def reconstruct(self, history: History, *, as_of: bool = False, units: Units | None = None) -> Reconstruction:
        """Every unit's price in every month, or only that of the marked `units`.

        With `as_of`, a month's price uses no later sale, and a unit has none until it reaches `min_observations`.
        """
        months = history.observed_months
        chosen = (months >= self.min_observations) & (True if units is None else units)
        if not chosen.any():
            raise DwellcastError(
                f"no unit sold in {self.min_observations} months or more; the most is {months.max()}. "
                "Lower --min-observations."
            )
        check_size(int(chosen.sum()), history.months)
        kept = history.where(chosen[history.unit])
        observed = kept.grid()
        sold = ~np.isnan(observed)
        layers = self._fill(history, chosen, observed, as_of)
        np.copyto(layers, observed, where=sold)
        if as_of:
            layers[:, sold.cumsum(axis=1) < self.min_observations] = np.nan
        return Reconstruction(
            history=kept,
            price=layers[0],
            observed=sold,
            bands=dict(zip(state_space.BANDS, layers[1:], strict=False)),
            method=self.name,
            too_sparse=int((months < self.min_observations).sum()),
        )

    @abstractmethod
    def _fill(self, history: History, chosen: Units, observed: UnitGrid, as_of: bool) -> Layers: ...


@dataclass(frozen=True, kw_only=True)
class Drop(Method):
    """Leave the gaps empty."""

    name = "drop"

    def _fill(self, history: History, chosen: Units, observed: UnitGrid, as_of: bool) -> Layers:
        return observed[None].copy()


@dataclass(frozen=True, kw_only=True)
class Linear(Method):
    """Join a unit's sales with straight lines, level at the ends. As of a month, that is its last sale."""

    name = "linear"

    def _fill(self, history: History, chosen: Units, observed: UnitGrid, as_of: bool) -> Layers:
        return interpolate(observed, as_of=as_of)[None]


@dataclass(frozen=True, kw_only=True)
class VolatilityAware(Method):
    """The published blend of linear interpolation with last month's price moved by the region's trend.

    The paper moves the last observed price. This moves last month's, observed or filled, so that the trend compounds.
    """

    name = "volatility-aware"
    window: int = 3
    """The months in the trailing mean that smooths the region's average price."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window < 1:
            raise DwellcastError(f"the smoothing window must be 1 month or more, not {self.window}.")

    def _fill(self, history: History, chosen: Units, observed: UnitGrid, as_of: bool) -> Layers:
        sold, region = ~np.isnan(observed), history.region[chosen]
        trend = self._trend(history)
        factor = np.nan_to_num(trend[:, 1:] / trend[:, :-1], nan=1)
        so_far = sold.cumsum(axis=1)
        price = interpolate(observed, as_of=as_of)
        for month in range(1, history.months):
            local = so_far[:, month] / (month + 1) if as_of else so_far[:, -1] / history.months
            blend = local * price[:, month] + (1 - local) * price[:, month - 1] * factor[region, month - 1]
            np.copyto(price[:, month], blend, where=~sold[:, month] & (so_far[:, month] > 0))
        return price[None]

    def _trend(self, history: History) -> Float[np.ndarray, "region month"]:
        """The trailing mean of each region's average price over its units. It holds while a region has no sales."""
        cell = np.cumsum(history.opens_month) - 1
        share = 1 / np.bincount(cell)[cell]
        shape = len(history.regions), history.months
        place = np.ravel_multi_index((history.region[history.unit], history.month), shape)
        total, count = (np.bincount(place, v, np.prod(shape)).reshape(shape) for v in (share * history.price, share))
        age = np.arange(history.months) - np.arange(history.months)[:, None]
        within = (age >= 0) & (age < self.window)
        with np.errstate(invalid="ignore"):
            return interpolate(np.nan_to_num(total / count) @ within / ((count > 0) * 1.0 @ within), as_of=True)


@dataclass(frozen=True, kw_only=True)
class StateSpace(Method):
    """Market, region, building and unit as random walks, with variances estimated from the sales. Gives bands."""

    name = "state-space"

    def _fill(self, history: History, chosen: Units, observed: UnitGrid, as_of: bool) -> Layers:
        layers = np.full((1 + len(state_space.BANDS), *observed.shape), np.nan)
        with progress.task("Reconstructing", history.months if as_of else 1) as advance:
            if as_of:
                for step in filtering.each_month(history):
                    layers[..., step.month] = _edges(step.mean[chosen], step.variance[chosen], step.widths)
                    advance(1)
                return layers
            row = np.cumsum(chosen) - 1
            for units, fit in state_space.fit_in_batches(history):
                wanted = np.flatnonzero(chosen[units])
                mean, variance = fit.predict(wanted)
                layers[:, row[units[wanted]]] = _edges(mean, variance, state_space.band_widths(fit.errors))
                advance(len(units) / len(chosen))
        return layers


def _edges(mean: np.ndarray, variance: np.ndarray, widths: np.ndarray) -> Float[np.ndarray, "layer *shape"]:
    logs = np.multiply.outer(np.append(0, widths), np.sqrt(variance))
    return np.exp(np.add(logs, mean, out=logs), out=logs)


METHODS: dict[str, type[Method]] = {method.name: method for method in (Drop, Linear, VolatilityAware, StateSpace)}


def method_named(name: str, *, min_observations: int = 1, window: int | None = None) -> Method:
    if name not in METHODS:
        raise DwellcastError(f"there is no method {name!r}. Choose from {', '.join(METHODS)}.")
    if window is None:
        return METHODS[name](min_observations=min_observations)
    if name != VolatilityAware.name:
        raise DwellcastError(f"{name} has no smoothing window. Leave out --window, or use --method volatility-aware.")
    return VolatilityAware(min_observations=min_observations, window=window)


def interpolate(values: Float[np.ndarray, "row month"], *, as_of: bool = False) -> Float[np.ndarray, "row month"]:
    """Fill each row's NaNs with straight lines, level at the ends; or, `as_of`, with the last value before them."""
    return carried_forward(values) if as_of else interpolated(values)
