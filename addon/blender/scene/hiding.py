"""Objects that do not render now, and yet belong to the level: a clip or the game shows them later."""

from collections.abc import Iterable

import bpy
from bpy.types import Object

from ...model.keys import HIDDEN
from ..compat import action_curves
from ..temporary import Changes
from .curves import keyed_curves


def mark_hidden(items: Iterable[Object]) -> None:
    """For an importer. FBX and GLB then hold these with their descendants and meshes, switched off."""
    for item in items:
        item[HIDDEN] = True
    for item in filter(is_marked_hidden, bpy.data.objects):
        item.hide_render = True


def is_marked_hidden(item: Object | None) -> bool:
    """Itself, or through an ancestor."""
    while item and not item.get(HIDDEN):
        item = item.parent
    return item is not None


def blinks(item: Object) -> bool:
    """Whether keys or a driver say when it renders."""
    data = item.animation_data
    return bool(data) and any(curve.data_path == "hide_render" for curve in (*data.drivers, *keyed_curves(item)))


def shows_later(item: Object) -> bool:
    return item.hide_render and (blinks(item) or is_marked_hidden(item))


def mute_viewport_keys(changes: Changes) -> None:
    """They would hide objects again as soon as Blender evaluates them."""
    drivers = (data.drivers for item in bpy.data.objects if (data := item.animation_data))
    for curves in (*drivers, *map(action_curves, bpy.data.actions)):
        for curve in curves:
            if curve.data_path == "hide_viewport":
                changes.set(curve, "mute", True)
