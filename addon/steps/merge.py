"""Merge: plan the batches, so that each holds triangles of one render key, under the vertex cap."""

from collections.abc import Iterator

import numpy as np

from ..core.arrays import ranges, run_starts, stable_order
from ..core.batching.instancing import Instances
from ..core.batching.ordering import by_material
from ..core.batching.planning import NO_GROUP, plan_batches
from ..model.batches import BatchPlan
from ..model.draw_calls import draw_calls
from ..model.grouping import Grouping
from ..model.scene import Scene
from ..model.stages import Plan, Planned, Surveyed
from ..settings import Settings
from .cells import cell_numbers
from .multimeshes import multimesh_groups
from .rooms import follows_rooms, instance_rooms, room_numbers

DRAW_COST_FACTORS = (1, 4, 16, 64)  # tried in turn, for fewer and fewer rooms, until the draw calls fit the budget


def merge(level: Surveyed, settings: Settings) -> Planned:
    scene, owners = level.scene, level.scene.world.owners
    instances = {int(each.placements[0]): each for whole in level.instances for each in _chunks(level, whole, settings)}
    grouping = _with_first_instances(scene, level.grouping, instances)
    if settings.cell_size:
        merging = grouping.merging
        grouping = grouping.set_apart("cell", merging, cell_numbers(scene, settings).take(owners.take(merging)))
    if not settings.merge_transparent:
        blended = np.flatnonzero(scene.blended.take(scene.world.materials) & (grouping.groups != NO_GROUP))
        grouping = grouping.set_apart("blended", blended, owners.take(blended))
    for cost_factor in DRAW_COST_FACTORS if follows_rooms(level.survey, settings) else ():
        rooms = room_numbers(level, grouping, cost_factor * settings.target.draw_cost.rooms)
        plan = _plan(scene, grouping.set_apart("room", *rooms), instances, settings)
        if not settings.max_draw_calls or draw_calls(scene, plan).total <= settings.max_draw_calls:
            return Planned(scene, level.survey, plan)
    return Planned(scene, level.survey, _plan(scene, grouping, instances, settings))


def _chunks(level: Surveyed, instances: Instances, settings: Settings) -> Iterator[Instances]:
    """Splits a set of instances for an engine that culls a batch as a whole. The chunks still share one mesh."""
    if settings.target.instances == "multimeshes" and follows_rooms(level.survey, settings):
        for room in map(instances.only, instance_rooms(level, instances, settings.target.draw_cost.rooms)):
            yield from map(room.only, multimesh_groups(level.scene, room, settings)) if room.share_draws else [room]
    elif instances.chunks is not None:
        order = stable_order(instances.chunks)
        yield from map(instances.only, np.split(order, run_starts(instances.chunks[order])[1:-1]))
    else:
        yield instances


def _with_first_instances(scene: Scene, grouping: Grouping, instances: dict[int, Instances]) -> Grouping:
    """Gives the first of each set of instances a group of its own, and takes the others out of theirs."""
    if not instances:
        return grouping
    starts, firsts = scene.world.triangle_starts, np.array(list(instances))
    counts = np.diff(starts)
    is_copy = np.zeros(len(counts), bool)
    is_copy[np.concatenate([each.placements[1:] for each in instances.values()])] = True
    assert is_copy[scene.originals != np.arange(len(counts))].all(), "a copy that was never made real would be lost"
    return grouping.without(is_copy.repeat(counts)).set_apart(
        "instanced", ranges(starts[firsts], counts[firsts]), firsts.repeat(counts[firsts]))


def _plan(scene: Scene, grouping: Grouping, instances: dict[int, Instances], settings: Settings) -> Plan:
    world = scene.world
    batches = tuple(BatchPlan(grouping.key_of(each[0]), each, instances.get(int(world.owners[each[0]])))
                    for each in plan_batches(world, grouping.groups, settings.vertex_cap))
    return Plan(batches, by_material(world, np.flatnonzero(~scene.merging.take(world.owners))))
