"""The page that `explain` writes."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from dwellcast.charts import responses
from dwellcast.explanation.regimes import STEADY
from dwellcast.explanation.result import CAUTION, Explanation
from dwellcast.forecasting.predictor import CAUSES, POINTS
from dwellcast.report.page import render
from dwellcast.report.study_page import Section

_MOST_REGIONS = 5


def explanation_page(explanation: Explanation) -> str:
    names = [explanation.panel.shown_names[row] for row in explanation.rows]
    subject = "; ".join(names) if len(names) <= _MOST_REGIONS else f"{len(names):,} regions"
    return render(
        "explanation.html.j2",
        basic=True,
        title=f"Behind the forecast: {subject}",
        sections=list(_sections(explanation)),
    )


def _sections(explanation: Explanation) -> Iterator[Section]:
    noun, horizons = explanation.panel.frequency.noun, explanation.key_horizons
    parts = explanation.contributions if len(explanation.rows) <= _MOST_REGIONS else None
    yield Section(
        title="In short",
        text="\n\n".join([*explanation.lines(), CAUTION]),
        figures=[]
        if parts is None
        else [responses.contribution_chart(part, CAUSES, noun) for part in parts.partition_by("region")],
    )
    summary, lags = explanation.summary(), explanation.by_lag()
    for direction in summary["direction"].unique(maintain_order=True):
        rows = summary.filter(direction=direction)
        shown = rows.filter(pl.col("horizon").is_in(horizons)).drop("direction", "lower_quartile", "upper_quartile")
        yield Section(
            title=responses.direction_title(direction),
            figures=[responses.response_chart(rows, noun), responses.lag_chart(lags.filter(direction=direction), noun)],
            tables={f"Percent change for a 1% rise in the last three {noun}s": shown},
        )
    regimes = explanation.regimes.filter(direction=explanation.directions[min(1, len(explanation.fitted.targets) - 1)])
    if len(regimes):
        yield Section(
            title="By the state of the market",
            text="The response at past origins. Prices are low or high beyond the panel's 10th and 90th percentiles, "
            f"and the market is steady within {STEADY:.0%} of a year earlier.",
            tables={responses.direction_title(regimes["direction"][0]): regime_medians(regimes)},
        )
    if (curves := explanation.curves) is not None:
        straight = "Validation found no use for the splines, so only the linear path is at work. "
        yield Section(
            title="The learned curves",
            text=f"{straight * (curves.edges is None)}The percent change in the price forecast at the last horizon as "
            "one input moves, in standard deviations, and the others stay at zero.",
            figures=[responses.curves_chart(curves.names, POINTS, [curves.effect.tolist()])],
        )
        if curves.edges is not None:
            text = "The curves on the edges from each input, without any linear path."
            yield Section(
                title="The splines",
                text=text,
                figures=[responses.curves_chart(curves.names, POINTS, curves.edges.tolist())],
            )


def regime_medians(regimes: pl.DataFrame) -> pl.DataFrame:
    """One direction's median response: a row for each regime, and a column for each horizon."""
    named = regimes.with_columns(horizon=pl.format("{} ahead", "horizon"))
    return named.pivot("horizon", index=["by", "regime"], values="median")
