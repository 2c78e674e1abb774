"""How the price forecasts have moved since an earlier one, why, and how that one did.

Four forecasts of the same periods lead from the old to the new, each differing from the last in one thing:

    the old forecast
    today's model on the old data                            refit
    today's model on today's data, up to the old end         revised history
    the new forecast                                         new data

Their log ratios add up to the whole change, and are scaled alike to add up as fractions.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Float

from dwellcast.data.panel import Panel
from dwellcast.downside.past import price_history
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.model import FittedModel
from dwellcast.forecasting.result import Forecast
from dwellcast.forecasting.totals import aggregates
from dwellcast.report.outlook.earlier import Earlier

PARTS = {"new_data": "new data", "revised_history": "revised history", "refit": "the refit"}


class Outcome(NamedTuple):
    """The newest prices, against the earlier forecast of them."""

    column: int
    miss: Float[np.ndarray, " region"]
    """The price over its forecast, less 1. NaN for a region that lacks either."""
    market_miss: float
    held: float
    """The share of those prices that lay in their 80% range."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Changes:
    panel: Panel
    known: int
    """The number of the panel's periods that the earlier forecast could see."""
    published: bool
    """Whether that was an earlier report's, rather than today's model's on the data known then."""
    stages: Float[np.ndarray, "stage=4 region period"]
    """The four forecasts, of the future periods that the first and the last share."""
    outcome: Outcome | None

    @property
    def step(self) -> int | None:
        """The period that sentences speak of: the last within a year whose change can be split."""
        whole = np.isfinite(self.stages[..., : self.panel.frequency.per_year]).all(0).any(0)
        return int(np.flatnonzero(whole)[-1]) if whole.any() else None

    def of_regions(self, step: int) -> dict[str, np.ndarray]:
        """`change` and its `PARTS`."""
        return split(self.stages[..., step])

    def of_market(self, step: int) -> dict[str, float]:
        """The same for the mean price of the regions that both forecasts have, with today's weights."""
        return {name: float(value) for name, value in split(_market(self.panel, self.stages[..., step])).items()}

    def to_polars(self) -> pl.DataFrame:
        """A row for each region and period that both forecasts have."""
        rows, steps = np.indices(self.stages.shape[1:]).reshape(2, -1)
        grids = {"old_forecast": self.stages[0], "new_forecast": self.stages[-1]} | split(self.stages)
        keys = self.panel.region_columns(rows) | {"period": self.panel.dates(self.panel.length + steps)}
        table = pl.DataFrame(keys | {name: grid.ravel() for name, grid in grids.items()}, nan_to_null=True)
        return table.drop_nulls("change")


def split(stages: Float[np.ndarray, "stage=4 ..."]) -> dict[str, np.ndarray]:
    logs, total = np.diff(np.log(stages), axis=0), np.log(stages[-1] / stages[0])
    scale = np.divide(np.expm1(total), total, out=np.ones_like(total), where=total != 0)
    return {"change": np.expm1(total)} | dict(zip(PARTS, logs[::-1] * scale, strict=True))


def before_newest(panel: Panel) -> int:
    """The number of periods before the newest in which the market has a price."""
    return int(price_history(panel).edge[0])


def known_to(earlier: Earlier, panel: Panel) -> int:
    """The number of the panel's periods that had passed. An earlier report that cannot be compared is refused."""
    old, frequency = earlier.panel, panel.frequency
    known, fault = _periods_to(old, panel), ""
    if old.frequency is not frequency:
        fault = f"is {old.frequency.name.lower()}, and this data is {frequency.name.lower()}"
    elif not set(old.regions) & set(panel.regions):
        fault = f'has no region in common with this data: it has "{old.regions[0]}", and this "{panel.regions[0]}"'
    elif known > panel.length:
        fault = f"runs to {old.label(old.length - 1)}, which is later than this data's {panel.label(panel.length - 1)}"
    elif np.isnan(panel.price[:, : max(known, 0)]).all():
        fault = f"ends in {old.label(old.length - 1)}, before this data's first price"
    if fault:
        raise DwellcastError(
            f"the report in {earlier.folder} {fault}. Give --since an earlier report on the same market."
        )
    return known


def since_last_period(fitted: FittedModel, forecast: Forecast, then: Panel) -> Changes:
    """Against the forecast that the same fitted model makes from `then`, the data before the newest period."""
    if forecast.panel.scenario:
        then = then.with_surroundings_of(_head(forecast.panel, _periods_to(then, forecast.panel)))
    return compare(fitted, forecast, Earlier.of(_reaching(fitted).forecast(then)))


