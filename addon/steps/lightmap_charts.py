"""Splits placements into the charts that a bake packs. Copies of a shape at a similar scale get the same charts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..cache import Cache
from ..core.arrays import Array, first_equal_row, run_starts, stable_order
from ..core.mesh.geometry import area_vectors
from ..core.mesh.streams import LIGHTMAP_SLOT
from ..core.texture.chart_joining import JoinedCharts, join_charts
from ..core.texture.charts import lightmap_charts
from ..core.texture.lightmap_packing import LEAST_DENSITY, MOST_DENSITY
from ..model.scene import Scene
from ..settings import Settings

LIKE_SCALE = 2.0  # on each axis, from a shape's usual scale. Beyond it, a shared layout would starve some faces
LIKELY_USE = 0.55  # of a lightmap's area


@dataclass
class BakeCharts:
    uvs: Array  # of the world's vertices
    joined: JoinedCharts  # a placement that stays whole has the chart -1
    kits: list[Array]  # the placements that must share a layout to be instanced


def bake_charts(scene: Scene, apart: Array, settings: Settings) -> BakeCharts:
    """Finds the charts of the placements in the mask `apart`, whose lightmap UVs may be rewritten."""
    world, shapes = scene.world, scene.shapes
    found = BakeCharts(world.uvs[LIGHTMAP_SLOT].copy(), JoinedCharts(
        np.full(len(world.positions), -1), np.zeros(len(world.positions), np.float32)), [])
    area = np.linalg.norm(area_vectors(world.positions, world.triangles[apart.take(world.owners)]), axis=1)
    likely = settings.lightmap_size * math.sqrt(LIKELY_USE / max(np.nansum(area) / 2, 1e-9))
    density = settings.lightmap_density or min(max(likely, LEAST_DENSITY), MOST_DENSITY)
    islands, unwrapped = lightmap_charts(world), scene.by_placement(lambda source: source.layout.unwrapped)
    for members, scale, is_usual in _kinds(scene, np.flatnonzero(apart), unwrapped, settings):
        shape, starts = scene.placements.shapes[members[0]], world.vertex_starts[members][:, None]
        low, high = shapes.vertex_starts[shape:shape + 2]
        vertices = starts + np.arange(high - low)
        charts = np.unique(islands[vertices[0]], return_inverse=True)[1]
        if unwrapped[members[0]]:
            triangles = shapes.geometry.triangles[slice(*shapes.triangle_starts[shape:shape + 2])] - low
            found.uvs[vertices], joined = Cache(settings.cache).function(join_charts)(
                shapes.geometry.positions[low:high] * scale * density, triangles, found.uvs[vertices[0]], charts)
            charts, found.joined.heights[vertices] = joined.charts, joined.heights
        found.joined.charts[vertices] = starts + charts
        if settings.instances and is_usual:
            found.kits.append(members[scene.merging[members]])
    return found


def _kinds(scene: Scene, placements: Array, unwrapped: Array,
           settings: Settings) -> Iterator[tuple[Array, Array, bool]]:
    """Groups placements by shape and scale. Yields each group, its scale, and whether that is the shape's usual one."""
    scales = np.linalg.norm(scene.placements.matrices[:, :3, :3].astype(np.float64), axis=1).clip(1e-9)
    for same in _grouped(placements, scene.shapes.first_equals[scene.placements.shapes[placements]],
                         unwrapped[placements]):
        usual = scales[same[np.argsort(scales[same].prod(axis=1), kind="stable")[len(same) // 2]]]
        steps = np.trunc(np.log(scales[same] / usual) / np.log(LIKE_SCALE * 1.01)).astype(np.int32)
        steps *= settings.instancing != "always"
        for members in _grouped(np.arange(len(same)), *steps.T):
            yield same[members], np.median(scales[same[members]], axis=0), not steps[members[0]].any()


def _grouped(items: Array, *columns: Array) -> list[Array]:
    if not len(items):
        return []
    kinds = first_equal_row(*columns)
    order = stable_order(kinds)
    return [items[order[first:last]] for first, last in pairwise(run_starts(kinds[order]).tolist())]
