"""Every model, by name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dwellcast.registry import by_name

if TYPE_CHECKING:
    from dwellcast.forecasting.model import Model

DEFAULT = "ex-kan"
BASELINES = ("naive", "seasonal-naive", "drift", "momentum")
MODELS = {
    "ex-kan": "ex_kan.model:ExKan",
    "ex-kan-paper": "ex_kan_paper:ExKanPaper",
    "kan": "ex_kan_paper:Kan",
    "lstm": "sequence:Lstm",
    "gru": "sequence:Gru",
    "transformer": "sequence:Transformer",
    "n-hits": "mixers:NHits",
    "tsmixer": "mixers:TsMixer",
    "xgboost": "trees:XgBoost",
    "lightgbm": "trees:LightGbm",
    "naive": "baselines:Naive",
    "seasonal-naive": "baselines:SeasonalNaive",
    "drift": "baselines:Drift",
    "momentum": "baselines:Momentum",
}


def get_model(model: str | Model) -> Model:
    """The model of this name with its default settings. A model is returned as it is."""
    return by_name(model, MODELS, package="dwellcast.forecasting.models", noun="model")
