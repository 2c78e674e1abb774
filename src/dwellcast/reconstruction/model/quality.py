"""What sets one home's price apart from another's: size, price tier and floor."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int

from dwellcast.reconstruction.history import History, starts
from dwellcast.reconstruction.model.settings import STATE_SPACE


@dataclass(frozen=True, kw_only=True, eq=False)
class Quality:
    """Traits of units and sales, measured before the model is fitted."""

    building: Int[np.ndarray, " unit"]
    size_class: Int[np.ndarray, " unit"]
    """Units of one building share a class while their areas are within 4% of the next."""
    traits: Float[np.ndarray, "2 unit"]
    """Log area, and the building's price for its area against its region; both standardised."""
    cycle: Float[np.ndarray, " month"]
    """A rough, smoothed path of the market around its mean. Some buildings swing with it more than others."""
    floor_premium: Float[np.ndarray, " sale"]
    usual_premium: Float[np.ndarray, " unit"]
    """The floor premium to expect of the unit's next sale."""
    floor_variance: float
    """What not knowing its floor adds to the variance of a sale."""
    first_weight: Float[np.ndarray, " sale"]
    """Below 1 for a price so far from its size class's that it must not sway even the first fit."""
    area_scale: tuple[float, float]
    """The mean log area, and the factor that standardises the rest."""
    floor_model: Float[np.ndarray, "2 feature"]
    """The means of `_floor_features`, and their coefficients."""

    @classmethod
    def of(cls, history: History) -> Quality:
        unit, log_price = history.unit, np.log(history.price)
        building = np.cumsum(starts(history.units["building"].to_numpy())) - 1
        area = history.units.select(pl.col("area").log().fill_null(strategy="mean").fill_null(0))["area"].to_numpy()
        size_class = np.cumsum(starts(building) | (np.abs(np.diff(area, prepend=0)) > STATE_SPACE.size_gap)) - 1
        area_scale = _scale(area, unit)
        area = (area - area_scale[0]) * area_scale[1]

        dearness = _less_median(_less_median(log_price, history.month), history.region[unit])
        oddness = np.abs(_less_median(dearness, size_class[unit]))
        dearness = dearness.clip(-2, 2)
        dearness -= area[unit] * np.mean(area[unit] * dearness)
        tier = np.bincount(building[unit], dearness) / (np.bincount(building[unit]) + 1)
        mean, factor = _scale(tier[building], unit)

        floor_model = _floor_model(history, size_class[unit] * history.months + history.month // 6)
        premium = _floor_premium(history, floor_model)
        usual, limit = usual_premium(premium, unit, building), STATE_SPACE.rough_limit
        return cls(
            building=building,
            size_class=size_class,
            traits=np.stack([area, (tier[building] - mean) * factor]),
            cycle=_cycle(history, _less_median(log_price, size_class[unit])),
            floor_premium=premium,
            usual_premium=usual,
            floor_variance=float(np.mean((premium - usual[unit]) ** 2)),
            first_weight=(limit / np.maximum(oddness, limit)) ** 2,
            area_scale=area_scale,
            floor_model=floor_model,
        )

    def extended(
        self, history: History, known: Bool[np.ndarray, " sale"]
    ) -> tuple[Float[np.ndarray, "2 unit"], Float[np.ndarray, " sale"]]:
        """`traits` and `floor_premium` for a longer history, of whose sales these were `known`."""
        building, (mean, factor) = history.units["building"].to_numpy(), self.area_scale
        tier = np.zeros(building.max() + 1)
        tier[building[np.unique(history.unit[known])]] = self.traits[1]
        area = np.nan_to_num(np.log(history.units["area"].to_numpy()) - mean) * factor
        return np.stack([area, tier[building]]), _floor_premium(history, self.floor_model)


def _cycle(history: History, change: Float[np.ndarray, " sale"]) -> Float[np.ndarray, " month"]:
    months = np.arange(history.months)
    near = np.abs(months[:, None] - months) <= 2
    total, count = (np.bincount(history.month, v, history.months) @ near for v in (change.clip(-1, 1), None))
    path = total / (count + 1)
    return path - path.mean()


def _floor_features(history: History) -> Float[np.ndarray, "feature sale"]:
    """Height, and being at street level; NaN where the floor is unknown."""
    floor = np.full(len(history.price), np.nan) if history.floor is None else np.maximum(history.floor, 1)
    return np.stack([np.log(floor), np.where(np.isnan(floor), np.nan, floor == 1)])


def _floor_model(history: History, peers: Int[np.ndarray, " sale"]) -> Float[np.ndarray, "2 feature"]:
    """A ridge regression among sales of like homes in one half-year."""
    if np.isnan(features := _floor_features(history)).all():
        return np.zeros((2, len(features)))
    means, group = np.nanmean(features, axis=1), np.unique(peers, return_inverse=True)[1]
    x = np.stack([feature - _mean(feature, group)[group] for feature in np.nan_to_num(features - means[:, None])])
    y = _less_median(np.log(history.price), group).clip(-STATE_SPACE.rough_limit, STATE_SPACE.rough_limit)
    return np.stack([means, np.linalg.solve(x @ x.T + np.eye(2), x @ y)])


def _floor_premium(history: History, model: np.ndarray) -> Float[np.ndarray, " sale"]:
    means, coefficients = model[..., None]
    return np.sum(coefficients * np.nan_to_num(_floor_features(history) - means), axis=0)


def usual_premium(premium: np.ndarray, unit: np.ndarray, building: np.ndarray) -> Float[np.ndarray, " unit"]:
    """Each unit's mean premium, shrunk toward its building's insofar as a unit's sales are on different floors."""
    repeats = ~starts(unit)
    prior = 2 * (starts(premium) & repeats).sum() / max(repeats.sum(), 1) + 1e-9
    total, count = (np.bincount(unit, each, len(building)) for each in (premium, None))
    mean = np.bincount(building, total) / np.bincount(building, count).clip(1)
    return (total + prior * mean[building]) / (count + prior)


def _mean(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    return np.bincount(group, values) / np.bincount(group)


def _less_median(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    table = pl.DataFrame({"value": values, "group": group})
    return values - table.select(pl.col("value").median().over("group")).to_series().to_numpy()


def _scale(trait: np.ndarray, unit: np.ndarray) -> tuple[float, float]:
    """The mean over the sales, and one over the standard deviation; 0 for a trait that does not vary."""
    spread = trait[unit].std()
    return trait[unit].mean(), 1 / spread if spread > 1e-6 else 0
