"""Whole-process timings of the verbs that take a panel.

python benchmarks/speed.py peers PANEL                 # forecast, explain and run beside each peer; needs `[bench]`
python benchmarks/speed.py once VERB REGIONS MONTHS    # on a simulated market; further options go to the verb
python benchmarks/speed.py sweep [--sizes 10,100,1000] [--only A,B]   # every verb and model, by command and in Python
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

from timing import COMMAND, in_python, simulated, whole_process

from dwellcast.forecasting.registry import MODELS

VERBS = ("inspect", "explain", "risk", "anomalies", "bubbles", "backtest", "run")


def command(verb, source, folder):
    out = [] if verb == "inspect" else ["--out", folder / ("out" if verb == "run" else "out.parquet")]
    return [*COMMAND, verb, source, *out]


def peers(arguments, folder):
    import dwellcast

    dwellcast.read(arguments.panel).to_polars().write_csv(source := folder / "panel.csv")
    script = [sys.executable, Path(__file__).with_name("peers.py")]
    lines = {name: [*script, name, source, folder / "peer.parquet"] for name in arguments.peers.split(",")}
    lines |= {verb: command(verb, source, folder) for verb in ("forecast", "explain", "run")}
    rounds = [[whole_process(None, *line) for line in lines.values()] for _ in range(arguments.repeats)]
    seconds = [median(each) for each in zip(*rounds, strict=True)]
    for name, own in zip(lines, seconds, strict=True):
        print(f"{name:10}{own:6.1f} s, {own / seconds[0]:.2f} of the first peer's time")


def once(arguments, folder):
    source = simulated(folder / "panel.csv", "--regions", arguments.regions, "--months", arguments.months)
    whole_process(arguments.verb, *command(arguments.verb, source, folder), *arguments.options)


def sweep(arguments, folder):
    jobs = {verb: (verb, {}) for verb in VERBS} | {name: ("forecast", {"model": name}) for name in MODELS}
    sources = [simulated(folder / f"{size}.csv", "--regions", size) for size in arguments.sizes.split(",")]
    print("Seconds by the command, cold / in Python, second call; for", arguments.sizes, "regions by 180 months")
    for name in arguments.only.split(",") if arguments.only else jobs:
        (verb, options), cells = jobs[name], []
        for source in sources:
            flags = [f"--{key}={value}" for key, value in options.items()]
            whole = whole_process(None, *command(verb, source, folder), *flags)
            _, again = (in_python(None, verb, source, **options) for _ in range(2))
            cells.append(f"{whole:.1f} / {again:.1f}")
        print(f"{name:15}", *cells, sep=" | ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    jobs = parser.add_subparsers(required=True)
    parsers = {job: jobs.add_parser(job.__name__) for job in (peers, once, sweep)}
    for job, own in parsers.items():
        own.set_defaults(job=job)
    parsers[peers].add_argument("panel")
    parsers[peers].add_argument("--peers", default="lightgbm,chronos-2,auto-ets,n-hits")
    parsers[peers].add_argument("--repeats", type=int, default=1)
    for name in ("verb", "regions", "months"):
        parsers[once].add_argument(name)
    parsers[once].add_argument("options", nargs=argparse.REMAINDER)
    parsers[sweep].add_argument("--sizes", default="10,100,1000")
    parsers[sweep].add_argument("--only")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments.job(arguments, Path(folder))


if __name__ == "__main__":
    main()
