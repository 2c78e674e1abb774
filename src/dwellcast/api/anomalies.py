"""The `anomalies` verb."""

import math
from dataclasses import replace
from typing import Unpack

from dwellcast.api.sources import as_panel
from dwellcast.detection.detector import Detector
from dwellcast.detection.registry import DEFAULT, get_detector
from dwellcast.detection.result import Anomalies
from dwellcast.detection.thresholds import Fixed
from dwellcast.errors import DwellcastError
from dwellcast.reading.options import ReadOptions, Source
from dwellcast.reading.pipeline import load


def anomalies(
    *sources: Source, method: str | Detector = DEFAULT, threshold: float | None = None, **options: Unpack[ReadOptions]
) -> Anomalies:
    """Find the regions that behaved strangely, when, and how. `threshold` is the score above which to flag.

    The result's `to_polars()` has one row for each region, and `episodes()` has market-wide shocks and the rest.
    """
    detector = get_detector(method)
    if threshold is not None:
        if not 0 <= threshold < math.inf:
            raise DwellcastError(f"the threshold is {threshold:g}; it must be a score of zero or more.")
        detector = replace(detector, threshold=Fixed(score=threshold))
    return detector.detect(as_panel(load(*sources, **options).data))
