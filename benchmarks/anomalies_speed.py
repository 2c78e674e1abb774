"""Time and peak memory of `dwellcast anomalies` as a whole process, and the entropy features against SciPy.

python benchmarks/anomalies_speed.py command FILE...
python benchmarks/anomalies_speed.py large [--regions 30000] [--months 300]
python benchmarks/anomalies_speed.py entropy
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def command(*sources):
    with tempfile.TemporaryDirectory() as folder:
        line = [sys.executable, "-m", "dwellcast", "anomalies", *sources, "--out", f"{folder}/flags.parquet"]
        start = time.perf_counter()
        with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
            said = process.stdout.read().partition("\n")[0]
            _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the command failed")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{wall:.1f} s, {cpu:.1f} s of CPU, peak {usage.ru_maxrss * 1024 / 1e9:.2f} GB. {said}")


def large(regions, months):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "panel.parquet")
        size = ["--regions", str(regions), "--months", str(months)]
        subprocess.run([sys.executable, "-m", "dwellcast", "simulate", *size, "--out", path], check=True)
        command(path)


def entropy(window=12):
    """SciPy's loop does the same work: two densities on a shared grid for each pair of successive windows."""
    import numpy as np
    from scipy.spatial.distance import jensenshannon
    from scipy.stats import gaussian_kde

    from dwellcast.data.simulate import simulate_market
    from dwellcast.detection.entropy import GRID, MARGIN, sliding_entropy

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
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("command", "large", "entropy"))
    parser.add_argument("sources", nargs="*")
    parser.add_argument("--regions", type=int, default=30_000)
    parser.add_argument("--months", type=int, default=300)
    given = parser.parse_args()
    if given.what == "command":
        command(*given.sources)
    elif given.what == "large":
        large(given.regions, given.months)
    else:
        entropy()
