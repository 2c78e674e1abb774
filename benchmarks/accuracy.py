"""dwellcast beside general forecasting libraries on your own panel, refitted at each cutoff. Needs `[bench]`.

python benchmarks/accuracy.py SOURCE... [--peers auto-ets,lightgbm,n-hits,kan,chronos-2] [--cutoffs 10]
"""

import argparse
import time

import numpy as np
import peers
import polars as pl

import dwellcast
from dwellcast.api.sources import as_panel
from dwellcast.evaluation import metrics
from dwellcast.evaluation.backtest import choose_cutoffs

# The peers cannot take short series.
LEAST_YEARS = 5


def forecast(name, known, horizon):
    if name not in peers.PEERS:
        return dwellcast.forecast(known, model=name, horizon=horizon).to_polars()
    made = peers.forecast(name, known.to_polars().to_pandas(), horizon)
    return pl.from_pandas(made).with_columns(pl.col("period").cast(pl.Date), pl.col("region").cast(pl.String))


def scored(made, panel):
    """A row for each real observation that was forecast."""
    for target in panel.targets:
        names = {target: "forecast", f"{target}_lo80": "lo80", f"{target}_hi80": "hi80"}
        columns = [
            (pl.col(old) if old in made else pl.lit(None)).cast(pl.Float64).alias(new) for old, new in names.items()
        ]
        truth = panel.to_polars().select("region", "period", actual=target)
        rows = made.select("region", "period", *columns, target=pl.lit(target)).join(truth, on=["region", "period"])
        yield rows.drop_nulls(["actual", "forecast"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--peers", default=",".join(peers.PEERS))
    parser.add_argument("--cutoffs", type=int, default=10)
    arguments = parser.parse_args()
    panel = as_panel(dwellcast.read(*arguments.sources))
    horizon = panel.frequency.per_year
    lengths = [n for n in choose_cutoffs(panel, horizon, arguments.cutoffs) if n >= LEAST_YEARS * horizon]
    if not lengths:
        parser.error(f"the peers need {LEAST_YEARS} years to fit on, and one more to score.")
    priced = np.isfinite(panel.price[:, : lengths[0]]).sum(1)
    print(f"{len(lengths)} cutoffs; {(priced < LEAST_YEARS * horizon).sum()} regions are too short and left out.")
    panel = panel.select(np.flatnonzero(priced >= LEAST_YEARS * horizon))

    tables, seconds = [], {}
    # Ours come last, because AutoETS forks and JAX's threads do not survive that.
    for name in (*arguments.peers.split(","), "naive", "ex-kan"):
        start = time.perf_counter()
        try:
            made = [forecast(name, panel.head(n), horizon).with_columns(cutoff=n) for n in lengths]
        except (ImportError, OSError) as error:
            print(f"{name} could not be run: {str(error).splitlines()[0]}")
            continue
        seconds[name] = (time.perf_counter() - start) / len(lengths)
        tables += [
            rows.with_columns(model=pl.lit(name), cutoff=m["cutoff"][0]) for m in made for rows in scored(m, panel)
        ]
    shared = pl.concat(tables).filter(pl.len().over("target", "cutoff", "region", "period") == len(seconds))
    scores = shared.group_by("target", "model").agg(pl.len().alias("rows"), metrics.mape(), metrics.coverage(80))
    with pl.Config(tbl_rows=-1, float_precision=2):
        print(scores.with_columns(seconds_a_fit=pl.col("model").replace_strict(seconds)).sort("target", "mape"))


if __name__ == "__main__":
    main()
