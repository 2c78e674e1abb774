"""Errors and the coverage of bands, on real sales that the method did not see.

python benchmarks/reconstruct_accuracy.py hidden SOURCE...      # a fifth of the sale months, by each method
python benchmarks/reconstruct_accuracy.py forecast SOURCE...    # `forecast --by unit`
"""

import argparse

import numpy as np
import polars as pl

import dwellcast
from dwellcast.reconstruction.history import History
from dwellcast.reconstruction.methods import Linear, StateSpace, VolatilityAware


def hidden(sales):
    """Each unit's first sale month stays, so that every hidden month has an answer in both modes."""
    history = History.from_sales(sales)
    truth = history.grid()
    hide = (np.random.default_rng(1).random(truth.shape) < 0.2) & (truth > 0) & ((truth > 0).cumsum(axis=1) > 1)
    gone = hide[history.unit, history.month]
    print(f"{hide.sum():,} hidden months")
    for as_of in (False, True):
        for method in (Linear(), VolatilityAware(), StateSpace()):
            result = method.reconstruct(history.where(~gone), as_of=as_of)
            line = f"{method.name:17} as_of={as_of!s:6} MAPE {np.abs(result.price / truth - 1)[hide].mean():.2%}"
            for level in (80, 95) if result.bands else ():
                low, high = (result.bands[f"price_{side}{level}"][history.unit, history.month] for side in ("lo", "hi"))
                line += f", {((low <= history.price) & (history.price <= high))[gone].mean():.1%} in the {level}% band"
            print(line, flush=True)


def forecast(sales):
    """Six cutoffs, five months apart; the last is a year before the end."""
    history, sold = History.from_sales(sales), pl.col("sold")
    truth = history.units[history.unit].with_columns(period=history.dates(history.month), sold=history.price)
    tables = [
        dwellcast.forecast(sales.before(day), horizon=12, by="unit").to_polars()
        for day in history.dates(history.months - 12 - 5 * np.arange(6)).tolist()
    ]
    rows = truth.join(pl.concat(tables), on=["region", "unit", "period"]).filter(pl.col("horizon").is_in([1, 3, 6, 12]))
    coverage = {f"in {level}%": sold.is_between(f"price_lo{level}", f"price_hi{level}").mean() for level in (80, 95)}
    print(
        rows.group_by("horizon")
        .agg(pl.len(), mape=(pl.col("price") / sold - 1).abs().mean(), **coverage)
        .sort("horizon")
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["hidden", "forecast"])
    parser.add_argument("sources", nargs="+")
    arguments = parser.parse_args()
    {"hidden": hidden, "forecast": forecast}[arguments.step](dwellcast.read(*arguments.sources))
