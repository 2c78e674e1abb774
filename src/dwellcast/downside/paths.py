"""Joint sample paths: dependent standardised errors, laid over each region's forecast and bands.

The draws for one region and period keep their order and are stretched, piece by piece, until their quantiles are
the forecast's. So paths agree with the bands whatever the dependence, and any model with bands will do.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int
from scipy.special import ndtri

from dwellcast.downside.past import price_history
from dwellcast.downside.settings import PathSettings
from dwellcast.forecasting.bands import Grid
from dwellcast.forecasting.dependence import Loadings, loadings, persistence
from dwellcast.forecasting.result import Forecast
from dwellcast.forecasting.totals import price_band
from dwellcast.forecasting.underlying import Underlying, underlying_price
from dwellcast.forecasting.windows.log_panel import LogPanel
from dwellcast.parallel import Answer, in_threads

Draws = Float[np.ndarray, "region horizon path"]
Knots = Float[np.ndarray, "region horizon knot"]
Rows = Int[np.ndarray, " region"]
_EDGES = ("price_lo95", "price_lo80", "price", "price_hi80", "price_hi95")
_LEVELS = np.array([0.025, 0.1, 0.5, 0.9, 0.975])
_CHUNK = 2**19
"""Draws at a time: few enough to stay in the processor's cache."""
_NORMAL = ndtri((np.arange(2**16) + 0.5) / 2**16).astype(np.float32)
_SHARED, _OWN, _NOISE, _FURTHER = range(4)


