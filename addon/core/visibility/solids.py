"""Finds closed shells among triangles, and tests which points they enclose."""

import numpy as np

from ..arrays import Array, components, rows, run_numbers, run_starts

OPEN = -1
NUDGE = np.array([1.3e-7, 0.7e-7, 0])  # moves a point off round coordinates, where its ray would hit edges


def closed_shells(corners: Array, owners: Array) -> Array:
    """Returns for each of (n, 3, 3) triangles the number of the closed shell that it belongs to, or OPEN.

    Triangles are connected where they have the same owner and share exactly the same point.
    """
    if not len(corners):
        return np.empty(0, np.int64)
    columns = (*corners.reshape(-1, 3).T, owners.repeat(3))
    order = np.lexsort(columns)
    starts = np.empty(len(order), np.int64)
    starts[order] = run_numbers(run_starts(*(column.take(order) for column in columns)))
    ends = starts.reshape(-1, 3)[:, (1, 2, 0)].ravel()
    shells = components(int(starts.max()) + 1, starts, ends)
    edges, numbers = np.unique(np.minimum(starts, ends) << 32 | np.maximum(starts, ends), return_inverse=True)
    unpaired = edges[np.bincount(numbers, np.sign(ends - starts)) != 0]
    of_triangles = shells.take(starts[::3])
    return np.where(np.isin(of_triangles, shells.take(unpaired >> 32)), OPEN, of_triangles)


def windings(corners: Array, shells: Array, points: Array) -> Array:
    """Returns (points, shells) winding numbers: 1 inside a shell, -1 inside one that faces inward, and 0 outside."""
    counts = np.zeros((len(points), shells.max(initial=-1) + 1), np.int8)
    (west, south, _), (east, north, top) = corners.min(axis=1).T.copy(), corners.max(axis=1).T.copy()
    for number, point in enumerate(points + NUDGE):
        x, y, z = point
        above = np.flatnonzero((west <= x) & (x <= east) & (south <= y) & (y <= north) & (z <= top))
        around = rows(corners, above) - point
        weights = np.cross(around[:, :, 0], around[:, :, 1])
        sides = (weights > 0).all(axis=1).astype(int) - (weights < 0).all(axis=1)
        crossed = (weights * around[:, :, 2]).sum(axis=1) * sides > 0
        counts[number] = np.bincount(shells.take(above), sides * crossed, counts.shape[1])
    return counts
