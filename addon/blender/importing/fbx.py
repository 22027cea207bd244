"""Imports an FBX file with what Blender's importers drop: hidden nodes, LOD groups and takes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object

from ...errors import DrawlessError
from ...formats.fbx.file import BINARY_MARK, version_of
from ...formats.fbx.lod_groups import as_properties, is_lod_group
from ...formats.fbx.outline import Model, read_outline
from ...model.keys import HIDDEN
from ...model.nodes import lineage
from ..compat import READS_ANY_FBX
from ..scene.hiding import mark_hidden
from .takes import Switches, arrange_takes, recording_rest, unnumbered

OLDEST_FOR_ANY_BLENDER = 7100


def import_fbx(path: Path) -> list[str]:
    """Imports the file into the open scene. Returns warnings."""
    unusual = _unusual_kind(path)
    if unusual and not READS_ANY_FBX:
        raise DrawlessError(f"The file is {unusual}, which Blender {bpy.app.version_string} cannot read. "
                            "Use Blender 4.5 or later, or export it again as binary FBX 2011 or later.")
    with recording_rest() as rest:
        operators: Any = bpy.ops
        (operators.wm.fbx_import if unusual else operators.import_scene.fbx)(filepath=str(path))
    if unusual and not bpy.data.objects:  # this importer takes text that it cannot follow for a comment
        raise DrawlessError("Blender finds no objects in the file.")
    if not unusual:
        bpy.context.scene.render.fps_base = 1  # this importer places keys as if 29.97 frames a second were 30
    outline = read_outline(path)
    objects = _objects_of(outline.models)
    for model, item in objects.items():
        if model.lod_rows is not None and item.type == "EMPTY":
            levels = (objects[child].name for child in model.children if child in objects)
            item.id_properties_ensure().update(as_properties(levels, model.lod_rows))
    switches = _switches(outline.models, objects)
    _hide(outline.models, objects, switches)
    return arrange_takes(outline.takes, switches, rest)


def lost_fbx_features(items: Iterable[Object], formats: Sequence[str]) -> Iterator[str]:
    """Yields a warning for each LOD group and each hidden node that one of the formats cannot hold."""
    without_lods = " and ".join(name.upper() for name in formats if name in ("glb", "obj"))
    for item in items:
        if without_lods and is_lod_group(item):
            yield f"{item.name} is a LOD group, which {without_lods} cannot hold: all its levels show at once."
        if "obj" in formats and item.get(HIDDEN):
            yield f"{item.name} is hidden, which OBJ cannot hold, so it is left out of that file."


def _unusual_kind(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(4096)
    if not start.startswith(BINARY_MARK):
        return "an ASCII FBX" if b"FBXHeaderExtension" in start else ""
    return f"an FBX of version {version_of(start)}" if version_of(start) < OLDEST_FOR_ANY_BLENDER else ""


def _objects_of(models: list[Model]) -> dict[Model, Object]:
    """Maps each model to its imported object.

    Importers shorten long names and number repeated ones, so namesakes are told apart by ancestors, then by order.
    """
    def stem(item: Any) -> str:
        return unnumbered(item.name)[:54].decode(errors="ignore")

    def path(item: Any) -> tuple[str, ...]:
        return tuple(map(stem, lineage(item)))

    found: dict[Model, Object] = {}
    for key in (lambda item: (item.name, path(item)), path, stem):
        free, taken = defaultdict(list), set(found.values())
        for item in sorted(bpy.data.objects, key=lambda item: -item.session_uid):
            if item not in taken:
                free[key(item)].append(item)
        found |= {model: free[key(model)].pop() for model in models if model not in found and free[key(model)]}
    return found


def _switches(models: list[Model], objects: dict[Model, Object]) -> Switches:
    """Returns each object's visibility keys, also those that it inherits. Keys that change nothing are left out."""
    keys: dict[Model | None, dict[str, list[tuple[float, bool]]]] = {None: {}}
    for model in models:
        is_switched = any(shown != model.is_visible for own in model.switches.values() for _, shown in own)
        inherited = keys.get(model.parent, {}) if model.inherits_visibility and model.is_visible else {}
        keys[model] = inherited | (model.switches if is_switched else {})
    return {item: keys[model] for model, item in objects.items() if keys[model]}


def _hide(models: list[Model], objects: dict[Model, Object], switches: Switches) -> None:
    hidden = set()
    for model in models:
        if not model.is_visible or (model.inherits_visibility and model.parent in hidden):
            hidden.add(model)
    # Importers put a skinned mesh under its skeleton, which is often in a hidden group.
    above_shown = set()
    for item in (item for model, item in objects.items() if model not in hidden):
        while (item := item.parent) and item not in above_shown:
            above_shown.add(item)
    items = {item for model, item in objects.items()
             if model in hidden and (item.type == "MESH" or item not in above_shown)}
    for item in items & switches.keys():
        item.hide_viewport, item.hide_render = False, True
    items -= switches.keys()
    mark_hidden(item for model, item in objects.items()
                if item in items and (item.parent not in items or not model.is_visible))