def compare(fitted: FittedModel, forecast: Forecast, earlier: Earlier) -> Changes:
    """`forecast` is `fitted`'s. Nothing is fitted again, and data that was not revised is not forecast twice."""
    panel, old, model = forecast.panel, earlier.panel, _reaching(fitted)
    known, rows = known_to(earlier, panel), _rows_in(old, panel)
    passed, then = panel.length - known, _head(panel, known)
    refitted = _moved(_on_old_data(model, earlier, then) if earlier.folder else earlier.prices[0], rows)
    same = old.regions == then.regions and np.array_equal(old.values, then.values, equal_nan=True)
    revised = refitted if same else model.forecast(then).columns["price"]

    prices = np.stack([_moved(grid, rows) for grid in earlier.prices])
    shared = min(max(prices.shape[-1] - passed, 0), forecast.horizon)
    stages = np.full((4, len(rows), shared), np.nan)
    for stage, grid in zip(stages, (prices[0], refitted, revised), strict=False):
        reached = grid[:, passed : passed + shared]
        stage[:, : reached.shape[1]] = reached
    stages[-1] = forecast.columns["price"][:, :shared]
    outcome = _outcome(panel, known, prices * _revision(then, old, rows)[:, None])
    return Changes(panel=panel, known=known, published=bool(earlier.folder), stages=stages, outcome=outcome)


def _periods_to(old: Panel, panel: Panel) -> int:
    """The number of the panel's periods up to the old one's last."""
    return int(panel.frequency.number(old.day(old.length - 1)) - panel.frequency.number(panel.start)) + 1


def _head(panel: Panel, length: int) -> Panel:
    """The first periods, supposing the same scenario, so that it does not pass for news."""
    scenario = {name: np.hstack([panel.covariates[name][:, length:], path]) for name, path in panel.scenario.items()}
    return replace(panel.head(length), scenario=scenario)


def _reaching(fitted: FittedModel) -> FittedModel:
    """As far as it was fitted for, which is a year at least."""
    return replace(fitted, horizon=max(fitted.horizon, fitted.frequency.per_year))


def _on_old_data(model: FittedModel, earlier: Earlier, then: Panel) -> Float[np.ndarray, "region horizon"]:
    """A report's folder holds no covariates, and may hold no sales. Today's stand in."""
    old = earlier.panel.with_surroundings_of(then)
    if old.volume is None and then.volume is not None:
        counts = old.with_surroundings_of(replace(then, covariates={"volume": then.volume})).covariates["volume"]
        old = replace(old, volume=counts)
    try:
        return model.forecast(old).columns["price"]
    except DwellcastError:
        raise DwellcastError(
            f"the report in {earlier.folder} is on another kind of series than this data, as raw medians are beside a "
            "smoothed index. Give --since an earlier report from the same source."
        ) from None


def _revision(then: Panel, old: Panel, rows: np.ndarray) -> Float[np.ndarray, " region"]:
    """How the level of each region's last year has been restated. That is no miss of the earlier forecast's."""
    year = min(then.frequency.per_year, then.length, old.length)
    logs = np.log(then.price[:, -year:] / _moved(old.price[:, -year:], rows))
    return np.exp(np.nansum(logs, 1) / np.maximum(np.isfinite(logs).sum(1), 1))


def _outcome(panel: Panel, known: int, prices: Float[np.ndarray, "edge region horizon"]) -> Outcome | None:
    column = min(before_newest(panel), known + prices.shape[-1] - 1)
    if column < known:
        return None
    actual, (expected, low, high) = panel.price[:, column], prices[..., column - known]
    if not (scored := np.isfinite(actual + expected)).any():
        return None
    came, foreseen = _market(panel, np.stack([actual, expected]))
    held = ((low <= actual) & (actual <= high))[scored].mean()
    return Outcome(column, actual / expected - 1, float(came / foreseen - 1), float(held))


def _market(panel: Panel, prices: Float[np.ndarray, "kind region"]) -> Float[np.ndarray, " kind"]:
    """Weighted sums over the regions that have every kind."""
    whole = np.isfinite(prices).all(0)
    weight = aggregates(panel)[0].weight[whole]
    return prices[:, whole] @ (weight if weight.any() else np.ones(len(weight)))


def _rows_in(old: Panel, panel: Panel) -> np.ndarray:
    """Each of the panel's regions' row in the old one, or -1."""
    rows = {region: row for row, region in enumerate(old.regions)}
    return np.array([rows.get(region, -1) for region in panel.regions])


def _moved(grid: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.where(rows[:, None] < 0, np.nan, grid[rows])
