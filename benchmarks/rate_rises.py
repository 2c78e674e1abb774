"""What followed past changes of policy rates, against what `--what-if "rates +1 point"` says.

python benchmarks/rate_rises.py PRICES RATES [SOURCE... --with RATE]

PRICES and RATES are long tables of the BIS's quarterly house prices and monthly policy rates, by country.
"""

import argparse

import numpy as np
import polars as pl

import dwellcast

MOST_RATE = 15
"""Above this, a rise mostly follows inflation."""


def local_projections(prices, rates):
    """Growth over the next years on the past year's change of the rate, given past growth and the country."""
    logs = pl.col("price").log()
    rates = rates.group_by("region", pl.col("period").dt.truncate("1q")).agg(pl.col("rate").mean())
    table = prices.join(rates, on=["region", "period"], how="left").sort("region", "period")
    past = {f"growth {k}": logs.diff(span).shift(k) for k, span in ((4, 1), (5, 3), (8, 4), (12, 4))}
    past |= {"inflation": pl.col("cpi").log().diff(4).shift(4), "inflation since": pl.col("cpi").log().diff(4)}
    for years in (1, 2, 3):
        columns = {"after": logs.shift(-4 * years) - logs, "change": pl.col("rate").diff(4), **past}
        rows = table.with_columns(**{name: each.over("region") for name, each in columns.items()})
        rows = rows.filter(pl.col("rate") < MOST_RATE, pl.col("change").abs() < 5).drop_nulls(list(columns))
        y, *x = rows.select((pl.col(name) - pl.col(name).mean()).over("region") for name in columns).to_numpy().T
        x, year = np.array(x).T, rows["period"].dt.year().to_numpy()
        slopes = np.linalg.lstsq(x, y)[0]
        scores = (x * (y - x @ slopes)[:, None]) @ np.linalg.inv(x.T @ x)[0]
        error = np.linalg.norm(np.bincount((year - year.min()) // 3, scores))
        yield years, slopes[0], error, rows["region"].n_unique()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prices")
    parser.add_argument("rates")
    parser.add_argument("sources", nargs="*")
    parser.add_argument("--with", dest="rate")
    arguments = parser.parse_args()
    for years, slope, error, count in local_projections(*map(pl.read_parquet, (arguments.prices, arguments.rates))):
        print(f"year {years} after a rise of a point: {slope:+.1%} (standard error {error:.1%}, {count} countries)")
    if arguments.sources:
        found = dwellcast.explain(*arguments.sources, covariates=arguments.rate, what_if="rates +1 point", horizon=36)
        for months in (12, 24, 36):
            low, middle, high = np.nanquantile(found.what_if.filter(horizon=months)["price_change"], [0.05, 0.5, 0.95])
            print(f"what-if, month {months}: {middle:+.1%} (nine regions in ten from {low:+.1%} to {high:+.1%})")


if __name__ == "__main__":
    main()
