"""Three-year price forecasts through booms and busts, beside the peers. Those need `[bench]`.

python benchmarks/cycles.py SOURCE... [--peers naive,drift,momentum,auto-ets,lightgbm,chronos-2] [--regions N]

Each SOURCE is one market, such as the BIS's or the FHFA's file as published. There are up to twenty cutoffs since 2000.
"""

import argparse

import numpy as np
import polars as pl
from accuracy import forecast

import dwellcast
from dwellcast.api.sources import as_panel

YEARS, LEAST_YEARS, FIRST_YEAR, MOST_CUTOFFS = 3, 5, 2000, 20
FIGURES = ("first year", "third year", "while falling", "band, first year", "band, third year")


def prices(source, regions=None):
    """With `regions`, that many spread evenly through the file."""
    panel = as_panel(dwellcast.read(source))
    rows = np.unique(np.linspace(0, len(panel.regions) - 1, regions or len(panel.regions)).astype(int))
    return panel.select(rows)


def cutoffs(panel):
    """Lengths of history, a number of periods apart that meets every season."""
    year = panel.frequency.per_year
    usable = [n for n in range(panel.length - year, LEAST_YEARS * year, -1) if panel.day(n - 1).year >= FIRST_YEAR]
    return usable[:: next(n for n in range(1, 99) if len(usable) <= MOST_CUTOFFS * n and np.gcd(n, year) == 1)]


def errors(panel, model):
    """For each forecast that met an observation: 100 log(forecast / actual), and the same for its bands."""
    year = panel.frequency.per_year
    for length in cutoffs(panel):
        past = panel.price[:, :length]
        rows = np.flatnonzero(
            np.isfinite(past[:, -1] + past[:, -1 - year]) & (np.isfinite(past).sum(1) >= YEARS * year)
        )
        known = panel.head(length).select(rows)
        falling = dict(zip(known.regions, (past[rows, -1] < past[rows, -1 - year]).tolist(), strict=True))
        made = forecast(model, known, YEARS * year).sort("region", "period")
        made = pl.concat(
            [made, pl.DataFrame(schema=dict.fromkeys(("price_lo80", "price_hi80"), float))], how="diagonal"
        )
        made = made.with_columns(year=pl.int_range(pl.len()).over("region") // year + 1)
        made = made.join(panel.to_polars().select("region", "period", actual="price"), on=["region", "period"])
        yield made.drop_nulls("actual").select(
            "year",
            pl.col("region").replace_strict(falling).alias("falling"),
            (pl.col("^price(_(lo|hi)80)?$") / pl.col("actual")).clip(1e-3).log() * 100,
        )


def figures(panel, model):
    """Mean absolute errors, and the 80% band's interval score: its width, plus ten times any miss."""
    error, low, high, year = pl.col("price").abs(), pl.col("price_lo80"), pl.col("price_hi80"), pl.col("year")
    score = high - low + 10 * (low.clip(0) + (-high).clip(0))
    parts = [error.filter(year == 1), error.filter(year == 3), error.filter(year == 1, "falling")]
    parts += [score.filter(year == 1), score.filter(year == 3)]
    means = {name: part.mean() for name, part in zip(FIGURES, parts, strict=True)}
    return pl.concat(errors(panel, model)).select(**means, inside=100 * ((low <= 0) & (high >= 0)).mean())


def show(table):
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, float_precision=3, fmt_str_lengths=60):
        print(table, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--peers", default="naive,drift,momentum,auto-ets,lightgbm,chronos-2")
    parser.add_argument("--regions", type=int)
    arguments = parser.parse_args()
    ratios = []
    for source in arguments.sources:
        panel, models = prices(source, arguments.regions), [*arguments.peers.split(","), "ex-kan"]
        table = pl.concat(figures(panel, model).select(pl.lit(model).alias(source), pl.all()) for model in models)
        ratios.append(table.select(pl.col(FIGURES).last() / pl.col(FIGURES).head(len(models) - 1).min()))
        show(table)
    print("ex-kan over the best peer, as a geometric mean over the markets:")
    show(pl.concat(ratios).select(pl.all().log().mean().exp()))


if __name__ == "__main__":
    main()
