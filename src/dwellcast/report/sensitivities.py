"""Elasticities in words, for the outlook and the explanation alike."""

from __future__ import annotations

from typing import Any

import polars as pl

from dwellcast.charts.responses import cause_name
from dwellcast.explanation.result import Explanation
from dwellcast.wording import counted, signed

_DECIMALS = 3


def percent(response: float | None) -> str:
    """An elasticity, as the change that a 1% rise brings."""
    return signed(None if response is None else response / 100, _DECIMALS)


def is_nil(row: dict[str, Any]) -> bool:
    """Of a row of `Explanation.summary`, as the next is too."""
    return not round(row["median"], _DECIMALS)


def is_unsettled(row: dict[str, Any]) -> bool:
    """Whether an effect that is large enough to show varies too much between the model's replicas to trust."""
    return row.get("stable") is False and not is_nil(row)


def finding(explanation: Explanation) -> str:
    """What moves the price forecast at the last horizon, and how far."""
    noun, horizon = explanation.panel.frequency.noun, explanation.fitted.horizon
    rows = explanation.summary().filter(pl.col("direction").str.starts_with("P"), horizon=horizon)
    by_direction, sentences = {row["direction"]: row for row in rows.to_dicts()}, list[str]()
    for row in filter(None, map(by_direction.get, explanation.directions)):
        cause = cause_name(row["direction"])
        rise, forecast = f"The same rise in {cause}", "it"
        if not sentences:
            rise = f"A 1% rise in the last three {noun}s' {cause}"
            forecast = f"the {'median region' if len(explanation.rows) > 1 else 'region'}'s price forecast"
            forecast += f", {counted(horizon, noun)} ahead,"
        if is_nil(row):
            sentences.append(f"{rise} leaves {forecast} where it is.")
        elif is_unsettled(row):
            span = f"{percent(row['seed_low'])} to {percent(row['seed_high'])}"
            sentences.append(f"{rise} has no settled effect on {forecast.rstrip(',')}: refits give {span}.")
        else:
            move = "raises" if row["median"] > 0 else "lowers"
            sentences.append(f"{rise} {move} {forecast} by {abs(row['median']):.{_DECIMALS}f}%.")
    return " ".join(sentences)
