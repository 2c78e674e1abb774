"""Coasts and borders from Natural Earth, which is in the public domain. scripts/bundle_outlines.py makes the file."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import polars as pl
from jaxtyping import Float

FILE = Path(__file__).parent / "bundled/outlines.parquet"
STEPS_PER_DEGREE = 400
"""The file holds each ring as whole steps from one point to the next."""
Box = Float[np.ndarray, "corner=2 lon_lat=2"]


def outlines(box: Box, *, lakes: bool = False, grain: float = 0) -> Float[np.ndarray, "point lon_lat=2"]:
    """The land or the lakes within a box, as rings with a row of NaN after each. Detail under `grain` degrees goes."""
    parts = [np.empty((0, 2))]
    places = pl.col("lon", "lat").list.eval(pl.element().cast(pl.Int64).cum_sum() / STEPS_PER_DEGREE)
    reaching = [
        (pl.col(axis).list.max() >= low) & (pl.col(axis).list.min() <= high)
        for axis, (low, high) in zip(("lon", "lat"), box.T, strict=True)
    ]
    rings = pl.read_parquet(FILE).filter(lake=lakes).select(places).filter(reaching)
    for lon, lat in zip(rings["lon"], rings["lat"], strict=True):
        ring = np.column_stack([lon, lat])
        ring = np.clip(ring, *box)
        cells = np.floor(ring / max(grain, 1 / STEPS_PER_DEGREE))
        ring = ring[(cells != np.roll(cells, 1, 0)).any(1)]
        if len(ring) > 2:
            parts += [ring, ring[:1], np.full((1, 2), np.nan)]
    return np.vstack(parts)
