"""Boosted trees on the flattened window, one ensemble for each target and horizon. They need the extra `trees`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple, final

import numpy as np
from jaxtyping import Float

from dwellcast import progress
from dwellcast.errors import DwellcastError
from dwellcast.forecasting.models.windowed import Regressor, Windowed
from dwellcast.nn.sequence import Shape
from dwellcast.nn.training import Examples

Table = Float[np.ndarray, "row feature"]
"""The last feature is the region's number, a category."""
_BINS = 63


@dataclass(frozen=True, kw_only=True)
class Boosting:
    """Each of the `epochs` adds a tree. Boosting stops after `patience` without a better validation loss."""

    seeds: tuple[int, ...] = (0,)
    """Each grows its own ensemble, and their forecasts are averaged."""
    epochs: int = 150
    patience: int = 10
    rate: float = 0.1
    depth: int = 5


class _Labelled(NamedTuple):
    table: Table
    label: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Trees(Windowed):
    """`name` is also the name of the library. It runs on one thread, so that every machine grows the same trees."""

    training: Boosting = Boosting()

    @abstractmethod
    def grow(self, train: _Labelled, validation: _Labelled, *, seed: int, squared: bool) -> str:
        """The best ensemble, as the library's own text."""

    @abstractmethod
    def load(self, text: str) -> Callable[[Table], np.ndarray]: ...

    def library(self) -> Any:
        try:
            return import_module(self.name)
        except (ImportError, OSError) as error:
            raise DwellcastError(
                f"the {self.name} model needs a library that could not be loaded ({error}). "
                'In a copy of the dwellcast repository, run: pip install ".[trees]"'
            ) from error

    @final
    def regress(self, shape: Shape, train: Examples, validation: Examples, *, squared: bool = False) -> Regressor:
        sides = [(_flattened(inputs), *targets) for inputs, targets in (train, validation)]
        texts = []
        for output in progress.track(range(shape.outputs), "Growing trees"):
            pair = [_counted(table, values[:, output], weights[:, output]) for table, values, weights in sides]
            # A horizon that the validation rows are too late to show stops on the training rows.
            check = pair[1] if len(pair[1].label) else pair[0]
            seeds = self.training.seeds if len(pair[0].label) > 1 else ()
            texts.append(tuple(self.grow(pair[0], check, seed=seed, squared=squared) for seed in seeds))
        return Forest(self, tuple(texts))


@dataclass(frozen=True)
class Forest:
    model: Trees
    texts: tuple[tuple[str, ...], ...]
    """For each output, each seed's ensemble; none where there was nothing to learn from."""

    @cached_property
    def _ensembles(self) -> list[list[Callable[[Table], np.ndarray]]]:
        return [[self.model.load(text) for text in seeds] for seeds in self.texts]

    def __call__(self, inputs: tuple[np.ndarray, np.ndarray]) -> Float[np.ndarray, "row output"]:
        table = _flattened(inputs)
        zeros = np.zeros(len(table))
        return np.stack([sum((each(table) / len(seeds) for each in seeds), zeros) for seeds in self._ensembles], axis=1)


def _flattened(inputs: tuple[np.ndarray, np.ndarray]) -> Table:
    windows, region = inputs
    # Rounding keeps the last bits of a logarithm from choosing a branch.
    return np.column_stack([windows.reshape(len(windows), -1).astype(np.float32).round(4), region]).astype(np.float32)


def _counted(table: Table, label: np.ndarray, weight: np.ndarray) -> _Labelled:
    return _Labelled(table[weight > 0], label[weight > 0], weight[weight > 0])


@dataclass(frozen=True, kw_only=True)
class LightGbm(Trees):
    """LightGBM's boosted trees."""

    name = "lightgbm"

    def grow(self, train: _Labelled, validation: _Labelled, *, seed: int, squared: bool) -> str:
        lightgbm, plan = self.library(), self.training
        settings = {"objective": "l2" if squared else "l1", "learning_rate": plan.rate, "seed": seed}
        settings |= {"max_depth": plan.depth, "num_leaves": 2**plan.depth, "max_bin": _BINS, "feature_fraction": 0.5}
        settings |= {"num_threads": 1, "force_col_wise": True, "verbosity": -1, "early_stopping_round": plan.patience}
        region = [train.table.shape[1] - 1]
        data = lightgbm.Dataset(train.table, train.label, weight=train.weight, categorical_feature=region)
        check = data.create_valid(validation.table, validation.label, weight=validation.weight)
        return lightgbm.train(settings, data, plan.epochs, valid_sets=[check]).model_to_string()

    def load(self, text: str) -> Callable[[Table], np.ndarray]:
        booster = self.library().Booster(model_str=text)
        return lambda table: booster.predict(table, num_threads=1)


@dataclass(frozen=True, kw_only=True)
class XgBoost(Trees):
    """XGBoost's boosted trees."""

    name = "xgboost"

    def grow(self, train: _Labelled, validation: _Labelled, *, seed: int, squared: bool) -> str:
        plan = self.training
        settings = {"objective": "reg:squarederror" if squared else "reg:absoluteerror", "eta": plan.rate}
        settings |= {"max_depth": plan.depth, "min_child_weight": 20, "max_bin": _BINS, "colsample_bytree": 0.5}
        settings |= {"seed": seed, "nthread": 1}
        data, check = (self._matrix(table, label=label, weight=weight) for table, label, weight in (train, validation))
        booster = self.library().train(
            settings,
            data,
            plan.epochs,
            evals=[(check, "check")],
            early_stopping_rounds=plan.patience,
            verbose_eval=False,
        )
        return booster[: booster.best_iteration + 1].save_raw("json").decode()

    def load(self, text: str) -> Callable[[Table], np.ndarray]:
        booster = self.library().Booster({"nthread": 1}, model_file=bytearray(text.encode()))
        return lambda table: booster.predict(self._matrix(table))

    def _matrix(self, table: Table, **outcomes: np.ndarray) -> Any:
        kinds = ["q"] * (table.shape[1] - 1) + ["c"]
        return self.library().DMatrix(table, feature_types=kinds, enable_categorical=True, nthread=1, **outcomes)
