"""Limit lamps: split the batches that more lamps reach than an engine gives one mesh. No source is cut."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.arrays import Array, ranges, run_starts, stable_order
from ..core.batching.lamps import LampLimit
from ..core.batching.metrics import Draws, draw_bounds
from ..core.mesh.placing import World
from ..model.keys import LIGHTMAP, SHADOWS_ONLY, RenderKey
from ..model.scene import Scene
from ..model.stages import Planned
from ..settings import Settings


def limit_lamps(level: Planned, settings: Settings) -> Planned:
    if not (limit := LampLimit(level.scene.lamps, settings.target.lamp_limit)):
        return level
    return replace(level, plan=level.plan._replace(batches=tuple(
        replace(batch, triangles=triangles) for batch in level.plan.batches for triangles in (
            _split(level.scene.world, batch.triangles, limit) if is_lit_by_lamps(level.scene, batch.key)
            else [batch.triangles]))))


def is_lit_by_lamps(scene: Scene, key: RenderKey) -> bool:
    """Whether the engine's lamps light a mesh with this key. A lightmap holds their light already."""
    lightmap = scene.lightmaps.get(key.properties[LIGHTMAP])
    return not (key.properties.get(SHADOWS_ONLY) or (lightmap and lightmap.image))


def _split(world: World, batch: Array, limit: LampLimit) -> Iterator[Array]:
    order = stable_order(world.owners.take(batch))
    starts = run_starts(world.owners.take(batch[order]))
    boxes = draw_bounds(world.positions, world.triangles, Draws(batch[order], starts))
    for members in limit.groups(boxes):
        yield batch[np.sort(order[ranges(starts[members], starts[members + 1] - starts[members])])]
