"""The sentences and figures that open the report."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from dwellcast.data.calendar import Frequency
from dwellcast.data.panel import Panel
from dwellcast.forecasting.result import Forecast
from dwellcast.reading.text import counted
from dwellcast.wording import chance, higher, money, period_name, signed, symbol

if TYPE_CHECKING:
    from dwellcast.report.analysis import Analysis

_NAMED = 3


class Finding(NamedTuple):
    label: str
    text: str
    caution: bool = False


class KeyFigure(NamedTuple):
    label: str
    value: str
    note: str


def when(panel: Panel, column: int) -> str:
    """The period at this column, in words."""
    return period_name(panel.day(column), quarterly=panel.frequency is Frequency.QUARTERLY)


def last_year(forecast: Forecast) -> str:
    """The periods that `yearly_growth` averages, in words."""
    end = forecast.panel.length + forecast.horizon
    first = end - min(forecast.horizon, forecast.panel.frequency.per_year)
    return " to ".join(dict.fromkeys(when(forecast.panel, column) for column in (first, end - 1)))


def headline(analysis: Analysis) -> str:
    market, panel = analysis.totals, analysis.forecast.panel
    subject = f"Prices in {panel.shown_names[0]}" if len(panel.regions) == 1 else "Prices"
    span = "over the coming year" if market.horizon == panel.frequency.per_year else "than a year earlier"
    return f"{subject} are forecast to be {higher(market.yearly_growth[0])} {span}"


def findings(analysis: Analysis) -> list[Finding]:
    return [finding for part in (_market, _regions, _trust) if (finding := part(analysis))]


def key_figures(analysis: Analysis) -> list[KeyFigure]:
    market, forecast, trend = analysis.totals, analysis.forecast, analysis.trends["totals"]
    before = (
        f"after {signed(trend.past_price[0])} in the past year"
        if np.isfinite(trend.past_price[0])
        else "on a year earlier"
    )
    figures = [KeyFigure("Price forecast", signed(market.yearly_growth[0]), before)]
    if np.isfinite(sales := market.columns["volume"][0, -market.panel.frequency.per_year :].sum()):
        periods = counted(min(market.horizon, market.panel.frequency.per_year), market.panel.frequency.noun)
        change = np.isfinite(trend.volume[0])
        value, note = (signed(trend.volume[0]), f"{money(sales, None)} in") if change else (money(sales, None), "in")
        figures.append(KeyFigure("Sales forecast", value, f"{note} {periods}"))
    if len(rows := forecast.by_growth()) > 1:
        rising = (forecast.yearly_growth[rows] >= 0).sum()
        figures.append(KeyFigure("Regions set to rise", f"{rising:,}", f"of {len(rows):,} with a current price"))
    if score := _own_scores(analysis).get("price"):
        figures.append(KeyFigure("Average miss", f"{score['mape']:.1f}%", "on a region's price, in past tests"))
    return figures


def _market(analysis: Analysis) -> Finding:
    market, panel = analysis.totals, analysis.forecast.panel
    last = {name: float(grid[0, -1]) for name, grid in market.columns.items()}
    price, low, high = (money(last[name], panel.currency) for name in ("price", "price_lo80", "price_hi80"))
    unit = f" (in {panel.currency})" if panel.currency and not symbol(panel.currency) else ""
    where = panel.shown_names[0] if len(panel.regions) == 1 else "the whole market"
    return Finding(
        "Outlook",
        f"For {last_year(market)}, prices in {where} are forecast to average {higher(market.yearly_growth[0])} than "
        f"a year earlier. The forecast for {when(panel, panel.length + market.horizon - 1)} is {price}{unit}, with an "
        f"80% range of {low} to {high}; the chance of a fall on the year is {chance(last['chance_of_fall'])}.",
    )


def _regions(analysis: Analysis) -> Finding | None:
    forecast = analysis.forecast
    rows, growth = forecast.by_growth(), forecast.yearly_growth
    if len(rows) < 2:
        return None
    count = min(_NAMED, len(rows) // 2)
    strongest, weakest = (
        joined([f"{forecast.panel.shown_names[row]} ({signed(growth[row])})" for row in chosen])
        for chosen in (rows[::-1][:count], rows[:count])
    )
    falling = int((growth[rows] < 0).sum())
    share = f"{'all' if falling == len(rows) else f'{falling:,} of the'} {len(rows):,} regions"
    return Finding(
        "Regions",
        f"Growth is forecast to be fastest in {strongest}, and slowest in {weakest}. "
        + (f"Prices are forecast to fall in {share}." if falling else "No region is forecast to fall."),
    )


def _trust(analysis: Analysis) -> Finding:
    scores = _own_scores(analysis)
    if analysis.backtest is None or "price" not in scores:
        return Finding("Trust", "The history is too short to test on, so this forecast is untested.", caution=True)
    price, tests = scores["price"], counted(len(analysis.backtest.cutoffs), "past date")
    worse = (price["vs_naive"] or 0) > 1
    sentences = [
        f"Tested from {tests}, regions' price forecasts missed by {price['mape']:.1f}% on average{_against(price)}.",
        f"The 80% ranges held {price['cover80']:.0f}% of real prices, and the 95% ranges {price['cover95']:.0f}%.",
    ]
    if worse:
        sentences.append("So on this data, rely on the range more than on the central figure.")
    elif price["cover80"] < 70:
        sentences.append("So on this data the ranges have been too narrow.")
    if sales := scores.get("volume"):
        sentences.append(f"Sales forecasts missed by {sales['mape']:.1f}%{_against(sales)}.")
    return Finding("Trust", " ".join(sentences), caution=worse or price["cover80"] < 70)


def _own_scores(analysis: Analysis) -> dict[str, dict[str, Any]]:
    """By target."""
    if analysis.backtest is None:
        return {}
    own = analysis.backtest.summary().filter(pl.col("mape").is_finite(), model=analysis.forecast.model)
    return {score["target"]: score for score in own.to_dicts()}


def _against(score: dict[str, Any]) -> str:
    if not (ratio := score["vs_naive"]) or ratio == 1:
        return ""
    return f", {'against' if ratio < 1 else 'worse than the'} {score['mape'] / ratio:.1f}% for assuming no change"


def joined(items: list[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
