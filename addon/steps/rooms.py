"""Groups parts into rooms, which the same places see. Batches follow them, for engines that hide only whole objects."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..core.arrays import Array, run_starts, stable_order
from ..core.batching.instancing import Instances
from ..core.batching.planning import NO_GROUP
from ..core.batching.rooms import Viewers, rooms, viewing_distances
from ..core.visibility.frusta import weighted_sample
from ..model.grouping import Grouping
from ..model.stages import Planned, Survey, Surveyed
from ..settings import Settings


def follows_rooms(survey: Survey, settings: Settings) -> bool:
    """Whether batches are split into rooms, as they are for a walk, or if the script picks one LOD per object.

    A script that hides parts within a draw needs no rooms.
    """
    hides = settings.target.hides
    return hides != "parts" and settings.divide != "never" and bool(
        survey.visibility or (settings.lods and hides == "objects"))


def room_numbers(level: Surveyed, grouping: Grouping, draw_cost: float) -> tuple[Array, Array]:
    """Returns the opaque triangles that merge, and the room of each within its group."""
    scene, cut, groups = level.scene, level.survey.parts, grouping.groups
    assert cut
    is_instance = np.zeros(len(scene.boxes), bool)
    for each in level.instances:
        is_instance[each.placements] = True
    triangles = np.flatnonzero((groups != NO_GROUP) & ~scene.blended.take(scene.world.materials)
                               & ~is_instance.take(scene.world.owners))
    triangles = triangles.take(stable_order(groups.take(triangles)))
    numbers = np.zeros(len(triangles), int)
    for first, last in pairwise(run_starts(groups.take(triangles))):
        parts, members = np.unique(cut.numbers.take(triangles[first:last]), return_inverse=True)
        materials = np.unique(scene.world.materials.take(triangles[first:last]), return_inverse=True)[1]
        uses, part_rooms = np.zeros((len(parts), materials.max() + 1), bool), np.empty(len(parts), int)
        uses[members, materials] = True
        for number, room in enumerate(rooms(_viewers(level, parts), cut.boxes[parts], np.bincount(members), uses,
                                            draw_cost)):
            part_rooms[room] = number
        numbers[first:last] = part_rooms.take(members)
    return triangles, numbers


def instance_rooms(level: Surveyed, instances: Instances, draw_cost: float) -> list[Array]:
    """Splits instances into rooms, and returns each room's indices into them."""
    scene, cut, placements = level.scene, level.survey.parts, instances.placements
    assert cut
    starts, draws = scene.world.triangle_starts, scene.material_count(placements[0])
    return rooms(_viewers(level, cut.numbers[starts[placements]]), scene.boxes[placements],
                 scene.triangle_counts[placements], np.ones((len(placements), draws), bool), draw_cost)


def seen_distances(level: Planned) -> Iterator[Array]:
    """Yields for each batch how far each triangle's part is from the places that see the batch."""
    cut = level.survey.parts
    assert cut
    viewers = _viewers(level, np.arange(len(cut.boxes)))
    for batch in level.plan.batches:
        parts, members = np.unique(cut.numbers.take(batch.triangles), return_inverse=True)
        yield viewing_distances(viewers, parts, cut.boxes[parts]).take(members)


def _viewers(level: Surveyed | Planned, parts: Array) -> Viewers:
    """Returns the eyes that see each of these parts. With no walk, the camera may be anywhere in the level."""
    if level.survey.visibility:
        return Viewers.of_cells(level.survey.visibility, parts)
    return Viewers.seeing_all(weighted_sample(level.scene.boxes, level.scene.triangle_counts).mean(axis=1), len(parts))
