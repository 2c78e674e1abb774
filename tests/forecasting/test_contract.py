"""What users expect of any forecaster. Every registered model is held to all of it."""

import inspect
import pkgutil
from dataclasses import FrozenInstanceError, replace
from datetime import date
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import dwellcast
from dwellcast import DwellcastError, Frequency, Panel
from dwellcast.evaluation import backtest
from dwellcast.forecasting import models
from dwellcast.forecasting.model import Model
from dwellcast.forecasting.registry import MODELS, get_model

PANEL = dwellcast.simulate(regions=24, months=84, seed=3).panel
SAVED = Path(__file__).parent / "saved"
ORDER = ("_lo95", "_lo80", "", "_hi80", "_hi95")


@pytest.fixture(params=MODELS, scope="module")
def model(request):
    """Each model, with its training cut short."""
    try:
        model = get_model(request.param)
        if hasattr(model, "training"):
            model = replace(model, training=replace(model.training, epochs=2, seeds=(0,)))
        usual(model)
    except DwellcastError as error:
        if "[trees]" not in str(error):
            raise
        pytest.skip(str(error))
    return model


@cache
def fitted(model):
    return model.fit(PANEL)


@cache
def usual(model):
    return fitted(model).forecast(PANEL)


def forecast(model, panel, horizon=None):
    return model.fit(panel, horizon=horizon).forecast(panel)


def with_gaps(panel, *places):
    price, volume = panel.values
    for place in places:
        price[place] = volume[place] = np.nan
    return replace(panel, price=price, volume=volume)


def assert_sound(result, targets=("price", "volume")):
    for target in targets:
        paths = np.stack([result.columns[target + suffix] for suffix in ORDER])
        assert np.isfinite(paths).all()
        assert (np.diff(paths, axis=0) >= 0).all()
        assert (paths > 0).all() if target == "price" else (paths >= 0).all()
    assert np.isfinite(result.columns["growth"]).all()
    assert ((result.columns["chance_of_fall"] > 0) & (result.columns["chance_of_fall"] < 1)).all()


def width(result):
    return np.log(result.columns["price_hi80"] / result.columns["price_lo80"])


def test_every_model_in_the_package_is_registered():
    modules = [import_module(found.name) for found in pkgutil.walk_packages(models.__path__, f"{models.__name__}.")]
    classes = {kind for module in modules for _, kind in inspect.getmembers(module, inspect.isclass)}
    names = {kind.name for kind in classes if issubclass(kind, Model) and not inspect.isabstract(kind)}
    assert names == set(MODELS)
    assert all(get_model(name).name == name for name in MODELS)


def test_a_model_is_frozen(model):
    with pytest.raises(FrozenInstanceError):
        model.name = "other"


def test_the_table_has_every_region_and_future_period(model):
    assert_sound(usual(model))
    table = usual(model).to_polars()
    assert table.select("region", "period").n_unique() == len(table) == 24 * 12
    assert table.filter(horizon=1)["period"].unique().to_list() == [date(2012, 1, 1)]
    assert table.filter(horizon=12)["period"].unique().to_list() == [date(2012, 12, 1)]
    assert table["note"].is_null().all()


def test_the_same_seed_gives_the_same_numbers_at_any_horizon(model):
    again = forecast(model, PANEL, horizon=5).to_polars()
    assert_frame_equal(again, usual(model).to_polars().filter(pl.col("horizon") <= 5), check_exact=True)


def test_month_ends_and_shuffled_rows_change_nothing(model):
    some_ends = pl.when(pl.int_range(pl.len()) % 3 > 0).then(pl.col("period").dt.month_end()).otherwise("period")
    table = PANEL.to_polars().with_columns(period=some_ends).sample(fraction=1, shuffle=True, seed=0)
    assert_frame_equal(dwellcast.forecast(table, model=model).to_polars(), usual(model).to_polars())


def test_an_absent_month_is_a_gap_like_an_empty_one(model):
    gapped = with_gaps(PANEL, np.s_[:, 50], np.s_[:, 81])
    absent = dwellcast.forecast(gapped.to_polars().drop_nulls("price"), model=model)
    assert absent.panel.length == PANEL.length
    assert_sound(absent)
    assert_frame_equal(absent.to_polars(), forecast(model, gapped).to_polars())


def test_a_short_region_follows_the_market_and_moves_no_other(model):
    short = PANEL.to_polars().filter(region="Region 01").tail(5)
    short = short.with_columns(region=pl.lit("Region 00"), price=pl.col("price") * pl.Series([1.0, 1.3, 0.8, 1.2, 1]))
    result = forecast(model, Panel.from_table(pl.concat([short, PANEL.to_polars()])))
    assert_sound(result)
    for target in ("price", "volume"):
        np.testing.assert_allclose(result.columns[target][1:], usual(model).columns[target], rtol=0.005)
    assert (width(result)[0] > 1.25 * np.median(width(result)[1:], axis=0)).all()
    assert "only 5 prices" in result.notes[0]


