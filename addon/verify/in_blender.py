"""Compares the merged scene with the source, then reads each exported file back and compares it with both."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import bpy
from bpy.types import Scene

from ..blender.export.file_scene import FileScene
from ..blender.gltf_host import open_document
from ..blender.scene.level import SceneResult
from ..blender.scene.relations import Relations
from ..blender.temporary import Changes
from ..errors import DrawlessError
from ..formats.fbx.lod_groups import is_lod_group
from ..formats.gltf.loading import load_gltf
from ..formats.gltf.references import INSTANCING
from ..model.comparison import RESULT, Comparison
from ..model.engine_names import is_unseen_collider
from ..model.keys import KeyMaker
from ..model.stages import Batched
from ..outputs import Outputs
from ..settings import Settings
from . import lightmaps, streams
from .batches import batch_faults
from .bindings import Bindings
from .comparing import UNTINTED, Baseline
from .faces import Faces
from .gltf.file import GltfFile
from .gltf.flattening import Flattener
from .lod_groups import group_faults
from .lod_levels import lod_comparison
from .looks import family_name
from .motion import Motion, motion_faults, read_motions
from .objects import Item, all_objects, needed_objects, object_faults
from .reading_back import open_staged
from .stored_batches import stored_batches
from .table import LightmapTable
from .triangle_faults import count_fault
from .triangles import LayerRule, Triangles, read_triangles
from .views import choose_views


def verify(read: SceneResult, settings: Settings, outputs: Outputs) -> list[Comparison]:
    """Verifies a run on a Blender scene. It opens other files, so the level's data-blocks are invalid afterwards."""
    return _verify(read.scene, read.level, lambda: read, settings, outputs)


def verify_import(source: Path, parsed: Comparison, level: Batched, open_result: Callable[[], SceneResult],
                  settings: Settings, outputs: Outputs) -> list[Comparison]:
    """Goes on after a glTF input passed the `parsed` comparison: checks pictures and the other formats."""
    document = load_gltf(source)
    for node in document.json.get("nodes", ()):
        if "mesh" in node and "_COLOR_0" in node.get("extensions", {}).get(INSTANCING, {}).get("attributes", ()):
            node["mesh"] = document.add("meshes", document.json["meshes"][node["mesh"]] | {"name": UNTINTED})
    open_document(document, [])
    found = _verify(bpy.context.scene, level, open_result, settings, outputs, is_import=True)
    return found if parsed.subject == RESULT else [*found, parsed]


def _verify(source: Scene, level: Batched, open_result: Callable[[], SceneResult], settings: Settings,
            outputs: Outputs, *, is_import: bool = False) -> list[Comparison]:
    """Checks the merged scene and every file. `open_result` is called once the source scene is no longer needed.

    With `is_import`, the source is what Blender's glTF importer made of the input, and is trusted only for pictures.
    """
    with tempfile.TemporaryDirectory() as scratch:
        return list(_comparisons(source, level, open_result, settings, outputs, Path(scratch), is_import))


