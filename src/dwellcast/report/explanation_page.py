"""The page that `explain` writes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from dwellcast.charts import over_time, responses
from dwellcast.charts.style import NOUNS
from dwellcast.explanation.regimes import STEADY
from dwellcast.explanation.result import CAUTION, MOST_NAMED, Explanation
from dwellcast.forecasting.predictor import CAUSES, POINTS, Curves
from dwellcast.report import sensitivities
from dwellcast.report.page import render
from dwellcast.report.sensitivities import percent
from dwellcast.report.study_page import Section
from dwellcast.wording import counted, money, signed


@dataclass(frozen=True, kw_only=True, eq=False)
class _Part(Section):
    """Its tables are under their headings."""

    small: bool = False
    """Whether its charts are many and small."""


def explanation_page(explanation: Explanation) -> str:
    names = [explanation.panel.shown_names[row] for row in explanation.rows]
    subject = "; ".join(names) if len(names) <= MOST_NAMED else f"{len(names):,} regions"
    return render(
        "explanation.html.j2",
        basic=True,
        title=f"Behind the forecast: {subject}",
        sections=list(_sections(explanation)),
    )


def _sections(explanation: Explanation) -> Iterator[_Part]:
    yield _in_short(explanation)
    if explanation.what_if is not None:
        yield _what_if(explanation, explanation.what_if)
    yield from _responses(explanation)
    regimes = explanation.regimes.filter(direction=explanation.directions[min(1, len(explanation.fitted.targets) - 1)])
    if len(regimes):
        yield _Part(
            title="By the state of the market",
            text="The response at past origins. Prices are low or high beyond the panel's 10th and 90th percentiles, "
            f"and the market is steady within {STEADY:.0%} of a year earlier.",
            tables={responses.direction_title(regimes["direction"][0]): _regimes(regimes, explanation)},
        )
    if explanation.lessons:
        year = explanation.fitted.facts["kan_vintage"]
        yield _Part(
            title="What the pretrained KAN has learned",
            text=f"Its {year:.0f} weights were trained on other markets' prices from before that year. Each chart "
            "shows what they forecast after made-up histories that differ in one way, and otherwise grew steadily.",
            figures={
                lesson.title: responses.lesson_chart(lesson.past, lesson.growth) for lesson in explanation.lessons
            },
        )
    if explanation.curves is not None:
        yield from _curves(explanation.curves)


def _in_short(explanation: Explanation) -> _Part:
    parts = explanation.contributions if len(explanation.rows) <= MOST_NAMED else None
    noun = explanation.panel.frequency.noun
    return _Part(
        title="In short",
        text="\n\n".join([*explanation.lines(), f"{sensitivities.finding(explanation)} {CAUTION}"]),
        figures={
            f"{name}: what drives the forecast": responses.contribution_chart(part, CAUSES, noun)
            for name, part in ({} if parts is None else _by_name(parts)).items()
        },
    )


def _by_name(table: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Each region's rows. Where regions share a name, they go by their codes."""
    key = "name" if "name" in table and table["name"].n_unique() == table["region"].n_unique() else "region"
    return {part[key][0]: part for part in table.partition_by("region")}


def _what_if(explanation: Explanation, compared: pl.DataFrame) -> _Part:
    panel, parts = explanation.panel, _by_name(compared) if len(explanation.rows) <= MOST_NAMED else {}
    parts = parts or {"The mean of the regions": compared.group_by("period").agg(pl.selectors.float().mean())}
    figures, rows = {}, []
    for name, part in parts.items():
        part = part.sort("period")
        for target in (target for target in explanation.fitted.targets if part[target].count()):
            unit = panel.currency if target == "price" else None
            before, after = part[target].to_numpy(), part[f"{target}_what_if"].to_numpy()
            series = [("As forecast", before), ("With the change", after)]
            figures[f"{name}: {NOUNS[target].lower()}"] = over_time.series_chart(
                series, target, part["period"].to_numpy(), unit
            ).update_layout(height=260)
            change = signed(after[-1] / before[-1] - 1) if before[-1] else ""
            rows.append((name, NOUNS[target], money(before[-1], unit), money(after[-1], unit), change))
    table = pl.DataFrame(rows, ["Region", "Forecast of", "Before", "After", "Difference"], orient="row")
    end = panel.label(panel.length + explanation.fitted.horizon - 1)
    return _Part(title=f"With {explanation.supposing}", figures=figures, tables={f"The forecast for {end}": table})


def _responses(explanation: Explanation) -> Iterator[_Part]:
    noun, summary, lags = explanation.panel.frequency.noun, explanation.summary(), explanation.by_lag()
    for direction in (name for name in explanation.directions if name in summary["direction"]):
        rows, title = summary.filter(direction=direction), responses.direction_title(direction)
        if all(map(sensitivities.is_nil, rows.to_dicts())):
            yield _Part(title=title, text="The model has found no such effect.")
            continue
        shown = rows.filter(pl.col("horizon").is_in(explanation.key_horizons)).to_dicts()
        yield _Part(
            title=title,
            figures={
                "By horizon": responses.response_chart(rows, noun),
                f"By lag, one past {noun} at a time": responses.lag_chart(lags.filter(direction=direction), noun),
            },
            tables={f"For a 1% rise in the last three {noun}s": pl.DataFrame([_worded(row, noun) for row in shown])},
        )


def _worded(row: dict[str, Any], noun: str) -> dict[str, str]:
    """A row of the summary, under headings that a reader knows."""
    cells = {"Ahead": counted(row["horizon"], noun), "Response": percent(row["median"])}
    if "stable" in row:
        cells["It is"] = "settled" if row["stable"] else "not settled"
        cells["Across refits"] = f"{percent(row['seed_low'])} to {percent(row['seed_high'])}"
    if row["count"] > 1:
        cells["Middle half of regions"] = f"{percent(row['lower_quartile'])} to {percent(row['upper_quartile'])}"
        cells["Positive in"] = f"{row['positive_share']:.0%} of regions"
    return cells


def _regimes(regimes: pl.DataFrame, explanation: Explanation) -> pl.DataFrame:
    """One direction's median response: a row for each state, and a column for each horizon."""
    cells = {
        "State": responses.state_names(regimes),
        "ahead": [f"{counted(step, explanation.panel.frequency.noun)} ahead" for step in regimes["horizon"]],
        "response": list(map(percent, regimes["median"])),
    }
    return pl.DataFrame(cells).pivot("ahead", index="State", values="response")


def _curves(curves: Curves) -> Iterator[_Part]:
    def charts(lines: Any) -> dict[str, Any]:
        return dict(zip(curves.names, responses.curve_charts(POINTS, lines), strict=True))

    yield _Part(
        title="The curves fitted to these regions",
        text="The percent change in the price forecast at the last horizon as one input moves, in standard deviations, "
        "and the others stay at zero." + " No splines were fitted, so each is straight." * (curves.edges is None),
        figures=charts(curves.effect[None]),
        small=True,
    )
    if curves.edges is not None:
        text = "The curves on the edges from each input, without any linear path."
        yield _Part(title="The splines", text=text, figures=charts(curves.edges), small=True)
