"""What a bake of probes needs from Blender: rays, and a mesh with one tiny triangle for each texel to bake."""

import math
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh
from mathutils.bvhtree import BVHTree

from ..core.arrays import Array, unit
from ..core.probes.rays import Hit, Point

SENSOR_SIZE = 0.0003  # metres
PRECISION = 1e-5  # of a triangle's distance from the origin: a smaller one would face wrongly in 32 bits
IN_TEXEL = np.array([(0.1, 0.2), (0.9, 0.2), (0.5, 0.9)])
IN_PLANE = np.array([(-1, -0.6), (1, -0.6), (0, 1.2)])


class TreeRays:
    """`Rays` against some triangles."""

    def __init__(self, positions: Array, triangles: Array) -> None:
        build: Any = BVHTree.FromPolygons  # whose stub returns nothing
        self._tree = build(positions.tolist(), triangles.tolist(), all_triangles=True)

    def cast(self, origin: Point, direction: Point, reach: float) -> Hit | None:
        place, normal, _, distance = self._tree.ray_cast(origin, direction, reach)
        return None if place is None else (place[:], normal[:], distance)

    def is_clear(self, centre: Point, radius: float) -> bool:
        return self._tree.find_nearest(centre, radius)[0] is None


def sensor_mesh(points: Array, facings: Array, slots: Array) -> tuple[Mesh, int]:
    """Returns a mesh whose triangles cover the texels of a square image in order, and that image's side."""
    count, side = len(points), math.ceil(math.sqrt(len(points)))
    across = unit(np.cross(facings, np.eye(3)[np.abs(facings).argmin(axis=1)]))
    sizes = np.maximum(np.abs(points).max(axis=1) * PRECISION, SENSOR_SIZE)[:, None, None]
    corners = points[:, None] + IN_PLANE @ np.stack([across, np.cross(facings, across)], axis=1) * sizes
    texels = np.column_stack(np.divmod(np.arange(count), side)[::-1])
    mesh = bpy.data.meshes.new("~bake")
    mesh.vertices.add(3 * count)
    mesh.loops.add(3 * count)
    mesh.polygons.add(count)
    mesh.vertices.foreach_set("co", corners.astype(np.float32).ravel())
    mesh.loops.foreach_set("vertex_index", np.arange(3 * count, dtype=np.intc))
    mesh.polygons.foreach_set("loop_start", np.arange(0, 3 * count, 3, dtype=np.intc))
    mesh.polygons.foreach_set("material_index", slots.astype(np.intc))
    mesh.uv_layers.new().uv.foreach_set("vector", ((texels[:, None] + IN_TEXEL) / side).astype(np.float32).ravel())
    mesh.update(calc_edges=True)
    return mesh, side
