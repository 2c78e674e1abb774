"""One cell of the study: fill the gaps, cut windows, split them by time, train, and forecast the test months."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int
from numpy.lib.stride_tricks import sliding_window_view

from dwellcast.errors import DwellcastError
from dwellcast.forecasting.models.sequence import SequenceModel
from dwellcast.forecasting.models.trees import Boosting, Trees
from dwellcast.forecasting.models.windowed import Windowed, region_numbers
from dwellcast.forecasting.registry import MODELS, get_model
from dwellcast.nn.sequence import Shape
from dwellcast.nn.training import Examples, Training
from dwellcast.reconstruction.history import History, UnitGrid
from dwellcast.reconstruction.methods import VolatilityAware, interpolate, method_named
from dwellcast.studies.reconstruction.features import Feature

PAPER, LEAK_FREE, RELATIVE = "paper", "leak-free", "leak-free, relative"
"""The paper's protocol fills gaps from later sales, and takes filled months for targets. The others do neither."""
LAST_SALE, LAST_VALUE = "last sale", "last value"
"""Forecasts without a model: the unit's latest real sale, and the window's last month, which may be filled."""
SPLIT = (0.7, 0.8)
_LEAST_TRAINING_WINDOWS = 20
_TREES = Boosting(epochs=300, patience=20)


