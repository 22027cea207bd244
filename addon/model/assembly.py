"""Assembles a level from the sources that a reader found: lays out their layers, welds them and places them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import filterfalse

import numpy as np

from ..core.arrays import Array, distinct, starts_of
from ..core.mesh.geometry import area_vectors
from ..core.mesh.placing import Placements, World, fold_tiles, place
from ..core.mesh.streams import NORMAL, Stream, is_layer
from ..core.mesh.transforms import moved_boxes
from ..core.mesh.vertex_cache import cache_order, slot_order
from ..core.mesh.welding import SLOT, apart_by_slot, weld
from ..core.texture.unwrapping import unwrap
from ..core.visibility.region import Region
from ..core.visibility.view_volumes import ViewVolume
from ..settings import Settings
from .grouping import Grouping
from .instancing import originals
from .keys import WHOLE_TILE
from .layers import MOST_UV_LAYERS, LayerNames, Layout, arrange, arranged, lightmap_layer, name_layers, with_lightmap
from .materials import DEFAULT_COLOUR, MaterialData, Surface, shading_of
from .meshes import MeshData
from .report import some
from .scene import Scene
from .sources import Source


def assemble(name: str, sources: Sequence[Source], placement_sources: Array, matrices: Array,
             settings: Settings) -> Scene:
    """Builds the Scene. It keeps the sources' order, and gives each a layout. `matrices` is (placements, 4, 4)."""
    laid_out = _laid_out(sources, settings.bake_lightmaps)
    layer_names = name_layers((source.layout, source.layers_read) for source in laid_out if source.merges)
    surfaces, palette = _surfaces(laid_out, layer_names)

    numbers: dict[tuple[MeshData, Layout], int] = {}
    source_shapes = np.array([numbers.setdefault((each.mesh, each.layout), len(numbers)) for each in laid_out],
                             np.int32)
    # One colour tints a vertex in glTF, so materials that read different ones cannot share it.
    mixed = {each.mesh for each in laid_out if each.merges and each.layout.colours and len({
        material and frozenset(material.shading.layers & {DEFAULT_COLOUR, *each.layout.colours})
        for material in each.used_materials}) > 1}
    shapes = weld([apart_by_slot(arranged(mesh, layout)) if mesh in mixed else arranged(mesh, layout)
                   for mesh, layout in numbers])
    shapes.geometry.streams.pop(SLOT, None)
    is_free = np.zeros(len(numbers), bool)
    is_free[source_shapes[[source.freedom.triangle_order for source in laid_out]]] = True

    finite = np.isfinite(matrices).all(axis=(1, 2))
    warnings = [f"{sources[number].owner} has a transform that is not a number, and is left out."
                for number in distinct(placement_sources[~finite])]
    shown = placement_sources[finite]
    palette_starts = starts_of(np.array([len(source.materials) for source in sources]))
    placements = Placements(source_shapes[shown], matrices[finite], palette_starts[shown], np.array(palette, np.int32))
    standing_in = originals(laid_out, shown, shapes, placements, settings)
    world = place(shapes, cache_order(shapes, is_free) if settings.sort == "auto" else slot_order(shapes), placements,
                  standing_in == np.arange(len(shown)))
    if any(source.layout.has_lightmap for source in laid_out):
        fold_tiles(world, np.array([source.tile or WHOLE_TILE for source in laid_out])[shown])

    scene = Scene(laid_out, surfaces, layer_names, shapes, placements, shown, standing_in,
                  _boxes(world, placements.matrices, standing_in), world, Grouping.of(laid_out, shown, world),
                  {"scene": name, "warnings": []})
    return scene.warned(*warnings, *_missing_images(laid_out, surfaces))


def with_region(scene: Scene, volumes: list[ViewVolume]) -> Scene:
    """Returns the scene with its camera confined to these volumes, if there are any."""
    return replace(scene, region=Region(volumes, scene.world, scene.opaque)) if volumes else scene


