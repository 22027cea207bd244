"""Decides which instances a multimesh can draw, and how many it holds. Godot culls, hides and lights it as a whole."""

import numpy as np

from ..core.arrays import Array, bounds
from ..core.batching.instancing import Instances
from ..core.batching.lamps import LampLimit
from ..core.mesh.transforms import moved_boxes
from ..model.scene import Scene
from ..settings import Settings
from .limit_lamps import is_lit_by_lamps

MOST_TRIANGLES = 32768
UNEVEN = 1.001  # as in drawless_building.gd


def fits_multimesh(scene: Scene, instances: Instances) -> Array:
    """Returns a mask of the instances that a multimesh can draw. It supports neither lightmaps nor uneven scales."""
    scales = np.linalg.norm(instances.matrices[:, :3, :3], axis=1)
    is_even: Array = scales.max(axis=1) <= UNEVEN * scales.min(axis=1)
    return is_even & (not scene.source_of(instances.placements[0]).is_lightmapped)


def multimesh_groups(scene: Scene, instances: Instances, settings: Settings) -> list[Array]:
    """Splits instances into compact groups within the limits of lamps and triangles, and returns indices into them."""
    first = instances.placements[0]
    shape = scene.placements.shapes[first]
    points = scene.shapes.geometry.positions[slice(*scene.shapes.vertex_starts[shape:shape + 2])]
    is_lit = is_lit_by_lamps(scene, scene.grouping.key_of(scene.world.triangle_starts[first]))
    boxes = moved_boxes(np.tile(bounds(points), (len(instances.matrices), 1, 1)), instances.matrices)
    return LampLimit(scene.lamps if is_lit else (), settings.target.lamp_limit).groups(
        boxes, MOST_TRIANGLES // scene.triangle_counts[first])
