"""The backtest, as the report words and draws it."""

from __future__ import annotations

from typing import Any

import polars as pl

from dwellcast.charts import responses
from dwellcast.report.outlook.parts import Parts
from dwellcast.report.outlook.periods import when
from dwellcast.wording import counted

RULES = {"naive": "no change", "seasonal-naive": "last year", "drift": "mean growth", "momentum": "recent growth"}
_SAME = 0.03
"""Misses within this share of each other count as the same."""
_NARROW, _WIDE = 70, 90
"""A sound 80% range holds between these percents of outcomes."""
Score = dict[str, Any]


def scores_ahead(analysis: Parts, target: str) -> dict[str, Score]:
    """By model, the best first: its scores a year ahead, or as near to that as could be tested."""
    if analysis.backtest is None:
        return {}
    tested = pl.col("mape").is_finite(), pl.col("horizon") <= analysis.forecast.ahead
    scores = analysis.backtest.to_polars().filter(*tested, target=target)
    found = {each["model"]: each for each in scores.filter(horizon=pl.col("horizon").max()).sort("mape").to_dicts()}
    return found if analysis.forecast.model in found else {}


def distance(analysis: Parts, score: Score) -> str:
    frequency = analysis.forecast.panel.frequency
    return f"{'a year' if score['horizon'] == frequency.per_year else counted(score['horizon'], frequency.noun)} ahead"


def against_no_change(score: Score) -> str:
    if not (ratio := score["vs_naive"]):
        return ""
    if abs(ratio - 1) < _SAME:
        return ", about the same as assuming no change"
    return f", {'against' if ratio < 1 else 'worse than the'} {score['mape'] / ratio:.1f}% for assuming no change"


def warning(score: Score) -> str:
    """Why the price forecast deserves less trust, if it does."""
    worse, narrow = (score["vs_naive"] or 0) >= 1 + _SAME, score["cover80"] < _NARROW
    if worse and not narrow:
        return "So on this data, rely on the range more than on the central figure."
    if narrow:
        return f"So on this data the ranges have been too narrow{', and the central figure no guide' * worse}."
    return ""


def verdict(analysis: Parts, target: str) -> str:
    """The model against the best of the simple rules, and whether its ranges were sound."""
    scores = scores_ahead(analysis, target)
    own = scores.pop(analysis.forecast.model)
    name, best = next(iter(scores.items()))
    rule = f"the best simple rule ({RULES[name]}, {best['mape']:.1f}%)"
    if abs(own["mape"] - best["mape"]) <= _SAME * best["mape"]:
        standing = f"about the same as {rule}"
    else:
        standing = f"{'better' if own['mape'] < best['mape'] else 'worse'} than {rule}"
    held = own["cover80"]
    ranges = "too narrow" if held < _NARROW else "wider than they needed to be" if held > _WIDE else "about right"
    return (
        f"{distance(analysis, own).capitalize()} the model missed by {own['mape']:.1f}%, which is {standing}. "
        f"Its 80% ranges held {held:.0f}% of outcomes, so they were {ranges}."
    )


def track_record_section(analysis: Parts) -> dict[str, Any] | None:
    if (backtest := analysis.backtest) is None:
        return None
    panel, targets = analysis.forecast.panel, {}
    for target in panel.targets:
        if scores := scores_ahead(analysis, target):
            rows = backtest.to_polars().filter(pl.col("mape").is_finite(), target=target)
            overall = dict(rows.filter(pl.col("horizon").is_null()).select("model", "mape").rows())
            targets[target] = {
                "verdict": verdict(analysis, target),
                "chart": responses.error_chart(rows, panel.frequency.noun).update_layout(height=250),
                "distance": distance(analysis, scores[analysis.forecast.model]),
                "scores": [score | {"overall": overall[model]} for model, score in scores.items()],
            }
    cutoffs = [when(panel, at) for at in range(panel.length) if panel.label(at) in backtest.cutoffs]
    ahead = counted(backtest.horizon, panel.frequency.noun)
    sample = f"{backtest.regions:,}" if backtest.regions < len(panel.regions) else None
    section = {"cutoffs": cutoffs, "ahead": ahead, "sample": sample, "targets": targets, "rules": RULES}
    return section if targets else None
