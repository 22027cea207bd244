"""Reads and writes the settings that are saved in the .blend.

They are a plain custom property of the source scene, with the names and values of the settings file. So they can be
read without the add-on, in any Blender, and whatever order a later release gives its options and choices.
"""

from collections.abc import Mapping
from typing import Any

from bpy.types import Scene

from ..errors import DrawlessError, UsageError
from ..model.keys import as_json
from ..settings import OPTIONS, Settings, read_settings, read_values
from .properties import detached, plain
from .result_record import source_of

STORED = "drawless_settings"

# What only the panel has. The last stands for the options `camera` and `viewpoint`.
PANEL_DEFAULTS = {"scope": "scene", "collection": None, "keep_rest": True, "viewpoint_from": "camera"}


def scene_settings(scene: Scene, *layers: Mapping[str, object]) -> Settings:
    """Returns the settings for a run on this scene: those of the panel, overridden by each layer."""
    return read_settings(stored_values(scene), *layers).with_found_start(item.name for item in source_of(scene).objects)


def stored_values(scene: Scene) -> dict[str, Any]:
    """Returns the options that were set in the panel, checked. They are the weakest layer for `read_settings`."""
    values = {name: as_json(detached(plain(value))) for name, value in source_of(scene).get(STORED, {}).items()
              if name not in PANEL_DEFAULTS and value is not None}
    viewpoint_from = stored(scene, "viewpoint_from")
    if viewpoint_from != "object":
        values.pop("camera", None)
    if viewpoint_from == "cursor":
        values["viewpoint"] = tuple(scene.cursor.location)
    try:
        return read_values({name: _without_gaps(value) for name, value in values.items()})
    except UsageError as error:
        raise DrawlessError(f"The settings saved in the scene cannot be read. {error} "
                            "Update Drawless, or choose the preset Defaults.") from None


def stored(scene: Scene, name: str) -> Any:
    """Returns one value as it is stored, or None for an option that was never set."""
    return _without_gaps(plain(source_of(scene).get(STORED, {}).get(name, PANEL_DEFAULTS.get(name))))


def store(scene: Scene, name: str, value: Any) -> None:
    """Saves a value, or removes it for None. Objects are stored as pointers, so that they may be renamed."""
    source = source_of(scene)
    if STORED not in source:
        source[STORED] = {}
    source[STORED].pop(name, None)  # else Blender keeps the old value's type
    if value is None:
        return
    if names_objects(name):
        pointers = [source.objects.get(each, each)
                    for each in ([value] if isinstance(value, str) else as_json(detached(value)))]
        value = pointers[0] if isinstance(value, str) else pointers
    if name == "camera":
        source[STORED]["viewpoint_from"] = "object"
    source[STORED][name] = value


def names_objects(name: str) -> bool:
    return name == "camera" or (name in OPTIONS and OPTIONS[name].metavar == "OBJECT")


def _without_gaps(value: Any) -> Any:
    """Drops the None that a deleted object leaves in a list."""
    return [item for item in value if item is not None] if isinstance(value, list) else value
