"""What followed the chances that `risk` gave, and how far single homes stray from their index.

python benchmarks/risk_accuracy.py crash FHFA_METROS [--year 2006]
python benchmarks/risk_accuracy.py spread SALES...
"""

import argparse

import numpy as np
import polars as pl

import dwellcast
from dwellcast.api.sources import as_panel
from dwellcast.downside.past import price_history, underlying_logs

SHOWN = (
    "Las Vegas",
    "Phoenix",
    "Miami",
    "Los Angeles",
    "Detroit",
    "New York",
    "Chicago",
    "Seattle",
    "Dallas",
    "Pittsburgh",
)


def crash(sources, year):
    """Three years on from the end of `year`: the chances, and the stress that the real national path gives."""
    panel = as_panel(dwellcast.read(*sources))
    length, ahead = int((panel.periods < np.datetime64(f"{year + 1}-01-01")).sum()), 3 * panel.frequency.per_year
    panel = panel.select(np.flatnonzero(np.isfinite(panel.price[:, length - 1 : length + ahead]).all(1)))
    after = np.exp(underlying_logs(price_history(panel)))[:, length : length + ahead]
    today = dwellcast.risk(panel.head(length), paths=1).simulation.today
    market = np.append(1, after.mean(0) / today.mean())
    path = pl.DataFrame({"date": panel.dates(np.arange(length - 1, length + ahead)), "index": market})
    found = dwellcast.risk(panel.head(length), shock=path)
    fell = np.maximum(1 - np.append(market.min(), after.min(1) / today), 0)
    table = pl.concat([found.totals_table().drop("level"), found.to_polars()], how="diagonal").with_columns(fell=fell)
    columns = ("chance_below_today", "chance_fall_10", "worst_fall_1_in_20", "stress_worst_fall", "fell")
    print(found.panel, "\nregion", *columns, sep=" | ")
    for start in ("the whole market", *SHOWN):
        for name, *figures in table.filter(pl.col("region").str.starts_with(start)).select("region", *columns).rows():
            print(name, *(f"{figure:.0%}" for figure in figures), sep=" | ")
    regions, fell = table[1:], pl.col("fell")
    fifths = regions.with_columns(fifth=(pl.col("chance_fall_10").rank("ordinal") - 1) * 5 // pl.len())
    print(fifths.group_by("fifth").agg(pl.len(), pl.mean("chance_fall_10"), came=(fell >= 0.1).mean()).sort("fifth"))
    print(
        regions.select(
            pl.mean("chance_fall_10"),
            came=(fell >= 0.1).mean(),
            beyond_1_in_20=(fell > pl.col("worst_fall_1_in_20")).mean(),
            stress_correlation=pl.corr("stress_worst_fall", "fell"),
            stress_error=(pl.col("stress_worst_fall") - fell).abs().mean(),
            error_of_the_market_s=(table["fell"][0] - fell).abs().mean(),
        ).row(0, named=True)
    )


def spread(sources):
    """Successive sales of one home, against its region's index. The deviation is read from the 80% range."""
    sales = dwellcast.read(*sources)
    if not isinstance(sales, dwellcast.Sales) or "unit" not in sales.table:
        raise SystemExit("this needs sales that name each home")
    panel = as_panel(sales)
    table = sales.table.drop_nulls("unit").sort("date")
    column = panel.frequency.number(table["date"].to_numpy()) - panel.frequency.number(panel.start)
    index = underlying_logs(price_history(panel))[panel.rows_of(table["region"]), column.clip(0, panel.length - 1)]
    pairs = table.with_columns(error=pl.col("price").log() - index, years=column / panel.frequency.per_year)
    pairs = pairs.select(pl.col("error", "years").diff().over("region", "unit")).drop_nulls().drop_nans()
    error, held = pl.col("error"), (pl.col("years") // 3 * 3).alias("held")
    deviation = (error.quantile(0.9) - error.quantile(0.1)) / 2.563
    print(pairs.group_by(held).agg(pl.len(), pl.mean("years"), deviation=deviation).sort("years"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("crash", "spread"))
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--year", type=int, default=2006)
    given = parser.parse_args()
    crash(given.sources, given.year) if given.what == "crash" else spread(given.sources)
