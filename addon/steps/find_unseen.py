"""Find unseen: find the triangles that cannot be seen from the camera regions or the walk."""

from collections.abc import Generator, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, rows
from ..core.visibility.cells import RegionCell
from ..core.visibility.culling import GAP_DISTANCE, CullingScene, assured_gap, planes_of, refine_visible
from ..core.visibility.view_cells import seen_at_all
from ..model.keys import LIGHTMAP, NO_LIGHTMAP, RenderKey
from ..model.occluders import BASE_LAYER, backed, drawn, hiding, on_layer
from ..model.progress import Progress, labelled
from ..model.scene import Scene
from ..settings import Settings
from .find_portals import Portals
from .walk import Walk

OWN_PASS_SHARE = 0.2  # of the occluders' area; a layer with less gets no pass of its own


class Unseen(NamedTuple):
    triangles: Array  # a mask of those that no camera sees
    casting: Array  # a mask of those among them that must stay, since their real-time shadows may fall into view
    gaps: tuple[float, ...]  # the narrowest openings that were surely looked through: far off, and at the region


def find_unseen(scene: Scene, walk: Walk | None, portals: Portals | None,
                settings: Settings) -> Generator[Progress, None, Unseen | None]:
    """Returns None if nothing is to be culled. With a walk, that needs `remove_unseen`, and regions only add eyes."""
    world, region = scene.world, scene.region
    if not (settings.remove_unseen if walk else region) or not len(world.triangles):
        return None
    occlusion = CullingScene(world.positions, world.triangles, planes_of(world.positions, world.triangles),
                             scene.by_surface(lambda surface: surface.shading.two_sided).take(world.materials),
                             backed(scene, bool(walk)))
    if portals:
        hidden = yield from labelled("Culling", _beyond_portals(scene, occlusion, portals, bool(walk)))
        gaps: tuple[float, ...] = (portals.viewpoints.graph.grid.gap,) * 2
    else:
        assert region
        hidden = yield from _beyond_flood(scene, occlusion, region.cells, settings)
        gaps = tuple(assured_gap(region.cells, settings.cull_gap, distance) for distance in (GAP_DISTANCE, 0))
    keeps_shadows = scene.has_shadows and not settings.cull_shadows
    return Unseen(hidden, hidden & scene.grouping.where(_casts_in_real_time) & keeps_shadows, gaps)


def _beyond_portals(scene: Scene, occlusion: CullingScene, portals: Portals,
                    is_walked: bool) -> Generator[float, None, Array]:
    """Returns a mask of the triangles that no eye sees through the portals."""
    hidden, (low, high) = drawn(scene), portals.viewpoints.space.box
    around = RegionCell(np.eye(3), low[None], high[None])
    asked = np.flatnonzero(hidden & (occlusion.two_sided | around.faced_by(occlusion.planes)))
    corners = rows(occlusion.positions, rows(occlusion.triangles, asked).T)
    if scene.region and not is_walked:
        framed = np.any([cell.frames(corners.swapaxes(0, 1)) for cell in scene.region.cells], axis=0)
        asked, corners = asked[framed], corners.compress(framed, axis=1)
    seen = yield from seen_at_all(portals.viewpoints, np.stack([corners.min(axis=0), corners.max(axis=0)], axis=1))
    hidden[asked[seen | ~portals.hidable.take(asked)]] = False
    return hidden


def _beyond_flood(scene: Scene, occlusion: CullingScene, cells: list[RegionCell],
                  settings: Settings) -> Generator[Progress, None, Array]:
    hidden, rounds = drawn(scene), count()
    for asked, occluders in _passes(scene, occlusion, settings.cull_layers_apart):
        for seen in refine_visible(occlusion, asked, occluders, cells, settings.cull_gap):
            yield 1 - 0.9 ** next(rounds), f"Culling: {np.count_nonzero(seen):,} triangles may be seen"
        hidden &= ~seen
    return hidden


def _passes(scene: Scene, occlusion: CullingScene, apart: bool) -> Iterator[tuple[Array, Array]]:
    """Yields masks for each culling pass: the triangles to test, and their occluders.

    The occluders are those of the same layer, plus those of the base layer unless `apart` is set.
    """
    hides, rest = hiding(scene), drawn(scene)
    areas = np.linalg.norm(occlusion.planes[:, :3], axis=1) * hides
    shared = hides & on_layer(scene, BASE_LAYER) & (not apart)
    for layer in sorted({key.properties["layer"] for key in scene.grouping.keys}):
        own = on_layer(scene, layer) & rest
        if (apart or layer != BASE_LAYER) and areas[own].sum() > OWN_PASS_SHARE * areas[own | shared].sum():
            rest &= ~own
            yield own, shared | (own & hides)
    if rest.any():
        yield rest, shared


def _casts_in_real_time(key: RenderKey) -> bool:
    return bool(key.properties["cast_shadows"] and key.properties[LIGHTMAP] == NO_LIGHTMAP)