@dataclass(frozen=True, kw_only=True)
class Budget:
    """The cap on training, which is the same for every protocol and strategy."""

    rows: int = 20_000
    """The most windows to train on. Up to a quarter as many validate."""
    visits: int = 400_000
    """A network stops before its epochs have passed over more windows than this."""
    network: Training = Training(epochs=100, patience=10, batch=128, rate=1e-3, weight_decay=0)
    trees: Boosting = _TREES

    def __post_init__(self) -> None:
        counts = self.visits, self.network.batch, self.trees.epochs, len(self.network.seeds), len(self.trees.seeds)
        if self.rows < _LEAST_TRAINING_WINDOWS or min(counts) < 1:
            raise DwellcastError(
                f"the budget needs {_LEAST_TRAINING_WINDOWS} rows or more, and at least one visit, seed and tree."
            )

    def model(self, name: str, rows: int = 1) -> Windowed:
        """The registered model, set to train on this many windows."""
        model = get_model(name)
        if isinstance(model, SequenceModel):
            epochs = min(self.network.epochs, max(self.visits // rows, 1))
            return replace(model, training=replace(self.network, epochs=epochs))
        if isinstance(model, Trees):
            model.library()
            return replace(model, training=self.trees)
        usable = (each for each in MODELS if isinstance(get_model(each), Windowed))
        raise DwellcastError(f"{name} does not learn from windows, so it has no place here. Use {', '.join(usable)}.")


class Windows(NamedTuple):
    """Each has the months before `month` for inputs, and `month` for its target."""

    unit: Int[np.ndarray, " row"]
    month: Int[np.ndarray, " row"]
    prices: Float[np.ndarray, "row period"]
    target: Float[np.ndarray, " row"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Experiment:
    history: History
    features: Sequence[Feature] = ()
    length: int = 12
    least: int = 1
    """No pool has units with fewer observed months."""
    budget: Budget = field(default_factory=Budget)
    _filled: dict[tuple[str, int, bool], UnitGrid] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        validation, test = self.boundaries
        if not self.length < validation < test < self.history.months:
            raise DwellcastError(
                f"too short a history: the sales span {self.history.months} months, and windows of {self.length} "
                f"need {max(int((self.length + 1) / SPLIT[0]) + 1, 10)}. Add earlier sales, or --set months=N."
            )

    @property
    def boundaries(self) -> tuple[int, int]:
        """The first month of validation, and of testing."""
        return round(SPLIT[0] * self.history.months), round(SPLIT[1] * self.history.months)

    def describe(self, minimum: int) -> str:
        days = self.history.dates([0, *self.boundaries, self.history.months - 1]).astype("datetime64[M]")
        return (
            f"{self._is_member(minimum, early=False).sum():,} of {len(self.history.units):,} units sold in {minimum} "
            f"months or more. Training starts in {days[0]}, validation in {days[1]}, and the test runs from {days[2]} "
            f"to {days[3]}. The inputs are {self.length} months of: "
            f"{', '.join(['price', *(feature.name for feature in self.features)])}; and the region."
        )

    def forecasts(self, *, protocol: str, strategy: str, model: str, minimum: int, smoothing: int = 3) -> pl.DataFrame:
        """A row for each test window of the units with `minimum` observed months. Empty if it cannot train."""
        honest, (validation, test) = protocol != PAPER, self.boundaries
        grid, month = self._fill(strategy, smoothing, as_of=honest), np.arange(self.history.months)
        sales = self._fill("drop", smoothing, as_of=False)
        usable = _complete(grid, self.length) & ~np.isnan(sales if honest else grid)
        pool = self._pool(minimum, early=False)[:, None]
        taught = self._pool(minimum, early=honest)[:, None]
        train = self._cut(grid, usable & taught & (month < validation), self.budget.rows)
        check = self._cut(grid, usable & taught & (month >= validation) & (month < test), self.budget.rows // 4)
        rows = self._cut(grid, usable & pool & (month >= test))

        # The paper's protocol can ask for a forecast before a unit's first sale. Its last sale is then its first.
        earlier = interpolate(sales, as_of=True)
        last_sale = np.where(np.isnan(earlier), interpolate(sales), earlier)[rows.unit, rows.month - 1]
        if model in (LAST_SALE, LAST_VALUE):
            forecast = last_sale if model == LAST_SALE else rows.prices[:, -1]
        elif len(train.unit) >= _LEAST_TRAINING_WINDOWS and len(check.unit) and len(rows.unit):
            forecast = self._predict(self.budget.model(model, len(train.unit)), protocol, train, check, rows)
        else:
            forecast = np.full(len(rows.unit), np.nan)
        table = {
            "unit": self._units[rows.unit],
            "month": rows.month,
            "observed_months": self.history.observed_months[self._units[rows.unit]],
            "sold": ~np.isnan(sales[rows.unit, rows.month]),
            "unbroken": _complete(sales, self.length)[rows.unit, rows.month],
            "actual": rows.target,
            "naive": last_sale,
            "forecast": forecast,
        }
        return pl.DataFrame(table).drop_nans("forecast")

    def _is_member(self, minimum: int, *, early: bool) -> Bool[np.ndarray, " unit"]:
        """With `early`, units are judged by the training months alone, so later sales cannot choose what is learned."""
        if not early:
            return self.history.observed_months >= minimum
        opened = self.history.opens_month & (self.history.month < self.boundaries[0])
        return np.bincount(self.history.unit[opened], minlength=len(self.history.units)) >= SPLIT[0] * minimum

    @property
    def _filled_units(self) -> Bool[np.ndarray, " unit"]:
        return self._is_member(self.least, early=False) | self._is_member(self.least, early=True)

    @property
    def _units(self) -> Int[np.ndarray, " filled"]:
        """The grids' rows, as units of the history."""
        return np.flatnonzero(self._filled_units)

    def _pool(self, minimum: int, *, early: bool) -> Bool[np.ndarray, " filled"]:
        return self._is_member(minimum, early=early)[self._units]

    def _fill(self, strategy: str, smoothing: int, *, as_of: bool) -> UnitGrid:
        if (key := (strategy, smoothing, as_of)) not in self._filled:
            method = method_named(strategy, window=smoothing if strategy == VolatilityAware.name else None)
            self._filled[key] = method.reconstruct(self.history, as_of=as_of, units=self._filled_units).price
        return self._filled[key]

    def _cut(self, grid: UnitGrid, wanted: np.ndarray, most: int | None = None) -> Windows:
        unit, month = np.nonzero(wanted)
        kept = np.sort(np.random.default_rng(0).permutation(len(unit))[:most])
        unit, month = unit[kept], month[kept]
        return Windows(
            unit, month, grid[unit[:, None], month[:, None] - np.arange(self.length, 0, -1)], grid[unit, month]
        )

    def _predict(self, model: Windowed, protocol: str, train: Windows, check: Windows, test: Windows) -> np.ndarray:
        """Everything is standardised on the training windows, and the loss is the squared error."""
        relative = protocol == RELATIVE
        channels, targets = zip(*(self._numbers(each, protocol) for each in (train, check, test)), strict=True)
        known = np.ma.masked_invalid(channels[0].reshape(-1, channels[0].shape[-1]))
        centre, spread = known.mean(0).filled(0), known.std(0).filled(0)
        spread = np.where(spread > 1e-9 * np.abs(centre), spread, np.inf)
        mean, deviation = targets[0].mean(), max(targets[0].std(), 1e-9)
        regions = [self.history.region[self._units[each.unit]] for each in (train, check, test)]

        def examples(part: int) -> Examples:
            inputs = np.nan_to_num((channels[part] - centre) / spread).astype(np.float32)
            values = ((targets[part][:, None] - mean) / deviation).astype(np.float32)
            numbers = region_numbers(regions[part], np.unique(regions[0]))
            return Examples((inputs, numbers), (values, np.ones_like(values)))

        regressor = model.regress(Shape(self.length, len(centre)), examples(0), examples(1), squared=True)
        outputs = regressor(examples(2).inputs)[:, 0].astype(float) * deviation + mean
        return _base(test) * np.exp(outputs) if relative else outputs

    def _numbers(self, rows: Windows, protocol: str) -> tuple[Float[np.ndarray, "row period channel"], np.ndarray]:
        """The channels and the target: as levels, or as logs relative to the window's last months."""
        prices, target = rows.prices, rows.target
        if protocol == RELATIVE:
            prices, target = np.log(prices / _base(rows)[:, None]), np.log(target / _base(rows))
        places = self._units[rows.unit, None], rows.month[:, None] - np.arange(self.length, 0, -1)
        return np.stack([prices, *(each.at(*places, as_of=protocol != PAPER) for each in self.features)], -1), target


def _base(rows: Windows) -> np.ndarray:
    return rows.prices[:, -3:].mean(1)


def _complete(grid: UnitGrid, length: int) -> Bool[np.ndarray, "unit month"]:
    """Whether the `length` months before each one all have a price."""
    priced = np.pad(~np.isnan(grid[:, :-1]), ((0, 0), (length, 0)))
    return np.all(sliding_window_view(priced, length, axis=1), axis=-1)
