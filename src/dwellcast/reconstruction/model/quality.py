"""What sets one home's price apart from another's: size, price tier and floor."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from dwellcast.reconstruction.history import History, starts

_SIZE_GAP = 0.04
_ROUGH_LIMIT = 0.5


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
    trust: Float[np.ndarray, " sale"]
    """Below 1 for a price so far from its size class's that it must not sway even the first fit."""

    @classmethod
    def of(cls, history: History) -> Quality:
        unit, log_price = history.unit, np.log(history.price)
        building = np.cumsum(starts(history.units["building"].to_numpy())) - 1
        area = history.units.select(pl.col("area").log().fill_null(strategy="mean").fill_null(0))["area"].to_numpy()
        size_class = np.cumsum(starts(building) | (np.abs(np.diff(area, prepend=0)) > _SIZE_GAP)) - 1
        area = _standardise(area, unit)

        dearness = _less_median(_less_median(log_price, history.month), history.region[unit])
        oddness = np.abs(_less_median(dearness, size_class[unit]))
        dearness = dearness.clip(-2, 2)
        dearness -= area[unit] * np.mean(area[unit] * dearness)
        tier = np.bincount(building[unit], dearness) / (np.bincount(building[unit]) + 1)

        premium = _floor_premium(history, size_class[unit] * history.months + history.month // 6)
        usual = _usual(premium, unit, building)
        return cls(
            building=building,
            size_class=size_class,
            traits=np.stack([area, _standardise(tier[building], unit)]),
            cycle=_cycle(history, _less_median(log_price, size_class[unit])),
            floor_premium=premium,
            usual_premium=usual,
            floor_variance=float(np.mean((premium - usual[unit]) ** 2)),
            trust=(_ROUGH_LIMIT / np.maximum(oddness, _ROUGH_LIMIT)) ** 2,
        )


def _cycle(history: History, change: Float[np.ndarray, " sale"]) -> Float[np.ndarray, " month"]:
    months = np.arange(history.months)
    near = np.abs(months[:, None] - months) <= 2
    total, count = (np.bincount(history.month, v, history.months) @ near for v in (change.clip(-1, 1), None))
    path = total / (count + 1)
    return path - path.mean()


def _floor_premium(history: History, peers: Int[np.ndarray, " sale"]) -> Float[np.ndarray, " sale"]:
    """A ridge regression on height and on being at street level, among sales of like homes in one half-year."""
    if history.floor is None or np.isnan(history.floor).all():
        return np.zeros(len(history.price))
    floor = np.maximum(history.floor, 1)
    features = np.stack([np.log(floor), np.where(np.isnan(floor), np.nan, floor == 1)])
    features = np.nan_to_num(features - np.nanmean(features, axis=1, keepdims=True))
    group = np.unique(peers, return_inverse=True)[1]
    x = np.stack([feature - _mean(feature, group)[group] for feature in features])
    y = _less_median(np.log(history.price), group).clip(-_ROUGH_LIMIT, _ROUGH_LIMIT)
    return np.linalg.solve(x @ x.T + np.eye(2), x @ y) @ features


def _usual(premium: np.ndarray, unit: np.ndarray, building: np.ndarray) -> Float[np.ndarray, " unit"]:
    """Each unit's mean premium, drawn toward its building's insofar as a unit's sales are on different floors."""
    repeats = ~starts(unit)
    pull = 2 * (starts(premium) & repeats).sum() / max(repeats.sum(), 1)
    return (np.bincount(unit, premium) + pull * _mean(premium, building[unit])[building]) / (np.bincount(unit) + pull)


def _mean(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    return np.bincount(group, values) / np.bincount(group)


def _less_median(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    table = pl.DataFrame({"value": values, "group": group})
    return values - table.select(pl.col("value").median().over("group")).to_series().to_numpy()


def _standardise(trait: np.ndarray, unit: np.ndarray) -> np.ndarray:
    spread = trait[unit].std()
    return (trait - trait[unit].mean()) / spread if spread > 1e-6 else np.zeros_like(trait)
