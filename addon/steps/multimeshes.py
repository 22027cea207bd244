"""Cuts instances into chunks for Godot, which culls, hides and lights a multimesh only as a whole."""

import numpy as np

from ..core.arrays import Array, bounds
from ..core.batching.instancing import Instances, pays
from ..core.batching.lamps import LampLimit
from ..core.mesh.transforms import moved_boxes
from ..model.level import Level
from ..settings import Settings
from .limit_lamps import is_lit_by_lamps
from .rooms import follows_rooms, instance_rooms

MOST_TRIANGLES = 32768
UNEVEN = 1.001  # as in drawless_building.gd


def chunks(level: Level, instances: Instances, draws: int, settings: Settings) -> list[Instances]:
    """They share one mesh. Unless instancing is forced, what a multimesh would not draw well is left out, to merge."""
    world, first, is_forced = level.world, instances.placements[0], settings.instancing == "always"
    shape = level.placements.shapes[first]
    points = level.shapes.geometry.positions[slice(*level.shapes.vertex_starts[shape:shape + 2])]
    triangles = int(world.triangle_starts[first + 1] - world.triangle_starts[first])
    if not is_forced and level.sources[level.placement_sources[first]].is_lightmapped:
        return []
    limit = LampLimit(level.lamps if is_lit_by_lamps(level, world.triangle_starts[first]) else ())
    boxes = moved_boxes(np.tile(bounds(points), (len(instances.matrices), 1, 1)), instances.matrices)
    scales = np.linalg.norm(instances.matrices[:, :3, :3], axis=1)
    is_even = scales.max(axis=1) <= UNEVEN * scales.min(axis=1)  # a multimesh bends the normals of any other
    even = np.flatnonzero(is_even)

    def within_limits(members: Array) -> list[Array]:
        return [members[group] for group in limit.groups(boxes[members], MOST_TRIANGLES // triangles)]

    groups = [group for group in (within_limits(even) if len(even) else ())
              if is_forced or pays(len(group) + 1, len(points), triangles, draws)]
    if groups and follows_rooms(level, settings):  # only now, or small rooms would merge and the file would grow
        members = np.sort(np.concatenate(groups))
        groups = [group for room in instance_rooms(level, instances.only(members), draws, settings)
                  for group in within_limits(members[room])]
    if is_forced:
        return [instances.only(group) for group in (*groups, np.flatnonzero(~is_even)) if len(group)]
    return [instances.only(group) for group in groups] if sum(map(len, groups)) > 1 else []
