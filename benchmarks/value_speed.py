"""Time and peak memory of fitting on sales and valuing 10,000 homes. Run it on an otherwise idle machine.

python benchmarks/value_speed.py SOURCE... [--no-peer]

The sizes are a tenth of the sales, all of them, and ten copies as new regions, with homes in proportion.
The peer, value_peer.py, runs at the middle size.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import polars as pl
from reconstruct_speed import COMMAND, in_python, whole_process

import dwellcast

HOMES = 10_000


def written(table, folder):
    """For each size: its label, the sales and the homes."""
    table, jobs = table.cast({pl.Categorical: pl.String}), []
    places = [name for name in ("region", "building", "unit", "street") if name in table]
    copies = pl.concat(table.lazy().with_columns(pl.col(places) + f" {copy}") for copy in range(10))
    for share, sales in ((0.1, table.lazy().gather_every(10)), (1, table.lazy()), (10, copies)):
        paths = folder / f"sales-{share}.parquet", folder / f"homes-{share}.parquet"
        sales.sink_parquet(paths[0])
        homes = pl.scan_parquet(paths[0]).drop("date", "price").gather_every(max(1, len(table) // HOMES))
        homes.head(int(share * HOMES)).sink_parquet(paths[1])
        jobs.append((f"{int(share * len(table)):,} sales", *paths))
    return jobs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        jobs, out = written(dwellcast.read(*arguments.sources).table, Path(temporary)), Path(temporary, "out.parquet")
        seconds = [
            whole_process(f"{label}, command", *COMMAND, "value", sales, "--homes", homes, "--out", out)
            for label, sales, homes in jobs
        ]
        if not arguments.no_peer:
            script = Path(__file__).with_name("value_peer.py")
            peer = whole_process(f"{jobs[1][0]}, LightGBM", sys.executable, script, *jobs[1][1:], out)
            print(f"The peer took {peer / seconds[1]:.1f} times as long.")
        dwellcast.value(jobs[0][1], homes=jobs[0][2])
        for label, sales, homes in jobs:
            in_python(f"{label}, Python", "value", sales, homes=homes)
