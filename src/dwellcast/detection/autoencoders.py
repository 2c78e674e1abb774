"""EGCN as published, and its six baselines: graph autoencoders, scored by mean reconstruction error."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, final

import jax
import numpy as np
from jaxtyping import Array, Float

from dwellcast.data.panel import Panel
from dwellcast.detection import robust
from dwellcast.detection.comparison import worst_years
from dwellcast.detection.detector import Detector
from dwellcast.detection.entropy import sliding_entropy
from dwellcast.detection.graph import build_graph
from dwellcast.detection.result import Scores
from dwellcast.errors import DwellcastError
from dwellcast.nn.compiling import compiled
from dwellcast.nn.graph import Attention, Autoencoder, Convolution, Layer, NodeWise, OnGraph, Sage
from dwellcast.nn.graph_temporal import GTA, MTGNN
from dwellcast.nn.training import Examples, Training

Sequences = Float[np.ndarray, "target region period"]
_STEPS = 20
"""Gradient steps between two checks of the loss."""
_PIECE = 16
"""The periods that a temporal network sees at once."""


@dataclass(frozen=True, kw_only=True)
class GraphAutoencoder(Detector):
    hidden: int | None = None
    """If not given, one channel for every 16 regions, from 4 to 16: with more, a small panel is learned by heart."""
    rate: float = 0.01
    epochs: int = 100
    """Gradient steps, each on the whole graph, rounded up to a multiple of twenty."""
    reach: float = 1.5
    """The distance cutoff, as a multiple of the usual distance to the eighth nearest region."""
    alpha: float = 0.5
    neighbours: int = 12
    """The most edges that a region keeps."""
    seed: int = 0

    def __post_init__(self) -> None:
        self._require(rate=0, epochs=0, reach=0, neighbours=1, seed=0)
        if self.hidden is not None:
            self._require(hidden=2)
        if not 0 <= self.alpha <= 1:
            raise DwellcastError(f"{self.name}'s alpha is {self.alpha}; it must be from 0 to 1.")

    def sequences(self, panel: Panel, logs: Sequences) -> Sequences:
        """What is reconstructed, NaN where unknown. The baselines take each region's standardised logs."""
        seen, known = ~np.isnan(logs), np.nan_to_num(logs)
        return np.where(seen, robust.standardised(known - robust.mean(known, seen), seen, 10), np.nan)

    @abstractmethod
    def errors(self, sequences: Sequences, panel: Panel, edges: np.ndarray) -> Sequences:
        """Squared reconstruction errors."""

    @final
    def score(self, panel: Panel, logs: np.ndarray) -> Scores:
        sequences = self.sequences(panel, logs)
        joined = np.hstack(list(sequences))
        graph = build_graph(joined, panel.coordinates, edges=self.neighbours, alpha=self.alpha, reach=self.reach)
        errors, count = self.errors(sequences, panel, np.stack(graph.with_loops())), np.isfinite(sequences).sum((0, 2))
        score = errors.sum((0, 2), dtype=float) / np.maximum(count, 1)
        return Scores(
            score=score,
            judged=(count > 0) & (np.count_nonzero(count) > 1),
            episodes=worst_years(errors, score, panel, graph, self.settings),
            graphs=dict.fromkeys(panel.targets, graph),
        )

    def _trained_errors(self, build: Callable[[int], Layer], pieces: np.ndarray, edges: np.ndarray) -> np.ndarray:
        arrays, checks = (pieces.astype(np.float32), edges.astype(np.float32)), -(-self.epochs // _STEPS)
        numbers = np.linspace(0, len(pieces) - 1, _STEPS).round().astype(np.int32)
        train = Examples(numbers, numbers)
        training = Training(
            seeds=(self.seed,), epochs=checks, patience=checks + 1, batch=1, rate=self.rate, weight_decay=0
        )
        validation = train.select(np.s_[:: 5 if len(pieces) > 1 else _STEPS])
        fitted = training.fit(lambda seed: OnGraph(build(seed), *arrays), _own_loss, train, validation)
        return np.asarray(_all_errors(fitted.member(0)))


def _own_loss(outputs: Array, targets: Array) -> Array:
    return outputs


@compiled
def _all_errors(network: OnGraph) -> Array:
    return jax.lax.map(network.errors, np.arange(len(network.features)))


class Whole(GraphAutoencoder):
    """A node's features are its whole sequences, then its coordinates, whose errors are not scored."""

    layers: ClassVar[tuple[Callable[..., Layer], ...]]

    @final
    def errors(self, sequences: Sequences, panel: Panel, edges: np.ndarray) -> Sequences:
        targets, regions, periods = sequences.shape
        features = sequences.swapaxes(1, 2).reshape(-1, regions)
        # The last bias would learn each feature's mean anyway. Left in, it switches every ReLU off at once.
        features = features - robust.mean(np.nan_to_num(features), ~np.isnan(features))
        if panel.coordinates is not None:
            features = np.vstack([features, _standard(panel.coordinates.T)])
        hidden = self.hidden or min(max(regions // 16, 4), 16)
        errors = self._trained_errors(
            lambda seed: Autoencoder(self.layers, len(features), hidden, seed=seed), features[None], edges
        )
        return errors[0, : targets * periods].reshape(targets, periods, regions).swapaxes(1, 2)


class Temporal(GraphAutoencoder):
    """One network runs along the sequences, a piece at a time. Its width is 8, or half of `hidden` in fours."""

    architecture: ClassVar[Callable[..., Layer]]

    @final
    def errors(self, sequences: Sequences, panel: Panel, edges: np.ndarray) -> Sequences:
        (targets, regions, periods), width = sequences.shape, 4 * max((self.hidden or 16) // 8, 1)
        padded = np.pad(sequences, ((0, 0), (0, 0), (-periods % _PIECE, 0)), constant_values=np.nan)
        pieces = padded.reshape(targets, regions, -1, _PIECE).transpose(2, 0, 3, 1)
        build = type(self).architecture
        errors = self._trained_errors(lambda seed: build(pieces.shape[1:], width, seed=seed), pieces, edges)
        return errors.transpose(1, 3, 0, 2).reshape(padded.shape)[..., -periods:]


def _standard(rows: np.ndarray) -> np.ndarray:
    known = np.ma.masked_invalid(rows)
    return ((known - known.mean(1, keepdims=True)) / (known.std(1, keepdims=True) + 1e-9)).filled(np.nan)


@dataclass(frozen=True, kw_only=True)
class EgcnPaper(Whole):
    """A GCN autoencoder of the divergences between successive windows of prices and of volumes, as they are."""

    name = "egcn-paper"
    layers = (Convolution, Convolution)
    months: int = 12
    """The window of the kernel densities."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(months=3)

    def sequences(self, panel: Panel, logs: Sequences) -> Sequences:
        divergence = sliding_entropy(np.exp(logs), max(panel.frequency.periods_in(self.months), 3)).divergence
        return _standard(divergence.reshape(len(logs), -1)).reshape(logs.shape)


class Gae(Whole):
    """A GCN encoder with a dense decoder."""

    name = "gae"
    layers = (Convolution, Convolution, NodeWise)


class Gat(Whole):
    """Two layers of graph attention with four heads, then a dense decoder."""

    name = "gat"
    layers = (Attention, Attention, NodeWise)


class GraphSage(Whole):
    """Two GraphSAGE layers, then a dense decoder."""

    name = "graphsage"
    layers = (Sage, Sage, NodeWise)


class Gcn(Whole):
    """The published EGCN's network, without its entropy features."""

    name = "gcn"
    layers = (Convolution, Convolution)


class Gta(Temporal):
    """Influence propagation, then attention over each region's sequence."""

    name = "gta"
    architecture = GTA


class Mtgnn(Temporal):
    """Inception convolutions and mix-hop propagation over a learned graph."""

    name = "mtgnn"
    architecture = MTGNN
