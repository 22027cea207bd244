"""Limit lamps: split the batches that more lamps reach than an engine gives one mesh. No source is cut."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.arrays import Array, ranges, run_starts, stable_order
from ..core.batching.lamps import LampLimit
from ..core.batching.metrics import Draws, draw_bounds
from ..model.keys import LIGHTMAP, SHADOWS_ONLY
from ..model.level import Level
from ..settings import Settings


def limit_lamps(level: Level, settings: Settings) -> Level:
    if settings.engine == "three" or not (limit := LampLimit(level.lamps)):
        return level
    return replace(level, plan=tuple(part for batch in level.plan for part in (
        _parts(level, batch, limit) if is_lit_by_lamps(level, batch[0]) else [batch])))


def is_lit_by_lamps(level: Level, triangle: int) -> bool:
    """A lightmap holds their light already."""
    key = level.keys[level.groups[triangle]].properties
    lightmap = level.lightmaps.get(key[LIGHTMAP])
    return not (key.get(SHADOWS_ONLY) or (lightmap and lightmap.image))


def _parts(level: Level, batch: Array, limit: LampLimit) -> Iterator[Array]:
    world = level.world
    order = stable_order(world.owners.take(batch))
    starts = run_starts(world.owners.take(batch[order]))
    boxes = draw_bounds(world.positions, world.triangles, Draws(batch[order], starts))
    for members in limit.groups(boxes):
        yield batch[np.sort(order[ranges(starts[members], starts[members + 1] - starts[members])])]
