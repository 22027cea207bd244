"""Does for a glTF input what only Blender can: bakes, atlases, camera regions, and the formats other than GLB.

Blender imports the document only to do that work. Batches and the GLB never pass through it.
"""

import json
import tempfile
from collections.abc import Container, Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ..core.arrays import Array, run_starts
from ..core.mesh.streams import uv_stream
from ..core.visibility.view_volumes import ViewVolume
from ..formats.gltf.document import Document, Json, extras_of
from ..formats.gltf.meshes import present
from ..formats.gltf.nodes import default_scene, drop_custom_attributes, only_default_scene
from ..formats.gltf.primitives import layer_names
from ..formats.gltf.reading import GltfScene
from ..formats.gltf.references import LODS
from ..formats.gltf.translation import GltfTranslation, Use
from ..formats.level_files import TABLE_SUFFIX
from ..formats.lightmap_table import CopyImage
from ..model.atlas_tiles import Tile
from ..model.batches import Batch
from ..model.images import LevelImage
from ..model.layers import MOST_UV_LAYERS
from ..model.materials import DEFAULT_COLOUR, MaterialData, Surface
from ..model.progress import Progress, completed
from ..model.recipes import Family, Recipe
from ..model.scene import Scene as ModelScene
from ..model.services import Baker
from ..model.stages import Batched, Survey, Surveyed
from ..outputs import Outputs
from ..settings import Settings
from ..steps.make_batches import make_batches
from ..steps.merge import merge
from ..steps.sort import sort
from .baking import CyclesBaker
from .export import writing_models
from .export.gltf import translate_for_gltf
from .export.textures import TextureFiles
from .kept.nodes import with_nodes
from .loading import load
from .materials.library import Materials
from .materials.lightmap_images import import_lightmaps
from .membership import scene_members, view_layer_of
from .scene.classifying import Scope, Verdicts
from .scene.level import SceneResult, read_level
from .scene.regions import read_view_volumes
from .scene.relations import Relations
from .temporary import Generated

PROXY, ABSENT, HAD_LODS = "~materials", "~absent", "~lods"


class GltfHost:
    """Implements `Host` with Blender. It replaces whatever file is open."""

    def __init__(self, read: GltfScene, settings: Settings) -> None:
        self._read, self._settings = read, settings
        if settings.bake_lightmaps or settings.cull_region or settings.materials == "atlas":
            origins = read.materials.origins
            blocks = open_document(read.document, list(origins.values()))
        else:
            origins, blocks = {}, []
        self._library = Materials(bpy.context.scene, settings, Generated())
        for material, block in zip(origins, blocks, strict=True):
            self._library.add(block, material)
        self.baker: Baker = CyclesBaker(self._library, self._with_lights)
        self.first_equals, self.texels = read.materials.first_equals, self._library.texels

    def recipe(self, material: MaterialData) -> Recipe:
        """Returns a material's recipe. Data that Blender's importer ignores must also be equal within an atlas."""
        carried, recipe = self._read.materials.carried(material), self._library.recipe(material)
        return replace(recipe, family=replace(recipe.family, properties_text=json.dumps(carried, sort_keys=True)))

    def add_atlas(self, family: Family, tiles: list[Tile], images: dict[str, Array], glow: float) -> MaterialData:
        atlas = self._library.add_atlas(family, tiles, images, glow)
        self._read.materials.members[atlas] = tiles[0].material
        return atlas

    def translate_atlases(self, uses: list[Use]) -> GltfTranslation:
        return translate_for_gltf(self._library, self._settings, uses, [])

    def write_textures(self, scene: ModelScene, outputs: Outputs) -> CopyImage:
        # The other materials' images are the document's own, which Blender knows by other names.
        atlases = tuple(each for each in scene.surfaces if each.material and each.material.is_atlas)
        files = TextureFiles(replace(scene, surfaces=atlases, sources=(), lightmaps={}), outputs)
        return lambda image: files.copy_lightmap(image, self._settings)

    def view_volumes(self) -> tuple[list[ViewVolume], list[str]]:
        scene = bpy.context.scene
        verdicts = Verdicts(scene_members(view_layer_of(scene)), moving=set(Relations().moving))
        return read_view_volumes(scene, self._settings, verdicts), verdicts.warnings

    def _with_lights(self, scene: Scene, baked: list[int], _: Generated) -> tuple[list[bool], set[Object]]:
        for item in self._library.scene.objects:
            if item.type == "LIGHT":
                scene.collection.objects.link(item)
        chosen = set(baked)
        return [source.blocks_light or number in chosen
                for number, source in enumerate(self._read.scene.sources)], set()

    def write_models(self, level: Batched, document: Document, formats: Sequence[str],
                     images: Sequence[LevelImage], outputs: Outputs) -> Generator[Progress, None, list[str]]:
        settings = replace(self._settings, format=tuple(formats))
        read = open_result(level, document, settings, outputs)
        warnings = yield from writing_models(read, formats, settings, TextureFiles(read.level.scene, outputs), images,
                                             outputs)
        return [*read.report["warnings"], *warnings]


