"""Checks the objects that a file must hold by name, with their places, properties, lights and cameras."""

import ast
import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ..blender.membership import view_layer_of
from ..blender.properties import KeyReader
from ..blender.scene.prefabs import is_template
from ..blender.scene.relations import Relations
from ..blender.scene.visibility import show_what_renders
from ..blender.temporary import Changes
from ..core.arrays import Array, unit
from ..model.keys import ENGINE_PROPERTIES, KEEP, LIGHTMAP, TILE, as_json, matches
from ..model.report import some
from ..model.stages import Batched
from ..settings import Settings
from .looks import NAME_BYTES, family_name

LUMENS_PER_WATT = 683
NEAREST = 16  # how many objects of one name are tried
# What each format does not hold, or holds in other terms.
NOT_HELD = {".blend": (), ".glb": ("lens",), ".fbx": ("field of view", "clipping")}


@dataclass(frozen=True)
class Item:
    name: str
    matrix: Array  # (4, 4)
    moves: bool
    aspects: dict[str, Any]  # by what a fault calls them
    is_instance: bool = False


def needed_objects(scene: Scene, level: Batched, settings: Settings) -> dict[Object, list[Item]]:
    """Returns the objects that the report calls kept, and those that a game needs whatever the report says."""
    keys, kept = KeyReader(settings.ignore_property), {each["name"] for each in level.report["kept"]}

    def is_needed(item: Object) -> bool:
        is_tagged = KEEP not in item and not any(KEEP in each for each in item.users_collection) and any(
            name not in ENGINE_PROPERTIES and not matches(name, settings.merge_property)
            for name in _properties(item, keys))
        return item.name not in settings.cull_region and (
            item.name in kept or is_tagged or item.type in ("LIGHT", "CAMERA") or matches(item.name, settings.keep))

    return _shown(scene, keys, is_needed)


def all_objects(scene: Scene, settings: Settings) -> list[Item]:
    keys = KeyReader(settings.ignore_property)
    shown = _shown(scene, keys, lambda item: True)
    return [*(each for items in shown.values() for each in items),
            *(_item(item, item.matrix_world, False, keys, scene) for item in scene.objects if item not in shown)]


def _shown(scene: Scene, keys: KeyReader, is_wanted: Callable[[Object], bool]) -> dict[Object, list[Item]]:
    """Returns the scene's own objects that render, and the instances of its lights."""
    view_layer, moving, found = view_layer_of(scene), Relations().moving, defaultdict(list)
    with bpy.context.temp_override(scene=scene, view_layer=view_layer), Changes() as changes:
        show_what_renders(view_layer, changes)
        for instance in bpy.context.evaluated_depsgraph_get().object_instances:
            item, owner = instance.object.original, (instance.parent or instance.object).original
            if (item.type == "LIGHT" or not instance.is_instance) and not is_template(owner) and is_wanted(item):
                moves = item in moving or owner in moving or (instance.is_instance and bool(moving))
                found[item].append(replace(_item(item, instance.matrix_world, moves, keys, scene),
                                           is_instance=instance.is_instance))
    return found


def _item(item: Object, matrix: Any, moves: bool, keys: KeyReader, scene: Scene) -> Item:
    data, aspects = item.data, dict[str, Any](properties=_properties(item, keys))
    if item.type == "MESH" and data.polygons:
        aspects["mesh's properties"] = _properties(data, keys)
    elif item.type == "LIGHT":
        aspects |= {"light": data.type, "cone": data.spot_size if data.type == "SPOT" else None,
                    "brightness": np.array(data.color) * data.energy if _is_plain(data) else None}
    elif item.type == "CAMERA" and data.type != "PANO":
        frame = np.array(data.view_frame(scene=scene))
        aspects |= {"camera": data.type, "clipping": np.array([data.clip_start, data.clip_end])}
        if data.type == "PERSP" and not data.animation_data:
            aspects |= {"lens": data.lens, "field of view": np.ptp(frame[:, 1]) / frame[0, 2]}
    return Item(item.name, np.array(matrix), moves, aspects)