@dataclass(frozen=True, kw_only=True, eq=False)
class Paths:
    """The recipe for every path. Draws are made afresh for a few regions at a time, and are the same each time."""

    forecast: Forecast
    history: LogPanel
    underlying: Underlying
    edges: Float[np.ndarray, "region horizon level"]
    """The errors at `_LEVELS`, in logs."""
    lasting: Grid
    """The share of those errors that belongs to the underlying price."""
    loadings: Loadings
    persistence: Float[np.ndarray, "horizon shock"]
    count: int
    seed: int
    settings: PathSettings

    @classmethod
    def of(cls, forecast: Forecast, count: int, seed: int, settings: PathSettings = PathSettings()) -> Paths:
        history = price_history(forecast.panel)
        underlying = underlying_price(history)
        edges = np.log(np.stack([forecast.columns[name] / forecast.columns["price"] for name in _EDGES], axis=-1))
        lasting = underlying.lasting_share(price_band(forecast))
        return cls(
            forecast=forecast,
            history=history,
            underlying=underlying,
            edges=edges,
            lasting=lasting,
            loadings=loadings(history),
            persistence=persistence(lasting * (edges[..., 3] - edges[..., 1])).astype(np.float32),
            count=count,
            seed=seed,
            settings=settings,
        )

    @property
    def today(self) -> Float[np.ndarray, " region"]:
        """The underlying price, from which every change is measured."""
        return self.forecast.columns["underlying_price"][:, 0]

    def each(self, work: Callable[[Rows], Answer], rows: Rows | None = None) -> Iterator[Answer]:
        """A function of these regions, or of them all, taken a few at a time."""
        rows = np.arange(len(self.edges)) if rows is None else rows
        size = max(_CHUNK // (self.forecast.horizon * self.count), 1)
        self._shared  # noqa: B018 (drawn once, before the threads start)
        return in_threads(work, [rows[start : start + size] for start in range(0, len(rows), size)])

    def changes(self, rows: Rows) -> Draws:
        """The log of the underlying price over today's."""
        return self.laid_over(rows, self._errors(rows))

    def with_prices(self, rows: Rows) -> tuple[Draws, Draws]:
        """`changes`, and the prices that would be published: with their season, and the noise of each period."""
        errors, lasting = self._errors(rows), _column(self.lasting[rows])
        noisy = lasting * errors + np.sqrt(1 - lasting**2) * self._independent(rows, _NOISE, self.count)
        prices = self.forecast.columns["price"][rows, :, None] * np.exp(stretch(noisy, *self._quantiles(rows)))
        return self.laid_over(rows, errors), prices

    def laid_over(self, rows: Rows, draws: Draws) -> Draws:
        """Any draws, as changes of the underlying price that keep their order and have the forecast's quantiles."""
        levels, errors = self._quantiles(rows)
        centre = np.log1p(self.forecast.columns["change"][rows, :, None])
        return stretch(draws, levels, centre + self.lasting[rows, :, None] * errors)

    def apart_from_market(self, rows: Rows) -> Draws:
        """The standardised errors that are left once the market's path is given."""
        return self._local(rows) / _column(np.sqrt(1 - self.loadings.market[rows, None] ** 2))

    def own_generator(self, number: int) -> np.random.Generator:
        """For further draws, which are independent of the paths' and follow from the same seed."""
        return np.random.default_rng([self.seed, _FURTHER, number])

    def deviation(self) -> Grid:
        """Of the underlying price's error, were it normal with the same 80% band."""
        return self.lasting * (self.edges[..., 3] - self.edges[..., 1]) / 2.563

    @cached_property
    def _shared(self) -> tuple[Float[np.ndarray, "horizon path"], Float[np.ndarray, "factor horizon half"]]:
        """The market's errors, which lean to the downside so that falls are more shared; and the local factors'."""
        rng, horizon = np.random.default_rng([self.seed, _SHARED]), self.forecast.horizon
        market = self.persistence @ rng.standard_normal((horizon, self.count), np.float32)
        market -= self.settings.lean * np.abs(market)
        local = rng.standard_normal((self.loadings.local.shape[1], horizon, self._half), np.float32)
        return (market - market.mean(1, keepdims=True)) / market.std(1, keepdims=True), self.persistence @ local

    @property
    def _half(self) -> int:
        return (self.count + 1) // 2

    def _independent(self, rows: Rows, stream: int, count: int) -> Draws:
        """Normal draws, looked up by sixteen random bits each, which is several times quicker than making them."""
        shape = (len(rows), self.forecast.horizon, count)
        words = -(-shape[1] * count // 4)
        bits = np.stack([np.random.PCG64([self.seed, stream, row]).random_raw(words) for row in rows])
        return _NORMAL.take(bits.view(np.uint16)[:, : shape[1] * count], mode="wrap").reshape(shape)

    def _local(self, rows: Rows) -> Draws:
        """The second half of the paths mirror the first, which halves the cost. The market's errors do not."""
        half = (_column(self.loadings.own[rows, None]) * self.persistence) @ self._independent(rows, _OWN, self._half)
        half += np.tensordot(self.loadings.local[rows].astype(np.float32), self._shared[1], 1)
        return np.concatenate([half, -half[..., : self.count // 2]], axis=-1)

    def _errors(self, rows: Rows) -> Draws:
        errors = self._local(rows)
        errors += _column(self.loadings.market[rows, None]) * self._shared[0]
        return errors

    def _quantiles(self, rows: Rows) -> tuple[Knots, Knots]:
        """Levels, and the log price's errors at them. The chance of being below today's is one more quantile."""
        columns, edges = self.forecast.columns, np.nan_to_num(self.edges[rows])
        chance = np.nan_to_num(columns["chance_below_today"][rows])
        inside = (chance > _LEVELS[0]) & (chance < _LEVELS[-1])
        today = np.where(inside, -np.log1p(columns["change"][rows]) / self.lasting[rows], 0)
        levels = np.dstack([np.broadcast_to(_LEVELS, edges.shape), np.where(inside, chance, 0.5)])
        return np.sort(levels), np.sort(np.dstack([edges, today]))


def stretch(draws: Draws, levels: Knots, values: Knots) -> Draws:
    """The increasing, piecewise linear function of the draws whose quantiles at `levels` are `values`.

    Each tail goes on at the slope across its last three knots, of which two may lie too close to give one.
    """
    place, ordered = levels * draws.shape[-1] - 0.5, np.sort(draws)
    below, above = (np.take_along_axis(ordered, place.astype(int) + step, -1) for step in (0, 1))
    knots = below + (above - below) * (place % 1)

    def slope(first: int, last: int) -> np.ndarray:
        return (values[..., last] - values[..., first]) / (knots[..., last] - knots[..., first]).clip(1e-4)

    count = levels.shape[-1]
    slopes = np.dstack([slope(0, 2), *(slope(k, k + 1) for k in range(count - 1)), slope(-3, -1)])
    # The function is a constant plus the sum over k of bend_k * max(draw, knot_k), where the first knot is -infinity.
    bends = np.diff(slopes, prepend=0)
    constant = values[..., 0] - slopes[..., 0] * knots[..., 0] - (bends[..., 1:] * knots).sum(-1)
    floors, bends = _column(np.insert(knots, 0, -np.inf, axis=-1)), bends.astype(np.float32)[..., None, :]
    result = ordered
    for row, out in enumerate(result):
        np.matmul(bends[row], np.maximum(draws[row, :, None], floors[row]), out=out[:, None])
    result += _column(constant)
    return result


def _column(values: np.ndarray) -> np.ndarray:
    """To be spread over the paths."""
    return values[..., None].astype(np.float32)
