"""What a model may see of one region at one origin.

Code that takes a `Window` runs on NumPy arrays to fit and forecast, where any shape costs no compilation, and on JAX
arrays to be differentiated. `namespace` picks the functions.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np

Values: TypeAlias = Any
"""A NumPy or JAX array."""

OFFSETS = np.array([0.0, 1.0])
"""Added to price and to volume before taking logs, so that a period with no sales has one."""


def namespace(array: Values) -> Any:
    return array.__array_namespace__()


def to_logs(values: Values) -> Values:
    """Prices and volumes [..., target, period] on the scale that models work in."""
    return namespace(values).log(values + OFFSETS[: values.shape[-2], None])


def from_logs(logs: Values) -> Values:
    """The inverse of `to_logs`, never below zero."""
    xp = namespace(logs)
    return xp.maximum(xp.exp(logs) - OFFSETS[: logs.shape[-2], None], 0)


def changes(values: Values) -> Values:
    """Each period's change from the one before; zero for the first."""
    return namespace(values).diff(values, axis=-1, prepend=values[..., :1])


def held_to(horizon: int, path: Values) -> Values:
    """A path [..., horizon] lengthened by repeating its last step."""
    return path[..., np.minimum(np.arange(horizon), path.shape[-1] - 1)]


class LogSeries(NamedTuple):
    """Logs [row, target, period], with each gap filled from the observation at `source`."""

    values: Values
    seen: Values
    source: Values

    def carry(self, values: Values) -> Values:
        """Other values, with this series' gaps filled in the same way."""
        return namespace(values).take_along_axis(values, self.source, axis=-1)


class Drivers(NamedTuple):
    """The covariates: their own window, and the scenario [row, covariate, period after], NaN where silent."""

    past: Any
    market: Values
    local: Values


class Window(NamedTuple):
    """The periods up to and including each row's origin. A region's logs are `market + local`."""

    market: LogSeries
    local: LogSeries
    nearby: Values
    """[row, target, period]: the neighbours' mean change less the market's; zero where `has_nearby` is false."""
    has_nearby: Values
    share: Values
    """[row, target, period]: the region's weight in the market's change."""
    latest: Values
    """[row, target]: the last log that was observed."""
    known: Values
    """[row, target]: whether anything has been observed."""
    covariates: Values
    """[row, covariate, period]: straight lines between the values known at the origin; NaN before the first."""
    region: Values
    """[row]: the region's row in the panel."""
    period: Values
    """[row]: the origin, as `Frequency.number` counts it."""
    drivers: Drivers | None = None

    @property
    def logs(self) -> Values:
        """The region's own series. In a gap, and before it starts, it moves with the market."""
        return self.market.values + self.local.values

    def as_market(self) -> Window:
        """The window of a region that has always moved with the market, and now stands where this one does."""
        xp, local = namespace(self.nearby), self.local.values
        still = self.local._replace(values=xp.broadcast_to(local[..., -1:], local.shape))
        return self._replace(local=still, nearby=0 * self.nearby)

    def nudged(self, step: Values) -> Window:
        """The window that results when the region's observed logs rise by `step`, and no other region's do."""
        xp = namespace(step)
        step = step * self.local.seen
        before = xp.concatenate([self.market.source[..., :1], self.market.source[..., :-1]], axis=-1)
        pull = self.share * (step - xp.take_along_axis(step, before, axis=-1))
        market = xp.cumsum(pull, axis=-1)
        return self._replace(
            market=self.market._replace(values=self.market.values + market),
            local=self.local._replace(values=self.local.values + self.local.carry((step - market) * self.local.seen)),
            nearby=self.nearby - pull * self.has_nearby,
            latest=self.latest + self.local.carry(step)[..., -1],
        )
