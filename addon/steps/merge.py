"""Merge: plan the batches, so that each holds triangles of one render key, under the vertex cap."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..core.batching.planning import NO_GROUP, plan_batches
from ..model.assembly import regrouped
from ..model.draw_calls import draw_calls
from ..model.level import Level
from ..settings import Settings
from .rooms import follows_rooms, room_numbers

DRAW_COST_FACTORS = (1, 4, 16, 64)  # fewer and fewer rooms, until they are within the budget of draw calls


def merge(level: Level, settings: Settings) -> Level:
    if settings.cell_size:
        level = _set_apart(level, True, cells(level, settings), "cell")
    if not settings.merge_transparent:
        placements = np.arange(len(level.placement_sources))
        level = _set_apart(level, level.blended.take(level.world.materials), placements, "blended")
    for cost_factor in DRAW_COST_FACTORS if follows_rooms(level, settings) else ():
        by_room = _planned(regrouped(level, *room_numbers(level, settings, cost_factor),
                                     lambda key, room: key.set_apart(("room", room))), settings)
        if not settings.max_draw_calls or len(draw_calls(by_room).objects) <= settings.max_draw_calls:
            return by_room
    return _planned(level, settings)


def _planned(level: Level, settings: Settings) -> Level:
    return replace(level, plan=tuple(plan_batches(level.world, level.groups, settings.vertex_cap)))


def cells(level: Level, settings: Settings) -> Array:
    """A number for each placement, by its centre: no source is cut at a cell's border."""
    if not settings.cell_size:
        return np.zeros(len(level.placement_sources), int)
    places = np.floor(np.mean(level.world.placement_bounds, axis=0) / settings.cell_size)
    return np.unique(places, axis=0, return_inverse=True)[1].ravel()


def _set_apart(level: Level, chosen: Array | bool, placement_labels: Array, why: str) -> Level:
    """The chosen triangles then merge only with those whose placements have the same label."""
    triangles = np.flatnonzero(chosen & (level.groups != NO_GROUP))
    labels = placement_labels.take(level.world.owners.take(triangles))
    return regrouped(level, triangles, labels, lambda key, label: key.set_apart((why, label)))
