"""The sentences and figures that open the report."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dwellcast.forecasting.totals import weighting
from dwellcast.report.outlook import dangers, news, track_record
from dwellcast.report.outlook.parts import RANKED_YEARS, Parts
from dwellcast.report.outlook.periods import last_period, when, year_end
from dwellcast.report.outlook.unusual import episodes, groups
from dwellcast.wording import chance, counted, higher, in_prose, money, signed, symbol

_NAMED = 2
_FLAT = 0.005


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
    change = market.year_ahead("change")[0]
    move = "change little" if abs(change) < _FLAT else f"{'rise' if change > 0 else 'fall'} {abs(change):.1%}"
    return f"{subject} are forecast to {move} by {year_end(market)}"


def findings(analysis: Parts) -> list[Finding]:
    parts = (_market, _regions, _trust, _dangers, _news, _unusual)
    return [finding for part in parts if (finding := part(analysis))]


def key_figures(analysis: Parts) -> list[KeyFigure]:
    """Where prices are heading, how sure that is, what could go wrong and what changed."""
    market, trend, least = analysis.totals, analysis.trends["totals"], analysis.forecast.least_chance
    before = f"after {signed(trend.past[0])} in the past year" if np.isfinite(trend.past[0]) else "from now"
    span = f"80% range: {signed(trend.low[0])} to {signed(trend.high[0])}"
    figures = [
        KeyFigure(f"Price by {year_end(market)}", signed(market.year_ahead("change")[0]), before),
        KeyFigure("Chance of a fall", chance(market.year_ahead("chance_below_today")[0], least), span),
    ]
    if dangers.can_be_told(analysis.risk):
        worst = signed(-analysis.risk.of_totals.worst_1_in_20[0])
        figures.append(KeyFigure("1-in-20 low point", worst, f"at any time to {last_period(market)}"))
    if (changes := analysis.changes) and (step := changes.step) is not None:
        label = f"Revised since {when(changes.panel, changes.known - 1)}"
        note = f"the forecast for {when(changes.panel, changes.panel.length + step)}"
        figures.append(KeyFigure(label, signed(changes.of_market(step)["change"]), note))
    return figures


def sales_outlook(analysis: Parts) -> str | None:
    """The market's sales in the coming year, with the regions and the dates of the counts behind them."""
    market, panel, change = analysis.totals, analysis.forecast.panel, analysis.trends["totals"].volume[0]
    if market.panel.volume is None or np.isnan(total := market.columns["volume"][0, : market.ahead].sum()):
        return None
    covered = int(np.isfinite(analysis.forecast.year_ahead("volume")).sum())
    where = f"all {covered:,}" if covered == len(panel.regions) else f"{covered:,} of the {len(panel.regions):,}"
    latest = when(panel, int(np.flatnonzero(np.isfinite(market.panel.volume[0]))[-1]))
    compared = f", {signed(change)} on a year earlier" if np.isfinite(change) else ""
    return (
        f"{money(round(total), None)} sales are forecast in the {counted(market.ahead, panel.frequency.noun)} to "
        f"{year_end(market)}{compared}. They cover {where} regions, from counts up to {latest}."
    )


def _market(analysis: Parts) -> Finding:
    market, panel = analysis.totals, analysis.forecast.panel
    today, change = market.year_ahead("underlying_price")[0], market.year_ahead("change")[0]
    unit = f" (in {panel.currency})" if panel.currency and not symbol(panel.currency) else ""
    where = f"in {panel.shown_names[0]}"
    if len(panel.regions) > 1:
        where = f"of the whole market (the regions' mean, {weighting(panel)})"
    sentences = [
        f"The underlying price {where} is {money(today, panel.currency)}{unit}. It is forecast to be "
        f"{higher(change)} in {year_end(market)}, at {money(today * (1 + change), panel.currency)}."
    ]
    if market.horizon > market.ahead:
        sentences.append(f"In {last_period(market)} it is {higher(market.columns['change'][0, -1])} than now.")
    if panel.scenario:
        sentences.append(f"This supposes the path that was given for {in_prose(list(panel.scenario))}.")
    return Finding("Outlook", " ".join(sentences))


