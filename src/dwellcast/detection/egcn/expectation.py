"""The default's graph layer: how noisy a region is expected to be, given only how noisy the others are.

A region's features are its squared innovation z^2, the entropy H of its recent innovations, and their divergence D from
those before. One graph convolution without self-loops reconstructs them from the neighbours':

    x[i, t] = (1, sum_j w[i, j] features[j, t], market's variance[t])
    (log E z[i, t]^2, E H[i, t], E D[i, t]) = x[i, t] W

All regions and periods share W. The layer is linear, so it is solved and not trained: by ridge regression for H and D,
and by Fisher scoring of the Gaussian likelihood for the variance.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from dwellcast.data.panel import Grid
from dwellcast.detection import robust
from dwellcast.detection.entropy import sliding_entropy
from dwellcast.detection.graph import Graph
from dwellcast.detection.settings import DetectionSettings

Mask = Bool[np.ndarray, "region period"]
Inputs = Float[np.ndarray, "input region period"]
_SCORING_STEPS = 4
_MOST_CELLS = 500_000
"""W has a few numbers, so a larger panel is thinned to about this many cells to fit it."""


class Errors(NamedTuple):
    """What the reconstruction leaves of each feature."""

    innovations: Grid
    """In units of their expected standard deviation."""
    entropy: Grid
    divergence: Grid
    """These two are standardised, for the window that ends at each period."""


def reconstruction_errors(
    innovations: Grid, seen: Mask, graph: Graph, settings: DetectionSettings, *, window: int, quarter: int
) -> Errors:
    """`window` and `quarter` are numbers of periods."""
    innovations = innovations * robust.spanned(seen) / robust.spread(innovations, seen)
    market = _market_variance(innovations, seen, quarter, settings)
    innovations = innovations / np.sqrt(market)
    innovations /= robust.spread(innovations, seen)
    capped = np.clip(innovations, -settings.feature_cap, settings.feature_cap)
    entropy, divergence, full = _entropy_features(np.where(seen, capped, np.nan), window, quarter)

    nearby = 1 + graph.mean(capped**2 - 1, seen)
    variances = [robust.centred_mean(nearby, span) for span in (1, quarter, window)]
    inputs = np.stack(
        [
            np.ones_like(nearby),
            *(np.log(np.maximum(variance, settings.least_nearby_variance)) for variance in variances),
            graph.mean(entropy, full),
            graph.mean(divergence, full),
            np.broadcast_to(np.log(market), seen.shape),
        ],
        dtype=np.float32,
    )
    innovations *= np.exp(-_log_variance(inputs, capped**2, seen, settings) / 2)
    innovations /= np.sqrt(_own_variance(innovations, seen, 4 * quarter, settings))
    return Errors(
        innovations / robust.spread(innovations, seen),
        *((feature - _expected(inputs, feature, full, settings)) * full for feature in (entropy, divergence)),
    )


def _market_variance(
    innovations: Grid, seen: Mask, quarter: int, settings: DetectionSettings
) -> Float[np.ndarray, " period"]:
    """The regions' mean squared innovation round each period, over its usual value and shrunk towards that.

    A prior of ordinary regions joins the mean, so that in a small panel one region's episode is not the market's.
    """
    squares, prior = np.minimum(innovations**2, settings.feature_cap**2) * seen, settings.market_prior_regions
    variance = (squares.sum(0) + prior) / (seen.sum(0) + prior)
    variance = robust.centred_mean(variance, quarter)
    shrinkage = settings.market_shrinkage
    return (shrinkage + (1 - shrinkage) * variance / variance.mean()).astype(np.float32)


def _own_variance(innovations: Grid, seen: Mask, per_year: int, settings: DetectionSettings) -> Grid:
    """A region's noise in the years round each period, over its usual noise and shrunk towards that.

    A median is noisier in years of few sales. Noise is measured on differences, which a sustained move hardly touches.
    """
    differences = robust.standardised(np.nan_to_num(robust.changes(innovations)), seen, settings.own_noise_cap)
    variance = robust.centred_mean(differences**2, settings.own_noise_years * per_year + 1, seen)
    return 1 + settings.own_noise_weight * (variance - 1)


def _entropy_features(values: Grid, window: int, quarter: int) -> tuple[Grid, Grid, Mask]:
    """exp(H) and sqrt(D), which are near normal, standardised over all regions; and where the windows were full enough.

    A window ends every quarter, counting back from the last period, and stands for the periods since the one before.
    """
    periods = values.shape[1]
    # Mirrored at the start, so that the first windows have one before them.
    mirrored = np.pad(values, ((0, 0), (window, 0)), "reflect")
    ends = window + periods - 1 - (periods - 1 - np.arange(periods)) // quarter * quarter
    entropy, divergence = (grid[:, ends] for grid in sliding_entropy(mirrored, window, shift=window, every=quarter))
    full = ~np.isnan(entropy)

    def standardised(feature: Grid) -> Grid:
        flat, known = np.nan_to_num(feature).reshape(1, -1), full.reshape(1, -1)
        return robust.standardised(flat - robust.mean(flat, known), known).reshape(feature.shape)

    return standardised(np.exp(entropy)), standardised(np.sqrt(divergence)), full


def _expected(inputs: Inputs, feature: Grid, known: Mask, settings: DetectionSettings) -> Grid:
    """x W, where W = (X'X + penalty)^-1 X'y over the known cells."""
    x, y = _cells(inputs, np.clip(feature, -settings.feature_cap, settings.feature_cap), known)
    weights = np.linalg.solve(x @ x.T + settings.layer_penalty * np.eye(len(x)), x @ y)
    return np.tensordot(weights.astype(np.float32), inputs, 1)


def _log_variance(inputs: Inputs, squares: Grid, seen: Mask, settings: DetectionSettings) -> Grid:
    """x W, where W steps by (X'X + penalty)^-1 (X'(z^2 / exp(X W) - 1) - penalty W) from zero."""
    (x, y), weights = _cells(inputs, squares, seen), np.zeros(len(inputs), np.float32)
    information = x @ x.T + settings.layer_penalty * np.eye(len(x))
    for _ in range(_SCORING_STEPS):
        misfit = y * np.exp(-np.clip(weights @ x, *settings.log_variance_range)) - 1
        weights += np.linalg.solve(information, x @ misfit - settings.layer_penalty * weights)
    return np.clip(np.tensordot(weights, inputs, 1), *settings.log_variance_range)


def _cells(
    inputs: Inputs, outputs: Grid, known: Mask
) -> tuple[Float[np.ndarray, "input cell"], Float[np.ndarray, " cell"]]:
    cells = np.flatnonzero(known)
    cells = cells[:: len(cells) // _MOST_CELLS + 1]
    return inputs.reshape(len(inputs), -1).take(cells, 1), outputs.take(cells)
