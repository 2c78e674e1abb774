from dataclasses import replace

import numpy as np
import pytest

import dwellcast
from dwellcast import DwellcastError, ExKan, ExKanPaper, Panel, Training
from dwellcast.explanation.jacobian import elasticities
from dwellcast.explanation.result import Explanation
from dwellcast.forecasting.models.ex_kan.tuning import Tuning


def ragged_panel():
    """Few regions, so that each moves the market; small counts; gaps; and sales that stop early in one."""
    panel = dwellcast.simulate(regions=5, months=90, elasticity=0.2, seed=2).panel
    price, volume = panel.price.copy(), np.round(panel.volume / 20)
    price[0, -4] = price[:, -6] = price[1, -1] = volume[0, -2] = volume[1, -14:] = np.nan
    return replace(panel, price=price, volume=volume)


def finite_difference(fitted, panel, region, cause, periods, step=2e-3):
    """[effect, horizon], by changing the raw panel and forecasting afresh."""
    logs = []
    for sign in (1, -1):
        values = panel.values
        values[cause, region, periods] *= np.exp(sign * step)
        columns = fitted.forecast(replace(panel, **dict(zip(panel.targets, values, strict=True)))).columns
        logs.append(np.log([columns[target][region] for target in panel.targets]))
    return (logs[0] - logs[1]) / (2 * step)


WITH_SPLINES = ExKan(splines=True, tuning=Tuning(spline_rows=1, spline_gain=-1))


@pytest.mark.parametrize("model", [WITH_SPLINES, ExKanPaper(training=Training(epochs=3))], ids=lambda model: model.name)
def test_elasticities_match_finite_differences_of_the_raw_panel(model):
    panel = ragged_panel()
    fitted = model.fit(panel)
    explanation = Explanation(fitted=fitted, panel=panel, rows=np.arange(5))
    # A network runs in single precision, whose rounding would swamp a small step.
    step = 2e-4 if isinstance(model, ExKan) else 2e-3
    for region, cause in np.ndindex(2, 2):
        last = np.flatnonzero(np.isfinite(panel.values[cause, region]))[-1]
        for lag in (0, 1, 2, 3, 4, 5, 11):
            expected = finite_difference(fitted, panel, region, cause, last - lag, step=step)
            np.testing.assert_allclose(
                explanation.elasticities.by_lag[region, :, cause, :, lag], expected, atol=2e-3, rtol=0.01
            )
    response = explanation.to_polars().filter(region="Region 3", direction="P<-V")["response"]
    np.testing.assert_allclose(response, finite_difference(fitted, panel, 2, 1, np.s_[-3:])[0], atol=3e-4)
    assert (np.abs(explanation.elasticities.by_lag).max((0, 3, 4)) > 0.01).all()


def test_few_outputs_take_the_other_mode_and_agree():
    panel = ragged_panel()
    fitted = ExKanPaper(training=Training(epochs=1)).fit(panel)
    history = fitted.history(panel)
    many, few = (elasticities(replace(fitted.predictor, horizon=h), history, history.now(), 6) for h in (12, 2))
    np.testing.assert_allclose(few.by_lag, many.by_lag[:, :, :, :2], atol=1e-5)


def test_a_lone_region_is_explained_through_its_market_and_its_elasticities_sum_to_one():
    full = ragged_panel()
    panel = Panel(regions=("Town",), start=full.start, price=full.price[2:3, :60])
    fitted = ExKan().fit(panel)
    history = fitted.history(panel)
    values = elasticities(fitted.predictor, history, history.now(), 60).by_lag[0, 0, 0]
    np.testing.assert_allclose(values[:, 0], finite_difference(fitted, panel, 0, 0, -1, step=1e-5)[0], atol=1e-4)
    np.testing.assert_allclose(values.sum(1), 1, atol=1e-6)


@pytest.mark.parametrize(("planted", "seed"), [(0.02, 0), (0.05, 1), (-0.03, 2), (0, 3)])
def test_the_headline_response_recovers_the_planted_one(planted, seed):
    market = dwellcast.simulate(elasticity=planted, seed=seed)
    found = dwellcast.explain(market.panel).summary().filter(direction="P<-V")["median"]
    # With none planted, "near zero" is a tenth of the default market's response.
    allowed = 0.25 * np.abs(market.true_response(12)) if planted else 0.1 * dwellcast.simulate().true_response(12)
    assert (np.abs(found.to_numpy() - market.true_response(12)) < allowed).all()


def test_one_region_can_be_chosen_and_one_without_sales_has_one_direction():
    panel = ragged_panel()
    panel = replace(panel, volume=np.where(np.arange(5)[:, None] == 4, np.nan, panel.volume))
    table = dwellcast.explain(panel, region=["region 5", "Region 1"], horizon=3).to_polars()
    assert dict(table["region"].value_counts().rows()) == {"Region 5": 3, "Region 1": 12}
    assert table.filter(region="Region 5")["direction"].unique().to_list() == ["P<-P"]


def test_a_baseline_has_no_elasticities():
    with pytest.raises(DwellcastError, match="naive has no elasticities"):
        dwellcast.explain(ragged_panel(), model="naive")
