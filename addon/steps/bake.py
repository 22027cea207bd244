"""Bake: light the lightmaps, and filter and stitch what the baker returns."""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np

from ..cache import Cache
from ..core.arrays import Array, rows, sums, unit
from ..core.mesh.geometry import area_vectors
from ..core.mesh.placing import World
from ..core.mesh.streams import NORMAL
from ..core.probes.encoding import counts_of
from ..core.texture.chart_joining import JoinedCharts
from ..core.texture.charts import lightmap_charts
from ..core.texture.light_filters import noise, open_regions, padded, unburied, without_fireflies
from ..core.texture.light_shading import unsure_texels
from ..core.texture.lightmap_packing import MOST_DENSITY, measure_regions
from ..core.texture.stitching import stitch
from ..core.texture.texel_coverage import PROBE_LIFT, Coverage, cover
from ..core.texture.uv_cover import NOBODY
from ..model.keys import LIGHTMAP, NO_LIGHTMAP
from ..model.progress import Progress, with_time_left, within
from ..model.report import some
from ..model.scene import Lightmap, Scene
from ..model.services import Baker
from ..model.sources import Source
from ..settings import Settings
from .bake_probes import bake_probes
from .lay_out_lightmaps import LaidOut
from .walk import Walk

PATHS_AT_ONCE = 1_000_000  # between two reports of progress
PATHS_FOR_EACH_TRIANGLE = 10  # in a pass at least, since each pass prepares the scene anew
SMALLEST_SIZE = 64
MOST_PASSES = 50
PASSES_UNTIL_QUIET = (4,) * 16
SAMPLED = 0.88  # the share of a lightmap's time before its burial and its filters
LIGHTMAPS_DONE = 0.84  # the share of a bake before its probes
QUIET = 0.05  # the noise to stop at: sunlit streets need 8 samples, torchlit rooms about 64
CHEAP_SAMPLES = 3_000_000  # these take only seconds, so a small lightmap gets them even if it has little noise
ROUND_BOOST = 8  # small round things get this many times the samples on top, if they are noisy
ROUND_SHARE, ROUND_PATHS = 0.1, 300_000  # those take at most this share of a lightmap's paths, or this many
NEAR = 0.25  # texels: what lies this close above a texel buries it


@dataclass
class _Bake:
    """A lightmap to bake."""

    index: int
    size: tuple[int, int]
    metres: float  # that its width stands for
    coverage: Coverage
    samples: int = 0
    light: Array = field(init=False)

    @property
    def texels(self) -> int:
        return int(np.count_nonzero(self.coverage.charts != NOBODY))

    @property
    def inputs(self) -> object:
        """What its light depends on besides the scene. Charts count by rank, since a new object renumbers them."""
        ranks = np.unique(np.append([self.coverage.charts, self.coverage.cells], NOBODY), return_inverse=True)[1]
        return self.index, self.size, self.metres, ranks


def bake_lightmaps(laid_out: LaidOut, reach: Walk | None, baker: Baker | None,
                   settings: Settings) -> Generator[Progress, None, Scene]:
    scene = laid_out.scene
    if not settings.bake_lightmaps:
        return scene
    assert baker
    indices = _indices_to_bake(scene)
    numbers = np.unique(indices[indices != NO_LIGHTMAP]).tolist()
    if not numbers:
        return scene.warned(*_warnings(scene, indices, []))
    yield 0.0, "Preparing to bake"
    charts = _charts(*laid_out)
    bakes = [_plan(scene, number, np.flatnonzero(indices == number), charts, baker, settings) for number in numbers]
    with closing(baker):
        borrows = np.isnan(charts.heights.take(scene.world.triangles[:, 0]))
        baker.prepare(scene, np.where(borrows, NO_LIGHTMAP, indices), {bake.index: bake.coverage for bake in bakes})
        cache, start = Cache(settings.cache).given(baker.fingerprint), time.monotonic()
        found = yield from with_time_left(start, within(0, LIGHTMAPS_DONE, cache.work(
            ("lightmaps", [bake.inputs for bake in bakes], settings.lightmap_samples, settings.tile_padding),
            lambda: _baked(bakes, sum(len(bake.coverage.baked) for bake in bakes), baker, settings))))
        for bake, each in zip(bakes, found, strict=True):
            bake.samples, bake.light = each
        places = np.where(indices == NO_LIGHTMAP, -1, np.searchsorted(numbers, indices))
        lights = stitch(_as_lit(scene.world, charts, borrows), places, [bake.light for bake in bakes])
        probes = yield from with_time_left(start, within(LIGHTMAPS_DONE, 1, bake_probes(
            scene, places, lights, sum(bake.samples * bake.texels for bake in bakes), reach.space if reach else None,
            baker, cache)))
        baked = {bake.index: Lightmap(baker.add_image(f"lightmap_{bake.index}", light, probes), bake.size)
                 for bake, light in zip(bakes, lights, strict=True)}
    if probes:
        counts = counts_of(probes)
        scene = scene.reporting({"light_probes": {"probes": counts.probes, "reflections": counts.rooms,
                                                  "file_bytes": len(probes), "gpu_bytes": counts.gpu_bytes}})
    scene = scene.warned(*_warnings(scene, indices, bakes))
    if not any(bake.light.any() for bake in bakes):
        scene = scene.warned("The lightmaps are black: no light, world or glowing material reaches anything.")
    return replace(scene, lightmaps={**scene.lightmaps, **baked}).reporting({"baked_lightmaps": [
        {"index": bake.index, "size": list(bake.size), "samples": bake.samples,
         "used": round(float((bake.coverage.charts != NOBODY).mean()), 3)} for bake in bakes]})


