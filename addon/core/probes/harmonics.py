"""Fits second-order spherical harmonics to the light that surfaces facing 26 ways get at a probe."""

from itertools import product

import numpy as np

from ..arrays import Array, unit

FACINGS = unit(np.array([way for way in product((-1.0, 0.0, 1.0), repeat=3) if any(way)]))
DARK = 0.3  # of a probe's mean: errors count in proportion to the light plus this


def basis(facings: Array) -> Array:
    """Returns the nine terms for (n, 3) unit vectors, without their usual constant factors."""
    x, y, z = facings.T
    return np.column_stack([np.ones_like(x), y, z, x, x * y, y * z, 3 * z * z - 1, x * z, x * x - y * y])


def fitted(lights: Array) -> Array:
    """Returns (n, 9, 3) coefficients for (n, 26, 3) light.

    It minimizes the relative error. A plain projection rings, and lights the dark side of a door from its bright one.
    """
    terms, brightness = basis(FACINGS), lights.mean(axis=2)
    shares = brightness / np.maximum(brightness.mean(axis=1, keepdims=True), 1e-20)
    smooth = (shares @ np.linalg.pinv(terms).T @ terms.T).clip(0)  # since weights from noisy light would darken it
    weighted = terms.T / (smooth[:, None] + DARK) ** 2
    return np.linalg.solve(weighted @ terms, weighted @ lights)
