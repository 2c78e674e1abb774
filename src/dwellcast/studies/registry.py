"""Every study, by name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dwellcast.registry import by_name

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
    return by_name(
        study, {name: place for name, (place, _) in STUDIES.items()}, package="dwellcast.studies", noun="study"
    )
