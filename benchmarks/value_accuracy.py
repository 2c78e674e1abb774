"""`value` beside LightGBM with comparable sales as inputs, on the sales of each of the last four quarters.

python benchmarks/value_accuracy.py SOURCE... [--before YYYY-MM-DD] [--quarters 4]

Each quarter's homes are valued from the sales before it. Every sale is scored, however wild its price.
"""

import argparse
from datetime import date

import numpy as np
import polars as pl
import value_peer

import dwellcast
from dwellcast import Frequency


def quarter(sales, first):
    start, stop = (Frequency.MONTHLY.day(month) for month in (first, first + 3))
    sold, known = sales.table.filter(pl.col("date").is_between(start, stop, closed="left")), sales.before(start)
    homes = sold.drop("date", "price")
    ours = dwellcast.value(known, homes=homes).figures
    return ours.with_columns(price=sold["price"], peer=value_peer.value(known.table, homes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--before", type=date.fromisoformat, default=date.max, help="to leave out a partial month")
    parser.add_argument("--quarters", type=int, default=4)
    arguments = parser.parse_args()
    sales = dwellcast.read(*arguments.sources).before(arguments.before)
    end = int(Frequency.MONTHLY.number(sales.table["date"].max())) + 1
    rows = pl.concat(quarter(sales, first) for first in range(end - 3 * arguments.quarters, end, 3))
    print(f"{len(rows):,} sales, from {Frequency.MONTHLY.day(end - 3 * arguments.quarters)}")
    for name in ("value", "peer"):
        error = 100 * np.abs(np.log(rows[name] / rows["price"]).to_numpy())
        print(f"{name:6} mean error in logs {error.mean():.2f}%, median {np.median(error):.2f}%")
    for level in (80, 95):
        inside = rows["price"].is_between(rows[f"value_lo{level}"], rows[f"value_hi{level}"])
        print(f"In the {level}% band: {inside.mean():.0%}")
