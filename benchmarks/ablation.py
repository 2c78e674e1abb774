"""What each part of the default model adds: the figures of `cycles.py` without that part, over those with it.

python benchmarks/ablation.py SOURCE... [--linear FILE] [--regions N]   # FILE is from `train_prior.py --linear`
python benchmarks/ablation.py SOURCE --with FILE...                     # the backtest's MAPE with each covariate
"""

import argparse
from dataclasses import replace
from math import inf

import cycles
import polars as pl

import dwellcast
from dwellcast import ExKan


def tuned(**changes):
    return ExKan(tuning=replace(ExKan.tuning, **changes))


VARIANTS = {
    "without the pretrained KAN": ExKan(pretrained=False),
    "without seasons": tuned(season=replace(ExKan.tuning.season, shrinkage=inf)),
    "with the market's rules weighted equally": tuned(sharpness=0),
    "with a spline layer fitted to the panel": ExKan(splines=True),
}


def parts(arguments):
    panels = [cycles.prices(source, arguments.regions) for source in arguments.sources]
    variants = (
        VARIANTS | {"with a linear model for the KAN": ExKan(pretrained=arguments.linear)}
        if arguments.linear
        else VARIANTS
    )

    def figures(model):
        return pl.concat(cycles.figures(panel, model) for panel in panels).select(pl.col(cycles.FIGURES).log().mean())

    whole = figures(ExKan())
    for name, model in variants.items():
        print(
            f"{name:45}",
            *(f"{ratio:.3f}" for ratio in (figures(model) - whole).select(pl.all().exp()).row(0)),
            flush=True,
        )


def covariates(arguments):
    for files in ([], *([file] for file in arguments.covariates), arguments.covariates):
        scores = dwellcast.backtest(*arguments.sources, models="ex-kan", covariates=files).summary()
        print(*(f"{target} {mape:.2f}" for target, mape in scores.select("target", "mape").rows()), "with", files)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--linear")
    parser.add_argument("--regions", type=int)
    parser.add_argument("--with", dest="covariates", nargs="+")
    arguments = parser.parse_args()
    (covariates if arguments.covariates else parts)(arguments)


if __name__ == "__main__":
    main()
