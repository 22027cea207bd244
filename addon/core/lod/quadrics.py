"""Garland and Heckbert, Surface Simplification Using Quadric Error Metrics (1997): a quick guess at an error."""

import numpy as np

from ..arrays import Array
from .distances import cross, inner, length, normalized
from .surfaces import Surfaces

TERMS = [(row, column) for row in range(4) for column in range(row, 4)]


def quadrics_of(surfaces: Surfaces) -> Array:
    """(10, points) sums over the planes of each point's faces, and over upright planes through its seams."""
    points, positions = surfaces.points.take(surfaces.triangles), surfaces.positions.astype(float)
    a, b, c = (positions.take(column, axis=1) for column in points.T)
    normals = cross(b - a, c - a)
    seams, ends = surfaces.seam_edges
    start, end = (positions.take(each, axis=1) for each in ends)
    upright = cross(end - start, normalized(normals.take(seams, axis=1))) * length(end - start)
    return _sums(normals, a, points.T, positions.shape[1]) + _sums(upright, start, ends, positions.shape[1])


def _sums(normals: Array, through: Array, points: Array, count: int) -> Array:
    """Each plane counts by the length of its normal, for each of its points."""
    weights, normals = length(normals), normalized(normals)
    planes = [*normals, -inner(normals, through)]
    return np.array([np.bincount(points.ravel(), np.tile(weights * planes[row] * planes[column], len(points)), count)
                     for row, column in TERMS])


def mean_squares(quadrics: Array, positions: Array) -> Array:
    """The mean squared distance of each position from its quadric's planes."""
    xx, xy, xz, xw, yy, yz, yw, zz, zw, ww = quadrics
    x, y, z = positions.astype(float)
    total = x * (xx * x + 2 * (xy * y + xz * z + xw)) + y * (yy * y + 2 * (yz * z + yw)) + z * (zz * z + 2 * zw) + ww
    means: Array = np.abs(total) / (xx + yy + zz + 1e-300)
    return means
