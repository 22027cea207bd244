"""Linear blend skinning, and the choice of the few poses that say most about a skin."""

import numpy as np

from ..arrays import Array, rows, scattered

Influences = tuple[Array, Array, Array]  # a point, one of the skin's joints and a weight for each

POINTS_TRIED = 512


def skinned(points: Array, influences: Influences, pose: Array) -> Array:
    """Returns the points in a pose, which has a (4, 4) matrix for each joint. A point with no weight stays."""
    moved, _, weights = influences
    totals = np.bincount(moved, weights, len(points))[:, None]
    sums = np.column_stack([np.bincount(moved, weights * column, len(points))
                            for column in _carried(points, influences, pose).T])
    return np.where(totals > 0, sums / np.maximum(totals, 1e-30), points)


def telling_poses(points: Array, influences: Influences, poses: Array, most: int) -> Array:
    """Returns at most this many of (poses, joints, 4, 4), which together show each place at its most deformed.

    A place is deformed by how far its joints pull it apart, and by how much they scale it.
    """
    if len(poses) <= most or not len(influences[0]):
        return poses[:most]
    is_blended = np.bincount(influences[0], influences[2] > 0, len(points)) > 1
    tried = np.unique([each[(scattered(POINTS_TRIED) * len(each)).astype(int)]
                       for each in (np.flatnonzero(is_blended), influences[0]) if len(each)])
    moved, joints, weights = (each[np.isin(influences[0], tried)] for each in influences)
    points, own = rows(points, tried), (moved := tried.searchsorted(moved), joints, weights)
    size = np.linalg.norm(np.ptp(points, axis=0))
    strains = np.nan_to_num([weights * (
        np.linalg.norm(_carried(points, own, pose) - rows(skinned(points, own, pose), moved), axis=1)
        + size * np.linalg.norm(pose[:, :3, :3], axis=1).max(axis=1).take(joints, mode="clip")) for pose in poses])
    chosen, shown = [], np.zeros(len(joints))
    for _ in range(most):
        chosen.append(int((np.maximum(strains - shown, 0) ** 2).sum(axis=1).argmax()))
        shown = np.maximum(shown, strains[chosen[-1]])
    return rows(poses, np.unique(chosen))


def _carried(points: Array, influences: Influences, pose: Array) -> Array:
    """Returns where each influence's joint alone would take its point."""
    matrices = pose[:, :3].take(influences[1], axis=0, mode="clip")
    carried: Array = np.einsum("nij,nj->ni", matrices[..., :3], rows(points, influences[0])) + matrices[..., 3]
    return carried
