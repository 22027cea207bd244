"""Gives the meshes that a level draws at one level of detail. LOD 0 is the full mesh."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Array, rows
from ..core.lod.chains import Chain
from ..core.mesh.geometry import Geometry
from ..core.mesh.transforms import moved_points
from .batches import Batch
from .stages import Batched


def lod_count(level: Batched) -> int:
    return max((sum(len(lod.corners) > 0 for lod in chain.lods) for chain in level.chains), default=0)


def with_corners(geometry: Geometry, corners: Array) -> Geometry:
    return replace(geometry, triangles=geometry.triangles.ravel().take(corners),
                   materials=geometry.materials.take(corners[:, 0] // 3))


def batch_at_lod(batch: Batch, lod: int) -> Geometry:
    """Returns a batch's mesh at one LOD, with all vertices. A shorter chain gives its last non-empty LOD."""
    if not batch.lods:
        return batch.geometry
    corners = np.vstack([part.drawn(lod) for part in batch.lods])
    return with_corners(batch.geometry, corners[corners[:, 0].argsort(kind="stable")])


def triangles_at_lod(level: Batched, lod: int) -> Array:
    """Returns the (n, 3, 3) world-space triangles of all batches, instances and kept meshes at one LOD."""
    shown = [(rows(geometry.positions, geometry.triangles), np.array([copy.matrix for copy in batch.copies]))
             for batch in level.batches for geometry in [batch_at_lod(batch, lod)]]
    for number, source in ((number, source) for number, source in enumerate(level.scene.sources) if not source.merges):
        mesh, chain = source.mesh.corners, level.kept_lods.get(source)
        if not chain or len(chain.triangles) != len(mesh.triangles):  # a modifier may change it after the armature
            chain = Chain(np.arange(len(mesh.triangles)))
        shown.append((rows(mesh.points, mesh.corner_points.take(mesh.triangles.ravel().take(chain.drawn(lod)))),
                      level.scene.placements.matrices[level.scene.placement_sources == number]))
    return np.concatenate([np.empty((0, 3, 3)), *(
        moved_points(corners.reshape(-1, 3), matrices).reshape(-1, 3, 3) for corners, matrices in shown)])
