"""Running a study, and what it leaves in its folder."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from plotly.graph_objects import Figure

from dwellcast import output
from dwellcast.charts.chart import Chart
from dwellcast.charts.style import titled
from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.reading import own_outputs
from dwellcast.report.study_page import Section, study_page
from dwellcast.result import Result, check_choice
from dwellcast.studies.cells import Cells
from dwellcast.studies.latex import to_latex
from dwellcast.studies.record import Record, named_files
from dwellcast.studies.study import Study

PAGE, RECORD, CELLS = "study.html", "record.json", "cells"
_TABLES = {
    "egcn": "counts errors flags other_price other_volume paired_tests placebo planted price price_all_years stability "
    "verdicts volume volume_all_years",
    "ex-kan": "diebold_mariano grid rmse scores table[1-8]_* tests",
    "reconstruction": "density mape observed_months pools relative same_rows scores smoothing",
}
"""What each study may write, so that a file in the way is refused before it runs. `write` checks every name again."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StudyResult(Result):
    title: str
    sections: tuple[Section, ...]
    record: Record
    inputs: tuple[Path, ...] = ()
    """The files that `write` refuses to replace."""
    resumed: int = 0
    """The cells that an earlier run had finished."""

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table, by the name of its file. The first is the headline."""
        return {name: table for section in self.sections for name, table in section.tables.items()}

    def to_polars(self) -> pl.DataFrame:
        """The headline table."""
        return next(iter(self.tables.values()))

    def plot(self, section: str | None = None) -> Figure:
        """The first figure of this section, or of the study."""
        figures = {each.title: each.titled_figures[0] for each in self.sections if each.figures}
        section = section or next(iter(figures), "")
        check_choice("section with a figure", section, list(figures))
        title, found = figures[section]
        drawn = found.figure() if isinstance(found, Chart) else Figure(found)
        return titled(drawn, title) if title else drawn

    def to_html(self) -> str:
        return study_page(self.title, self.sections, facts=self.record.facts(), quick=self.record.quick)

    def write(self, folder: output.PathLike, *, latex: bool = False) -> None:
        """Write the page, the record and each table. Nothing is replaced until everything has been written."""
        tables = {Path(folder, f"{name}.csv"): table for name, table in self.tables.items()}
        texts = {path.with_suffix(".tex"): to_latex(table) for path, table in tables.items() if latex}
        texts |= {Path(folder, PAGE): self.to_html(), Path(folder, RECORD): self.record.to_json()}
        own_outputs.check_replaceable([*tables, *texts], self.inputs, own_outputs.is_from_a_study)
        with ExitStack() as files:
            for path, text in texts.items():
                files.enter_context(output.atomic(path)).write_text(text, encoding="utf-8")
            for path, table in tables.items():
                output.write_table(table, files.enter_context(output.atomic(path)))

    def __repr__(self) -> str:
        return f"StudyResult({self.record.study}: {', '.join(self.tables)})"


def run_study(
    study: Study, data: Panel | Sales, *, folder: Path | None = None, quick: bool = False, inputs: Iterable[Path] = ()
) -> StudyResult:
    """Run the study as it is, keeping its cells under `folder`. `quick` only labels the result."""
    record, inputs = Record.of(study, data, quick=quick), (*inputs, *named_files(study))
    if folder:
        tables = [path for name in _TABLES.get(study.name, "").split() for path in folder.glob(f"{name}.csv")]
        own_outputs.check_replaceable([folder / PAGE, folder / RECORD, *tables], inputs, own_outputs.is_from_a_study)
    cells = Cells(folder and folder / CELLS / record.fingerprint)
    sections = tuple(study.run(data, cells))
    return StudyResult(title=study.title, sections=sections, record=record, inputs=inputs, resumed=cells.resumed)
