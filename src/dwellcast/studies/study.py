"""What every study is: a frozen specification whose `run` returns the sections of a page."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Self

from dwellcast.data.panel import Panel
from dwellcast.data.sales import Sales
from dwellcast.report.study_page import Section
from dwellcast.studies.cells import Cells


@dataclass(frozen=True, kw_only=True)
class Study(ABC):
    """Subclasses are frozen dataclasses of settings, listed in `registry`.

    A setting that is a number, text, date, path or tuple of these can be given on the command line. The file or
    folder that a `Path` setting names counts as an input: it is hashed, and never overwritten.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    latex: ClassVar[bool] = False
    """Whether tables are always written as LaTeX too."""

    @abstractmethod
    def quick(self) -> Self:
        """The same study, cut down to a check that it runs."""

    @abstractmethod
    def run(self, data: Panel | Sales, cells: Cells) -> Iterable[Section]:
        """Do all slow work through `cells`. The first table of the first section is the headline."""