def _regions(analysis: Parts) -> Finding | None:
    forecast, rows = analysis.forecast, analysis.ranked
    if len(rows) < 2:
        return None
    current, change, count = forecast.by_change(), forecast.year_ahead("change"), min(_NAMED, len(rows) // 2)
    strongest, weakest = (
        in_prose([f"{forecast.panel.shown_names[row]} ({signed(change[row])})" for row in chosen])
        for chosen in (rows[:count], rows[::-1][:count])
    )
    falling = int((forecast.year_ahead("chance_below_today")[current] > 0.5).sum())
    share = "All" if falling == len(current) else f"{falling:,} of the" if falling else "None of the"
    priced = " priced in the last year" * (len(current) < len(change))
    among = f"Of those with {RANKED_YEARS} years of prices, the" if len(rows) < len(current) else "The"
    return Finding(
        "Regions",
        f"{share} {len(current):,} regions{priced} {'are' if falling > 1 else 'is'} more likely than not to fall. "
        f"The median change is {signed(float(np.median(change[current])))}. "
        f"{among} strongest {'are' if count > 1 else 'is'} {strongest}, and the weakest {weakest}.",
    )


def _trust(analysis: Parts) -> Finding:
    forecast, sentences = analysis.forecast, []
    if score := track_record.scores_ahead(analysis, "price").get(forecast.model):
        assert analysis.backtest is not None
        whose = "a region's" if len(forecast.panel.regions) > 1 else "the"
        sentences.append(
            f"Tested from {counted(len(analysis.backtest.cutoffs), 'past date')}, {whose} price "
            f"{track_record.distance(analysis, score)} was missed by {score['mape']:.1f}% on average"
            f"{track_record.against_no_change(score)}. The 80% ranges held {score['cover80']:.0f}% of prices."
        )
    warnings = [track_record.warning(score) if score else "The history is too short to test on, so this is untested."]
    if not dangers.can_be_told(analysis.risk):
        warnings.append(f"So few years may hold no downturn, so no chance is put below {forecast.least_chance:.0%}.")
    return Finding("How sure", " ".join(filter(None, sentences + warnings)), caution=any(warnings))


def _dangers(analysis: Parts) -> Finding:
    bubbles = dangers.bubbles_sentence(analysis.bubbles) if analysis.bubbles else ""
    return Finding("What could go wrong", " ".join(filter(None, [dangers.downside_sentence(analysis.risk), bubbles])))


def _news(analysis: Parts) -> Finding | None:
    if (changes := analysis.changes) is None:
        return None
    sentences = [news.how_it_did(changes), news.how_it_moved(changes)]
    if changes.step is not None and len(rows := news.movers(analysis)[:_NAMED]):
        change, names = changes.of_regions(changes.step)["change"], changes.panel.shown_names
        sentences.append(f"It moved most in {in_prose([f'{names[row]} ({signed(change[row])})' for row in rows])}.")
    return Finding("What changed", " ".join(sentences))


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
            f"No single region is out of step with its neighbours now. In the past, {counted(flagged, 'region')} had "
            f"an episode; {which} was in {name} ({worst.what.lower()}, {worst.dates})."
        ]
    else:
        sentences = ["No single region is out of step with its neighbours, now or in the past."]
    for name, _, each in [group for group in groups(found) if group.episode.ongoing][:1]:
        sentences.append(f"Together, {name} have been in a {each.what.lower()} {each.dates} ({each.size}).")
    shocks = [each for each in every if each.row is None and each.ongoing]
    sentences += [f"The whole market has been in a {each.what.lower()} {each.dates} ({each.size})." for each in shocks]
    return Finding("Unusual", " ".join(sentences))
