"""Train every vintage of the default's KAN. It is seeded, and takes a few minutes on two cores.

    python scripts/train_prior.py FOLDER [--without SOURCE]... [--linear] [--out FILE]

FOLDER holds the files that SOURCES names; docs/forecasting.md credits their publishers. Any other table in its
histories/ with a region, a period and a price is used too.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import save_file

import dwellcast
from dwellcast.forecasting.models.ex_kan.pretraining.examples import (
    Augmentation,
    PriorExamples,
    Source,
    draw_examples,
)
from dwellcast.forecasting.models.ex_kan.pretraining.simulated import cyclical_market, steady_market
from dwellcast.forecasting.models.ex_kan.pretraining.vintages import Pretraining, tensors, train_vintages
from dwellcast.forecasting.models.ex_kan.prior.network import WEIGHTS

SOURCES = {
    "histories/bis_countries.parquet": 26,
    "histories/bis_quarterly.parquet": 8,
    "histories/bis_monthly.parquet": 5,
    "histories/fhfa_metros.parquet": 22,
    "histories/fhfa_purchases.parquet": 3,
    "histories/netherlands.parquet": 4,
    "histories/china_existing.parquet": 3,
    "histories/china_new.parquet": 1,
    "histories/ireland.parquet": 2,
    "uk-hpi": 7,
    "zillow/Metro_zhvi_*.csv": 5,
    "zillow/Metro_median_sale_price_*.csv": 3,
    "abs": 1,
}
"""Each source's share of the examples, roughly as the number of separate cycles that it holds."""
SIMULATED = {steady_market: 3, cyclical_market: 15}
OTHER_SHARE, ROWS_A_SHARE = 2, 4000
FIRST_DATA, FIRST_VINTAGE, YEARS_APART = 1960, 1984, 4
"""Yearly vintages did worse on held-out sources: each leaned on the turn that it had half seen."""


def source_of(path: Path) -> tuple[Source, int]:
    """Its prices, without the early decades, which are partly interpolated; and its last year."""
    panel = dwellcast.read(
        pl.read_parquet(path, columns=["region", "period", "price"]) if path.suffix == ".parquet" else path
    )
    assert isinstance(panel, dwellcast.Panel)
    panel = panel.span(int(np.searchsorted(panel.periods, np.datetime64(str(FIRST_DATA)))), panel.length)
    return (lambda _: panel), panel.day(panel.length - 1).year


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--without", action="append", default=[], help="leave out the sources whose path holds this")
    parser.add_argument("--linear", action="store_true", help="a linear model of the same inputs, for the ablation")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    others = [
        path for path in sorted(arguments.folder.glob("histories/*.parquet")) if "price" in pl.read_parquet_schema(path)
    ]
    shares = {path: share for pattern, share in SOURCES.items() for path in sorted(arguments.folder.glob(pattern))}
    shares |= {path: OTHER_SHARE for path in others if path not in shares}
    shares = {path: share for path, share in shares.items() if not any(name in str(path) for name in arguments.without)}
    if not shares:
        parser.error(f"{arguments.folder} holds none of the sources")
    sources, last_years = zip(*map(source_of, shares), strict=True)

    rng, parts = np.random.default_rng(0), []
    for source, share in [*zip(sources, shares.values(), strict=True), *SIMULATED.items()]:
        parts += draw_examples(source, share * ROWS_A_SHARE, rng, Augmentation(), real=source not in SIMULATED)
    examples = PriorExamples(*map(np.concatenate, zip(*parts, strict=True)))
    years = range(FIRST_VINTAGE, max(last_years) + 2, YEARS_APART)
    save_file(tensors(list(train_vintages(examples, years, Pretraining(linear=arguments.linear)))), arguments.out)


if __name__ == "__main__":
    main()
