"""What `.plot()` draws for each kind of result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import plotly.graph_objects as go
import polars as pl

from dwellcast.data.panel import Panel
from dwellcast.detection.result import Anomalies
from dwellcast.errors import DwellcastError
from dwellcast.evaluation.backtest import Backtest
from dwellcast.explanation.result import Explanation
from dwellcast.forecasting.result import Forecast
from dwellcast.reading.account import Reading
from dwellcast.reading.text import listed
from dwellcast.reconstruction.result import Reconstruction
from dwellcast.report import charts, series_charts, unusual
from dwellcast.report.explanation_page import contribution_chart
from dwellcast.report.sizes import by_size
from dwellcast.report.style import COLOURS, DASHES, figure, plain, tint
from dwellcast.result import Result

_MOST_LINES, _MOST_SCORES = 5, 15
_YEARS = 10
_NOUNS = {"price": "Price", "volume": "Number of sales"}


def plot(result: Result, *which: str, **options: Any) -> go.Figure:
    """By the name of the result's class, since some of those lie in layers above this one."""
    return next(PLOTS[kind.__name__] for kind in type(result).__mro__ if kind.__name__ in PLOTS)(
        result, *which, **options
    )


def _panel(panel: Panel, *regions: str, target: str = "price") -> go.Figure:
    """These regions, or the largest few."""
    _check("target", target, panel.targets)
    rows, days = panel.rows_of(regions) if regions else by_size(panel)[:_MOST_LINES], series_charts.days(panel.periods)
    traces = [
        series_charts.observed({target: getattr(panel, target)[row]}, target, days, name=plain(panel.shown_names[row]))
        for row in rows
    ]
    for number, line in enumerate(traces):
        line.update(line_dash=DASHES[number % len(DASHES)], showlegend=True)
    return _titled(series_charts.over_time(traces, panel, target), _measure(panel, target))


def _forecast(forecast: Forecast, region: str | None = None, *, target: str = "price") -> go.Figure:
    """This region or group; or else the whole market, if it was forecast, or the largest region."""
    panel, totals = forecast.panel, forecast.totals
    _check("target", target, panel.targets)
    if totals and (region is None or (region in totals.panel.regions and region not in panel.regions)):
        return _forecast(totals, region or totals.panel.regions[0], target=target)
    row = by_size(panel)[0] if region is None else panel.rows_of([region])[0]
    chart = series_charts.fan_chart(forecast, row, target, _YEARS * panel.frequency.per_year)
    return _titled(chart, f"{_measure(panel, target)}: {panel.shown_names[row]}")


def _unit_forecast(result: Any, unit: str | None = None) -> go.Figure:
    table = result.to_polars()
    rows = table.filter(**table.select("unit", "region").row(_unit_row(table, unit), named=True))
    lines = {name: rows[name].to_numpy() for name in rows.columns if name.startswith("price")}
    days = series_charts.days(rows["period"].to_numpy())
    traces = [edge for p in (95, 80) for edge in series_charts.band(lines, "price", p, days, tint(COLOURS[0], 0.15))]
    line = series_charts.trace(lines, "price", days, name="Forecast", mode="lines+markers", line_color=COLOURS[0])
    axis = series_charts.amounts(result.regional and result.regional.panel.currency)
    return _titled(figure(*traces, line, yaxis=axis, hovermode="x unified"), f"Price: {rows['unit'][0]}")


def _reconstruction(found: Reconstruction, unit: str | None = None) -> go.Figure:
    """This unit, or a typical one."""
    units = found.history.units
    row = series_charts.typical_unit(found) if unit is None else _unit_row(units, unit)
    return _titled(series_charts.unit_chart(found, row), units["unit"][row])


