"""Fits second-order spherical harmonics to the light that surfaces facing 14 ways get at a probe."""

from itertools import product

import numpy as np

from ..arrays import Array, unit

FACINGS = unit(np.array([way for way in product((-1.0, 0.0, 1.0), repeat=3) if np.count_nonzero(way) % 2]))
DARK = 0.1  # of a probe's mean: a darker side counts no more than this one
GUESS_WEIGHT = 0.05  # of a probe's light against that measured on an object


def basis(facings: Array) -> Array:
    """Returns the nine terms for (n, 3) unit vectors, without their usual constant factors."""
    x, y, z = facings.T
    return np.column_stack([np.ones_like(x), y, z, x, x * y, y * z, 3 * z * z - 1, x * z, x * x - y * y])


def fitted(lights: Array) -> Array:
    """Returns (n, 9, 3) coefficients for (n, 14, 3) light.

    Errors on the dark side count more. A plain projection rings, and lights the dark side of a door from the other.
    """
    terms, shades = basis(FACINGS), np.sqrt(lights.mean(axis=2).clip(0))
    shades /= np.maximum(shades.mean(axis=1, keepdims=True), 1e-20)
    # Weights that followed the noise would darken the fit, so they know only which side is the bright one.
    sides = (shades @ np.linalg.pinv(terms[:, :4]).T @ terms[:, :4].T).clip(0) ** 2
    weighted = terms.T / (sides[:, None] + DARK)
    return np.linalg.solve(weighted @ terms, weighted @ lights)


def refitted(guess: Array, normals: Array, lights: Array) -> Array:
    """Fits (9, 3) coefficients to the light on an object's faces. The guess holds for the ways that none of them face.

    A door has only two sides, so the fit gives each exactly its own light, however much they differ.
    """
    terms, share = basis(np.vstack([FACINGS, normals])), 1 / max(len(normals), 1)
    weighted = terms.T * np.repeat([GUESS_WEIGHT / len(FACINGS), share], [len(FACINGS), len(normals)])
    return np.linalg.solve(weighted @ terms, weighted @ np.vstack([basis(FACINGS) @ guess, lights]))
