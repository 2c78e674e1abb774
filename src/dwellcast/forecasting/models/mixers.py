"""N-HiTS and TSMixer: sequence models made of perceptrons alone."""

from __future__ import annotations

from dataclasses import dataclass

from dwellcast.forecasting.models.sequence import SequenceModel
from dwellcast.nn import nhits, tsmixer
from dwellcast.nn.sequence import Network, Shape


@dataclass(frozen=True, kw_only=True)
class NHits(SequenceModel):
    """Neural hierarchical interpolation: a coarse forecast, refined twice."""

    name = "n-hits"
    months: int = 24
    hidden: int = 64

    def network(self, shape: Shape, seed: int) -> Network:
        return nhits.NHiTS(shape, seed=seed, hidden=self.hidden)


@dataclass(frozen=True, kw_only=True)
class TsMixer(SequenceModel):
    """Layers that mix along time and across channels in turn."""

    name = "tsmixer"
    hidden: int = 32
    blocks: int = 2

    def network(self, shape: Shape, seed: int) -> Network:
        return tsmixer.TSMixer(shape, seed=seed, hidden=self.hidden, blocks=self.blocks)
