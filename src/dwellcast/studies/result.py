"""Running a study, and what it leaves in its folder."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from plotly.graph_objects import Figure

from dwellcast import output
from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.report.study_page import Section, study_page
from dwellcast.result import Result, check_choice
from dwellcast.studies.cells import Cells
from dwellcast.studies.latex import to_latex
from dwellcast.studies.record import Record, named_files
from dwellcast.studies.study import Study

PAGE, RECORD, CELLS = "study.html", "record.json", "cells"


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
        figures = {each.title: each.figures[0] for each in self.sections if each.figures}
        section = section or next(iter(figures), "")
        check_choice("section with a figure", section, list(figures))
        return Figure(figures[section])

    def to_html(self) -> str:
        return study_page(self.title, self.sections, facts=self.record.facts(), quick=self.record.quick)

    def write(self, folder: output.PathLike, *, latex: bool = False) -> None:
        """Write the page, the record and each table."""
        tables = {Path(folder, f"{name}.csv"): table for name, table in self.tables.items()}
        texts = {path.with_suffix(".tex"): to_latex(table) for path, table in tables.items() if latex}
        texts |= {Path(folder, PAGE): self.to_html(), Path(folder, RECORD): self.record.to_json()}
        for path in (*tables, *texts):
            output.check_target(path, self.inputs)
        for path, table in tables.items():
            output.write_table(table, path)
        for path, text in texts.items():
            with output.atomic(path) as temporary:
                temporary.write_text(text, encoding="utf-8")

    def __repr__(self) -> str:
        return f"StudyResult({self.record.study}: {', '.join(self.tables)})"


def run_study(
    study: Study, data: Panel | Sales, *, folder: Path | None = None, quick: bool = False, inputs: Iterable[Path] = ()
) -> StudyResult:
    """Run the study as it is, keeping its cells under `folder`. `quick` only labels the result."""
    record, inputs = Record.of(study, data, quick=quick), (*inputs, *named_files(study))
    if folder:
        for name in (PAGE, RECORD):
            output.check_target(folder / name, inputs)
    cells = Cells(folder and folder / CELLS / record.fingerprint)
    sections = tuple(study.run(data, cells))
    return StudyResult(title=study.title, sections=sections, record=record, inputs=inputs, resumed=cells.resumed)
