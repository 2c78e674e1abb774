"""What a model may see of one region at one origin.

A window holds NumPy arrays to fit and forecast, where any shape costs no compilation, and JAX arrays while a network
is differentiated. `namespace` picks the functions.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from jaxtyping import Bool, Float, Int

Array: TypeAlias = np.ndarray
"""Or a JAX array, which behaves as one."""

OFFSETS = np.array([0.0, 1.0])
"""Added to price and to volume before taking logs, so that a period with no sales has one."""


def namespace(array: Array) -> Any:
    return array.__array_namespace__()


def to_logs(values: Float[Array, "... target period"]) -> Float[Array, "... target period"]:
    """Prices and volumes on the scale that models work in."""
    return namespace(values).log(values + OFFSETS[: values.shape[-2], None])


def from_logs(logs: Float[Array, "... target period"]) -> Float[Array, "... target period"]:
    """The inverse of `to_logs`, never below zero."""
    xp = namespace(logs)
    return xp.maximum(xp.exp(logs) - OFFSETS[: logs.shape[-2], None], 0)


def changes(values: Float[Array, "... period"]) -> Float[Array, "... period"]:
    """Each period's change from the one before; zero for the first."""
    return namespace(values).diff(values, axis=-1, prepend=values[..., :1])


def held_to(horizon: int, path: Float[Array, "... step"]) -> Float[Array, "... horizon"]:
    """A path cut short, or lengthened by repeating its last step."""
    return path[..., np.minimum(np.arange(horizon), path.shape[-1] - 1)]


class LogSeries(NamedTuple):
    """Logs, with each gap filled from the observation at `source`."""

    values: Float[Array, "row target period"]
    seen: Bool[Array, "row target period"]
    source: Int[Array, "row target period"]

    def carry(self, values: Float[Array, "row target period"]) -> Float[Array, "row target period"]:
        """Other values, with this series' gaps filled in the same way."""
        if not isinstance(values, np.ndarray):
            return namespace(values).take_along_axis(values, self.source, axis=-1)
        filled, gapped = values.copy(), ~self.seen.all(-1)
        filled[gapped] = np.take_along_axis(values[gapped], self.source[gapped], axis=-1)
        return filled

    def last(self, length: int) -> LogSeries:
        if (start := self.values.shape[-1] - length) == 0:
            return self
        return LogSeries(self.values[..., start:], self.seen[..., start:], (self.source[..., start:] - start).clip(0))

    def select(self, rows: np.ndarray) -> LogSeries:
        return LogSeries(*(part[rows] for part in self))


class Drivers(NamedTuple):
    """The covariates: their own window, and the two parts of the scenario, NaN where it is silent."""

    past: Any
    market: Float[Array, "row covariate step"]
    local: Float[Array, "row covariate step"]


class Influence(NamedTuple):
    """How a change in a region reaches the rest of its window."""

    share: Float[Array, "row target period"]
    """The region's weight in the market's change."""
    has_nearby: Bool[Array, "row target period"]


class Window(NamedTuple):
    """The periods up to and including each row's origin. A region's logs are `market + local`."""

    market: LogSeries
    local: LogSeries
    nearby: Float[Array, "row target period"]
    """The neighbours' mean change less the market's; zero where there are none."""
    latest: Float[Array, "row target"]
    """The last log that was observed."""
    known: Bool[Array, "row target"]
    """Whether anything has been observed."""
    covariates: Float[Array, "row covariate period"]
    """Straight lines between the values known at the origin; NaN before the first."""
    region: Int[Array, " row"]
    """The region's row in the panel."""
    period: Int[Array, " row"]
    """The origin, as `Frequency.number` counts it."""
    drivers: Drivers | None = None

    def last(self, length: int) -> Window:
        """A shorter window with the same origin."""
        grids = {name: getattr(self, name)[..., -length:] for name in ("nearby", "covariates")}
        drivers = self.drivers and self.drivers._replace(past=self.drivers.past.last(length))
        return self._replace(market=self.market.last(length), local=self.local.last(length), drivers=drivers, **grids)

    @property
    def logs(self) -> Float[Array, "row target period"]:
        """The region's own series. In a gap, and before it starts, it moves with the market."""
        return self.market.values + self.local.values

    def distinct_markets(self) -> tuple[Int[np.ndarray, " market"], Int[np.ndarray, " row"]]:
        """One row with each distinct market, and for every row the place of its own among those."""
        series = [self.market, *([self.drivers.past.market] if self.drivers else [])]
        values = np.hstack([each.values.reshape(len(self.period), -1) for each in series])
        fingerprint = np.einsum("rp,p->r", values, np.cos(np.arange(values.shape[1]) ** 2)) + 1j * self.period
        return np.unique(fingerprint, return_index=True, return_inverse=True)[1:]

    def as_market(self) -> Window:
        """The window of a region that has always moved with the market, and now stands where this one does."""
        xp, local = namespace(self.nearby), self.local.values
        still = self.local._replace(values=xp.broadcast_to(local[..., -1:], local.shape))
        return self._replace(local=still, nearby=0 * self.nearby)

    def nudged(self, step: Float[Array, "#row target period"], influence: Influence) -> Window:
        """The window that results when the region's observed logs rise by `step`, and no other region's do."""
        xp = namespace(step)
        step = step * self.local.seen
        before = xp.concatenate([self.market.source[..., :1], self.market.source[..., :-1]], axis=-1)
        pull = influence.share * (step - xp.take_along_axis(step, before, axis=-1))
        market = xp.cumsum(pull, axis=-1)
        return self._replace(
            market=self.market._replace(values=self.market.values + market),
            local=self.local._replace(values=self.local.values + self.local.carry((step - market) * self.local.seen)),
            nearby=self.nearby - pull * influence.has_nearby,
            latest=self.latest + self.local.carry(step)[..., -1],
        )
