"""Time and peak memory of `risk` on simulated markets: 1,000 paths of 36 months, from 300 months of prices.

python benchmarks/risk_speed.py [CASE...]

Each case runs as the command and from Python, in a process of its own. `largest` takes minutes, and runs only if named.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import COMMAND, whole_process

CASES = {
    "small": (30, 1000),
    "usual": (900, 100_000),
    "million": (900, 1_000_000),
    "tenfold": (9000, 1_000_000),
    "largest": (30_000, 0),
}
"""Regions and loans."""


def prepare(folder, regions, loans):
    import numpy as np
    import polars as pl

    import dwellcast

    panel, rng = dwellcast.simulate(regions=regions, months=300).panel, np.random.default_rng(0)
    panel.to_polars().write_parquet(folder / "panel.parquet")
    row, column = rng.integers(0, regions, loans), rng.integers(120, 300, loans)
    price = (panel.price[row, column] * rng.lognormal(0, 0.3, loans)).round(-2)
    book = {
        "loan": np.arange(loans),
        "region": pl.Series(panel.regions).gather(row),
        "purchase date": panel.dates(column) + rng.integers(0, 28, loans),
        "purchase price": price,
        "balance": (price * rng.uniform(0.4, 0.95, loans)).round(2),
    }
    if loans:
        pl.DataFrame(book).write_csv(folder / "book.csv")


def from_python(folder):
    """`risk` taken apart, to show what each step adds to the forecast."""
    import dwellcast
    from dwellcast.downside.assess import assess
    from dwellcast.downside.exposure import exposure
    from dwellcast.downside.past import underlying_logs
    from dwellcast.downside.settings import HomeSettings
    from dwellcast.reading.surroundings.book import read_book

    def timed(name, work):
        wall, cpu, answer = time.perf_counter(), time.process_time(), work()
        print(f"{name} {time.perf_counter() - wall:.2f} s ({time.process_time() - cpu:.2f})")
        return answer

    reading = dwellcast.inspect(folder / "panel.parquet")
    forecast = timed("forecast", lambda: dwellcast.forecast(reading, horizon=36))
    drawn = timed("paths", lambda: assess(forecast)).simulation
    if (path := folder / "book.csv").exists():
        past = underlying_logs(drawn.history)
        timed("book", lambda: exposure(read_book(path, reading), drawn, past, None, HomeSettings()).to_polars())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--step", choices=("prepare", "python"), help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.step:
        prepare(given.folder, *CASES[given.cases[0]]) if given.step == "prepare" else from_python(given.folder)
        sys.exit()
    for case in given.cases or list(CASES)[:-1]:
        print("{}: {:,} regions and {:,} loans, with CPU seconds in brackets".format(case, *CASES[case]), flush=True)
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, __file__, case, "--step", "prepare", "--folder", folder], check=True)
            book = ["--book", f"{folder}/book.csv"] if CASES[case][1] else []
            whole_process("command", *COMMAND, "risk", f"{folder}/panel.parquet", *book, "--out", f"{folder}/r.csv")
            whole_process("Python", sys.executable, __file__, "--step", "python", "--folder", folder, stdout=None)
