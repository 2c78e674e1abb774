"""Whole-process timings. Run them on an otherwise idle machine.

python benchmarks/speed.py peers PANEL          # `forecast`, cold and warm, beside each peer; needs `[bench]`
python benchmarks/speed.py run REGIONS MONTHS   # `run` on a simulated market
python benchmarks/speed.py sweep [--sizes 10,100,1000] [--only A,B]   # every verb and model, by command and in Python
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dwellcast
from dwellcast.forecasting.registry import MODELS

COMMAND = [sys.executable, "-m", "dwellcast"]
SEED = 11


def timed(line, cache):
    """Seconds, and the peak memory in GB."""
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache)}
    with subprocess.Popen(list(map(str, line)), env=environment, stdout=quiet, stderr=quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, line))}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def peers(arguments, folder):
    source, out = folder / "panel.csv", folder / "out.parquet"
    dwellcast.read(arguments.panel).to_polars().write_csv(source)
    cold, warm = (timed([*COMMAND, "forecast", source, "--out", out], folder / "cache")[0] for _ in range(2))
    print(f"dwellcast {cold:.1f} s cold, {warm:.1f} s warm", flush=True)
    for name in arguments.peers.split(","):
        seconds, _ = timed([sys.executable, Path(__file__).with_name("peers.py"), name, source, out], folder)
        print(
            f"{name:10}{seconds:6.1f} s: {seconds / cold:.1f} times cold, {seconds / warm:.1f} times warm", flush=True
        )


def run(arguments, folder):
    panel = dwellcast.simulate(regions=arguments.regions, months=arguments.months, seed=SEED).panel
    panel.to_polars().write_csv(folder / "panel.csv")
    del panel
    seconds, memory = timed([*COMMAND, "run", folder / "panel.csv", "--out", folder / "out"], folder / "cache")
    print(f"{seconds:.1f} s and {memory:.2f} GB, cold")


def sweep(arguments, folder):
    jobs = {verb: (verb, {}) for verb in ("inspect", "explain", "anomalies", "backtest", "run", "reconstruct")}
    jobs |= {name: ("forecast", {"model": name}) for name in MODELS} | {"by-unit": ("forecast", {"by": "unit"})}
    sizes = [int(size) for size in arguments.sizes.split(",")]
    print("Seconds by the command, cold / in Python, second call; for", sizes, "regions by 180 months")
    for name in arguments.only.split(",") if arguments.only else jobs:
        (verb, options), cells = jobs[name], []
        for size in sizes:
            sales = name in ("reconstruct", "by-unit")
            made = dwellcast.simulate(regions=max(1, size // 10) if sales else size, sales=sales, seed=SEED)
            (made.sales if sales else made.panel).to_polars().write_csv(source := folder / "input.csv")
            flags = [word for key, value in options.items() for word in (f"--{key}", value)]
            flags += [] if verb == "inspect" else ["--out", folder / ("out" if verb == "run" else "out.parquet")]
            whole, _ = timed([*COMMAND, verb, source, *flags], folder / f"{name}-{size}")
            for _ in range(2):
                start = time.perf_counter()
                result = getattr(dwellcast, verb)(source, **options)
                result.to_html() if verb == "run" else result.to_polars()
            cells.append(f"{whole:6.1f} /{time.perf_counter() - start:5.1f}")
        print(f"{name:15}", *cells, sep="   ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    jobs = parser.add_subparsers(required=True)
    parsers = {job: jobs.add_parser(job.__name__) for job in (peers, run, sweep)}
    for job, own in parsers.items():
        own.set_defaults(job=job)
    parsers[peers].add_argument("panel")
    parsers[peers].add_argument("--peers", default="lightgbm,chronos-2,auto-ets,n-hits")
    parsers[run].add_argument("regions", type=int)
    parsers[run].add_argument("months", type=int)
    parsers[sweep].add_argument("--sizes", default="10,100,1000")
    parsers[sweep].add_argument("--only")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments.job(arguments, Path(folder))


if __name__ == "__main__":
    main()