def _charts(scene: Scene, joined: JoinedCharts | None) -> JoinedCharts:
    """Returns each vertex's chart: the one that was laid out, or else its UV island, numbered after all of those."""
    islands = lightmap_charts(scene.world) + len(scene.world.positions)
    if not joined:
        return JoinedCharts(islands, np.zeros(len(islands), np.float32))
    return replace(joined, charts=np.where(joined.charts < 0, islands, joined.charts))


def _as_lit(world: World, joined: JoinedCharts, borrows: Array) -> World:
    """Gives faces that borrow their light the normal of their chart, so that stitching crosses bevels."""
    baked = world.triangles[~borrows]
    facings = sums(joined.charts.take(baked[:, 0]), area_vectors(world.positions, baked), joined.charts.max() + 1)
    normals, chosen = world.normals.copy(), np.isnan(joined.heights)
    normals[chosen] = unit(rows(facings, joined.charts[chosen]))
    return world.with_stream(NORMAL, normals)


def _baked(bakes: list[_Bake], triangles: int, baker: Baker,
           settings: Settings) -> Generator[Progress, None, list[tuple[int, Array]]]:
    """Returns the samples that each lightmap took, and its light."""
    sizes, at_once = [bake.texels + 1 for bake in bakes], max(PATHS_AT_ONCE, PATHS_FOR_EACH_TRIANGLE * triangles)
    for done, bake in enumerate(bakes):
        for share in _light(bake, _passes(bake.texels / at_once, settings.lightmap_samples), baker, settings):
            yield (sum(sizes[:done]) + share * sizes[done]) / sum(sizes), f"Baking lightmap {done + 1} of {len(bakes)}"
    return [(bake.samples, bake.light) for bake in bakes]


def _light(bake: _Bake, passes: Sequence[int], baker: Baker, settings: Settings) -> Iterator[float]:
    """Bakes one lightmap and yields progress. It bakes two independent halves, whose difference measures noise."""
    charts = bake.coverage.charts
    halves = np.zeros((2, *charts.shape, 4), np.float32)
    share, expected = 0.0, 2.0 * sum(passes)
    for number, samples in enumerate(passes):
        for side, half in enumerate(halves):
            yield share
            share += (SAMPLED - share) * samples / max(expected - bake.samples - side * samples, samples * (2 - side))
            light = baker.light(bake.index, bake.size, samples, 2 * number + side)
            half += (light - half) * (samples / (bake.samples / 2 + samples))
        bake.samples += 2 * samples
        if not settings.lightmap_samples:  # noise falls with the root of the samples
            needed = max(bake.samples * (noise(halves[0, ..., :3], halves[1, ..., :3]) / QUIET) ** 2,
                         CHEAP_SAMPLES / max(bake.texels, 1))
            if needed <= bake.samples:
                break
            expected = min(needed + 2 * samples, 2 * sum(passes))
    yield SAMPLED
    charts = np.where(halves[0, ..., 3] > 0, charts, NOBODY)
    burial = baker.burial(bake.index, bake.size, NEAR * bake.metres / bake.size[0], bake.samples)
    first, second = halves[..., :3]
    normals, regions = baker.normals(bake.index, bake.size), open_regions(charts, burial)
    _resample_round_charts(bake, (first, second), normals, regions, baker)
    light = unburied(without_fireflies(first, second, regions, normals), charts, burial)
    bake.light = padded(light, charts != NOBODY, bake.coverage.cells, settings.tile_padding + 2)


