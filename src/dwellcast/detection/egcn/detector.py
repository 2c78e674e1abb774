"""The default detector: EGCN on what a region's neighbours do not explain, with a scan beside the entropy channels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from jaxtyping import Bool, Float
from scipy.special import ndtri

from dwellcast import progress
from dwellcast.data.panel import Panel
from dwellcast.detection.changes import split_market
from dwellcast.detection.detector import Detector
from dwellcast.detection.egcn.expectation import Errors, NodeFeatures, reconstruct
from dwellcast.detection.egcn.residuals import explain
from dwellcast.detection.egcn.scan import Channel, scan
from dwellcast.detection.egcn.whitening import Whitening
from dwellcast.detection.episodes import SCHEMA, TURBULENCE, Departures, Peaks, choose
from dwellcast.detection.result import Scores
from dwellcast.detection.thresholds import Fixed, Threshold
from dwellcast.errors import DwellcastError
from dwellcast.nn.training import Training

_IMAGINED = 2.6 + 0.5 * ndtri((np.arange(9) + 0.5) / 9)
"""The strongest peaks of nine ordinary regions. They join each channel's, which steadies a panel of few regions."""
_SPIKE, _ENTROPY, _DIVERGENCE = 0.5, 1.05, 0.7
"""The weights of three channels. A single odd period is often an error in the data, and so counts for half."""


@dataclass(frozen=True, kw_only=True)
class Egcn(Detector):
    """A region's score is that of its worst episode: how far it stands above other regions' worst, in deviations."""

    name = "egcn"

    threshold: Threshold = Fixed(score=6.5)  # noqa: RUF009
    neighbours: int = 24
    alpha: float = 0.5
    """The weight of closeness in an edge; the rest is correlation's."""
    months: int = 18
    """The window of the kernel densities."""
    hidden: int = 16
    training: Training = Training(epochs=12, patience=3, rate=1e-2)
    entropy: bool = True
    scan: bool = True
    """Either family of channels can be switched off, to see what it adds."""

    def __post_init__(self) -> None:
        self._require(neighbours=0, months=6, hidden=1)
        if not (0 <= self.alpha <= 1 and (self.entropy or self.scan)):
            raise DwellcastError("egcn needs an alpha from 0 to 1, and at least one of `entropy` and `scan`.")

    def score(self, panel: Panel, logs: np.ndarray) -> Scores:
        year, window = panel.frequency.per_year, max(panel.frequency.periods_in(self.months), 4)
        grids = {
            name: grid for name, grid in zip(panel.targets, logs, strict=True) if np.isfinite(grid).any(1).sum() > 1
        }
        if not grids:
            return Scores(
                score=np.zeros(logs.shape[1]), judged=np.zeros(logs.shape[1], bool), episodes=SCHEMA.to_frame()
            )

        residuals, whitenings, features = {}, {}, []
        for target in progress.track(grids, "Comparing regions with their neighbours"):
            local = split_market(grids[target], year)
            rest = residuals[target] = explain(local, panel.coordinates, year, edges=self.neighbours, alpha=self.alpha)
            whitenings[target] = Whitening.fit(rest.changes, rest.seen, year)
            surprises = whitenings[target](rest.changes)
            features.append(NodeFeatures.of(surprises, rest.seen, rest.graph, window=window, quarter=year // 4))

        departures = {name: Departures(name, rest.changes, rest.seen, year) for name, rest in residuals.items()}
        peaks, weights = [], []
        for target, errors in zip(
            grids, reconstruct(features, hidden=self.hidden, training=self.training), strict=True
        ):
            for channel, weight in self._channels(errors, residuals[target].seen, whitenings[target], panel, window):
                peaks.append(Peaks.of(target, *channel))
                weights.append(weight * np.maximum(departures[target].importance(peaks[-1]), 1e-3))
        present = {target: rest.seen.sum(1) > 0 for target, rest in residuals.items()}
        scores = _compared(peaks, [present[each.target] for each in peaks]) * np.array(weights)
        found = choose(peaks, scores, apart=year)
        return Scores(
            score=np.maximum(scores.max((0, 2)), 0),
            judged=np.any(list(present.values()), axis=0),
            episodes=pl.concat(each.describe(found) for each in departures.values()),
            graphs={target: rest.graph for target, rest in residuals.items()},
            gaps={target: np.where(rest.seen, rest.changes.cumsum(1), np.nan) for target, rest in residuals.items()},
        )

    def _channels(
        self, errors: Errors, seen: np.ndarray, whitening: Whitening, panel: Panel, window: int
    ) -> Iterator[tuple[Channel, float]]:
        if self.scan:
            for channel in scan(errors.surprises, seen, whitening, panel.frequency):
                yield channel, _SPIKE if channel[:2] == ("box", 1) else 1
        if self.entropy:
            # A window is dated by its first period. Divergence counts only where entropy rose, not where calm returned.
            rose = errors.entropy > np.roll(errors.entropy, window, axis=1)
            for error, weight in ((errors.entropy, _ENTROPY), (errors.divergence * rose, _DIVERGENCE)):
                yield Channel(TURBULENCE, window, np.roll(np.maximum(error, 0), 1 - window, axis=1) * seen), weight


def _compared(
    peaks: Sequence[Peaks], present: Sequence[Bool[np.ndarray, " region"]]
) -> Float[np.ndarray, "channel region peak"]:
    """Each peak against the regions' strongest in its channel, by their median and quartiles.

    A kind of move that is common in this panel must therefore be larger to stand out.
    """
    strongest = [np.append(each.strength[rows, 0], _IMAGINED) for each, rows in zip(peaks, present, strict=True)]
    low, middle, high = np.transpose([np.quantile(values, (0.25, 0.5, 0.75)) for values in strongest])
    middle = np.maximum(middle, 1.5)
    width = np.maximum((high - low) / 1.349, 0.25)
    # One channel's quartiles are noisy, so each meets the typical channel's half way.
    width = np.sqrt(width * middle * np.median(width / middle))
    strength = np.stack([each.strength for each in peaks])
    return np.where(strength > 0, (strength - middle[:, None, None]) / width[:, None, None], -np.inf)
