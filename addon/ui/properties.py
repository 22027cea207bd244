"""`scene.drawless`: a property for each declared option. They hold nothing themselves, but read and write `stored`."""

import json
import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context, Operator, PropertyGroup, Scene

from ..blender.properties import detached
from ..blender.result_record import source_of
from ..blender.stored_settings import PANEL_DEFAULTS, STORED, names_objects, store, stored
from ..model.keys import as_json
from ..settings import OPTIONS, SECTIONS, Settings, read_values, with_preset
from ..settings.option import Option
from ..settings.presets import PRESETS
from .running import redraw

PANEL_SECTIONS = {title: {name: option for name, option in options.items() if name != "verify"}  # it replaces the file
                  for title, options in SECTIONS.items() if "preset" not in options}  # that is `device`, below
PANEL_OPTIONS = {name: option for options in PANEL_SECTIONS.values() for name, option in options.items()}
# A preset serves any scene, so it leaves alone what names this scene's objects, images and places, and its budgets.
PRESET_OPTIONS = [name for name, option in OPTIONS.items() if name not in SECTIONS["Checking"]
                  and option.kind != "vector" and option.metavar != "IMAGE" and not names_objects(name)]
CHOICE_LABELS = {"fbx": "FBX", "obj": "OBJ", "glb": "GLB", "blend": ".blend", "three": "three.js", "webp": "WebP",
                 "meshopt": "meshopt", "cursor": "Cursor"}

SCOPE = Option("choice", "Scope", "What is optimized", choices={
    "scene": "Everything that renders. Use it for a whole level",
    "collection": "One collection. Use it when the file holds more than the level",
    "selection": "The selected objects. Use it to try settings on a part of the level"})
VIEWPOINT_FROM = Option("choice", "Viewpoint", "Where the player's eye usually is", choices={
    "camera": "The scene's camera. Use it when that stands where the player does",
    "object": "Any object. Use it when a spawn point marks the place",
    "cursor": "The 3D cursor. Use it to try a place quickly"})
KEEP_REST = Option("switch", "Keep the Rest", "Keep objects outside the scope as they are. Turn it off to leave them "
                                              "out of the result and the export")
_DEFAULTS = {name: getattr(Settings(), name) for name in OPTIONS} | PANEL_DEFAULTS


def value_of(scene: Scene, name: str, option: Option) -> Any:
    """Returns the value in force: the stored one, else that of the device preset, else the default."""
    if (value := _own_value(scene, name, option)) is not None:
        return value
    if name not in OPTIONS or not stored(scene, "preset"):
        return _DEFAULTS[name]
    return getattr(with_preset(_own_values(scene)), name)


def _own_value(scene: Scene, name: str, option: Option) -> Any:
    """Returns None for a value that is not stored, or cannot be read. A run reports the second."""
    with suppress(ValueError):
        return None if (value := stored(scene, name)) is None else option.read(as_json(detached(value)))


def _own_values(scene: Scene) -> dict[str, Any]:
    return {name: value for name in source_of(scene).get(STORED, ())
            if name in OPTIONS and (value := _own_value(scene, name, OPTIONS[name])) is not None}


def _access(name: str, option: Option, shown: Callable[[Any], Any] = lambda value: value,
            kept: Callable[[Any], Any] = lambda value: value) -> dict[str, Any]:
    return {"name": option.label, "description": option.help, "options": set(), "update": _redraw,
            "get": lambda self: shown(value_of(self.id_data, name, option)),
            "set": lambda self, value: store(self.id_data, name, kept(value))}


def _redraw(self: Any, context: Context) -> None:
    redraw("UI")


def _as_typed(number: float) -> float:
    """Blender hands over 0.1 as 0.10000000149."""
    return float(f"{number:.7g}")


def choice_label(choice: str) -> str:
    return CHOICE_LABELS.get(choice, choice.title())


def enum_items(option: Option) -> list[tuple[str, str, str, int]]:
    return [(choice, choice_label(choice), use, 1 << place)
            for place, (choice, use) in enumerate(option.choices.items())]