def _comparisons(original: Scene, level: Batched, open_result: Callable[[], SceneResult], settings: Settings,
                 outputs: Outputs, scratch: Path, is_import: bool) -> Iterator[Comparison]:
    batches = level.batches
    helpers = {family_name(item.name) for item in bpy.data.objects if is_unseen_collider(item.name)}
    merged = {batch.name for batch in batches if not batch.instances}
    own_groups = {family_name(item.name) for item in bpy.data.objects if is_lod_group(item)}
    units = original.unit_settings
    metres_per_unit = 1 if units.system == "NONE" else units.scale_length

    def read(scene: Scene, lightmap_layer: LayerRule, table: LightmapTable | None = None) -> Triangles:
        _hide(helpers)
        relations = Relations()
        bindings = Bindings(scene, settings.ignore_property, relations, table.for_instances if table else None)
        return read_triangles(scene, lightmap_layer, bindings, relations.moving)

    def needed(scene: Scene) -> tuple[list[Item], list[Motion]]:
        found = needed_objects(scene, level, settings)
        return [each for items in found.values() for each in items], read_motions(scene, found)

    source = read(original, lightmaps.layer_by_name)
    items, motions = ([], []) if is_import else needed(original)  # before rendering, which switches lights off
    baseline = Baseline(original, source, choose_views(level, original, source), "culling" in level.report, scratch)
    with Changes() as changes:
        stage = FileScene(open_result(), changes)
        table = LightmapTable(outputs, {empty.name: item.name for item, empty in stage.stand_ins.items()})
        result = read(stage.scene, lightmaps.layer_of_result, table)
        if is_import:  # the parsed comparison has vouched for its nodes
            items, motions = needed(stage.scene)
        copies = [copy.name for batch in batches for copy in batch.copies]
        names = dict(zip((item.name for item in stage.batches), copies, strict=True))
        # An importer names GPU instances as it likes.
        named = {batch.name for batch in batches} if settings.has_gpu_instances else set(copies)
        items += [replace(item, name=names[item.name]) for item in all_objects(stage.scene, settings)
                  if names.get(item.name) in named]
        comparison = baseline.compare(RESULT, stage.scene, result, exact=True, pictures_only=is_import)
    if not is_import:
        comparison.faults += streams.against_source(source, result, set(names), level)
    comparison.faults += lightmaps.against_source(source, result, level, settings)
    comparison.faults += table.faults(result, {copy.name: batch.name for batch in batches for copy in batch.copies
                                               if batch.instances and settings.has_gpu_instances})
    yield comparison
    if comparison.faults or not level.report["after"]["triangles"]:  # every file would repeat it, or is empty
        return

    def check_model(path: Path) -> Comparison:
        staged, suffix, scene = outputs.exact(path), path.suffix, bpy.context.scene
        faults = list(batch_faults(batches, stored_batches(staged, batches), settings.max_vertices,
                                   suffix in (".glb", ".fbx")))
        if suffix != ".obj":
            faults += object_faults(items, all_objects(scene, settings), suffix, settings)
            faults += motion_faults(motions, staged, lambda: needed(scene)[1])
        layer = lightmaps.second_layer if suffix == ".glb" else lightmaps.second_or_only_layer
        file = read(scene, layer)
        comparison = baseline.compare(path.name, scene, file, exact=suffix == ".blend")
        comparison.faults[:0] = faults
        comparison.faults += streams.against_result(result, _parsed(staged) if suffix == ".glb" else file.faces, suffix,
                                                    set(names))
        if suffix != ".obj":
            comparison.faults += lightmaps.against_result(result, file, suffix)
        return comparison

    def check_lightmap_obj(path: Path) -> Comparison:
        file = read(bpy.context.scene, lightmaps.second_or_only_layer)
        faults = [count_fault(result, file), *lightmaps.against_result(result, file, path.suffix)]
        return Comparison(path.name, list(filter(None, faults)))

    checks = {outputs.path(f".{extension}"): check_model for extension in settings.formats
              if not (is_import and extension == "glb")}
    if (path := outputs.path(".lightmap.obj")) in outputs.paths:
        checks[path] = check_lightmap_obj
    for path, check in checks.items():
        try:
            open_staged(path, outputs, scratch, metres_per_unit)
        except DrawlessError as error:
            yield Comparison(path.name, [str(error).rstrip(".")])
        else:
            comparison = check(path)
            if path.suffix == ".fbx" and outputs.exact(path) != outputs.staged(path) and not comparison.faults:
                open_staged(path, outputs, scratch, 1, as_shipped=True)
                if faults := list(group_faults(settings.lod_error, merged, own_groups)):
                    comparison = lod_comparison(path.name, faults)
            yield comparison


def _parsed(path: Path) -> Faces:
    file = GltfFile(load_gltf(path))
    return Flattener(file, KeyMaker(())).drawn(file.below(file.scenes[file.default_scene].get("nodes", []))).faces


def _hide(families: set[str]) -> None:
    """Hides the colliders again that were hidden in the source, since a file cannot mark them as hidden."""
    for item in bpy.data.objects:
        if family_name(item.name) in families:
            item.hide_render = True
