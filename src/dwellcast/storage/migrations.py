"""For each earlier version of the format, the function that turns its JSON into the next one's."""

from collections.abc import Callable
from typing import Any

_TAGS_OF_1 = {
    "dwellcast.forecasting.local:Scaler": "InputScaler",
    "dwellcast.forecasting.models.windowed:Scaler": "ChannelScaler",
    "dwellcast.forecasting.models.windowed:Features": "WindowChannels",
}
_FIELDS_OF_1 = {("Spread", "surprise"): "volatility", ("ExKanPredictor", "length"): "window"}
_NEVER = 1e9


def _node(tag: str, **fields: Any) -> dict[str, Any]:
    return {"tag": tag, "fields": fields}


_TUNING_OF_1 = _node(
    "Tuning",
    season=_node("SeasonSettings", memory=0.9, outlier=2.0, shrinkage=2.0),
    workday_penalties=[10.0, 30.0],
    workday_outlier=6,
    sales_spike=3.5,
    sales_spike_span=6,
    price_jump=_NEVER,
    usual_growth=0.045,
    usual_growth_deviation=0.003,
    overruling=_NEVER,
    growth_spell=36,
    stale_span=24,
    change_spans=[1, 2, 3, 6, 12],
    mean_spans=[3, 6, 12, 36],
    nearby_spans=[1, 3, 6, 12, 24],
    noise_half_life=24,
    input_bound=8.0,
    covariate_spans=[3, 12],
    scenario_spans=[3, 12],
    beta_prior_years=_NEVER,
    covariate_arrivals=[3, 18],
)
_CONSTANTS_OF_1: dict[str, dict[str, Any]] = {
    "FittedModel": {"definition": _node("MarketDefinition", quorum=0.5, least_outlier=_NEVER, neighbours=6)},
    "Spread": {"settings": _node("BandSettings", noise_years=3, rough_years=1, calm_years=6)},
    "ExKan": {"pretrained": False, "tuning": _TUNING_OF_1},
    "ExKanPredictor": {"tuning": _TUNING_OF_1},
    "PaperPredictor": {"floor": 0.05},
    "ChannelScaler": {"bound": 6.0},
}
"""What a forecast depended on that the files did not hold."""


def _from_1(node: Any) -> Any:
    """Version 1 named classes by their module."""
    match node:
        case list():
            return [_from_1(part) for part in node]
        case {"class": place, "fields": parts}:
            module, name = place.split(":")
            tag = _TAGS_OF_1.get(place, "nn." * module.startswith("dwellcast.nn.") + name)
            fields = {_FIELDS_OF_1.get((tag, key), key): _from_1(part) for key, part in parts.items()}
            return {"tag": tag, "fields": fields | _CONSTANTS_OF_1.get(tag, {})}
    return node


MIGRATIONS: dict[int, Callable[[Any], Any]] = {1: _from_1}
