"""Every study, by name. A study's module is imported when it is asked for."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from dwellcast.errors import DwellcastError

if TYPE_CHECKING:
    from dwellcast.studies.study import Study

STUDIES = {
    "egcn": ("egcn.recipe:EgcnStudy", "Compare anomaly detectors, and forecast their clusters apart."),
    "ex-kan": ("ex_kan.recipe:ExKanStudy", "Compare EX-KAN with other networks, and read its elasticities."),
    "reconstruction": ("reconstruction.recipe:ReconstructionStudy", "Compare ways to fill the gaps between sales."),
}
"""Where each study's class is, and a line of help."""


def get_study(study: str | Study) -> Study:
    """The study of this name with its default settings. A study is returned as it is."""
    if not isinstance(study, str):
        return study
    if study not in STUDIES:
        raise DwellcastError(f'there is no study called "{study}". Choose from {", ".join(STUDIES)}.')
    return resolve_name(f"dwellcast.studies.{STUDIES[study][0]}")()