def _resample_round_charts(bake: _Bake, halves: tuple[Array, Array], normals: Array, charts: Array,
                           baker: Baker) -> None:
    """Adds samples to both halves where a round prop has too few texels for its noise to even out."""
    samples = ROUND_BOOST * bake.samples
    texels = unsure_texels(*halves, normals, charts, int(max(ROUND_SHARE * bake.texels / ROUND_BOOST,
                                                             ROUND_PATHS / samples)))
    if len(facings := unit(normals[texels])):
        points = baker.positions(bake.index, bake.size)[texels] + PROBE_LIFT * facings
        more = baker.light_at(np.tile(points, (2, 1)), np.tile(facings, (2, 1)), np.zeros(2 * len(points), bool),
                              samples // 2)
        for half, light in zip(halves, np.split(more, 2), strict=True):
            half[texels] = (half[texels] + ROUND_BOOST * light) / (1 + ROUND_BOOST)


def _passes(cost: float, samples: int) -> Sequence[int]:
    """Returns the number of samples that each pass adds to each half. One sample takes `cost` of a pass's time."""
    if not samples:
        return PASSES_UNTIL_QUIET
    count = max(min(math.ceil(cost * samples / 2), samples // 4, MOST_PASSES), 1)
    half = math.ceil(samples / 2)
    return [(half + number) // count for number in range(count)]


def _indices_to_bake(scene: Scene) -> Array:
    """Returns each triangle's lightmap index. Lightmaps that materials show are skipped, or light would count twice."""
    owners, grouping = scene.world.owners, scene.grouping
    of_keys = np.array([*(key.properties[LIGHTMAP] for key in grouping.keys), NO_LIGHTMAP]).take(grouping.groups)
    of_sources = scene.by_placement(lambda source: source.lightmap_index, int).take(owners)
    indices = np.where(scene.merging.take(owners), of_keys, of_sources)
    wired = [index for index, lightmap in scene.lightmaps.items() if lightmap.wired]
    has_layer = scene.by_placement(lambda source: source.layout.has_lightmap).take(owners)
    return np.where(has_layer & ~np.isin(indices, wired), indices, NO_LIGHTMAP)


def _plan(scene: Scene, index: int, triangles: Array, charts: JoinedCharts, baker: Baker,
          settings: Settings) -> _Bake:
    """Chooses a lightmap's size and finds its coverage. An existing image keeps its size, which its margins assume."""
    inside = np.zeros(len(scene.world.positions), np.int64)
    inside[rows(scene.world.triangles, triangles)] = 1
    whole = measure_regions(scene.world, inside, triangles)
    metres = max(math.sqrt((whole.metres[1] / np.maximum(whole.extent[1], 1e-9)).prod()), 1e-3)
    lightmap = scene.lightmaps.get(index, Lightmap())
    size = lightmap.size or (baker.size_of(lightmap.image) if lightmap.image else None)
    if size is None:
        wanted = max(metres * (settings.lightmap_density or MOST_DENSITY), SMALLEST_SIZE)
        side = min(2 ** math.ceil(math.log2(wanted)), settings.lightmap_size)
        size = side, side
    return _Bake(index, size, metres, cover(scene.world, triangles, charts, charts.charts < len(inside), size))


def _warnings(scene: Scene, indices: Array, bakes: list[_Bake]) -> Iterator[str]:
    def owners(triangles: Array) -> list[Source]:
        return scene.sources_of(scene.world.owners.take(triangles))

    if names := [source.owner for source in owners(np.flatnonzero(indices == NO_LIGHTMAP))
                 if source.blocks_light and source.lightmap_index not in scene.lightmaps]:
        yield (f"Not baked: {some(names)}. A mesh needs a lightmap layer or room for one. A kept object must also "
               "show one mesh, and have that layer already if it has modifiers.")
    if names := [source.owner for bake in bakes for source in owners(bake.coverage.overlapping)]:
        yield (f"Faces of {some(names)} share texels of the lightmap, so some get the wrong light. "
               "Remove the lightmap layer and the tile to have them unwrapped.")
