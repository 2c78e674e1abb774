"""Time and peak memory of `dwellcast reconstruct`, as a whole process.

python benchmarks/reconstruct_speed.py scaling SOURCE...    # the sales, then ten copies of them as new regions
python benchmarks/reconstruct_speed.py as-of SOURCE...
python benchmarks/reconstruct_speed.py index [--sales 30000000]    # generated: 330 regions, 30 years, few repeats
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import dwellcast


def measure(label, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        line = [sys.executable, "-m", "dwellcast", "reconstruct", *arguments, "--out", Path(folder, "out.parquet")]
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(line, stdout=subprocess.DEVNULL).pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{label} failed")
    print(f"{label}: {seconds:.1f} s, {usage.ru_maxrss * 1024 / 1e9:.2f} GB", flush=True)
    return seconds


def scaling(sources):
    measure("the publisher's files", *sources)
    table, seconds = dwellcast.read(*sources).to_polars(), []
    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, 10):
            path = Path(folder, f"{copies}.parquet")
            pl.concat(table.with_columns(pl.col(pl.String) + f" {copy}") for copy in range(copies)).write_parquet(path)
            seconds.append(measure(f"{copies * len(table):,} sales in Parquet", path))
    print(f"ten times the sales took {seconds[1] / seconds[0]:.1f} times as long")


def index(count, regions=330, months=360):
    """Each home sells 1.5 times on average, and dearer homes sell later."""
    rng = np.random.default_rng(0)
    truth = rng.normal(0.004, 0.01, months).cumsum() + rng.normal(0, 0.004, (regions, months)).cumsum(axis=1)

    def region(number, size=count // regions):
        home = rng.integers(size, size=size)
        quality = rng.normal(0, 0.4, size)[home]
        month = (months * rng.random(size) ** np.exp(-quality / 2)).astype(int)
        table = pl.DataFrame({"date": dwellcast.Frequency.MONTHLY.first_day(300 + month), "home": home})
        return table.select(
            "date",
            price=np.exp(11 + truth[number, month] + quality + rng.normal(0, 0.08, size)),
            region=pl.lit(f"{number:03}", pl.Categorical),
            unit=pl.format(f"{number} {{}}", "home"),
        )

    sales = dwellcast.Sales(table=pl.concat(map(region, range(regions))))
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    panel = dwellcast.reconstruct(sales, by="region")
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{sales}: {seconds:.0f} s; {before * 1024 / 1e9:.1f} GB before, {peak * 1024 / 1e9:.1f} GB at the peak")
    for name, each in (("index", panel), ("median", sales.to_panel())):
        print(f"{name}: {np.nanstd(np.log(each.price) - truth, axis=1).mean():.1%} from the true path")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["scaling", "as-of", "index"])
    parser.add_argument("sources", nargs="*")
    parser.add_argument("--sales", type=int, default=30_000_000)
    arguments = parser.parse_args()
    if arguments.step == "scaling":
        scaling(arguments.sources)
    elif arguments.step == "as-of":
        measure("as of each month", *arguments.sources, "--as-of")
    else:
        index(arguments.sales)
