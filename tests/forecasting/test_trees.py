import sys

import numpy as np
import pytest

import dwellcast
from dwellcast import DwellcastError, LightGbm, XgBoost
from dwellcast.forecasting.models.trees import Boosting
from dwellcast.nn.sequence import Shape
from dwellcast.nn.training import Examples

pytestmark = pytest.mark.parametrize("kind", [LightGbm, XgBoost])


def examples(seed):
    """Output 0 is a step in one input, plus a region's effect, plus 10 in a tenth of the rows. Output 1 is unknown."""
    rng = np.random.default_rng(seed)
    windows, region = rng.normal(size=(4000, 3, 2)), rng.integers(6, size=4000)
    truth = (windows[:, 1, 1] > 0) + 2.0 * (region % 2)
    values = np.c_[truth + rng.normal(0, 0.1, 4000) + 10 * (rng.random(4000) < 0.1), np.full(4000, 99)]
    return Examples((windows, region), (values, np.tile([1.0, 0.0], (4000, 1)))), truth


@pytest.mark.parametrize(("squared", "shift"), [(False, 0), (True, 1)])
def test_the_loss_chooses_between_the_median_and_the_mean(kind, squared, shift):
    pytest.importorskip(kind.name)
    model = kind(training=Boosting(seeds=(0, 1), depth=2))
    forest = model.regress(Shape(3, 2, horizon=2), examples(0)[0], examples(1)[0], squared=squared)
    test, truth = examples(2)
    outputs = forest(test.inputs)
    assert np.abs(outputs[:, 0] - truth - shift).mean() < 0.3
    assert not outputs[:, 1].any()


def test_trees_learn_the_season(kind):
    pytest.importorskip(kind.name)
    panel = dwellcast.simulate(regions=20, months=96, seed=1).panel

    def error(model):
        volume = dwellcast.forecast(panel.head(84), model=model).columns["volume"]
        return np.abs(np.log(volume / panel.volume[:, 84:])).mean()

    assert error(kind(training=Boosting(epochs=20, rate=0.2))) < 0.75 * error("naive")


def test_a_missing_library_names_the_extra(kind, monkeypatch):
    monkeypatch.setitem(sys.modules, kind.name, None)
    with pytest.raises(DwellcastError, match=r"\[trees\]"):
        kind().fit(dwellcast.simulate(regions=3, months=48).panel)
