"""For each earlier version of the format, the function that turns its JSON into the next one's."""

from collections.abc import Callable
from typing import Any

_RENAMED_IN_2 = {
    "dwellcast.forecasting.local:Scaler": "InputScaler",
    "dwellcast.forecasting.models.windowed:Scaler": "ChannelScaler",
    "dwellcast.forecasting.models.windowed:Features": "WindowChannels",
}
_ADDED_IN_2: dict[str, dict[str, Any]] = {
    "FittedModel": {
        "definition": {
            "tag": "MarketDefinition",
            "fields": {"quorum": 0.5, "deviations": 6, "least_outlier": 100, "neighbours": 6},
        }
    },
}
"""The constants with which version 1 forecast, which its files did not hold."""


def _from_1(node: Any) -> Any:
    """Version 1 named classes by their module."""
    match node:
        case list():
            return [_from_1(part) for part in node]
        case {"class": place, "fields": parts}:
            module, name = place.split(":")
            tag = _RENAMED_IN_2.get(place, "nn." * module.startswith("dwellcast.nn.") + name)
            return {
                "tag": tag,
                "fields": {key: _from_1(part) for key, part in parts.items()} | _ADDED_IN_2.get(tag, {}),
            }
    return node


MIGRATIONS: dict[int, Callable[[Any], Any]] = {1: _from_1}