def _boxes(world: World, matrices: Array, standing_in: Array) -> Array:
    """Returns each placement's box. One that has no triangles in the world gets its original's, moved."""
    boxes = np.stack(world.placement_bounds, axis=1)
    copies = np.flatnonzero(standing_in != np.arange(len(boxes)))
    firsts = standing_in[copies]
    boxes[copies] = moved_boxes(boxes[firsts], matrices[copies] @ np.linalg.inv(matrices[firsts]))
    return boxes


def _laid_out(sources: Sequence[Source], baking: bool) -> tuple[Source, ...]:
    """Gives each source its layout. For a bake, it first unwraps the meshes that have no lightmap layer."""
    lacking = {source: source.mesh for source in sources if baking and _lacks_lightmap_layer(source)}
    meshes = list(dict.fromkeys(lacking.values()))
    unwrapped = dict(zip(meshes,
                         map(with_lightmap, meshes, unwrap([mesh.corners for mesh in meshes]) if meshes else ())))
    layouts: dict[object, tuple[Layout, frozenset[Stream]]] = {}

    def laid_out(source: Source) -> Source:
        mesh, tile = (unwrapped[source.mesh], None) if source in lacking else (source.mesh, source.tile)
        moves = tile not in (None, WHOLE_TILE) or (baking and source.merges and not source.shown_lightmap)
        if (kind := (mesh, source.materials, source.is_lightmapped, moves)) not in layouts:
            layout = arrange(mesh, source.layers_read, source.is_lightmapped, moves, source in lacking)
            slots = (layout.slots.get(shading_of(each).tangent_layer, ("", 0))[1] for each in source.used_materials)
            layout = replace(layout, tangent_slot=max(slots, default=0))
            layouts[kind] = layout, frozenset(filterfalse(is_layer,
                                                          (*mesh.corners.streams, *layout.streams))) - {NORMAL}
        (layout, streams), key = layouts[kind], source.key
        if key and streams:  # a tangent or an id cannot be made up for the vertices of other sources
            key = key.with_mesh(streams=streams)
        return replace(source, mesh=mesh, tile=tile, layout=layout, key=key)

    return tuple(map(laid_out, sources))


def _lacks_lightmap_layer(source: Source) -> bool:
    """Whether a bake must unwrap this source. A layer that is zero on some faces, as after a join, counts as none."""
    mesh, corners = source.mesh, source.mesh.corners
    if not (source.key and source.freedom.lightmap_layer and len(corners.triangles)) or (
            len(mesh.uv_names) >= MOST_UV_LAYERS):
        return False
    # Without a tile to say otherwise, a mesh's only layer is laid out for its textures, and may repeat.
    name = lightmap_layer(mesh.uv_names, source.is_lightmapped and (source.tile is not None or len(mesh.uv_names) > 1))
    if name is None or (uvs := mesh.layer(name)) is None:
        return True
    blank = corners.triangles[~uvs[corners.triangles].any(axis=(1, 2))]
    return not source.shown_lightmap and bool(area_vectors(corners.points, corners.corner_points[blank]).any())


def _surfaces(sources: Sequence[Source], names: LayerNames) -> tuple[tuple[Surface, ...], list[int]]:
    """Returns the distinct surfaces, and the surface number for each material slot of each source."""
    numbers: dict[Surface, int] = {}

    @cache
    def number(material: MaterialData | None, layout: Layout | None) -> int:
        renames = names.renames(layout, shading_of(material).layers) if layout else {}
        return numbers.setdefault(Surface(material, tuple(renames.items())), len(numbers))

    palette = [number(material, source.layout if source.merges else None) if slot in source.mesh.used_slots else 0
               for source in sources for slot, material in enumerate(source.materials)]
    return tuple(numbers), palette


def _missing_images(sources: Sequence[Source], surfaces: Sequence[Surface]) -> Iterator[str]:
    images = {image for surface in surfaces for image in surface.shading.images if image.fault}
    for image in sorted(images, key=lambda image: image.name):
        materials = {surface.material for surface in surfaces if image in surface.shading.images}
        users = [source.owner for source in sources if materials.intersection(source.materials)]
        yield f"The image {image.name} ({image.path}) {image.fault}. It is used by {some(users)}."
