from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import dwellcast
from dwellcast import DwellcastError
from dwellcast.evaluation import backtest

PANEL = dwellcast.simulate(regions=6, months=100).panel


def test_scores_match_a_direct_calculation_on_real_observations_only():
    volume = PANEL.volume.copy()
    volume[0, 90:94], volume[1, 95], volume[2, :88] = np.nan, 0, 9
    panel = replace(PANEL, volume=volume)
    made = dwellcast.forecast(panel.head(88), model="momentum").columns
    actual = np.ma.masked_invalid(volume[:, 88:])
    error, step = abs(made["volume"] - actual), np.abs(np.diff(volume[:, :88])).mean(1)
    expected = {
        "rows": 68,
        "mae": error.mean(),
        "rmse": np.sqrt((error**2).mean()),
        "mape": 100 * (error / actual).mean(),
        "smape": 200 * (error / (actual + made["volume"])).mean(),
        "mase": (error.mean(1) / step).mean(),
        "cover80": 100 * ((made["volume_lo80"] <= actual) & (actual <= made["volume_hi80"])).mean(),
        "cover95": 100 * ((made["volume_lo95"] <= actual) & (actual <= made["volume_hi95"])).mean(),
        "vs_naive": (error / actual).mean() / (abs(volume[:, 87:88] - actual) / actual).mean(),
    }
    result = dwellcast.backtest(panel, models="momentum", cutoffs=1)
    assert result.summary().filter(target="volume").select(list(expected)).row(0, named=True) == pytest.approx(expected)
    assert result.to_polars().filter(target="volume", horizon=3)["mae"].item() == pytest.approx(error[:, 2].mean())


def test_cutoffs_meet_different_seasons_and_naive_scores_one():
    result = dwellcast.backtest(PANEL, models="naive, Drift", cutoffs=3)
    assert result.cutoffs == ("2011-02", "2011-09", "2012-04")
    assert result.to_polars().filter(model="naive")["vs_naive"].to_list() == pytest.approx([1] * 26)


def test_a_short_history_scores_the_horizons_that_it_has():
    table = dwellcast.backtest(PANEL.head(27), models="drift").to_polars()
    assert table["horizon"].drop_nulls().unique().sort().to_list() == [1, 2, 3]
    with pytest.raises(DwellcastError, match="24 months, and a backtest needs 25"):
        dwellcast.backtest(PANEL.head(24), models="drift")


def test_later_sales_do_not_reach_the_index_that_a_cutoff_sees(monkeypatch):
    made, score = [], backtest.scored_rows
    monkeypatch.setattr(backtest, "scored_rows", lambda result, truth: made.append(result) or score(result, truth))
    sales = dwellcast.simulate(sales=True, regions=2, months=48).sales
    later = pl.col("date") >= pl.date(2018, 1, 1)
    changed = replace(sales, table=sales.table.with_columns(pl.col("price") * (1 + later * pl.col("area") / 100)))
    for data in (sales, changed):
        dwellcast.backtest(data, models="drift", cutoffs=1)
    assert made[0].panel.length == 36
    np.testing.assert_allclose(made[0].columns["price_hi80"], made[1].columns["price_hi80"], rtol=1e-9)


def test_clustered_models_are_scored_beside_pooled_ones_and_can_forecast():
    panel = dwellcast.simulate(regions=30, months=100).panel
    panel = replace(panel, price=panel.price * np.where((np.arange(30) == 4)[:, None] & (np.arange(100) > 50), 0.6, 1))
    scores = dwellcast.backtest(panel, models="drift", cutoffs=1, clustered=True).summary()
    assert scores.filter(target="price")["model"].to_list() == ["drift", "clustered drift"]
    assert "anomalous cluster, too small" in dwellcast.forecast(panel, model="drift", clustered=True).notes[4]


def test_predictions_are_the_forecasts_made_at_each_cutoff_beside_what_happened():
    result = dwellcast.backtest(PANEL, models="drift,naive", cutoffs=2, predictions=True)
    assert len(result.predictions) == 2 * 2 * 6 * 12 * 2
    own = result.predictions.filter(model="drift", target="price", cutoff=PANEL.day(87))
    made = dwellcast.forecast(PANEL.head(88), model="drift").to_polars()
    assert own.select("region", "period", "horizon").equals(made.select("region", "period", "horizon"))
    np.testing.assert_allclose(own.select("forecast", "lo80"), made.select("price", "price_lo80"))
    np.testing.assert_array_equal(own["actual"], PANEL.price[:, 88:].ravel())
    assert dwellcast.backtest(PANEL, models="naive", cutoffs=1).predictions is None
