"""Cull: drop what cannot be seen from the camera region, or leave it to cast shadows only."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from ..core.arrays import Array
from ..core.batching.instancing import pays
from ..core.batching.planning import NO_GROUP
from ..core.visibility.culling import GAP_DISTANCE, CullingScene, assured_gap, narrowing, planes_of
from ..core.visibility.region import Region
from ..model.assembly import regrouped
from ..model.instancing import may_be_instances
from ..model.keys import LIGHTMAP, NO_LIGHTMAP, SHADOWS_ONLY, RenderKey
from ..model.level import Level
from ..model.services import Progress
from ..settings import Settings

BASE_LAYER = 0
OWN_PASS_SHARE = 0.2  # of the area that hides: a layer with less is not worth looking past by itself


def cull(level: Level, settings: Settings) -> Generator[Progress, None, Level]:
    world, region = level.world, level.region
    if region is None:
        return level
    opaque = level.by_surface(lambda surface: surface.shading.hides)
    scene = CullingScene(world.positions, world.triangles, planes_of(world.positions, world.triangles),
                         level.by_surface(lambda surface: surface.shading.two_sided).take(world.materials),
                         level.by_surface(lambda surface: surface.has_back).take(world.materials) | region.solid)

    drawn = _by_key(level, lambda key: key.settings.get("visible_camera", True)
                    and not key.properties.get(SHADOWS_ONLY))
    hiding = drawn & opaque.take(world.materials) & _by_key(
        level, lambda key: not key.settings.get("is_holdout") and not key.settings.get("is_shadow_catcher"))
    hidden = drawn.copy()
    rounds = count()
    for asked, occluders in _passes(level, scene, drawn, hiding, settings.cull_layers_apart):
        for seen in narrowing(scene, asked, occluders, region.cells, settings.cull_gap):
            yield 1 - 0.9 ** next(rounds), f"Culling: {np.count_nonzero(seen):,} triangles may be seen"
        hidden &= ~seen

    hidden &= ~_better_whole(level, hidden, settings).take(world.owners)
    casting = hidden & _by_key(level, _casts_in_real_time) & (not settings.cull_shadows and level.has_shadows)
    level = regrouped(level, np.flatnonzero(casting), np.zeros(casting.sum(), int), lambda key, _: key.with_properties(
        **{SHADOWS_ONLY: True}).with_settings(visible_camera=False))
    level = replace(level, groups=np.where(hidden & ~casting, NO_GROUP, level.groups), culled=np.flatnonzero(hidden))
    return _reported(level, region, settings, int(hidden.sum()), int(casting.sum()))


def _better_whole(level: Level, hidden: Array, settings: Settings) -> Array:
    """For each placement, whether it is mostly seen, and instancing pays for it. One that lost faces would merge."""
    shapes, counts = level.shapes, np.diff(level.world.triangle_starts)
    if not settings.instances:
        return np.zeros(len(counts), bool)
    kinds = shapes.first_equals[level.placements.shapes]
    chosen = (2 * np.bincount(level.world.owners[hidden], minlength=len(counts)) <= counts) & may_be_instances(
        level.sources, level.placement_sources, level.placements.matrices)
    copies = np.bincount(kinds, chosen)[kinds]
    return chosen & (copies > 1) & (pays(copies, np.diff(shapes.vertex_starts)[kinds], counts, 1)
                                    | (settings.instancing == "always"))


def _by_key(level: Level, holds: Callable[[RenderKey], object]) -> Array:
    """For each triangle, whether it merges and has such a key."""
    chosen: Array = np.array([*(bool(holds(key)) for key in level.keys), False]).take(level.groups)
    return chosen


def _passes(level: Level, scene: CullingScene, drawn: Array, hiding: Array,
            apart: bool) -> Iterator[tuple[Array, Array]]:
    """Triangles, and those that may hide them: the ones of their own layer, and of the base layer unless `apart`."""
    def on(layer: int) -> Array:
        return _by_key(level, lambda key: key.properties["layer"] == layer)

    areas = np.linalg.norm(scene.planes[:, :3], axis=1) * hiding
    shared = hiding & on(BASE_LAYER) & (not apart)
    rest = drawn.copy()
    for layer in sorted({key.properties["layer"] for key in level.keys}):
        own = on(layer) & drawn
        if (apart or layer != BASE_LAYER) and areas[own].sum() > OWN_PASS_SHARE * areas[own | shared].sum():
            rest &= ~own
            yield own, shared | (own & hiding)
    if rest.any():
        yield rest, shared


def _casts_in_real_time(key: RenderKey) -> bool:
    return bool(key.properties["cast_shadows"] and key.properties[LIGHTMAP] == NO_LIGHTMAP)


def _reported(level: Level, region: Region, settings: Settings, hidden: int, casting: int) -> Level:
    total = len(level.groups)
    level = level.reporting({"culling": {
        "regions": [*settings.cull_region, *["box"] * (len(settings.cull_box or ()) // 6)],
        "triangles": total, "removed": hidden - casting, "shadows_only": casting, "drawn": total - hidden,
        "share_removed": hidden / max(total, 1),
        "gap": round(assured_gap(region.cells, settings.cull_gap, GAP_DISTANCE), 3),
        "gap_at_region": round(assured_gap(region.cells, settings.cull_gap, 0), 3)}})
    if hidden and hidden == total:
        return level.warned("Nothing can be seen from the camera region, so everything was culled. "
                            "Check where the region is.")
    return level
