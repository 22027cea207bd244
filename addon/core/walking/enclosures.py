"""Whether a point looks to be inside a solid, by the faces around it."""

import numpy as np

from ..arrays import Array, bounds, dot

RAYS = 16
BACKS = 0.75  # the share of rays that must meet a back: pieces that overlap the solid show their fronts


def enclosure(corners: Array, point: Array) -> Array | None:
    """The (2, 3) box around the nearest of (n, 3, 3) triangles on all sides of a point, if they turn their backs."""
    corners = corners - point
    corners = corners[(corners[:, :, 2].min(axis=1) <= 0) & (corners[:, :, 2].max(axis=1) >= 0)]
    if not len(corners):
        return None
    angles = (np.arange(RAYS) + 0.1) * (2 * np.pi / RAYS)
    rays = np.array([np.cos(angles), np.sin(angles), np.zeros(RAYS)])
    edges = np.cross(corners, corners[:, (1, 2, 0)])
    sides, volumes = edges @ rays, dot(edges[:, 0], corners[:, 2])[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        distances = np.where((sides * volumes[:, None] >= 0).all(axis=1), volumes / sides.sum(axis=1), np.inf)
    nearest = np.nan_to_num(distances, nan=np.inf, posinf=np.inf).argmin(axis=0)
    if not np.isfinite(distances[nearest, np.arange(RAYS)]).all() or (volumes[nearest] > 0).mean() < BACKS:
        return None
    box: Array = np.array(bounds(corners[nearest].reshape(-1, 3))) + point
    return box
