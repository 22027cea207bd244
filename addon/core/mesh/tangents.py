"""Computes tangents, after MikkTSpace (Mikkelsen, "Simulation of Wrinkled Surfaces Revisited", 2008)."""

import numpy as np

from ..arrays import Array, dot, first_equal_row, unit
from .placing import unit_columns
from .welding import NORMAL_STEPS, Corners


def tangents(corners: Corners, uvs: Array) -> Array:
    """(corners, 4): where U grows, and the sign by which the normal's cross product with that shows where V does.

    Corners that agree in point, normal, UV and sign share the mean of their triangles', weighted by their angles.
    """
    triangles, count = corners.triangles, len(uvs)
    points = np.nan_to_num(corners.points[corners.corner_points[triangles]]).astype(np.float64)
    (p, q), (s, t) = ((each[:, 1:] - each[:, :1]).swapaxes(0, 1) for each in (points, np.nan_to_num(uvs[triangles])))
    signs = np.where(s[:, 0] * t[:, 1] < s[:, 1] * t[:, 0], -1.0, 1.0)
    along = unit((p * t[:, 1:] - q * s[:, 1:]) * signs[:, None])
    edges = unit(points[:, (1, 2, 0)] - points)
    angles = np.arccos(dot(edges, -edges[:, (2, 0, 1)]).clip(-1, 1))
    corner_signs = np.ones(count)
    corner_signs[triangles] = signs[:, None]
    shared = first_equal_row(corners.corner_points, np.rint(corners.normals * NORMAL_STEPS), uvs, corner_signs)
    sums = np.zeros((count, 3))
    np.add.at(sums, shared[triangles], along[:, None] * angles[..., None])
    directions = sums[shared] - corners.normals * dot(sums[shared], corners.normals)[:, None]
    return np.column_stack([unit_columns(directions.T).T, corner_signs]).astype(np.float32)