def test_ragged_edges_share_one_future_and_stale_regions_are_marked(model):
    result = forecast(model, with_gaps(PANEL, np.s_[0, :50], np.s_[1, -9:], np.s_[2, 20:], np.s_[3, ::2]))
    assert_sound(result)
    assert result.to_polars()["period"].n_unique() == 12
    assert [row for row, note in enumerate(result.notes) if note] == [1, 2]
    assert "stale: last price in 2011-03" in result.notes[1]
    assert width(result)[2, 0] > width(result)[1, 0] > np.median(width(result)[3:, 0])


few = settings(max_examples=4)
regions = st.integers(0, 23)


def moves(result, expected, regions=np.s_[:], later=0):
    """The largest move of a price forecast in logs, over the periods that both forecast."""
    prices = result.columns["price"][regions, : 12 - later] / expected.columns["price"][regions, later:]
    return np.abs(np.log(prices)).max()


def with_a_month_more(price, volume):
    return replace(PANEL, price=np.column_stack([PANEL.price, price]), volume=np.column_stack([PANEL.volume, volume]))


@few
@given(region=regions, change=st.floats(0.9, 1.1))
def test_one_region_with_a_month_more_moves_no_other(model, region, change):
    own = np.where(np.arange(24) == region, change, np.nan)
    result = fitted(model).forecast(with_a_month_more(*(own * PANEL.values[..., -1])))
    assert result.to_polars()["period"].min() == date(2012, 2, 1)
    assert moves(result, usual(model), np.isnan(own), later=1) < 0.005


@few
@given(change=st.floats(0.8, 1.2))
def test_counts_that_run_past_the_prices_leave_each_price_its_momentum(model, change):
    result = fitted(model).forecast(with_a_month_more(np.full(24, np.nan), change * PANEL.volume[:, -12]))
    assert moves(result, usual(model), later=1) < 0.005


@few
@given(region=regions, month=st.sampled_from([83, 82, 78, 60]), digits=st.sampled_from([1, -1, 2, -3]))
def test_a_mistyped_price_counts_as_a_blank_and_is_shown(model, region, month, digits):
    typed, blank = PANEL.price.copy(), PANEL.price.copy()
    typed[region, month], blank[region, month] = typed[region, month] * 10.0**digits, np.nan
    result, expected = (fitted(model).forecast(replace(PANEL, price=price)) for price in (typed, blank))
    assert moves(result, expected) == 0
    assert [(each.region, each.value) for each in result.panel.corrections] == [
        (PANEL.regions[region], typed[region, month])
    ]


@few
@given(months=st.integers(1, 40), factor=st.sampled_from([0.001, 0.1, 1000]))
def test_a_change_of_unit_is_spliced(model, months, factor):
    switched = replace(PANEL, price=PANEL.price * np.where(np.arange(84) < 84 - months, 1, factor))
    expected = fitted(model).forecast(replace(PANEL, price=PANEL.price * factor))
    assert moves(fitted(model).forecast(switched), expected) < 1e-4


@few
@given(size=st.floats(0.2, 0.3), months=st.integers(6, 12))
def test_a_real_crash_is_believed(model, size, months):
    fall = (1 - size) ** np.clip((np.arange(84) - 83 + months) / months, 0, 1)
    result = fitted(model).forecast(replace(PANEL, price=PANEL.price * fall))
    assert not result.panel.corrections
    np.testing.assert_allclose(
        result.columns["underlying_price"] / usual(model).columns["underlying_price"], 1 - size, atol=0.04
    )


def test_another_kind_of_series_is_refused(model):
    rough = replace(PANEL, price=PANEL.price * np.random.default_rng(0).lognormal(0, 0.15, (24, 84)))
    with pytest.raises(DwellcastError, match=r"rougher.*Refit"):
        fitted(model).forecast(rough)


def test_constant_series_and_zero_sales_stay_finite(model):
    price, volume = PANEL.values
    price[0], volume[0], volume[1, ::3], volume[2] = 250_000, 7, 0, 0
    assert_sound(forecast(model, replace(PANEL, price=price, volume=volume)))


def test_a_wholly_constant_panel_stays_where_it_is(model):
    result = forecast(model, replace(PANEL, price=np.full((24, 84), 3e5), volume=np.zeros((24, 84))))
    assert_sound(result)
    np.testing.assert_allclose(result.columns["price"], 3e5, rtol=0.01)


def test_the_unit_of_price_does_not_matter(model):
    result = forecast(model, replace(PANEL, price=PANEL.price * 1000))
    for name, grid in usual(model).columns.items():
        expected = grid * (1000 if "price" in name else 1)
        np.testing.assert_allclose(result.columns[name], expected, rtol=2e-3, atol=2e-3)


def test_prices_far_above_the_training_range(model):
    result = fitted(model).forecast(replace(PANEL, price=PANEL.price * 1000))
    assert_sound(result)
    if model.scale_free:
        np.testing.assert_allclose(result.columns["price"], usual(model).columns["price"] * 1000, rtol=1e-4)


