"""Boosted trees on what kriging leaves: one set corrects the value, and another says how large its error may be."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Bool, Float
from scipy.special import ndtri

from dwellcast.errors import DwellcastError
from dwellcast.parallel import meanwhile
from dwellcast.reconstruction.model.state_space import BANDS
from dwellcast.reconstruction.model.variances import robust_variance
from dwellcast.valuation.kriging import Kriging, PerHome
from dwellcast.valuation.settings import ValuationSettings

Inputs = Float[np.ndarray, "home input"]
_LEAST_SALES = 300
# Each set of trees grows on one thread, so that every machine grows the same.
_SHARED = {"verbosity": -1, "num_threads": 1, "force_col_wise": True, "feature_fraction": 0.5, "extra_trees": True}
_SHARED |= {"max_bin": 127, "cat_smooth": 20, "lambda_l2": 10}
_SPREAD = {"objective": "gamma", "learning_rate": 0.08, "num_leaves": 7, "min_data_in_leaf": 100, "num_trees": 80}


@dataclass(frozen=True, kw_only=True, eq=False)
class Trees:
    corrections: str
    """As LightGBM's text, which is empty where the sales are too few."""
    share: float
    """The part of it that is used: the slope of each half's errors on a correction from the other half, raised by
    Spearman and Brown's formula for twice the sales."""
    offset: float = 0
    spread: str
    widths: Float[np.ndarray, " band"]
    """The edges of the bands, in units of `scale`."""

    @classmethod
    def fit(
        cls,
        inputs: Inputs,
        kinds: int,
        error: PerHome,
        deviation: PerHome,
        half: Bool[np.ndarray, " home"],
        settings: ValuationSettings,
    ) -> Trees:
        """The first `kinds` inputs are categories. Bands are measured on errors that the corrections did not see."""
        if len(error) < _LEAST_SALES:
            return cls(corrections="", share=0, spread="", widths=_widths(error / deviation))
        lightgbm, limit = _library(), settings.huber * robust_variance(error) ** 0.5
        count = round(settings.trees * (len(error) / settings.tree_sales) ** 0.5)
        plan = {"objective": "huber", "alpha": limit, "learning_rate": settings.rate, "num_trees": count}
        plan |= {"num_leaves": settings.leaves, "min_data_in_leaf": settings.leaf_sales}

        def grow(plan: dict[str, Any], rows: np.ndarray | slice, label: PerHome) -> Any:
            data = lightgbm.Dataset(inputs[rows], label[rows], categorical_feature=list(range(kinds)))
            return lightgbm.train(_SHARED | plan, data)

        def checked() -> tuple[float, float, Any, PerHome]:
            rough = plan | {"learning_rate": settings.rate * settings.check_rate}
            rough["num_trees"] = round(count * 0.5**0.5 / settings.check_rate)
            held_out = np.empty(len(error))
            for rows in (half, ~half):
                held_out[rows] = grow(rough, ~rows, error).predict(inputs[rows], num_threads=1)
            share, offset = _calibrated(held_out, error, limit)
            left = (error - share * held_out - offset) / deviation
            spread = grow(_SPREAD, slice(None), np.abs(left).clip(0.01, 8))
            return share, offset, spread, left / spread.predict(inputs, num_threads=1)

        with meanwhile(lambda: grow(plan, slice(None), error)) as whole:
            share, offset, spread, scaled = checked()
        return cls(
            corrections=whole.result().model_to_string(),
            share=2 * share / (1 + share),
            offset=offset,
            spread=spread.model_to_string(),
            widths=_widths(scaled),
        )

    @cached_property
    def _boosters(self) -> dict[str, Any]:
        return {text: _library().Booster(model_str=text) for text in (self.corrections, self.spread) if text}

    def correction(self, inputs: Inputs) -> PerHome:
        return self.offset + self.share * self._predict(self.corrections, inputs, 0)

    def scale(self, inputs: Inputs) -> PerHome:
        """A factor on kriging's standard deviation."""
        return self._predict(self.spread, inputs, 1)

    def _predict(self, text: str, inputs: Inputs, otherwise: float) -> PerHome:
        if not text or not len(inputs):
            return np.full(len(inputs), float(otherwise))
        return self._boosters[text].predict(inputs, num_threads=1)


