"""The classes that colour the map. They differ by shape or lightness as well as by hue."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from dwellcast.wording import MINUS, signed

PerRegion = Float[np.ndarray, " region"]
_RISING, _FALLING = ["#d3e6f3", "#4a9bcb", "#073763"], ["#fbd9b4", "#e5822d", "#8f3400"]
_STEPS = np.outer(10.0 ** np.arange(-3, 4), [1, 2, 2.5, 5]).ravel()


class Class(NamedTuple):
    """Regions that are drawn alike, and what their hover says."""

    name: str
    members: Bool[np.ndarray, " region"]
    colour: str
    symbol: str
    values: list[str]


def growth_classes(growth: PerRegion) -> list[Class]:
    """Up to six even classes, with zero as an edge. The outer two are open, so one extreme cannot pale the rest."""
    known, values = np.isfinite(growth), [signed(value) for value in growth.tolist()]
    unknown = Class("No price in the last year", ~known, "#fff", "circle", values)
    if not known.any():
        return [unknown]
    low, high = np.quantile(growth[known], [0.03, 0.97])
    step = next((s for s in _STEPS if np.floor(high / s) - np.floor(low / s) < 6), _STEPS[-1])
    inner = step * np.arange(np.floor(low / step) + 1, np.floor(high / step) + 1)
    straddles = growth[known].min() < 0 <= growth[known].max()
    edges = [-np.inf, *np.union1d(inner, [0.0] * int(straddles)), np.inf]
    spans = [(a, b, members) for a, b in pairwise(edges) if (members := (growth >= a) & (growth < b)).any()]
    falling = sum(growth[members][0] < 0 for *_, members in spans)
    classes = []
    for place, (a, b, members) in enumerate(spans, -falling):
        scale, depth = (_RISING, len(spans) - falling) if place >= 0 else (_FALLING, falling)
        colour = _along(scale, max(place, ~place) / (depth - 1) if depth > 1 else 0.5)
        classes.append(Class(_span_name(a, b), members, colour, "circle" if place >= 0 else "triangle-down", values))
    return [*classes, unknown]


def _along(scale: list[str], share: float) -> str:
    """The colour that lies this share of the way through a scale."""
    channels = zip(*(bytes.fromhex(colour[1:]) for colour in scale), strict=True)
    return "#" + bytes(round(np.interp(share, np.linspace(0, 1, len(scale)), each)) for each in channels).hex()


def _span_name(low: float, high: float) -> str:
    a, b = (f"{100 * edge + 0:g}".replace("-", MINUS) for edge in (low, high))
    if np.isinf(low):
        return "Forecast" if np.isinf(high) else f"Under {b}%"
    return f"Over {a}%" if np.isinf(high) else f"{a} to {b}%"
