"""What each part of the default model contributes: the backtest's MAPE with that part switched off.

python benchmarks/ablation.py SOURCE... [--with FILE]...
"""

import argparse
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

import numpy as np

import dwellcast
from dwellcast import ExKan
from dwellcast.api.sources import as_panel
from dwellcast.forecasting.models.ex_kan import features, market, market_rules, model
from dwellcast.forecasting.windows import season

LINEAR = ExKan(splines=False)


def no_season(series, per_year):
    return season.Season(np.zeros((*series.values.shape[:-1], per_year)))


def no_workdays(adjusted, series, period, frequency, horizon):
    return np.zeros((*adjusted.shape[:-1], adjusted.shape[-1] + horizon))


def no_linear_path(inputs, outputs, weight):
    return np.zeros((inputs.shape[1], outputs.shape[1]))


WITHOUT = {
    "the linear path": [(model, "fit_linear", no_linear_path)],
    "the estimated seasons": [(market, "estimate_season", no_season), (features, "estimate_season", no_season)],
    "weighting the market's rules": [(market, "_SHARPNESS", 0)],
    "working days": [(market, "workday_effect", no_workdays)],
    "damping one-off months": [(market, "_SPIKE", 1e9)],
    "sales leading the market": [(market_rules, "_PASS_THROUGH", (0,))],
    "the usual growth": [(market, "_USUAL_GROWTH", 0)],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+")
    parser.add_argument("--with", dest="covariates", action="append", default=[], help="measure only what these add")
    arguments = parser.parse_args()
    panel = as_panel(dwellcast.read(*arguments.sources))

    def show(label, panel, model=LINEAR, patches=()):
        with ExitStack() as stack:
            for change in patches:
                stack.enter_context(patch.object(*change))
            market_rules.market_rules.cache_clear()
            scores = dwellcast.backtest(panel, models=[model]).summary()
        print(f"{label:45}", *(f"{target} {mape:.2f}" for target, mape in scores.select("target", "mape").rows()))

    show("the default", panel, ExKan())
    for source in arguments.covariates:
        show(f"with {source.rpartition('/')[2]}", as_panel(dwellcast.read(panel, covariates=source)), ExKan())
    if not arguments.covariates:
        show("without the splines", panel)
        show("... and without neighbours", replace(panel, coordinates=None))
        for part, patches in WITHOUT.items():
            show(f"... and without {part}", panel, patches=patches)


if __name__ == "__main__":
    main()