def from_neighbours(
    found: Kriging, own: Inputs, theirs: Float[np.ndarray, "home neighbour input"], settings: ValuationSettings
) -> Inputs:
    """What the trees are told of each home's neighbours: how they agree, how old they are, and how the home differs.

    `own` and `theirs` hold the numbers that are compared.
    """
    around, mean = found.around, found.mean
    share = found.weights.clip(0) + 1e-9
    share /= share.sum(axis=1, keepdims=True)
    residual, age = around.residual * around.real, (around.homes.month - around.neighbours.month).T
    apart = residual - np.sum(share * residual, axis=1, keepdims=True)
    misfit = np.sum(found.solved[..., 1] * residual, axis=1) / around.real.sum(axis=1).clip(1)
    averaged = [np.sum(share * each, axis=1) for each in (apart**2, np.tanh(apart / found.noise**0.5), age)]
    inputs = [mean, mean + own[:, 0], found.variance, found.weights.sum(axis=1), misfit, *averaged]
    inputs += list((own - np.einsum("hn,hni->hi", share, np.nan_to_num(theirs))).T)
    inputs += [*(around.averages.T - mean), *around.stock.T, *_local_slopes(found, settings)]
    for same in around.same[:-2]:
        count, last = same.sum(axis=1), np.where(same, around.rows, -1).argmax(axis=1)[:, None]
        latest = [np.take_along_axis(each, last, 1)[:, 0] for each in (residual - mean[:, None], age)]
        inputs += [count, *np.where(count > 0, [*latest, np.sum(residual * same, 1) / count.clip(1) - mean], np.nan)]
    return np.column_stack(inputs)


def _local_slopes(found: Kriging, settings: ValuationSettings) -> list[PerHome]:
    """What each trait, time, and all traits would add if they followed their slopes among the home's neighbours."""
    around, months = found.around, max(settings.swing_months)
    own, theirs = (np.append(each.traits, each.month[None] / months, 0) for each in (around.homes, around.neighbours))
    share = ((found.weights.clip(0) + 0.5 / settings.neighbours) * around.real + 1e-9).T
    share /= share.sum(axis=0)
    centre = np.sum(share * theirs, axis=1)
    apart, ridge = theirs - centre[:, None], (settings.slope_prior / settings.likeness) ** 2
    slope = np.sum(share * around.residual.T * apart, axis=1) / (np.sum(share * apart**2, axis=1) + ridge)
    gains = slope * (own - centre - np.sum(found.weights.T * apart, axis=1))
    return [*gains, gains[:-1].sum(axis=0)]


def _calibrated(held_out: PerHome, error: PerHome, limit: float) -> tuple[float, float]:
    """The share of a correction that the errors bear out, and the offset to their median.

    Huber's loss finds a centre between the mean and the median, and cheap sales are commoner than dear ones.
    """
    weighed = held_out * limit / np.maximum(np.abs(error - held_out / 2), limit)
    share = float(np.clip(weighed @ error / (weighed @ held_out + 1e-12), 0, 1))
    return share, float(np.median(error - share * held_out))


def _widths(errors: PerHome) -> Float[np.ndarray, " band"]:
    """The errors' quantiles; a normal's where they are few."""
    return np.quantile(np.concatenate([errors, ndtri(np.linspace(0.0125, 0.9875, 40))]), list(BANDS.values()))


def _library() -> Any:
    try:
        import lightgbm
    except OSError as error:
        raise DwellcastError(f"LightGBM could not be loaded ({error}). On macOS, run: brew install libomp") from error
    return lightgbm
