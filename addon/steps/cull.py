"""Cull: drop what cannot be seen from the camera regions or the walk, or leave it to cast shadows only."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from ..core.arrays import Array, rows
from ..core.batching.instancing import INSTANCE_COST, TRIANGLE_COST, VERTEX_COST
from ..core.batching.planning import NO_GROUP
from ..core.visibility.cells import RegionCell
from ..core.visibility.culling import GAP_DISTANCE, CullingScene, assured_gap, planes_of, refine_visible
from ..core.visibility.view_cells import seen_at_all
from ..model.assembly import regrouped
from ..model.keys import LIGHTMAP, NO_LIGHTMAP, SHADOWS_ONLY, RenderKey
from ..model.level import Level
from ..model.occluders import BASE_LAYER, backed, by_key, drawn, hiding, on_layer
from ..model.progress import Progress, labelled
from ..settings import Settings
from .find_portals import Portals
from .instance import repeated

OWN_PASS_SHARE = 0.2  # of the area that hides: a layer with less is not worth looking past by itself


def cull(level: Level, portals: Portals | None, settings: Settings) -> Generator[Progress, None, Level]:
    """With a walk, camera regions only add to it, and nothing goes unless the settings ask."""
    world, region = level.world, level.region
    if not (settings.remove_unseen if level.walk else region) or not len(world.triangles):
        return level
    scene = CullingScene(world.positions, world.triangles, planes_of(world.positions, world.triangles),
                         level.by_surface(lambda surface: surface.shading.two_sided).take(world.materials),
                         backed(level))
    if portals:
        hidden = yield from labelled("Culling", _beyond_portals(level, scene, portals))
        gaps: tuple[float, ...] = (portals.viewpoints.graph.grid.gap,) * 2
    else:
        assert region
        hidden = yield from _beyond_flood(level, scene, region.cells, settings)
        gaps = tuple(assured_gap(region.cells, settings.cull_gap, distance) for distance in (GAP_DISTANCE, 0))

    hidden &= ~_better_whole(level, hidden, settings).take(world.owners)
    casting = hidden & by_key(level, _casts_in_real_time) & (not settings.cull_shadows and level.has_shadows)
    level = regrouped(level, np.flatnonzero(casting), np.zeros(casting.sum(), int), lambda key, _: key.with_properties(
        **{SHADOWS_ONLY: True}).with_settings(visible_camera=False))
    level = replace(level, groups=np.where(hidden & ~casting, NO_GROUP, level.groups), culled=np.flatnonzero(hidden))
    return _reported(level, gaps, settings, int(hidden.sum()), int(casting.sum()))


def _beyond_portals(level: Level, scene: CullingScene, portals: Portals) -> Generator[float, None, Array]:
    """The triangles that no eye sees."""
    hidden, (low, high) = drawn(level), portals.viewpoints.space.box
    around = RegionCell(np.eye(3), low[None], high[None])
    asked = np.flatnonzero(hidden & (scene.two_sided | around.faced_by(scene.planes)))
    corners = rows(scene.positions, rows(scene.triangles, asked).T)
    if level.region and not level.walk:
        framed = np.any([cell.frames(corners.swapaxes(0, 1)) for cell in level.region.cells], axis=0)
        asked, corners = asked[framed], corners.compress(framed, axis=1)
    seen = yield from seen_at_all(portals.viewpoints, np.stack([corners.min(axis=0), corners.max(axis=0)], axis=1))
    hidden[asked[seen | ~portals.hidable.take(asked)]] = False
    return hidden


def _beyond_flood(level: Level, scene: CullingScene, cells: list[RegionCell],
                  settings: Settings) -> Generator[Progress, None, Array]:
    hidden, rounds = drawn(level), count()
    for asked, occluders in _passes(level, scene, settings.cull_layers_apart):
        for seen in refine_visible(scene, asked, occluders, cells, settings.cull_gap):
            yield 1 - 0.9 ** next(rounds), f"Culling: {np.count_nonzero(seen):,} triangles may be seen"
        hidden &= ~seen
    return hidden


def _better_whole(level: Level, hidden: Array, settings: Settings) -> Array:
    """For each placement, whether it is better off as an instance. One that lost faces would merge.

    On a walk the engine hides most instances anyway, so there only a remainder of a few faces is worth storing.
    """
    whole, counts = np.zeros(len(level.boxes), bool), np.diff(level.world.triangle_starts)
    for members in repeated(level, settings):
        whole[members] = True
    left = counts - np.bincount(level.world.owners[hidden], minlength=len(counts))
    is_dear = settings.walks & (left * (VERTEX_COST + TRIANGLE_COST) > INSTANCE_COST)
    return np.asarray(whole & ((2 * left >= counts) | is_dear))


def _passes(level: Level, scene: CullingScene, apart: bool) -> Iterator[tuple[Array, Array]]:
    """Triangles, and those that may hide them: the ones of their own layer, and of the base layer unless `apart`."""
    hides, rest = hiding(level), drawn(level)
    areas = np.linalg.norm(scene.planes[:, :3], axis=1) * hides
    shared = hides & on_layer(level, BASE_LAYER) & (not apart)
    for layer in sorted({key.properties["layer"] for key in level.keys}):
        own = on_layer(level, layer) & rest
        if (apart or layer != BASE_LAYER) and areas[own].sum() > OWN_PASS_SHARE * areas[own | shared].sum():
            rest &= ~own
            yield own, shared | (own & hides)
    if rest.any():
        yield rest, shared


def _casts_in_real_time(key: RenderKey) -> bool:
    return bool(key.properties["cast_shadows"] and key.properties[LIGHTMAP] == NO_LIGHTMAP)


def _reported(level: Level, gaps: tuple[float, ...], settings: Settings, hidden: int, casting: int) -> Level:
    total = len(level.groups)
    level = level.reporting({"culling": {
        "regions": [*settings.cull_region, *["box"] * (len(settings.cull_box or ()) // 6), *["walk"] * settings.walks],
        "triangles": total, "removed": hidden - casting, "shadows_only": casting, "drawn": total - hidden,
        "share_removed": hidden / max(total, 1),
        "gap": round(gaps[0], 3), "gap_at_region": round(gaps[1], 3)}})
    if hidden and hidden == total:
        return level.warned("Nothing can be seen from the camera region, so everything was culled. "
                            "Check where the region is.")
    return level
