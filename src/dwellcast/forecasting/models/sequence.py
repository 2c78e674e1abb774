"""Networks over a window of [period, channel] inputs. A new architecture is a subclass with a `network` method."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import final

from dwellcast.forecasting.models.windowed import Regressor, Windowed
from dwellcast.nn import recurrent, transformer
from dwellcast.nn.sequence import Embedded, Network, Shape, squared_error
from dwellcast.nn.training import Examples, Training, absolute_error


@dataclass(frozen=True, kw_only=True)
class SequenceModel(Windowed):
    differentiable = True

    embedding: int = 4
    """The width of each region's learned vector, which joins the channels. At 0, regions are not told apart."""
    training: Training = Training(epochs=30, patience=4, batch=256)

    @abstractmethod
    def network(self, shape: Shape, seed: int) -> Network:
        """An untrained Equinox module from [batch, period, channel] to [batch, target x horizon]."""

    @final
    def regress(self, shape: Shape, train: Examples, validation: Examples, *, squared: bool = False) -> Regressor:
        groups = 1 + int(max(train.inputs[1].max(), validation.inputs[1].max()))
        shape = shape._replace(channels=shape.channels + self.embedding)
        return self.training.fit(
            lambda seed: Embedded(self.network(shape, seed), groups=groups, width=self.embedding),
            squared_error if squared else absolute_error,
            train,
            validation,
        )


@dataclass(frozen=True, kw_only=True)
class Lstm(SequenceModel):
    """A long short-term memory network."""

    name = "lstm"
    hidden: int = 32

    def network(self, shape: Shape, seed: int) -> Network:
        return recurrent.LSTM(shape, seed=seed, hidden=self.hidden)


@dataclass(frozen=True, kw_only=True)
class Gru(SequenceModel):
    """A network of gated recurrent units."""

    name = "gru"
    hidden: int = 32

    def network(self, shape: Shape, seed: int) -> Network:
        return recurrent.GRU(shape, seed=seed, hidden=self.hidden)


@dataclass(frozen=True, kw_only=True)
class Transformer(SequenceModel):
    """A Transformer encoder."""

    name = "transformer"
    hidden: int = 32
    heads: int = 4
    layers: int = 1

    def network(self, shape: Shape, seed: int) -> Network:
        return transformer.Transformer(shape, seed=seed, width=self.hidden, heads=self.heads, layers=self.layers)
