"""Garland and Heckbert, Surface Simplification Using Quadric Error Metrics (1997): a quick guess at an error."""

import numpy as np

from ..arrays import Array
from ..compiled import compiled
from .columns import cross, inner, length, normalized
from .faces import Vector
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


@compiled
def mean_square(terms: Array, position: Vector) -> float:
    """Returns the mean squared distance of a position from a quadric's planes."""
    xx, xy, xz, xw, yy = terms[0], terms[1], terms[2], terms[3], terms[4]
    yz, yw, zz, zw, ww = terms[5], terms[6], terms[7], terms[8], terms[9]
    x, y, z = position
    total = x * (xx * x + 2 * (xy * y + xz * z + xw)) + y * (yy * y + 2 * (yz * z + yw)) + z * (zz * z + 2 * zw) + ww
    return float(abs(total) / (xx + yy + zz + 1e-300))
