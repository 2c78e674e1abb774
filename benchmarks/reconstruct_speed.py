"""Time and peak memory of the verbs that follow single homes. Run them on an otherwise idle machine.

python benchmarks/reconstruct_speed.py units SOURCE...    # `reconstruct` and `--as-of` on a publisher's files
python benchmarks/reconstruct_speed.py sweep [--regions 1,10,100] [--only A,B]    # simulated, 7,000 sales a region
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

COMMAND = [sys.executable, "-m", "dwellcast"]
JOBS = {
    "units": ("reconstruct", {}),
    "as-of": ("reconstruct", {"as_of": True}),
    "index": ("reconstruct", {"by": "region"}),
    "by-unit": ("forecast", {"by": "unit"}),
    "value": ("value", {}),
}


def whole_process(label, *line):
    """Prints the time and memory, and returns the seconds."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, line)), stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    if status:
        sys.exit(f"{label} failed")
    print(f"{label:44}{seconds:6.1f} s, {cpu:6.1f} s of CPU, {usage.ru_maxrss * 1024 / 1e9:.2f} GB", flush=True)
    return seconds


def in_python(label, verb, *sources, **options):
    start, cpu = time.perf_counter(), time.process_time()
    getattr(dwellcast, verb)(*sources, **options).to_polars()
    print(f"{label:44}{time.perf_counter() - start:6.1f} s, {time.process_time() - cpu:6.1f} s of CPU", flush=True)


def units(sources, folder):
    for flags in ([], ["--as-of"]):
        label = " ".join(["reconstruct", *flags])
        whole_process(label, *COMMAND, "reconstruct", *sources, *flags, "--out", folder / "out.parquet")


def sweep(sizes, names, folder):
    """The commands come first, since a process starts with the peak memory of its parent."""
    sources = {size: folder / f"{size}.csv" for size in sizes}
    for size, source in sources.items():
        made = [*COMMAND, "simulate", "--sales", "--regions", str(size), "--seed", "11", "--out", source]
        subprocess.run(made, check=True, stdout=subprocess.DEVNULL)
    for name in names:
        verb, options = JOBS[name]
        flags = ["--as-of" if value is True else f"--{key}={value}" for key, value in options.items()]
        for size, source in sources.items():
            line = [*COMMAND, verb, source, *flags, "--out", folder / "out.parquet"]
            whole_process(f"{name}, {size} regions, command", *line)
    for name in names:
        verb, options = JOBS[name]
        getattr(dwellcast, verb)(sources[sizes[0]], **options)
        for size, source in sources.items():
            in_python(f"{name}, {size} regions, Python", verb, source, **options)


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
    parser.add_argument("step", choices=["units", "sweep", "index"])
    parser.add_argument("sources", nargs="*")
    parser.add_argument("--regions", default="1,10,100")
    parser.add_argument("--only", default=",".join(JOBS))
    parser.add_argument("--sales", type=int, default=30_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        if arguments.step == "units":
            units(arguments.sources, Path(temporary))
        elif arguments.step == "sweep":
            sweep([int(size) for size in arguments.regions.split(",")], arguments.only.split(","), Path(temporary))
        else:
            index(arguments.sales)
