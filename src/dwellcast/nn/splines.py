"""Uniform cubic B-splines in closed form, for NumPy and JAX arrays alike."""

from collections.abc import Callable
from typing import Any

BOUND = 3.0
"""The grid spans -BOUND to BOUND, which suits standardised inputs."""


def bump(offset: Any) -> Any:
    """The spline, `offset` knot steps from its centre."""
    distance = abs(offset)
    outer, inner = (2 - distance).clip(min=0), (1 - distance).clip(min=0)
    return (outer * outer * outer - 4 * inner * inner * inner) / 6


def spline_basis(x: Any, grid: int, bump: Callable[[Any], Any] = bump) -> list[Any]:
    """The `grid + 3` splines on `grid` equal intervals. All vanish three steps outside the grid."""
    position = (x + BOUND) * (grid / (2 * BOUND))
    return [bump(position - centre) for centre in range(-1, grid + 2)]
