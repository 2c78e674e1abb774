"""Many rows of numbers, in a form that a browser loads at once and decodes a row at a time. common.js reads it."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float


class Packed(NamedTuple):
    spans: dict[str, list[int]]
    """Where each grid starts and ends within a row."""
    text: str
    """A line of base64 for each row, of little-endian 32-bit floats."""


def pack(grids: Mapping[str, Float[np.ndarray, "row _"]]) -> Packed:
    ends = np.cumsum([grid.shape[1] for grid in grids.values()]).tolist()
    spans = {name: [end - grid.shape[1], end] for (name, grid), end in zip(grids.items(), ends, strict=True)}
    rows = np.hstack(list(grids.values()), dtype="<f4")
    return Packed(spans, b"\n".join(b64encode(row.tobytes()) for row in rows).decode())
