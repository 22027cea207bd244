"""The places where a moving mesh carries, as still triangles."""

import numpy as np

from ..arrays import Array, bounds, rows
from ..mesh.geometry import area_vectors
from ..mesh.transforms import moved_points
from ..visibility.view_volumes import UNIT_CORNERS
from .walker import Walker

MOST_POSES = 2048
MOST_TRIANGLES = 16384  # for all poses of one mesh: its largest faces stand for it


def swept(points: Array, triangles: Array, poses: Array, walker: Walker) -> Array:
    """(n, 3, 3) corners of a mesh along its (poses, 4, 4) way, at places that are at most a step apart.

    There are none for what is too small to ride on, such as a door or a coin.
    """
    poses = poses[np.isfinite(poses).all(axis=(1, 2))]
    if not len(poses) or not len(triangles):
        return np.empty((0, 3, 3))
    if len(poses) > 1:
        low, high = bounds(rows(points, triangles.ravel()))
        moves = np.diff(moved_points(np.where(UNIT_CORNERS > 0, high, low), poses), axis=0)
        way = np.append(0, np.linalg.norm(moves, axis=2).max(axis=1).cumsum())
        stops = np.linspace(0, way[-1], int(min(way[-1] / walker.rise + 2, MOST_POSES)))
        poses = np.column_stack([np.interp(stops, way, each) for each in poses.reshape(-1, 16).T]).reshape(-1, 4, 4)
        areas = area_vectors(points, triangles)
        upward = np.cross(poses[:, 0, :3], poses[:, 1, :3])[::len(poses) // 8 + 1]
        footprints = np.abs(areas @ upward.T).max(axis=1) / 2
        if footprints.sum() < 4 * walker.radius ** 2:
            return np.empty((0, 3, 3))
        triangles = triangles[np.argsort(-footprints, kind="stable")[:MOST_TRIANGLES // len(poses)]]
    return moved_points(rows(points, triangles.ravel()), poses).reshape(-1, 3, 3)