def open_document(document: Document, materials: list[tuple[int | None, bool]],
                  left_out: Container[int] = ()) -> list[Any]:
    """Opens the default scene in Blender, without the root nodes in `left_out`.

    Returns Blender's material for each of `materials`: a glTF index, and whether vertex colours tint it.
    """
    shown = Document(only_default_scene(document.json, left_out, ABSENT), list(document.views))
    drop_custom_attributes(shown.json)
    _mark_lods(shown.json)
    if materials:
        corners = np.eye(3, dtype=np.float32)
        plain = {"POSITION": shown.add_accessor(corners, bounded=True)}
        plain |= dict.fromkeys((uv_stream(slot).name for slot in range(MOST_UV_LAYERS)),
                               shown.add_accessor(corners[:, :2]))
        tinted = plain | {"COLOR_0": shown.add_accessor(corners)}
        mesh = shown.add("meshes", {"primitives": [present(attributes=tinted if is_tinted else plain, material=index)
                                                   for index, is_tinted in materials]})
        default_scene(shown.json)["nodes"].append(shown.add("nodes", {"name": PROXY, "mesh": mesh}))
    with tempfile.TemporaryDirectory() as folder:
        shown.write(path := Path(folder, "input.glb"))
        load(path)
    bpy.data.batch_remove([item for item in bpy.data.objects if item.name.startswith(ABSENT)])
    if not materials:
        return []
    proxy = bpy.data.objects[PROXY]
    blocks = [(proxy.data.materials or [None])[polygon.material_index] for polygon in proxy.data.polygons]
    bpy.data.batch_remove([proxy, proxy.data])
    return blocks


def _mark_lods(content: Json) -> None:
    """Replaces the LODs of each mesh with a property, which outlasts the new names that the importer gives."""
    for mesh in content.get("meshes", ()):
        for primitive in (each for each in mesh["primitives"] if LODS in each.get("extensions", ())):
            del primitive["extensions"][LODS]
            mesh["extras"] = extras_of(mesh) | {HAD_LODS: True}
    content["extensionsUsed"] = [name for name in content.get("extensionsUsed", ()) if name != LODS]


def open_result(level: Batched, document: Document, settings: Settings, outputs: Outputs) -> SceneResult:
    """Opens the kept nodes of a finished document in Blender, and joins the level's own batches to them.

    The result is only for writing: its plan has just the kept objects, since the batches come from another world.
    """
    names, content = {batch.name for batch in level.batches}, document.json
    roots = {content["nodes"][index]["name"]: index for index in default_scene(content).get("nodes", ())
             if content["nodes"][index].get("name") in names}
    uses: dict[tuple[int | None, bool], int] = {}
    runs = [[uses.setdefault((primitive.get("material"), _is_tinted(level, batch, first)), len(uses))
             for primitive, first in zip(_primitives_of(content, roots[batch.name]),
                                         run_starts(batch.geometry.materials))] for batch in level.batches]
    blocks = open_document(document, list(uses), set(roots.values()))
    scene = bpy.context.scene
    scene.name = level.report["scene"]
    marked = {mesh for mesh in bpy.data.meshes if mesh.pop(HAD_LODS, False)}
    with_lods = {item.name for item in scene.objects if item.data in marked}
    if (table := outputs.path(TABLE_SUFFIX)) in outputs.paths:
        import_lightmaps(outputs.staged(table), scene)
    as_it_is = Settings(format=settings.formats, sort="none", ignore_property=settings.ignore_property)
    library = Materials(scene, as_it_is, Generated())
    read = read_level(scene, as_it_is, Scope(frozenset(), keep_others=True), library)
    read = with_nodes(read, settings.formats) if "fbx" in settings.formats else read
    kept = _kept_alone(read.level, with_lods, replace(as_it_is, lods=settings.holds_lods("fbx")))
    surfaces, world = kept.scene.surfaces, level.scene.world
    joined = replace(kept.scene, surfaces=(*surfaces, *(Surface(library.read(block)) for block in blocks)),
                     layer_names=layer_names(len(world.uvs), len(world.colours)))
    return read.at_stage(replace(kept, scene=joined, batches=tuple(
        _with_materials(batch, len(surfaces) + np.array(numbers, np.int32))
        for batch, numbers in zip(level.batches, runs))))


def _kept_alone(imported: ModelScene, names: Container[str], settings: Settings) -> Batched:
    """Batches the imported kept objects. The named ones get LODs again, since the importer renumbers corners."""
    sources = tuple(replace(each, freedom=each.freedom._replace(lods=each.name in names)) for each in imported.sources)
    planned = merge(Surveyed(replace(imported, sources=sources), Survey(), imported.grouping, ()), settings)
    return completed(make_batches(sort(planned, None, settings), settings))


def _primitives_of(content: Json, index: int) -> list[Json]:
    """Returns the primitives of a batch's node, or of its first child if its instances are nodes."""
    node = content["nodes"][index]
    return content["meshes"][node["mesh"]]["primitives"] if "mesh" in node else _primitives_of(content,
                                                                                               node["children"][0])


def _with_materials(batch: Batch, numbers: Array) -> Batch:
    """Gives a batch new material numbers, one for each run of triangles with the same material."""
    counts = np.diff(run_starts(batch.geometry.materials))
    return replace(batch, geometry=replace(batch.geometry, materials=numbers.repeat(counts)))


def _is_tinted(level: Batched, batch: Batch, triangle: int) -> bool:
    return DEFAULT_COLOUR in level.scene.surfaces[batch.geometry.materials[triangle]].shading.layers
