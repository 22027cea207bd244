"""Replaces materials by atlases: it chooses the tiles, lays them out, and moves the triangles' UVs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from ...core.arrays import Array, ranges, rows, run_starts
from ...core.mesh.placing import World
from ...core.mesh.splitting import split_vertices
from ...core.mesh.streams import LIGHTMAP_SLOT, filled, uv_stream
from ...core.texture.atlas_layout import Limits, lay_out
from ...model.atlas_tiles import Tile, in_atlases, uv_slot
from ...model.layers import LayerNames
from ...model.materials import MaterialData, Surface
from ...model.recipes import Family, Unfit
from ...model.report import AtlasEntry
from ...model.scene import Scene
from ...model.services import MaterialLibrary
from ...model.sources import Source
from .families import sort_into_families, why_alone
from .painting import paint


@dataclass(eq=False)
class _Use:
    """The triangles of some sources that show one surface through one UV layer."""

    surface: int
    slot: int
    runs: Array
    sources: list[int]


@dataclass
class Atlases:
    successors: dict[int, int] = field(default_factory=dict)  # surface numbers
    made: list[AtlasEntry] = field(default_factory=list)  # for the report
    left_out: dict[str, str] = field(default_factory=dict)  # the reason for each material's name


def make_atlases(scene: Scene, library: MaterialLibrary, limits: Limits) -> tuple[Scene, Atlases]:
    maker = _Maker(scene, library, limits)
    maker.find_tiles()
    return maker.make(), maker.result


def _gains_from_atlas(source: Source) -> bool:
    """Whether a kept object gains from an atlas: it needs several materials, and first layers that may change."""
    mesh, layout = source.mesh, source.layout
    first_is_lightmap = layout.has_lightmap and layout.uvs[0] == layout.uvs[LIGHTMAP_SLOT]
    uvs_free = not mesh.uv_names or (mesh.uv_names[0] == mesh.render_uv == layout.uvs[0] and not first_is_lightmap)
    return source.freedom.faces and len(set(source.used_materials)) > 1 and uvs_free and (
        not mesh.colour_names or bool(mesh.render_colour))


class _Maker:
    def __init__(self, scene: Scene, library: MaterialLibrary, limits: Limits) -> None:
        self.scene, self.world, self.library, self.limits = scene, scene.world, library, limits
        self.sources, self.surfaces, self.layer_names = list(scene.sources), list(scene.surfaces), scene.layer_names
        self.starts = run_starts(self.world.owners, self.world.materials)
        self.counts = np.diff(self.starts)
        self.uses: dict[Tile, list[_Use]] = {}
        self.result = Atlases()

    def leave_out(self, material: MaterialData, reason: object) -> None:
        self.result.left_out.setdefault(material.name, str(reason))

    def triangles(self, runs: Array) -> Array:
        return rows(self.world.triangles, ranges(self.starts[runs], self.counts[runs]))

    def find_tiles(self) -> None:
        for material, appearances in self._appearances().items():
            try:
                tile = Tile(material, self.library.recipe(material))
                uses = list(self._uses(tile, appearances))
                if uses and tile.recipe.sampler:
                    triangles = [self.triangles(use.runs) for use in uses]
                    uvs = [rows(self.world.uvs[use.slot], some) for use, some in zip(uses, triangles, strict=True)]
                    tile.fit(np.concatenate(uvs), np.concatenate(triangles), self.limits)
                if uses:
                    self.uses[tile] = uses
            except Unfit as reason:
                self.leave_out(material, reason)

    def _appearances(self) -> dict[MaterialData, list[tuple[int, Array, list[int]]]]:
        """Maps each material to its uses: a surface, triangle runs and sources for each layout that it appears on."""
        scene = self.scene
        kinds: dict[object, int] = {}
        source_kinds = np.full(len(scene.sources), -1)
        for number, source in enumerate(scene.sources):
            if source.merges or _gains_from_atlas(source):
                kind = source.layout, source.mesh.render_uv, source.mesh.render_colour
                source_kinds[number] = kinds.setdefault(kind, len(kinds))
        run_sources = scene.placement_sources[self.world.owners[self.starts[:-1]]]
        surfaces, run_kinds = self.world.materials[self.starts[:-1]], source_kinds[run_sources]
        order = np.lexsort((run_kinds, surfaces))
        order = order[run_kinds[order] >= 0]
        found = defaultdict(list)
        for runs in np.split(order, run_starts(surfaces[order], run_kinds[order])[1:-1]) if len(order) else ():
            if material := scene.surfaces[surfaces[runs[0]]].material:
                found[material].append((int(surfaces[runs[0]]), runs, np.unique(run_sources[runs]).tolist()))
        return dict(sorted(found.items(), key=lambda pair: pair[0].name))

    def _uses(self, tile: Tile, appearances: list[tuple[int, Array, list[int]]]) -> Iterator[_Use]:
        for surface, runs, sources in appearances:
            first = self.sources[sources[0]]
            try:
                yield _Use(surface, uv_slot(tile.recipe, first.layout, first.mesh), runs, sources)
            except Unfit as reason:
                self.leave_out(tile.material, f"on {first.owner}, {reason}")

    def is_white(self, tile: Tile) -> bool:
        return all((rows(self.world.colours[0], self.triangles(use.runs)) == 1).all()
                   for use in self.uses[tile] if self.sources[use.sources[0]].layout.colours)

    def make(self) -> Scene:
        groups = sort_into_families(list(self.uses), self.is_white)
        placed: dict[Tile, int] = {}
        for family, tiles in groups:
            if len(tiles) == 1:
                self.leave_out(tiles[0].material, why_alone(tiles[0], max(groups, key=lambda each: len(each[1]))[1][0]))
                continue
            for page in self._pages(tiles):
                if len(page) == 1:
                    self.leave_out(page[0].material, "no other material fits beside it within the atlas size")
                else:
                    placed |= dict.fromkeys(page, self._add_surface(family, page))
        return replace(self.scene, sources=tuple(self.sources), surfaces=tuple(self.surfaces),
                       layer_names=self.layer_names, world=self._moved(placed) if placed else self.world)

    def _pages(self, tiles: list[Tile]) -> list[list[Tile]]:
        textured = [tile for tile in tiles if tile.recipe.sampler]
        plain = [tile for tile in tiles if not tile.recipe.sampler]
        spots, sizes = lay_out([tile.extent for tile in textured], len(plain), self.limits)
        pages: list[list[Tile]] = [[] for _ in sizes]
        for tile, spot in zip(textured + plain, spots, strict=True):
            tile.corner, tile.extent, tile.atlas_size = spot.corner, spot.extent, sizes[spot.page]
            pages[spot.page].append(tile)
        return pages

    def _add_surface(self, family: Family, tiles: list[Tile]) -> int:
        glow = max(tile.recipe.glow for tile in tiles)
        glow = max(glow, 1) if glow > 0.25 else glow  # a strength of 1 needs no glTF extension
        images = paint(tiles, glow, self.limits, self.library.texels)
        atlas = self.library.add_atlas(family, tiles, images, glow)
        self.surfaces.append(Surface(atlas))
        self.result.made.append({"name": atlas.name, "size": tiles[0].atlas_size.tolist() if images else None,
                                 "channels": list(images), "materials": sorted(tile.material.name for tile in tiles)})
        for tile in tiles:
            for use in self.uses[tile]:
                self._equip(use, tile, atlas, bool(family.tints))
        return len(self.surfaces) - 1

    def _equip(self, use: _Use, tile: Tile, atlas: MaterialData, tinted: bool) -> None:
        """Gives the sources the layers that the atlas reads, and the kept ones their new material."""
        names = self.layer_names = LayerNames(self.layer_names.uvs or ("UVMap",),
                                              self.layer_names.colours or ("Color",) * tinted)
        with_layers = cache(lambda layout: replace(layout, uvs=layout.uvs or names.uvs[:1],
                                                   colours=layout.colours or names.colours[:tinted]))
        for number in use.sources:
            source = self.sources[number]
            if (layout := with_layers(source.layout)) != source.layout:
                source = replace(source, layout=layout)
            if not source.merges:
                moved = [(slot, layout.uvs[use.slot], tile) for slot, each in enumerate(source.materials)
                         if each == tile.material]
                source = replace(source, atlas_tiles=(*source.atlas_tiles, *moved), materials=tuple(
                    atlas if each == tile.material else each for each in source.materials))
            self.sources[number] = source

    def _moved(self, placed: dict[Tile, int]) -> World:
        run_tiles = np.zeros(len(self.counts), np.int32)  # 0 for runs that stay
        run_surfaces = self.world.materials[self.starts[:-1]]
        for number, (tile, surface) in enumerate(placed.items(), 1):
            for use in self.uses[tile]:
                run_tiles[use.runs], run_surfaces[use.runs] = number, surface
                self.result.successors[use.surface] = surface
        world, _ = split_vertices(replace(self.world, materials=run_surfaces.repeat(self.counts)),
                                  run_tiles.repeat(self.counts))
        layers = world.uvs or [filled(uv_stream(0), len(world.positions))]
        self.world = world
        moves = ((tile, layers[use.slot], self.triangles(use.runs)) for tile in placed for use in self.uses[tile])
        return world.with_stream(uv_stream(0), in_atlases(layers[0], moves))
