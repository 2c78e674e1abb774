"""The detector's entropy features against a loop over SciPy's kernel densities.

python benchmarks/entropy_speed.py
"""

import time

import numpy as np
from scipy.spatial.distance import jensenshannon
from scipy.stats import gaussian_kde

from dwellcast.data.simulate import simulate_market
from dwellcast.detection.entropy import GRID, MARGIN, sliding_entropy


def entropy(window=12):
    """SciPy's loop does the same work: two densities on a shared grid for each pair of successive windows."""
    prices = simulate_market(regions=330, months=335).panel.price
    start = time.perf_counter()
    ours = sliding_entropy(prices, window).divergence[:, window:]
    fast, start, theirs = (time.perf_counter() - start) / ours.size, time.perf_counter(), []
    for series in prices[:20]:
        densities = [gaussian_kde(series[at : at + window]) for at in range(len(series) - window + 1)]
        for at in range(len(densities) - 1):
            pair, both = densities[at : at + 2], series[at : at + window + 1]
            margin = MARGIN * max(density.covariance[0, 0] for density in pair) ** 0.5
            grid = np.linspace(both.min() - margin, both.max() + margin, GRID)
            theirs.append(jensenshannon(pair[0](grid), pair[1](grid)) ** 2)
    slow = (time.perf_counter() - start) / len(theirs)
    difference = np.abs(ours[:20].ravel() - theirs).max()
    print(f"{1e6 * fast:.2f} microseconds a pair, and SciPy {1e6 * slow:.0f}: {slow / fast:.0f} times as fast")
    print(f"largest difference {difference:.1e} nats")


if __name__ == "__main__":
    entropy()
