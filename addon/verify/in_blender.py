"""The result is held against the source, and then each exported file is read back and held against both."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import bpy
from bpy.types import Scene

from ..blender.export.file_scene import FileScene
from ..blender.gltf_host import open_document
from ..blender.scene.level import SceneLevel
from ..blender.scene.relations import Relations
from ..blender.temporary import Changes
from ..errors import DrawlessError
from ..formats.gltf.loading import load_gltf
from ..model.comparison import RESULT, Comparison
from ..model.engine_names import is_unseen_collider
from ..model.level import Level
from ..outputs import Outputs
from ..settings import Settings
from . import lightmaps
from .batches import batch_faults
from .bindings import Bindings
from .comparing import UNTINTED, Baseline
from .gltf.file import INSTANCING
from .looks import family_name
from .matching import count_problem
from .reading_back import open_staged
from .stored_batches import stored_batches
from .table import Table
from .triangles import LayerRule, Triangles, read_triangles
from .views import choose_views


def verify(read: SceneLevel, settings: Settings, outputs: Outputs) -> list[Comparison]:
    """It opens other files, so the level's data-blocks are invalid afterwards."""
    return verify_against(read.scene, read.level, lambda: read, settings, outputs)


def verify_import(source: Path, parsed: Comparison, level: Level, open_result: Callable[[], SceneLevel],
                  settings: Settings, outputs: Outputs) -> list[Comparison]:
    """For a glTF input whose `parsed` comparison passed: pictures of the merged scene, and the other formats."""
    document = load_gltf(source)
    for node in document.json.get("nodes", ()):
        if "mesh" in node and "_COLOR_0" in node.get("extensions", {}).get(INSTANCING, {}).get("attributes", ()):
            node["mesh"] = document.add("meshes", document.json["meshes"][node["mesh"]] | {"name": UNTINTED})
    open_document(document, [])
    found = verify_against(bpy.context.scene, level, open_result, settings, outputs, is_import=True)
    return found if parsed.subject == RESULT else [*found, parsed]


def verify_against(source: Scene, level: Level, open_result: Callable[[], SceneLevel], settings: Settings,
                   outputs: Outputs, *, is_import: bool = False) -> list[Comparison]:
    """`open_result` is called once the source scene is no longer needed."""
    with tempfile.TemporaryDirectory() as scratch:
        return list(_comparisons(source, level, open_result, settings, outputs, Path(scratch), is_import))


def _comparisons(original: Scene, level: Level, open_result: Callable[[], SceneLevel], settings: Settings,
                 outputs: Outputs, scratch: Path, is_import: bool) -> Iterator[Comparison]:
    batches = level.batches
    helpers = {family_name(item.name) for item in bpy.data.objects if is_unseen_collider(item.name)}
    units = original.unit_settings
    metres_per_unit = 1 if units.system == "NONE" else units.scale_length

    def read(scene: Scene, lightmap_layer: LayerRule, table: Table | None = None) -> Triangles:
        _hide(helpers)
        relations = Relations()
        bindings = Bindings(scene, settings.ignore_property, relations, table.for_instances if table else None)
        return read_triangles(scene, lightmap_layer, bindings, relations.moving)

    source = read(original, lightmaps.layer_by_name)
    baseline = Baseline(original, source, choose_views(level, original, source), bool(level.region), scratch)
    with Changes() as changes:
        stage = FileScene(open_result(), changes)
        table = Table(outputs, {empty.name: item.name for item, empty in stage.stand_ins.items()})
        result = read(stage.scene, lightmaps.layer_of_result, table)
        comparison = baseline.compare(RESULT, stage.scene, result, exact=True)
    comparison.faults += lightmaps.against_source(source, result, level, settings)
    comparison.faults += table.faults(result)
    yield comparison
    if comparison.faults or not level.report["after"]["triangles"]:  # every file would repeat it, or is empty
        return

    def check_model(path: Path) -> Comparison:
        faults = list(batch_faults(batches, stored_batches(outputs.staged(path), batches), settings.max_vertices))
        layer = lightmaps.second_layer if path.suffix == ".glb" else lightmaps.second_or_only_layer
        file = read(bpy.context.scene, layer)
        comparison = baseline.compare(path.name, bpy.context.scene, file, exact=path.suffix == ".blend")
        comparison.faults[:0] = faults
        if path.suffix != ".obj":
            comparison.faults += lightmaps.against_result(result, file, path.suffix)
        return comparison

    def check_lightmap_obj(path: Path) -> Comparison:
        file = read(bpy.context.scene, lightmaps.second_or_only_layer)
        faults = [count_problem(result, file), *lightmaps.against_result(result, file, path.suffix)]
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
            yield check(path)


def _hide(families: set[str]) -> None:
    """Colliders are exported although they are hidden, and a file cannot say that only an engine should see them."""
    for item in bpy.data.objects:
        if family_name(item.name) in families:
            item.hide_render = True
