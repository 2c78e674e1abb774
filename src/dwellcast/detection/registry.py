"""Every detector, by name. A detector's module is imported when it is asked for."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from dwellcast.errors import DwellcastError

if TYPE_CHECKING:
    from dwellcast.detection.detector import Detector

DEFAULT = "egcn"
DETECTORS = {
    "egcn": "egcn:Egcn",
    "egcn-paper": "autoencoders:EgcnPaper",
    "gae": "autoencoders:Gae",
    "gat": "autoencoders:Gat",
    "graphsage": "autoencoders:GraphSage",
    "gcn": "autoencoders:Gcn",
    "gta": "autoencoders:Gta",
    "mtgnn": "autoencoders:Mtgnn",
    "z-score": "z_score:ZScore",
}


def get_detector(method: str | Detector) -> Detector:
    """The detector of this name with its default settings. A detector is returned as it is."""
    if not isinstance(method, str):
        return method
    place = DETECTORS.get(method.strip().lower())
    if place is None:
        raise DwellcastError(f'there is no method called "{method}". Choose from {", ".join(DETECTORS)}.')
    return resolve_name(f"dwellcast.detection.{place}")()
