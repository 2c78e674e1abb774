"""Distances between latitudes and longitudes."""

import numpy as np
from jaxtyping import Float

EARTH_KM = 6371.0088


def haversine(a: Float[np.ndarray, "a 2"], b: Float[np.ndarray, "b 2"]) -> Float[np.ndarray, "a b"]:
    """Kilometres between latitudes and longitudes in degrees."""
    return kilometres(np.sqrt(np.maximum(2 - 2 * on_sphere(a) @ on_sphere(b).T, 0)))


def on_sphere(coordinates: Float[np.ndarray, "point 2"]) -> Float[np.ndarray, "point 3"]:
    """Unit vectors, among which the nearest in a straight line is the nearest on the ground."""
    lat, lon = np.radians(coordinates).T
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=1)


def kilometres(chord: np.ndarray) -> np.ndarray:
    """The haversine of an angle is the square of half its chord."""
    return 2 * EARTH_KM * np.arcsin(np.minimum(chord.astype(np.float32) / 2, 1))
