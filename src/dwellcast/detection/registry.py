"""Every detector, by name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dwellcast.registry import by_name

if TYPE_CHECKING:
    from dwellcast.detection.detector import Detector

DEFAULT = "egcn"
DETECTORS = {
    "egcn": "egcn.detector:Egcn",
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
    return by_name(method, DETECTORS, package="dwellcast.detection", noun="method")