def _is_plain(light: Any) -> bool:
    """Tells whether a light has only a colour and a power. Exporters disagree on the brightness of other lights."""
    nodes = [node for node in light.node_tree.nodes if node.type != "OUTPUT_LIGHT"] if light.node_tree else []
    is_white = all(node.type == "EMISSION" and {*node.inputs[0].default_value[:3], node.inputs[1].default_value} == {1}
                   for node in nodes)
    return (is_white and not light.animation_data and getattr(light, "normalize", True)
            and not getattr(light, "exposure", 0) and not getattr(light, "use_temperature", False))


def _properties(holder: Any, keys: KeyReader) -> dict[str, Any]:
    """Returns the custom properties, without add-ons' data (only glTF gets it) and the lightmap (checked apart)."""
    own, declared = keys.properties(holder), holder.bl_rna.properties
    return {name: value for name, value in own.items()
            if name not in (LIGHTMAP, TILE) and not (name in declared and declared[name].is_runtime)}


def _typed(value: Any) -> Any:
    """Normalizes a value.

    Formats turn what they cannot hold into text, booleans into numbers and pointers into names.
    """
    if isinstance(value, str):
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = ast.literal_eval(value) if value[:1] in "[{-0123456789" else value
    if isinstance(value, dict):
        return value["name"] if value.keys() == {"name", "type"} else {
            name: _typed(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_typed, value))
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return f"{value:.6g}" if isinstance(value, float) else value


def object_faults(expected: list[Item], actual: list[Item], suffix: str, settings: Settings) -> Iterator[str]:
    """Describes missing and changed objects. Importers number namesakes, so those are matched by their place."""
    families, faults = defaultdict(list), defaultdict(list)
    for item in actual:
        families[family_name(item.name)].append(item)
    places = {name: np.array([each.matrix[:3, 3] for each in items]) for name, items in families.items()}
    named = {item.name: item for item in actual}
    for item in expected:
        if item.name in named and not _changes(item, named[item.name], suffix, settings):
            continue
        family = families.get(name := family_name(item.name), [])
        is_renamed = len(family) == 1 and item.name not in named and len(item.name.encode()) < NAME_BYTES
        if not family or (is_renamed and not item.is_instance):
            faults["is missing"].append(item.name)
            continue
        nearest = abs(places[name] - item.matrix[:3, 3]).sum(axis=1).argsort()[:NEAREST]
        if changed := min((_changes(item, family[each], suffix, settings) for each in nearest), key=len):
            faults[f"differs in its {' and '.join(changed)}"].append(item.name)
    yield from (f"{some(names)} {fault}" for fault, names in faults.items())


def _changes(item: Item, other: Item, suffix: str, settings: Settings) -> list[str]:
    aspects = {name: value for name, value in item.aspects.items()
               if value is not None and name not in NOT_HELD[suffix]}
    if aspects.get("light") == "AREA" and suffix != ".blend":  # glTF has none, and Blender reads none from FBX
        aspects = {"properties": aspects["properties"]}
    if suffix == ".glb" and "brightness" in aspects and settings.target.unitless_lights:
        aspects["brightness"] = aspects["brightness"] / LUMENS_PER_WATT
    changed = [name for name, value in aspects.items() if not _agrees(value, other.aspects.get(name))]
    return changed + ["place"] * (not item.moves and not _stands_alike(item, other))


def _agrees(wanted: Any, found: Any) -> bool:
    if isinstance(wanted, dict):
        return all(name in (found or ()) and _typed(as_json(value)) == _typed(as_json(found[name]))
                   for name, value in wanted.items())
    if found is None or isinstance(wanted, str):
        return found is not None and found == wanted
    return bool(np.allclose(found, wanted, rtol=0.01, atol=1e-7))


def _stands_alike(item: Item, other: Item) -> bool:
    """Tells whether two objects have the same position and axes. Of a light or a camera, only its aim counts."""
    wanted, found = item.matrix[:3], other.matrix[:3]
    if not np.isfinite(wanted).all():
        return True
    axes = [axis for axis in ([2] if item.aspects.keys() & {"light", "camera"} else range(3))
            if abs(np.linalg.det(wanted[:, :3])) > 1e-12]
    return bool(abs(wanted[:, 3] - found[:, 3]).max() <= 1e-4 * max(1, abs(wanted[:, 3]).max())
                and np.allclose(unit(wanted.T[axes]), unit(found.T[axes]), atol=0.01))
