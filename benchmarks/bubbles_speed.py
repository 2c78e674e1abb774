"""The time of the bubble test on a simulated panel, with its tables and critical values, but without imports.

python benchmarks/bubbles_speed.py [--regions 900] [--months 300] [--lags 1]
"""

import argparse
import resource
import time

from dwellcast.data.simulate import simulate_market
from dwellcast.exuberance.search import find_bubbles

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--regions", type=int, default=900)
    parser.add_argument("--months", type=int, default=300)
    parser.add_argument("--lags", type=int)
    given = parser.parse_args()
    panel = simulate_market(regions=given.regions, months=given.months).panel
    wall, cpu = time.perf_counter(), time.process_time()
    found = find_bubbles(panel, lags=given.lags)
    found.to_polars(), found.episodes(), found.cycles(), found.lines()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{time.perf_counter() - wall:.2f} s, {time.process_time() - cpu:.2f} s of CPU, peak {peak:.2f} GB")