def _properties(name: str, option: Option) -> dict[str, Any]:
    default = _DEFAULTS[name]
    choices = list(option.choices)
    items = enum_items(option)
    limits = {key: limit for key, limit in (("min", option.minimum), ("max", option.maximum)) if math.isfinite(limit)}
    match option.kind:
        case "switch":
            return {name: BoolProperty(**_access(name, option), default=default)}
        case "integer":
            return {name: IntProperty(**_access(name, option), default=default,
                                      **{key: int(limit) for key, limit in limits.items()})}
        case "number":
            return {name: FloatProperty(**_access(name, option, kept=_as_typed), default=default, **limits,
                                        unit="LENGTH" if option.metavar == "METRES" else "NONE")}
        case "text":
            return {name: StringProperty(**_access(name, option, kept=lambda text: text or None))}
        case "choice":
            return {name: EnumProperty(**_access(name, option, lambda choice: 1 << choices.index(choice),
                                                 lambda bit: choices[bit.bit_length() - 1]),
                                       items=items, default=default)}
        case "choices":
            access = _access(name, option, lambda chosen: sum(1 << choices.index(choice) for choice in chosen),
                             lambda bits: [choice for choice, *_, bit in items if bits & bit])
            return {name: EnumProperty(**access | {"options": {"ENUM_FLAG"}}, items=items)}
        case "vector":
            zero = (0.0,) * option.size

            def set_first(self: Any, vector: Any) -> None:  # a script may have stored several
                others = (value_of(self.id_data, name, option) or ())[option.size:]
                store(self.id_data, name, [*map(_as_typed, vector), *others])

            access = _access(name, option, lambda vector: (vector or zero)[:option.size])
            return {name: FloatVectorProperty(**access | {"set": set_first}, size=option.size),
                    f"use_{name}": BoolProperty(**_access(name, option, bool, lambda on: zero if on else None))}
        case "texts":
            def add(self: Any, text: str) -> None:
                if text:  # a space leaves a gap in a list that goes by position
                    store(self.id_data, name, [*value_of(self.id_data, name, option), text])

            return {f"add_{name}": StringProperty(**_access(name, option, lambda _: "") | {"set": add})}


def _collection_name(self: Any) -> str:
    collection = stored(self.id_data, "collection")
    return collection.name if collection else ""


def _starts(self: Any) -> tuple[str, ...]:
    return value_of(self.id_data, "walk_from", OPTIONS["walk_from"])


def _set_start(self: Any, name: str) -> None:
    store(self.id_data, "walk_from", [*filter(None, [name]), *_starts(self)[1:]] or None)


def _set_device(self: Any, bit: int) -> None:
    """The choice is newer than the stored values of the options that it sets, so it replaces those, but no budget."""
    chosen = list(PRESETS)[bit.bit_length() - 1]
    for name in PRESETS[chosen].values.keys() & PRESET_OPTIONS:
        store(self.id_data, name, None)
    store(self.id_data, "preset", chosen if PRESETS[chosen].values else None)


def _preset(self: Any) -> str:
    values, has_device = _own_values(self.id_data), stored(self.id_data, "preset")
    return json.dumps({name: value for name, value in values.items()
                       if name in PRESET_OPTIONS and (has_device or value != _DEFAULTS[name])})


def _apply_preset(self: Any, text: str) -> None:
    """What the preset does not name goes back to its default, except the engine."""
    scene = self.id_data
    values = {"engine": _own_values(scene).get("engine")} | read_values(json.loads(text))
    unknown = [name for name in source_of(scene).get(STORED, {}) if name not in _DEFAULTS]
    for name in (*PRESET_OPTIONS, *unknown):  # under a device preset, a default value is a choice too
        store(scene, name, values.get(name) if "preset" in values or values.get(name) != _DEFAULTS.get(name) else None)


class DrawlessSettings(PropertyGroup):
    pass


DrawlessSettings.__annotations__ = {
    **{key: made for name, option in (PANEL_OPTIONS | {"scope": SCOPE, "viewpoint_from": VIEWPOINT_FROM,
                                                       "keep_rest": KEEP_REST}).items()
       for key, made in _properties(name, option).items()},
    "collection": StringProperty(
        name="Collection", description="The collection to optimize, with those inside it", get=_collection_name,
        set=lambda self, name: store(self.id_data, "collection", bpy.data.collections.get(name))),
    "start": StringProperty(
        name="Player Start", get=lambda self: next(iter(_starts(self)), ""), set=_set_start, update=_redraw,
        description="The object at which the player starts. Drawless finds where one can walk from the floor below "
                    "it, and the level then draws only what can be seen from there"),
    # The option `preset` has another name here, since the presets that users saved set the property of that name.
    "device": EnumProperty(**_access("preset", OPTIONS["preset"], lambda name: 1 << list(PRESETS).index(name))
                           | {"set": _set_device}, items=enum_items(OPTIONS["preset"])),
    "preset": StringProperty(get=_preset, set=_apply_preset, options={"HIDDEN"}),
}


class DRAWLESS_OT_remove_entry(Operator):
    """Take this out of the settings. Nothing in the scene is deleted"""

    bl_idname = "drawless.remove_entry"
    bl_label = "Remove Entry"
    bl_options = {"UNDO", "INTERNAL"}

    option: StringProperty(default="keep")  # type: ignore[valid-type]
    index: IntProperty()  # type: ignore[valid-type]

    def execute(self, context: Context) -> set[str]:
        entries = stored(context.scene, self.option)
        rest = entries[:self.index] + entries[self.index + 1:] if isinstance(entries, list) else None
        store(context.scene, self.option, rest or None)
        return {"FINISHED"}


CLASSES = (DrawlessSettings, DRAWLESS_OT_remove_entry)


def attach(undo: ExitStack) -> None:
    Scene.drawless = PointerProperty(type=DrawlessSettings)
    undo.callback(delattr, Scene, "drawless")
