"""What merging, instancing and sorting take from a walk's visible sets: batches that follow the rooms."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..core.arrays import Array, run_starts, stable_order
from ..core.batching.instancing import Instances
from ..core.batching.planning import NO_GROUP
from ..core.batching.rooms import Viewers, rooms, viewing_distances
from ..core.visibility.frusta import weighted_sample
from ..model.level import Level
from ..settings import Settings

# In triangles. Godot skips or simplifies by its script. Any other engine may not, so it gets fewer rooms.
GODOT_DRAW_COST, DRAW_COST = 1000, 2000


def follows_rooms(level: Level, settings: Settings) -> bool:
    """The script for three.js hides parts within a draw. Godot also chooses one level of detail for a whole batch."""
    return settings.engine != "three" and settings.divide != "never" and bool(
        level.visibility or (settings.lods and settings.engine == "godot"))


def room_numbers(level: Level, settings: Settings, cost_factor: float) -> tuple[Array, Array]:
    """Triangles that merge, and a room for each. `cost_factor` multiplies the cost of a draw call."""
    is_instance = np.isin(level.world.owners, list(level.instances))
    triangles = np.flatnonzero((level.groups != NO_GROUP) & ~level.blended.take(level.world.materials) & ~is_instance)
    triangles = triangles.take(stable_order(level.groups.take(triangles)))
    numbers = np.zeros(len(triangles), int)
    for first, last in pairwise(run_starts(level.groups.take(triangles))):
        parts, members = np.unique(level.parts.take(triangles[first:last]), return_inverse=True)
        materials = np.unique(level.world.materials.take(triangles[first:last]), return_inverse=True)[1]
        uses, homes = np.zeros((len(parts), materials.max() + 1), bool), np.empty(len(parts), int)
        uses[members, materials] = True
        for number, room in enumerate(rooms(_viewers(level, parts), level.part_boxes[parts],
                                            np.bincount(members), uses, cost_factor * _draw_cost(settings))):
            homes[room] = number
        numbers[first:last] = homes.take(members)
    return triangles, numbers


def instance_rooms(level: Level, instances: Instances, draws: int, settings: Settings) -> list[Array]:
    """Indices into the instances, each of which takes so many draw calls."""
    placements = instances.placements
    viewers = _viewers(level, level.parts[level.world.triangle_starts[placements]])
    return rooms(viewers, level.boxes[placements], level.triangle_counts[placements],
                 np.ones((len(placements), draws), bool), _draw_cost(settings))


def seen_distances(level: Level) -> Iterator[Array]:
    """For each batch, how far each of its triangles' parts is from where the batch is seen."""
    viewers = _viewers(level, np.arange(len(level.part_boxes)))
    for batch in level.plan:
        parts, members = np.unique(level.parts.take(batch), return_inverse=True)
        yield viewing_distances(viewers, parts, level.part_boxes[parts]).take(members)


def _viewers(level: Level, parts: Array) -> Viewers:
    """With no walk, the camera may be anywhere in the level."""
    if level.visibility:
        return Viewers.of_cells(level.visibility, parts)
    return Viewers.seeing_all(weighted_sample(level.boxes, level.triangle_counts).mean(axis=1), len(parts))


def _draw_cost(settings: Settings) -> float:
    return GODOT_DRAW_COST if settings.engine == "godot" else DRAW_COST
