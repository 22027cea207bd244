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
from ..settings import OPTIONS, SECTIONS, Settings, read_values
from ..settings.option import Option
from .running import redraw

PANEL_SECTIONS = {title: {name: option for name, option in options.items() if name != "verify"}  # it replaces the file
                  for title, options in SECTIONS.items()}
PANEL_OPTIONS = {name: option for options in PANEL_SECTIONS.values() for name, option in options.items()}
# A preset serves any scene, so it leaves alone what names this scene's objects, images and places, and its budgets.
PRESET_OPTIONS = [name for name, option in PANEL_OPTIONS.items() if name not in SECTIONS["Checking"]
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
    """The default stands in for a value that cannot be read. A run reports that."""
    if (value := stored(scene, name)) is not None:
        with suppress(ValueError):
            return option.read(as_json(detached(value)))
    return _DEFAULTS[name]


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


def _preset(self: Any) -> str:
    return json.dumps({name: value for name in PRESET_OPTIONS
                       if (value := value_of(self.id_data, name, OPTIONS[name])) != _DEFAULTS[name]})


def _apply_preset(self: Any, text: str) -> None:
    """What the preset does not name goes back to its default, except the engine."""
    scene = self.id_data
    values = {"engine": self.engine} | read_values(json.loads(text))
    unknown = [name for name in source_of(scene).get(STORED, {}) if name not in _DEFAULTS]
    for name in (*PRESET_OPTIONS, *unknown):
        store(scene, name, None if values.get(name) == _DEFAULTS.get(name) else values.get(name))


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
