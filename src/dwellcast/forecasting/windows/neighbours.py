"""The mean of each region's nearest neighbours."""

import numpy as np
from jaxtyping import Bool, Float

from dwellcast.data.geography import on_sphere


def neighbour_mean(
    coordinates: Float[np.ndarray, "region 2"] | None,
    eligible: Bool[np.ndarray, "region target"],
    values: Float[np.ndarray, "region target period"],
    present: Bool[np.ndarray, "region target period"],
    most: int,
) -> tuple[Float[np.ndarray, "region target period"], Bool[np.ndarray, "region target period"]]:
    """The mean over the nearest other eligible regions that are present, and where there was at least one."""
    total, count = np.zeros(values.shape), np.zeros(values.shape, np.int8)
    if coordinates is not None:
        from scipy.sparse import csr_array
        from scipy.spatial import KDTree

        points = on_sphere(coordinates)
        placed = np.flatnonzero(np.isfinite(points).all(1))
        for target in range(values.shape[1]):
            pool = placed[eligible[placed, target]]
            if len(pool) < 2:
                continue
            nearest = pool[KDTree(points[pool]).query(points[placed], min(most + 1, len(pool)))[1]]
            others = nearest != placed[:, None]
            row, rank = np.nonzero(others & (others.cumsum(1) <= most))
            links = csr_array((np.ones(len(row), np.int8), (placed[row], nearest[row, rank])), (len(values),) * 2)
            total[:, target] = links @ (values[:, target] * present[:, target])
            count[:, target] = links @ present[:, target]
    return total / np.maximum(count, 1), count > 0