def _explanation(explanation: Explanation, region: str | None = None, *, direction: str | None = None) -> go.Figure:
    """A region's contributions; or the response by horizon, of one direction with its spread or else of all."""
    noun = explanation.panel.frequency.noun
    if region is not None:
        row = explanation.panel.rows_of([region])[0]
        if (parts := explanation.contributions) is None or row not in explanation.rows:
            raise DwellcastError(f"there are no contributions for {region}. Explain that region with the ex-kan model.")
        chart = contribution_chart(parts.filter(region=explanation.panel.regions[row]), noun)
        return _titled(chart, f"{explanation.panel.shown_names[row]}: what drives the forecast")
    summary = explanation.summary()
    if direction is not None:
        _check("direction", direction, explanation.directions)
        return _titled(
            charts.response_chart(summary.filter(direction=direction), noun), charts.direction_title(direction)
        )
    rows = summary.with_columns(line=pl.Series([charts.direction_title(name) for name in summary["direction"]]))
    chart = charts.lines_chart(rows, "horizon", "median", x_title=f"{noun}s ahead", y_title="% for 1%")
    return _titled(chart, f"Response to a 1% rise in the last three {noun}s")


def _anomalies(found: Anomalies, region: str | None = None) -> go.Figure:
    """This region against its neighbours, or the strangest. For a method that finds no such gap, the top scores."""
    panel, table = found.panel, found.to_polars().head(_MOST_SCORES)
    if found.scores.gaps:
        row = panel.rows_of([region or table["region"][0]])[0]
        chart = unusual.gap_chart(found, row)
        return _titled(chart, f"{_NOUNS[chart.layout.meta['target']]}: {panel.shown_names[row]} against its neighbours")
    if region is not None:
        return _panel(panel, region)
    names = [plain(panel.shown_names[row]) for row in panel.rows_of(table["region"])]
    chart = figure(go.Bar(x=names, y=table["score"].to_list()), y="score", xaxis_type="category")
    return _titled(chart.add_hline(found.threshold, line_dash="dot"), f"The highest scores by {found.method}")


def _backtest(backtest: Backtest, *, target: str = "price") -> go.Figure:
    scores = backtest.to_polars()
    _check("target", target, scores["target"].unique(maintain_order=True).to_list())
    return _titled(
        charts.error_chart(scores.filter(target=target), "period"), f"{_NOUNS[target]}: error in the backtest"
    )


def _reading(reading: Reading, *regions: str, **options: Any) -> go.Figure:
    return reading.data.plot(*regions, **options)


def _study(result: Any, section: str | None = None) -> go.Figure:
    """The first figure of this section, or of the study."""
    figures = {each.title: each.figures[0] for each in result.sections if each.figures}
    section = section or next(iter(figures), "")
    _check("section with a figure", section, list(figures))
    return go.Figure(figures[section])


def _unit_row(units: pl.DataFrame, unit: str | None) -> int:
    if unit is None:
        return 0
    if (row := units["unit"].index_of(unit)) is None:
        names = units["unit"].unique(maintain_order=True)
        close = names.filter(names.str.contains(unit, literal=True))
        raise DwellcastError(
            f'there is no unit called "{unit}". Some are: {listed(close if len(close) else names, 5, "; ")}'
        )
    return row


def _check(noun: str, given: str, choices: list[str] | tuple[str, ...]) -> None:
    if given not in choices:
        raise DwellcastError(f"there is no {noun} {given!r} to plot. Choose from {', '.join(choices) or 'none'}.")


def _measure(panel: Panel, target: str) -> str:
    return _NOUNS[target] + (f" ({panel.currency})" if target == "price" and panel.currency else "")


def _titled(chart: go.Figure, title: str) -> go.Figure:
    """The legend goes below, where it cannot run into the title however many rows it takes."""
    legend, margin = {"yref": "container", "y": 0.01}, {"t": 48, "l": 16, "r": 24, "b": 16}
    return chart.update_layout(title_text=plain(title), height=420, legend=legend, margin=margin)


PLOTS: dict[str, Callable[..., go.Figure]] = {
    "Analysis": lambda analysis, *which, **options: _forecast(analysis.forecast, *which, **options),
    "Anomalies": _anomalies,
    "Backtest": _backtest,
    "Explanation": _explanation,
    "Forecast": _forecast,
    "Panel": _panel,
    "Reading": _reading,
    "Reconstruction": _reconstruction,
    "Sales": lambda sales, *which, **options: _panel(sales.to_panel(), *which, **options),
    "SimulatedSales": lambda simulated, *which, **options: simulated.sales.plot(*which, **options),
    "Simulation": lambda simulated, *which, **options: _panel(simulated.panel, *which, **options),
    "StudyResult": _study,
    "UnitForecast": _unit_forecast,
}
