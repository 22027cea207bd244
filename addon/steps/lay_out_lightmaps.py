"""Lay out lightmaps: number those that objects bring, and give tiles to objects whose lightmap layers overlap."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, rows, run_numbers
from ..core.mesh.streams import LIGHTMAP_SLOT, uv_stream
from ..core.texture.chart_joining import JoinedCharts
from ..core.texture.lightmap_packing import UNTIED, measure_regions, pack_tiles
from ..core.texture.uv_cover import owners_overlap
from ..model.grouping import Grouping
from ..model.keys import LIGHTMAP, NO_LIGHTMAP, WHOLE_TILE
from ..model.materials import ImageData
from ..model.meshes import MeshData
from ..model.report import PackingEntry, some
from ..model.scene import Lightmap, Scene
from ..model.sources import Source
from ..settings import Settings
from .lightmap_charts import bake_charts

# The least side in texels. A kept object's tile holds all its charts, with whatever margins they were given.
SMALLEST_TILE, SMALLEST_CHART, SMALLEST_BAKED_TILE = 4, 2, 32


class LaidOut(NamedTuple):
    """A scene whose lightmaps are laid out, and ready to bake."""

    scene: Scene
    charts: JoinedCharts | None = None  # those that Drawless laid out for a bake


def lay_out_lightmaps(scene: Scene, settings: Settings) -> LaidOut:
    if not any(source.layout.has_lightmap for source in scene.sources):
        return LaidOut(scene)
    scene = _with_attached(scene)
    scene = scene.warned(*(f"Lightmap {index} ({each.image.path}) {each.image.fault}."
                           for index, each in scene.lightmaps.items()
                           if each.image and each.image.fault and (each.wired or not settings.bake_lightmaps)))
    free = _free_placements(scene, settings)
    return _Layouts(scene, settings, free).settled() if free.any() or settings.bake_lightmaps else LaidOut(scene)


def _unused_indices(sources: Sequence[Source], lightmaps: Container[int]) -> Iterator[int]:
    used = {source.lightmap_index for source in sources}
    return (index for index in count() if index not in used and index not in lightmaps)


def _with_attached(scene: Scene) -> Scene:
    """Gives each lightmap image that objects bring an index of its own.

    The Lightmapper's objects have no index, and batches from different levels may use the same one.
    """
    sources, lightmaps = list(scene.sources), dict(scene.lightmaps)
    unused, named = _unused_indices(sources, lightmaps), {index for index, each in lightmaps.items() if each.named}
    indices: dict[ImageData, int] = {}
    for number, source in enumerate(sources):
        own, shown = source.lightmap_index, source.shown_lightmap
        image = shown or (source.lightmap if own != NO_LIGHTMAP and own not in named else None)
        if image and source.layout.has_lightmap:
            if image not in indices:
                is_vacant = own != NO_LIGHTMAP and lightmaps.get(own, Lightmap()).image in (None, image)
                indices[image] = own if is_vacant else next(unused)
                lightmaps[indices[image]] = Lightmap(image, wired=bool(shown))
            if own != indices[image]:
                sources[number] = source.on_lightmap(indices[image])
    if not indices:
        return scene
    return replace(scene, sources=tuple(sources), lightmaps=lightmaps,
                   grouping=Grouping.of(sources, scene.placement_sources, scene.world))


def _free_placements(scene: Scene, settings: Settings) -> Array:
    """Returns a mask of the placements whose lightmap UVs may move: no baked image or material depends on them."""
    baking = settings.bake_lightmaps
    bound = {index for index, lightmap in scene.lightmaps.items() if lightmap.wired or not baking}

    def is_free(source: Source) -> bool:
        if not source.key or source.tile or not source.layout.has_lightmap or source.lightmap_index in bound:
            return False
        return not source.layout.lightmap_is_read if source.merges else baking and source.freedom.tile

    return scene.by_placement(is_free) & (np.diff(scene.world.triangle_starts) > 0)


class _Layouts:
    """Decides for the objects of each lightmap index whether they keep their layout, and packs those that do not."""

    def __init__(self, scene: Scene, settings: Settings, free: Array) -> None:
        self.scene, self.settings, self.free = scene, settings, free
        self.sources, self.lightmaps, self.world = list(scene.sources), dict(scene.lightmaps), scene.world
        self.indices = scene.by_placement(lambda source: source.lightmap_index, int)
        self.unwrapped = scene.by_placement(lambda source: source.layout.unwrapped)
        self.fixed = ~free & scene.by_placement(lambda source: source.layout.has_lightmap and (
            source.merges or source.is_lightmapped))
        self.triangle_indices = self.indices.take(scene.world.owners)
        self.unused = _unused_indices(self.sources, self.lightmaps)
        self.charts: JoinedCharts | None = None

    def settled(self) -> LaidOut:
        moves = []
        for index in np.unique(self.indices[self.free | self.fixed]).tolist():
            members = self.indices == index
            own = members & self.free & ~self.unwrapped
            moving = members & self.free & (self.unwrapped | self._needs_tiles(own, members & self.fixed, index))
            staying = members & (self.free | self.fixed) & ~moving
            if staying.any() and index == NO_LIGHTMAP and self.settings.bake_lightmaps:
                self._number(staying, next(self.unused))
            if moving.any():
                moves.append((moving, None if staying.any() else index))
        if moves:
            self._pack(moves)
        merged = self.scene.grouping.merging
        grouping = self.scene.grouping.rekeyed(merged, self.triangle_indices.take(merged) + 1,
                                               lambda key, mark: key.with_properties(**{LIGHTMAP: mark - 1}))
        return LaidOut(replace(self.scene, sources=tuple(self.sources), lightmaps=self.lightmaps, world=self.world,
                               grouping=grouping), self.charts)

    def _needs_tiles(self, own: Array, fixed: Array, index: int) -> bool:
        if not own.any():
            return False
        if self.settings.bake_lightmaps and index == NO_LIGHTMAP and own.sum() == 1:
            return True  # one object alone is no layout, and would take a whole lightmap
        world = self.scene.world
        mine, others = (np.flatnonzero(chosen.take(world.owners)) for chosen in (own, fixed))
        return owners_overlap(world.uvs[LIGHTMAP_SLOT], rows(world.triangles, mine), world.owners.take(mine),
                              rows(world.triangles, others))

    def _number(self, placements: Array, index: int) -> None:
        scene = self.scene
        self.triangle_indices[placements.take(scene.world.owners)] = index
        for number in np.unique(scene.placement_sources[placements & ~scene.merging]).tolist():
            self.sources[number] = self.sources[number].on_lightmap(index)

    def _pack(self, moves: list[tuple[Array, int | None]]) -> None:
        """Packs placements into lightmaps. Each move is a mask of placements, and an index to reuse or None."""
        scene, world, settings = self.scene, self.scene.world, self.settings
        moving = np.logical_or.reduce([placements for placements, _ in moves])
        triangles = measured = np.flatnonzero(moving.take(world.owners))
        charts, kits = None, []
        if settings.bake_lightmaps:
            found = bake_charts(scene, moving & (scene.merging | self.unwrapped), settings)
            world, charts = world.with_stream(uv_stream(LIGHTMAP_SLOT), found.uvs), found.joined.charts
            kits = [kit for kit in found.kits if len(kit) > 1]
            measured = triangles[np.isfinite(found.joined.heights.take(world.triangles[triangles, 0]))]
            self.charts = found.joined
        vertex_regions, region_owners, smallest = self._regions(charts)
        paddings = np.where(smallest == SMALLEST_CHART, settings.chart_padding, settings.tile_padding)
        report: list[PackingEntry] = []
        regions = measure_regions(world, vertex_regions, measured)
        tiles = np.tile([1.0, 1.0, 0.0, 0.0], (len(smallest), 1))
        indices = np.full(len(smallest), NO_LIGHTMAP)
        for placements, index in moves:
            chosen = np.flatnonzero(placements.take(region_owners) & (smallest > 0))
            owners = region_owners.take(chosen)
            ties = np.where(scene.merging.take(owners), UNTIED, owners)
            tiling = pack_tiles(regions[chosen], smallest.take(chosen), ties, settings.lightmap_density,
                                settings.lightmap_size, paddings.take(chosen),
                                [_kit_regions(kit[placements[kit]], owners)
                                 for kit in kits if placements[kit].any()])
            # An index that is not needed would stop these objects merging with those that have no layer.
            needs_number = settings.bake_lightmaps or len(tiling.sides) > 1
            own = [] if index is None or (index == NO_LIGHTMAP and needs_number) else [index]
            numbers = own + [next(self.unused) for _ in tiling.sides[len(own):]]
            tiles[chosen], indices[chosen] = tiling.tiles, np.take(numbers, tiling.sheets)
            self.lightmaps |= {number: Lightmap(size=(side, side)) for number, side in zip(numbers, tiling.sides)
                               if number != NO_LIGHTMAP}
            report.append({"objects": int(placements.sum()), "density": tiling.density, "indices": numbers,
                           "sizes": tiling.sides})
            if tiling.shrunk.any() and settings.lightmap_density:
                names = some([source.owner for source in scene.sources_of(owners[tiling.shrunk])])
                self.scene = self.scene.warned(
                    f"A lightmap of {settings.lightmap_size} texels is too small for {names} at {tiling.density:g} "
                    "texels per metre, so the density there is lower.")
        self.scene = self.scene.reporting({"lightmap_packing": report})

        uvs = world.uvs[LIGHTMAP_SLOT].copy()
        for axis, column in enumerate(uvs.T):
            column[:] = column * tiles[:, axis].take(vertex_regions) + tiles[:, 2 + axis].take(vertex_regions)
        self.world = world.with_stream(uv_stream(LIGHTMAP_SLOT), uvs)
        if kits:
            self._share_layouts(kits)
        self.triangle_indices[triangles] = indices.take(vertex_regions.take(world.triangles[:, 0].take(triangles)))
        for placement in np.flatnonzero(moving & ~scene.merging).tolist():
            source = self.sources[number := scene.placement_sources[placement]]
            tile = tuple(tiles[placement].tolist())
            if source.layout.unwrapped:
                source, tile = replace(source, mesh=self._packed(source.mesh, placement)), WHOLE_TILE
            self.sources[number] = source.on_lightmap(int(self.triangle_indices[world.triangle_starts[placement]]),
                                                      tile)

    def _packed(self, mesh: MeshData, placement: int) -> MeshData:
        """Returns a kept object's mesh with its packed UVs in the layer that unwrapping added."""
        world, corners = self.world, mesh.corners
        triangles = np.arange(*world.triangle_starts[placement:placement + 2])
        own = corners.triangles[self.scene.source_triangles(placement, triangles)]
        is_mirrored = np.linalg.det(self.scene.placements.matrices[placement, :3, :3]) < 0
        uvs = np.zeros_like(corners.uvs[-1])
        uvs[own[:, (0, 2, 1)] if is_mirrored else own] = world.uvs[LIGHTMAP_SLOT][world.triangles[triangles]]
        return replace(mesh, corners=replace(corners, streams=corners.streams | {uv_stream(len(corners.uvs) - 1): uvs}))

    def _regions(self, charts: Array | None) -> tuple[Array, Array, Array]:
        """Returns each vertex's region, and each region's placement and least side, which is 0 if it is empty.

        A region is what gets packed as one rectangle. The first regions are whole placements. For a bake, placements
        whose UVs Drawless writes are split into `charts`, so that each chart has its own padding and density.
        """
        owners, placements = run_numbers(self.world.vertex_starts), np.arange(len(self.free))
        if charts is None:
            return owners, placements, np.full(len(placements), SMALLEST_TILE)
        regions = np.where(charts < 0, owners, np.unique(charts, return_inverse=True)[1] + len(placements))
        region_owners, smallest = np.zeros((2, regions.max() + 1), np.int64)
        region_owners[regions] = owners
        smallest[regions] = np.where(regions < len(placements), SMALLEST_BAKED_TILE, SMALLEST_CHART)
        return regions, region_owners, smallest

    def _share_layouts(self, kits: list[Array]) -> None:
        """Copies each kit's packed UVs to its shape, so that its placements can be instances with a tile each."""
        shapes, stream = self.scene.shapes, uv_stream(LIGHTMAP_SLOT)
        uvs = shapes.geometry.streams[stream].copy()
        for kit in kits:
            placed = self.world.streams[stream][slice(*self.world.vertex_starts[kit[0]:][:2])].astype(np.float64)
            starts = shapes.vertex_starts[np.unique(self.scene.placements.shapes[kit])]
            uvs[starts[:, None] + np.arange(len(placed))] = (placed - placed.min(axis=0)) / np.maximum(
                np.ptp(placed, axis=0), 1e-30)
        self.scene = replace(self.scene, shapes=replace(shapes, geometry=shapes.geometry.with_stream(stream, uvs)))


def _kit_regions(kit: Array, owners: Array) -> Array:
    """Returns the regions of a kit as (placements, charts) indices. `owners` has each region's placement."""
    order = np.argsort(owners, kind="stable")
    firsts = owners.searchsorted(kit, sorter=order)
    return order[firsts[:, None] + np.arange(owners.searchsorted(kit[0], "right", order) - firsts[0])]
