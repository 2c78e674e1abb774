from dataclasses import replace

import numpy as np
import pytest

from dwellcast import Drift
from dwellcast.data.simulate import simulate_market
from dwellcast.evaluation.backtest import walk_forward
from dwellcast.forecasting.clustered import Clustered

CLEAN = simulate_market(regions=60, months=120, seed=2).panel


def crashed(rows):
    price = CLEAN.price.copy()
    for turn, row in enumerate(rows):
        price[row, 30 + 9 * turn :] *= 0.7
    return replace(CLEAN, price=price)


def test_each_cluster_is_forecast_by_a_model_of_its_own():
    rows = [3, 11, 20, 34, 47, 58]
    panel = crashed(rows)
    fitted = Clustered(model="drift").fit(panel, horizon=6)
    assert fitted.anomalous == {panel.regions[row] for row in rows}
    forecast = fitted.forecast(panel)
    for members in (rows, np.setdiff1d(np.arange(60), rows)):
        part = panel.select(np.array(members))
        for name, grid in Drift().fit(part, horizon=6).forecast(part).columns.items():
            np.testing.assert_array_equal(forecast.columns[name][members], grid)
    assert [row for row, note in enumerate(forecast.notes) if note == "anomalous cluster"] == rows


@pytest.mark.parametrize(("rows", "said"), [([5], "too small to train on"), ([], "one pooled model")])
def test_a_small_cluster_takes_the_pooled_model_and_says_so(rows, said):
    panel = crashed(rows)
    fitted = Clustered(model="drift").fit(panel)
    forecast, pooled = fitted.forecast(panel), Drift().fit(panel).forecast(panel)
    np.testing.assert_array_equal(forecast.columns["price_hi80"][5], pooled.columns["price_hi80"][5])
    assert said in fitted.lines()[-1]
    assert ("pooled model" in (forecast.notes[5] or "")) == bool(rows)


def test_nothing_after_a_cutoff_changes_its_flags_or_forecasts():
    panel, seen = crashed([3, 11, 20, 34, 47]), []
    later = panel.price.copy()
    later[25:32, 110:] *= np.linspace(0.3, 0.7, 7)[:, None]

    class Watched(Clustered):
        def fit(self, panel, *, horizon=None):
            fitted = super().fit(panel, horizon=horizon)
            seen.append((fitted.anomalous, fitted.forecast(panel).to_polars()))
            return fitted

    changed = replace(panel, price=later)
    for each in (panel, changed):
        walk_forward(each, [Watched(model="drift")], horizon=12, cutoffs=1)
    assert seen[0][0] == seen[1][0] != Clustered(model="drift").fit(changed).anomalous
    assert seen[0][1].equals(seen[1][1])
