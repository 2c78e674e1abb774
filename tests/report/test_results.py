"""Every result plots, converts and displays itself."""

from dataclasses import dataclass
from html import unescape

import plotly.graph_objects as go
import polars as pl
import pytest

import dwellcast
from dwellcast import DwellcastError
from dwellcast.report.study_page import Section
from dwellcast.result import Result
from dwellcast.studies.study import Study

KINDS = [
    "Analysis",
    "Anomalies",
    "Backtest",
    "Bubbles",
    "Explanation",
    "Forecast",
    "Panel",
    "Reading",
    "Reconstruction",
    "Sales",
    "SimulatedSales",
]
KINDS += ["Simulation", "StudyResult", "UnitForecast", "Risk", "Exposure", "TrackRecord", "Valuation"]


@dataclass(frozen=True, kw_only=True)
class OneBar(Study):
    name = title = "one-bar"

    def quick(self):
        return self

    def run(self, data, cells):
        yield Section(title="Bar", figures=[go.Figure(go.Bar(y=[1]))], tables={"bar": pl.DataFrame({"y": [1]})})


@pytest.fixture(scope="module")
def results(market, homes):
    sales = homes.reading.data
    parts = [market, market.forecast, market.forecast.panel, market.anomalies, market.explanation, market.backtest]
    book = pl.DataFrame({"region": ["Boomtown"], "date": ["2010-01-01"], "price": [100], "balance": [90]})
    risk = dwellcast.risk(market.forecast.panel, model="naive", horizon=4, paths=1, book=book, track_record=True)
    parts += [market.bubbles, risk, risk.book, risk.track_record, dwellcast.value(sales)]
    parts += [homes.reading, sales, homes.units, dwellcast.forecast(sales, by="unit", model="naive")]
    parts += [dwellcast.simulate(regions=2, months=6, sales=kind) for kind in (False, True)]
    return {type(each).__name__: each for each in [*parts, dwellcast.study(OneBar(), market.forecast.panel)]}


def test_every_kind_of_result_has_a_plot_and_is_tried_here(results):
    assert {kind.__name__ for kind in Result.__subclasses__()} == set(KINDS) == set(results)


@pytest.mark.parametrize("kind", KINDS)
def test_a_result_plots_converts_and_displays(results, kind):
    result = results[kind]
    figure, table, frame, html = result.plot(), result.to_polars(), result.to_pandas(), result._repr_html_()
    assert any(len(trace.y) for trace in figure.data)
    assert (list(frame.columns), len(frame)) == (table.columns, len(table))
    assert 2 <= html.count("<tr>") <= 11
    for text in (html, str(figure.to_dict())):
        assert not any(markup in text for markup in ("</script>", "<i>sales", "<u>won"))


def test_a_plot_draws_the_region_and_the_target_that_are_named(results, hostile):
    forecast = results["Forecast"]
    figure = forecast.plot(hostile, target="volume")
    lines = {trace.meta: trace.y for trace in figure.data}
    assert lines["volume_past"] == pytest.approx(forecast.panel.volume[0])
    assert lines["volume_hi80"][1:] == pytest.approx(forecast.columns["volume_hi80"][0])
    assert unescape(figure.layout.title.text) == f"Number of sales: {hostile}"
    assert forecast.plot().layout.title.text == "Price (GBP): the whole market"
    assert [trace.name for trace in forecast.panel.plot("boomtown", "Region 05").data] == ["Boomtown", "Region 05"]
    assert "Boomtown" in results["Anomalies"].plot().layout.title.text

    parts = results["Explanation"].contributions.filter(region="Boomtown")
    assert results["Explanation"].plot("Boomtown").data[-1].y == pytest.approx(parts["change"].to_list())
    units = results["UnitForecast"].to_polars()
    assert results["UnitForecast"].plot(units["unit"][-1]).data[-1].y == pytest.approx(units["price"][-12:].to_list())


@pytest.mark.parametrize(
    ("kind", "which", "options", "advice"),
    [
        ("Forecast", ["Boomton"], {}, "Did you mean: Boomtown"),
        ("Backtest", [], {"target": "rent"}, "Choose from price, volume"),
        ("Explanation", [], {"direction": "P"}, "Choose from P<-P"),
        ("Reconstruction", ["Block 3"], {}, "Some are: .*Block 3"),
        ("StudyResult", ["Pie"], {}, "Choose from Bar"),
    ],
)
def test_a_wrong_name_gets_advice(results, kind, which, options, advice):
    with pytest.raises(DwellcastError, match=advice):
        results[kind].plot(*which, **options)