def test_codes_that_differ_by_a_leading_zero_are_two_regions(model, tmp_path):
    codes = ("06520", "6520", *(str(70000 + row) for row in range(22)))
    replace(PANEL, regions=codes).to_polars().write_csv(tmp_path / "panel.csv")
    table = dwellcast.forecast(tmp_path / "panel.csv", model=model).to_polars()
    assert table["region"].unique(maintain_order=True).to_list() == list(codes)
    np.testing.assert_allclose(table["price"], usual(model).columns["price"].ravel(), rtol=1e-6)


def test_conflicting_prices_are_refused_with_the_column_that_separates_them(model):
    table = PANEL.to_polars().with_columns(tenure=pl.lit("freehold"))
    other = table[5].with_columns(tenure=pl.lit("leasehold"), price=123456.0)
    with pytest.raises(DwellcastError, match=r"(?s)Region 01.*tenure"):
        dwellcast.forecast(pl.concat([table, other]), model=model)


def test_nothing_after_a_cutoff_changes_the_forecast_made_there(model, monkeypatch):
    made, score = [], backtest.scored_rows
    monkeypatch.setattr(backtest, "scored_rows", lambda result, truth: made.append(result) or score(result, truth))
    gapped = with_gaps(PANEL, np.s_[0, 68:75], np.s_[1, :69], np.s_[2, :76])
    shock = np.where(np.arange(84) < 72, 1, np.random.default_rng(0).uniform(2, 9, (24, 84)))
    changed = with_gaps(replace(gapped, price=gapped.price * shock, volume=gapped.volume * shock), np.s_[3, 72:])
    scores = [dwellcast.backtest(panel, models=[model], cutoffs=1).summary() for panel in (gapped, changed)]
    assert made[0].panel.length == 72
    assert made[0].facts.get("kan_vintage", 0) <= 2010
    assert_frame_equal(made[0].to_polars(), made[1].to_polars(), check_exact=True)
    assert (scores[1]["mape"] > scores[0]["mape"]).all()


def test_a_saved_model_forecasts_next_months_file_as_the_original_does(model, tmp_path):
    earlier = model.fit(PANEL.head(83))
    dwellcast.save_model(earlier, tmp_path / "model.safetensors")
    loaded = dwellcast.forecast(PANEL, load=tmp_path / "model.safetensors")
    assert_frame_equal(loaded.to_polars(), earlier.forecast(PANEL).to_polars(), check_exact=True)
    assert dwellcast.load_model(tmp_path / "model.safetensors").model == model


def test_models_saved_in_every_format_so_far_forecast_the_same(model):
    saved = sorted(SAVED.glob(f"v*/{model.name}.safetensors"))
    assert saved, "add a fixture with scripts/save_fixtures.py"
    for path in saved:
        rate = None if path.parent.name.endswith("monthly") else SAVED / "rate.csv"
        made = dwellcast.forecast(pl.read_parquet(path.with_name("panel.parquet")), load=path, covariates=rate)
        expected = pl.read_parquet(path.with_suffix(".parquet"))
        assert_frame_equal(made.to_polars().select(expected.columns), expected, rel_tol=1e-4, abs_tol=1e-4)


def test_prices_alone_in_one_region(model):
    result = forecast(model, Panel(regions=("Town",), start=PANEL.start, price=PANEL.price[:1]))
    assert_sound(result, ["price"])
    assert result.to_polars()["volume"].is_null().all()
    np.testing.assert_allclose(result.columns["price"], PANEL.price[0, -1], rtol=0.3 if model.scale_free else 0.6)


def test_a_region_without_sales_counts_still_gets_a_price(model):
    result = forecast(model, replace(PANEL, volume=np.where(np.arange(24)[:, None] < 6, np.nan, PANEL.volume)))
    assert_sound(result, ["price"])
    assert (np.isnan(result.columns["volume"]).all(1) == (np.arange(24) < 6)).all()
    assert result.notes[0] == "no sales counts"


@pytest.mark.parametrize("frequency", Frequency)
def test_the_shortest_history_reaches_four_years_ahead(model, frequency):
    years = model.least_years(PANEL)
    kept = np.s_[:, : 12 * years : frequency.value]
    panel = replace(PANEL, price=PANEL.price[kept], volume=PANEL.volume[kept], frequency=frequency)
    result = forecast(model, panel, horizon=4 * frequency.per_year)
    assert_sound(result, ["price", "volume"] if years >= 2 else ["price"])
    assert result.to_polars()["period"].max() == date(2008 + years, 13 - frequency.value, 1)
    assert (width(result)[:, -1] > width(result)[:, 0]).all()
    with pytest.raises(DwellcastError, match=f"{panel.length - 1} {frequency.noun}s .* needs {panel.length}"):
        model.fit(panel.head(panel.length - 1))
