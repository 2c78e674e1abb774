"""Every model, by name. A model's module is imported when it is asked for, so a baseline never loads JAX."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from dwellcast.errors import DwellcastError

if TYPE_CHECKING:
    from dwellcast.forecasting.model import Model

DEFAULT = "ex-kan"
BASELINES = ("naive", "seasonal-naive", "drift", "momentum")
MODELS = {
    "ex-kan": "ex_kan:ExKan",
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
    if not isinstance(model, str):
        return model
    place = MODELS.get(model.strip().lower())
    if place is None:
        raise DwellcastError(f'there is no model called "{model}". Choose from {", ".join(MODELS)}.')
    return resolve_name(f"dwellcast.forecasting.models.{place}")()
