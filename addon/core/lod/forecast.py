"""Foretells what share of a mesh's triangles a level of detail will keep, without simplifying it.

A point stays while it stands out of its neighbours' plane by more than the allowed error. So flat and finely rounded
surfaces lose most of their triangles, and low-poly ones next to none. The constants were fitted to ten public levels.
"""

import numpy as np

from ..arrays import Array, dot, row_hashes, rows, run_numbers, sums, unit
from ..mesh.geometry import Geometry

HEIGHT_FACTOR, FALL = 1.2, 0.6  # a point stays with the chance (factor * height / error) ** fall
BORDER_HEIGHT = 0.1  # of its edges' length: the least height of a point on an open border


def chances_to_stay(geometry: Geometry, vertex_starts: Array, vertices: Array, errors: Array) -> Array:
    """Returns the chance of each of some vertices to be in the LOD with that error. `vertex_starts` part the meshes."""
    keys = row_hashes(run_numbers(vertex_starts), geometry.positions + 0.0)
    known, numbers = np.unique(keys.take(vertices), return_inverse=True)
    places = known.searchsorted(keys).clip(max=len(known) - 1)
    corners = np.flatnonzero((known.take(places) == keys).take(geometry.triangles.ravel()))
    triangles, turns = np.divmod(corners, 3)
    own, after, before = (geometry.triangles[triangles, (turns + step) % 3] for step in range(3))
    ahead, behind = (rows(geometry.positions, each) - rows(geometry.positions, own).astype(float)
                     for each in (after, before))
    points, count = places.take(own), len(known)
    normals, counts = unit(sums(points, np.cross(ahead, behind), count)), np.bincount(points, minlength=count)
    heights, lengths = sums(points, np.column_stack([abs(dot(ahead, rows(normals, points))),
                                                     np.linalg.norm(ahead, axis=1)]), count).T / counts
    is_border = np.linalg.norm(sums(points, ahead - behind, count), axis=1) > 1e-3 * lengths
    heights = np.maximum(heights, BORDER_HEIGHT * lengths * is_border).take(numbers)
    return np.asarray(np.minimum(HEIGHT_FACTOR * heights / np.maximum(errors, 1e-12), 1) ** FALL)
