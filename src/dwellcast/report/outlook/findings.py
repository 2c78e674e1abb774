"""The sentences and figures that open the report."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dwellcast.forecasting.result import Forecast
from dwellcast.report.outlook.parts import RANKED_YEARS, Parts
from dwellcast.report.outlook.periods import last_period, last_year
from dwellcast.report.outlook.unusual import episodes
from dwellcast.wording import chance, counted, higher, in_prose, money, signed, symbol

_NAMED = 3
_FLAT = 0.005
_SAME = 0.03
_NARROW = 70
"""An 80% range that held less than this percent of outcomes earns a warning."""


class Finding(NamedTuple):
    label: str
    text: str
    caution: bool = False


class KeyFigure(NamedTuple):
    label: str
    value: str
    note: str


def headline(analysis: Parts) -> str:
    market, panel = analysis.totals, analysis.forecast.panel
    subject = f"Prices in {panel.shown_names[0]}" if len(panel.regions) == 1 else "Prices"
    growth, end = market.columns["growth"][0, -1], last_period(market)
    move = "change little" if abs(growth) < _FLAT else f"{'rise' if growth > 0 else 'fall'} {abs(growth):.1%}"
    return f"{subject} are forecast to {move} in the year to {end}"


def findings(analysis: Parts) -> list[Finding]:
    return [finding for part in (_market, _regions, _unusual, _trust) if (finding := part(analysis))]


def key_figures(analysis: Parts) -> list[KeyFigure]:
    market, trend = analysis.totals, analysis.trends["totals"]
    end, past = last_period(market), trend.past_price[0]
    before = f"after {signed(past)} in the past year" if np.isfinite(past) else "on a year earlier"
    figures = [KeyFigure(f"Price in {end}", signed(market.columns["growth"][0, -1]), "on a year earlier")]
    figures.append(KeyFigure("Average price, " + _averaged(market), signed(market.yearly_growth[0]), before))
    if np.isfinite(sales := market.columns["volume"][0, -market.panel.frequency.per_year :].sum()):
        total, known = money(round(sales), None), np.isfinite(trend.volume[0])
        value, note = (signed(trend.volume[0]), f"on a year earlier, to {total}") if known else (total, "in all")
        figures.append(KeyFigure("Sales, " + _averaged(market), value, note))
    if score := _own_scores(analysis).get("price"):
        figures.append(KeyFigure("Average miss", f"{score['mape']:.1f}%", "on a region's price, in past tests"))
    return figures


def _averaged(forecast: Forecast) -> str:
    """`last_year`, in short."""
    frequency = forecast.panel.frequency
    if forecast.horizon > frequency.per_year:
        return "final year"
    return f"next {counted(forecast.horizon, frequency.noun).removeprefix('1 ')}"


def _market(analysis: Parts) -> Finding:
    market, panel = analysis.totals, analysis.forecast.panel
    last = {name: float(grid[0, -1]) for name, grid in market.columns.items()}
    price, low, high = (money(last[name], panel.currency) for name in ("price", "price_lo80", "price_hi80"))
    unit = f" (in {panel.currency})" if panel.currency and not symbol(panel.currency) else ""
    end = last_period(market)
    supposed = f" This supposes the path that was given for {in_prose(list(panel.scenario))}." if panel.scenario else ""
    where = panel.shown_names[0] if len(panel.regions) == 1 else "the whole market"
    return Finding(
        "Outlook",
        f"The price in {where} is forecast at {price}{unit} for {end}, {higher(last['growth'])} than a year earlier. "
        f"The 80% range is {low} to {high}, and the chance of a fall is {chance(last['chance_of_fall'])}.{supposed}",
    )


def _regions(analysis: Parts) -> Finding | None:
    forecast = analysis.forecast
    rows, growth = analysis.ranked[::-1], forecast.yearly_growth
    if len(rows) < 2:
        return None
    count = min(_NAMED, len(rows) // 2)
    strongest, weakest = (
        in_prose([f"{forecast.panel.shown_names[row]} ({signed(growth[row])})" for row in chosen])
        for chosen in (rows[::-1][:count], rows[:count])
    )
    falling = int((growth[rows] < 0).sum())
    share = f"{'all' if falling == len(rows) else f'{falling:,} of the'} {len(rows):,} regions"
    over = "Averaged over" if forecast.horizon > 1 else "In"
    among = f" with {RANKED_YEARS} years of prices" * (len(rows) < len(forecast.by_growth()))
    return Finding(
        "Regions",
        f"{over} {last_year(forecast)}, growth is forecast to be fastest in {strongest}, "
        f"and slowest in {weakest}. "
        + (
            f"Prices fall on this measure in {share}{among}." if falling else f"No region{among} falls on this measure."
        ),
    )


def _unusual(analysis: Parts) -> Finding | None:
    if (found := analysis.compared) is None:
        return None
    every, names, flagged = episodes(found), found.panel.shown_names, int(found.flagged.sum())
    local = [(names[each.row], each) for each in every if each.row is not None]
    now = [(name, each) for name, each in local if each.ongoing]
    if now:
        told = [f"{name} ({each.what.lower()} {each.dates}, {each.size})" for name, each in now[:_NAMED]]
        more = [f"{len(now) - _NAMED:,} more"] * (len(now) > _NAMED)
        sentences = [f"Out of step with {'their' if len(now) > 1 else 'its'} neighbours now: {in_prose(told + more)}."]
        if others := flagged - len({each.row for _, each in now}):
            sentences.append(f"In the past, {counted(others, 'other region')} had an episode.")
    elif local:
        (name, worst), which = local[0], "the strongest" if len(local) > 1 else "it"
        sentences = [
            f"No region is out of step with its neighbours now. In the past, {counted(flagged, 'region')} had an "
            f"episode; {which} was in {name} ({worst.what.lower()}, {worst.dates})."
        ]
    else:
        sentences = ["No region is out of step with its neighbours, now or in the past."]
    shocks = [each for each in every if each.row is None and each.ongoing]
    sentences += [f"The whole market has been in a {each.what.lower()} {each.dates} ({each.size})." for each in shocks]
    return Finding("Unusual", " ".join(sentences))


def _trust(analysis: Parts) -> Finding:
    scores = _own_scores(analysis)
    if analysis.backtest is None or "price" not in scores:
        return Finding("Trust", "The history is too short to test on, so this forecast is untested.", caution=True)
    price, tests = scores["price"], counted(len(analysis.backtest.cutoffs), "past date")
    worse = (price["vs_naive"] or 0) >= 1 + _SAME
    sentences = [
        f"Tested from {tests}, regions' price forecasts missed by {price['mape']:.1f}% on average{_against(price)}.",
        f"The 80% ranges held {price['cover80']:.0f}% of real prices, and the 95% ranges {price['cover95']:.0f}%.",
    ]
    if worse:
        sentences.append("So on this data, rely on the range more than on the central figure.")
    elif price["cover80"] < _NARROW:
        sentences.append("So on this data the ranges have been too narrow.")
    if sales := scores.get("volume"):
        sentences.append(f"Sales forecasts missed by {sales['mape']:.1f}%{_against(sales)}.")
    return Finding("Trust", " ".join(sentences), caution=worse or price["cover80"] < _NARROW)


def _own_scores(analysis: Parts) -> dict[str, dict[str, Any]]:
    """By target."""
    if analysis.backtest is None:
        return {}
    own = analysis.backtest.summary().filter(pl.col("mape").is_finite(), model=analysis.forecast.model)
    return {score["target"]: score for score in own.to_dicts()}


def _against(score: dict[str, Any]) -> str:
    if not (ratio := score["vs_naive"]):
        return ""
    if abs(ratio - 1) < _SAME:
        return ", about the same as assuming no change"
    return f", {'against' if ratio < 1 else 'worse than the'} {score['mape'] / ratio:.1f}% for assuming no change"
